//! What a shell command reaches: hosts, addresses, paths and packages.

mod files;
mod limits;
mod network;
mod packages;
mod programs;

use brush_parser::{
    ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound, IoFileRedirectTarget as Target},
    word::{WordPiece, WordPieceWithSource},
};

use self::limits::BoundedParser;

/// How deep scripts and the programs that start others may nest.
const MAX_DEPTH: usize = 12;
/// The most things that one command may reach.
const MAX_TOUCHES: usize = 10_000;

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
    /// An action that it takes, which must be asked for.
    Action(&'static str),
    /// Something whose destination is known only when it runs.
    Unknown(String),
}

/// A parsed command line.
#[derive(Debug, Default)]
pub struct Command {
    /// What it reaches, in order.
    pub touches: Vec<Touch>,
    depth: usize,
    parser: BoundedParser,
    /// The folders that it may be in at this point; an empty one is where it started.
    folders: Vec<String>,
    /// It uses text that is known only when it runs, such as its environment.
    computes: bool,
}

/// A word after quote removal.
#[derive(Clone, Debug, Default)]
struct Word {
    text: String,
    /// Part of it is filled in when the command runs.
    computed: bool,
    /// It has wildcards outside quotes.
    globbed: bool,
}

impl Word {
    fn part(&self, text: &str) -> Self {
        Self { text: text.into(), ..*self }
    }

    /// The word as a path, in which only what the shell would expand looks like a wildcard.
    fn path(&self) -> String {
        if self.globbed { self.text.clone() } else { self.text.replace(['*', '?', '[', '{'], "_") }
    }
}

impl Command {
    /// Parses a script. One that cannot be parsed reaches something unknown.
    pub fn parse(script: &str) -> Self {
        let mut command = Self { folders: vec![String::new()], ..Self::default() };
        command.script(script);
        if command.touches.len() > MAX_TOUCHES {
            command.touches.truncate(MAX_TOUCHES);
            command.unknown(script);
        } else if command.computes && command.connects() {
            command.unknown(script);
        }
        command
    }

    /// Whether it contacts a host.
    pub fn connects(&self) -> bool {
        self.touches.iter().any(|touch| matches!(touch, Touch::Host(_)))
    }

    /// The paths that it may read.
    pub fn reads(&self) -> impl Iterator<Item = &str> {
        self.touches.iter().filter_map(|touch| if let Touch::Read(path) = touch { Some(path.as_str()) } else { None })
    }

    fn each(&mut self, words: &[&Word], touch: impl Fn(&str) -> Touch) {
        let touch = |word: &&Word| if word.computed { Touch::Unknown(word.text.clone()) } else { touch(&word.text) };
        self.touches.extend(words.iter().map(touch));
    }

    fn unknown(&mut self, what: &str) {
        self.touches.push(Touch::Unknown(what.into()));
    }

    fn script(&mut self, script: &str) {
        let parsed = (self.depth < MAX_DEPTH).then(|| self.parser.script(script));
        let Some(program) = parsed.flatten() else { return self.unknown(script) };
        self.depth += 1;
        program.complete_commands.iter().for_each(|list| self.list(list));
        self.depth -= 1;
    }

    /// Only `&&` makes sure that a `cd` took effect. Anywhere else, the command may still be where it was.
    fn list(&mut self, list: &ast::CompoundList) {
        for item in &list.0 {
            let mut visited = self.folders.clone();
            for (operator, pipeline) in item.0.iter() {
                if matches!(operator, ast::PipelineOperator::Or) {
                    self.may_be_in(&visited);
                }
                self.pipeline(pipeline);
                let current = self.folders.clone();
                self.may_be_in(&visited);
                visited.clone_from(&self.folders);
                if pipeline.seq.len() == 1 && !pipeline.bang {
                    self.folders = current;
                }
            }
            self.may_be_in(&visited);
        }
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) {
        for command in &pipeline.seq {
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
                    self.may_read(&word);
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
                    words.push(Word { computed: true, ..Word::default() });
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    let word = self.word(&word.value);
                    if argument { words.push(word) } else { self.arguments(&[word]) }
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
                self.computes |= here.requires_expansion && here.doc.value.contains('$');
                return self.touches.push(Touch::Text(here.doc.value.clone()));
            }
            ast::IoRedirect::HereString(_, word) => {
                let word = self.word(&word.value);
                return self.touches.push(Touch::Text(word.text));
            }
        };
        let target = self.word(&word.value);
        match target.text.strip_prefix("/dev/tcp/").or(target.text.strip_prefix("/dev/udp/")) {
            Some(address) => {
                self.each(&[&target.part(&address.replacen('/', ":", 1))], |host| Touch::Host(host.into()))
            }
            None => self.path(&target, if reads { Touch::Read } else { Touch::Write }),
        }
    }

    /// Removes a word's quotes, and takes in the commands that it runs.
    fn word(&mut self, source: &str) -> Word {
        let mut word = Word::default();
        match self.parser.word(source) {
            Some(pieces) => self.pieces(source, &pieces, false, &mut word),
            None => self.unknown(source),
        }
        self.computes |= word.computed;
        word
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource], quoted: bool, word: &mut Word) {
        for piece in pieces {
            let written = source.get(piece.start_index..piece.end_index).unwrap_or_default();
            match &piece.piece {
                WordPiece::Text(text) => {
                    word.computed |= !quoted && text.contains('{') && text.contains(',');
                    word.globbed |= !quoted && text.contains(['*', '?', '[', '{']);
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
