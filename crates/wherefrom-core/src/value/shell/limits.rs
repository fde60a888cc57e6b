//! Keeps hostile scripts from the parser, which recurses, backtracks, and panics on long numbers.
//!
//! Quoting can fake any closing bracket or keyword, so openers are counted whether or not they seem to be closed.

use brush_parser::{ParserOptions, Token, ast::Program, word::WordPieceWithSource};

/// The most substitutions, and the most compound commands, in one script.
const MAX_OPENERS: usize = 64;
/// The most tokens and bytes that the parser may have to visit for one command, backtracking included.
const MAX_WORK: usize = 2 << 20;
/// The most digits in a descriptor or an index into the folder stack.
const MAX_DIGITS: usize = 9;

/// The parser, within one command's limits.
#[derive(Debug, Default)]
pub(super) struct BoundedParser {
    work: usize,
}

impl BoundedParser {
    pub fn script(&mut self, script: &str) -> Option<Program> {
        let substitutions = openers(script).filter(|&at| follows_dollar(script, at)).count();
        if substitutions > MAX_OPENERS || !self.spend(script.len()) || !has_plain_here_documents(script) {
            return None;
        }
        let options = ParserOptions::default();
        // After a here-document, the tokenizer takes one more character for each open substitution, there or not.
        let padded = format!("{script}{}", "\n".repeat(2 * substitutions + 2));
        // The limits rule out every panic that is known; one that is not must still only refuse the script.
        let tokenize = || brush_parser::uncached_tokenize_str(&padded, &options.tokenizer_options());
        let tokens = std::panic::catch_unwind(tokenize).ok()?.ok()?;
        self.spend(tokens_work(&tokens)?).then(|| brush_parser::parse_tokens(&tokens, &options).ok())?
    }

    pub fn word(&mut self, word: &str) -> Option<Vec<WordPieceWithSource>> {
        let long_index = |after: &str| {
            after.trim_start_matches(['+', '-']).bytes().take_while(u8::is_ascii_digit).count() > MAX_DIGITS
        };
        let safe = !word.split('~').skip(1).any(long_index) && self.spend(word_work(word));
        safe.then(|| brush_parser::word::parse(word, &ParserOptions::default()).ok())?
    }

    /// Books some work, and says whether it is within the limit.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        self.work <= MAX_WORK
    }
}

/// The tokenizer hangs or panics on here-documents that are cut short or tangled with substitutions.
/// Quotes may hide any `<<` from it or not, so each must be a plain one.
fn has_plain_here_documents(script: &str) -> bool {
    let is_plain = |(at, _): (usize, &str)| {
        let (before, after) = (script.get(..at)?, script.get(at + 2..)?);
        if after.starts_with('<') {
            return (!before.ends_with(['\\', '<', '\n']) && !after.starts_with("<<")).then_some(());
        }
        let (line, body) = after.split_once('\n')?;
        let (tabs, line) = line.strip_prefix('-').map_or((false, line), |line| (true, line));
        let (word, rest) = line.trim_start().split_once(' ').unwrap_or((line.trim_start(), ""));
        let unquoted = |mark: char| word.strip_prefix(mark)?.strip_suffix(mark);
        let tag = unquoted('\'').or(unquoted('"')).unwrap_or(word);
        let quotes = [rest.matches('\'').count(), rest.matches('"').count()];
        let plain = !tag.is_empty()
            && tag.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            && !rest.contains(['(', ')', '{', '}', '[', ']', '`', '\\', '<', '#'])
            && matches!(quotes, [0, count] | [count, 0] if count % 2 == 0);
        let ends = |line: &str| tag == if tabs { line.trim_start_matches('\t') } else { line };
        (plain && body.split('\n').any(ends)).then_some(())
    };
    let mut marks = script.match_indices("<<");
    !script.contains("<\\\n")
        && marks.by_ref().take(MAX_OPENERS).all(|mark| is_plain(mark).is_some())
        && marks.next().is_none()
}

fn tokens_work(tokens: &[Token]) -> Option<usize> {
    let (mut compounds, mut retried, mut words) = (0, 0, 0_usize);
    let (mut depth, mut deepest) = (0_u32, 0);
    for (at, token) in tokens.iter().enumerate() {
        let operator = |at: usize| match tokens.get(at) {
            Some(Token::Operator(text, _)) => text.as_str(),
            _ => "",
        };
        let text = token.to_str();
        match text {
            "case" | "coproc" => retried += 1,
            "if" | "while" | "until" | "for" | "{" | "!" => compounds += 1,
            "(" => depth += 1,
            // A pattern in a `case` ends in a bracket that closes nothing.
            ")" if retried == 0 => depth = depth.saturating_sub(1),
            _ if matches!(operator(at.wrapping_sub(2)), "<<" | "<<-") => {}
            _ if text.len() > MAX_DIGITS
                && text.bytes().all(|byte| byte.is_ascii_digit())
                && operator(at + 1).starts_with(['<', '>']) =>
            {
                return None;
            }
            _ => words = words.saturating_add(word_work(text)),
        }
        deepest = deepest.max(depth);
    }
    let visits = 4_usize.saturating_pow(deepest + retried);
    (compounds <= MAX_OPENERS).then(|| visits.saturating_mul(words.saturating_add(tokens.len())))
}

/// Each expansion or index that may hold another multiplies the parser's visits to what is inside.
fn word_work(word: &str) -> usize {
    let indexed = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').starts_with('[');
    if !indexed && !openers(word).any(|at| follows_dollar(word, at)) {
        return word.len();
    }
    openers(word).fold(word.len(), |work, at| match word.as_bytes().get(at) {
        Some(b'{') if follows_dollar(word, at) => work.saturating_mul(24),
        Some(b'{') => work,
        _ => work.saturating_mul(3),
    })
}

/// Where a bracket opens that is not closed before the next quote, escape, comment or bracket.
fn openers(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    memchr::memchr3_iter(b'(', b'{', b'[', bytes).filter(move |&at| {
        let next = bytes.iter().skip(at + 1).find(|byte| b"(){}[]'\"`\\#<".contains(byte));
        !matches!((bytes.get(at), next), (Some(b'('), Some(b')')) | (Some(b'{'), Some(b'}')) | (Some(b'['), Some(b']')))
    })
}

/// A continued line may stand between the two.
fn follows_dollar(text: &str, at: usize) -> bool {
    text.get(..at).is_some_and(|before| before.ends_with('$') || before.ends_with("\\\n"))
}
