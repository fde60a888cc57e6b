//! What a shell command reaches: hosts, addresses, paths and packages.

mod programs;

use brush_parser::{
    Parser, ParserOptions,
    ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound, IoFileRedirectTarget as Target},
    word::{WordPiece, WordPieceWithSource},
};

/// The parser recurses and backtracks on nesting, so both are bounded before it runs.
const MAX_DEPTH: usize = 8;
const MAX_OPENERS: usize = 200;

/// Something that a command reaches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Touch {
    /// A URL or host that it contacts.
    Host(String),
    /// Other text, in which links and addresses may stand.
    Text(String),
    /// A path that it may read.
    Read(String),
    /// A path that it writes.
    Write(String),
    /// A path that it removes.
    Delete(String),
    /// A package that it installs or runs.
    Package(String),
    /// Something whose destination is known only when it runs.
    Unknown(String),
}

/// A parsed command line.
#[derive(Debug, Default)]
pub struct Command {
    /// What it reaches, in order.
    pub touches: Vec<Touch>,
    depth: usize,
}

/// A word after quote removal.
#[derive(Debug, Default)]
struct Word {
    text: String,
    /// Part of it is filled in when the command runs.
    computed: bool,
}

impl Command {
    /// Parses a script. One that cannot be parsed reaches something unknown.
    pub fn parse(script: &str) -> Self {
        let mut command = Self::default();
        command.script(script);
        command
    }

    fn unknown(&mut self, what: &str) {
        self.touches.push(Touch::Unknown(what.into()));
    }

    fn script(&mut self, script: &str) {
        let parsed = (self.depth < MAX_DEPTH && is_shallow(script))
            .then(|| Parser::new(script.as_bytes(), &ParserOptions::default()).parse_program().ok());
        let Some(program) = parsed.flatten() else { return self.unknown(script) };
        self.depth += 1;
        program.complete_commands.iter().for_each(|list| self.list(list));
        self.depth -= 1;
    }

    fn list(&mut self, list: &ast::CompoundList) {
        let pipelines = list.0.iter().flat_map(|item| item.0.iter());
        for command in pipelines.flat_map(|(_, pipeline)| &pipeline.seq) {
            let redirects = match command {
                ast::Command::Simple(simple) => {
                    self.simple(simple);
                    continue;
                }
                ast::Command::Compound(body, redirects)
                | ast::Command::Function(ast::FunctionDefinition {
                    body: ast::FunctionBody(body, redirects), ..
                }) => {
                    self.compound(body);
                    redirects
                }
                ast::Command::ExtendedTest(test, redirects) => {
                    self.word(&test.to_string());
                    redirects
                }
            };
            redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
        }
    }

    fn compound(&mut self, compound: &Compound) {
        match compound {
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(group) => self.list(&group.list),
            Compound::ForClause(clause) => {
                for value in clause.values.iter().flatten() {
                    let word = self.word(&value.value);
                    self.touches.push(Touch::Read(word.text));
                }
                self.list(&clause.body.list);
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
            Compound::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).for_each(|list| self.list(list));
            }
            Compound::CaseClause(clause) => {
                for word in clause.cases.iter().flat_map(|case| &case.patterns).chain([&clause.value]) {
                    self.word(&word.value);
                }
                clause.cases.iter().filter_map(|case| case.cmd.as_ref()).for_each(|list| self.list(list));
            }
            other => self.unknown(&other.to_string()),
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand) {
        let mut words: Vec<Word> = command.word_or_name.iter().map(|name| self.word(&name.value)).collect();
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0).map(|item| (item, false));
        let suffix = command.suffix.iter().flat_map(|suffix| &suffix.0).map(|item| (item, true));
        for (item, argument) in prefix.chain(suffix) {
            match item {
                Item::IoRedirect(redirect) => self.redirect(redirect),
                Item::ProcessSubstitution(_, inner) => {
                    self.list(&inner.list);
                    words.push(Word { text: String::new(), computed: true });
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    let word = self.word(&word.value);
                    if argument { words.push(word) } else { self.operand(&word) }
                }
            }
        }
        self.program(&words);
    }

    fn redirect(&mut self, redirect: &ast::IoRedirect) {
        let (word, reads) = match redirect {
            ast::IoRedirect::File(_, kind, Target::Filename(word) | Target::Duplicate(word)) => {
                (word, matches!(kind, ast::IoFileRedirectKind::Read))
            }
            ast::IoRedirect::OutputAndError(word, _) => (word, false),
            ast::IoRedirect::File(_, _, Target::ProcessSubstitution(_, inner)) => return self.list(&inner.list),
            ast::IoRedirect::File(_, _, Target::Fd(_)) => return,
            ast::IoRedirect::HereDocument(_, here) => {
                if here.requires_expansion && (here.doc.value.contains("$(") || here.doc.value.contains('`')) {
                    self.unknown(&here.doc.value);
                }
                return self.touches.push(Touch::Text(here.doc.value.clone()));
            }
            ast::IoRedirect::HereString(_, word) => {
                let word = self.word(&word.value);
                return self.touches.push(Touch::Text(word.text));
            }
        };
        let Word { text, computed } = self.word(&word.value);
        let socket = text.strip_prefix("/dev/tcp/").or(text.strip_prefix("/dev/udp/"));
        self.touches.push(match socket {
            _ if computed => Touch::Unknown(word.value.clone()),
            Some(address) => Touch::Host(address.replacen('/', ":", 1)),
            None if reads => Touch::Read(text),
            None => Touch::Write(text),
        });
    }

    /// Removes a word's quotes, and takes in the commands that it runs.
    fn word(&mut self, source: &str) -> Word {
        let mut word = Word::default();
        match brush_parser::word::parse(source, &ParserOptions::default()) {
            Ok(pieces) => self.pieces(source, &pieces, false, &mut word),
            Err(_) => self.unknown(source),
        }
        word
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource], quoted: bool, word: &mut Word) {
        for piece in pieces {
            let written = source.get(piece.start_index..piece.end_index).unwrap_or_default();
            match &piece.piece {
                WordPiece::Text(text) => {
                    word.computed |= !quoted && text.contains('{') && text.contains(',');
                    word.text.push_str(text);
                }
                WordPiece::SingleQuotedText(text) => word.text.push_str(text),
                WordPiece::EscapeSequence(text) => word.text.push_str(text.strip_prefix('\\').unwrap_or(text)),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(source, inner, true, word);
                }
                WordPiece::TildeExpansion(_) => word.text.push('~'),
                WordPiece::ParameterExpansion(_) if matches!(written, "$HOME" | "${HOME}") => word.text.push('~'),
                WordPiece::CommandSubstitution(script) | WordPiece::BackquotedCommandSubstitution(script) => {
                    word.computed = true;
                    self.script(script);
                }
                WordPiece::AnsiCQuotedText(text) if !text.contains('\\') => word.text.push_str(text),
                _ => {
                    word.computed = true;
                    word.text.push_str(written);
                    if written.get(1..).is_some_and(|inner| inner.contains("$(") || inner.contains('`')) {
                        self.unknown(written);
                    }
                }
            }
        }
    }
}

fn is_shallow(script: &str) -> bool {
    let depths = script.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'{' | b'[' => *depth += 1,
            b')' | b'}' | b']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    let words = script.split(|c: char| !c.is_ascii_alphabetic() && c != '!');
    depths.max().unwrap_or(0) <= MAX_DEPTH
        && words.filter(|word| matches!(*word, "then" | "do" | "case" | "coproc" | "!")).count() <= MAX_OPENERS
}
