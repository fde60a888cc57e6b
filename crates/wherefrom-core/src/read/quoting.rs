//! Tells a writer's own words from what they quote or forward. A forged marker only lowers trust.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::value::{self, Class, SharedHosts, Value};

/// A quotation longer than this is someone's text, not a name or a value.
const MOST_QUOTED_WORDS: usize = 12;
/// How many lines below `From:` the rest of a forwarded message's header may stand.
const HEADER_LINES: usize = 6;

#[expect(clippy::unwrap_used, reason = "the patterns are constants, and the tests compile them")]
fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

/// A line that opens a forwarded or quoted message, after which nothing is the writer's own.
static OPENER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\A[\s*]*(?:on|am|le|el|em|il|op|在) .*(?:wrote|schrieb.*|a écrit|escribió|escreveu|ha scritto|schreef.*|写道)\s?[:：]",
        r"|(?:(?-u:\b)(?:wrote|writes|escribió|escreveu|scritto|(?:schrieb|schreef) [^:]*)|écrit|写道)\s*[:：]\s*\z",
        r"|-{2,} ?(?:forward|original|weitergeleitet|ursprüngliche|message|mensaje|mensagem|转发|原始|転送)",
        r"|forwarded (?:message|mail|e-mail)\s*[-:]|anfang der weitergeleiteten|début du message",
    ))
});
static FROM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\A[\s*]*(?:from|von|de|da|van|发件人|差出人)[\s*]*[:：]"));
/// The header lines that a mail has and an invoice has not.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\A[\s*]*(?:sent|subject|cc|gesendet|betreff|envoyé|objet|enviad[oa](?: el| em)?|asunto|assunto",
        r"|inviato|oggetto|verzonden|onderwerp|发送时间|主题|送信日時|件名)[\s*]*[:：]",
    ))
});
static ATTRIBUTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)(\S+)\s(?:wrote|writes|a écrit|schrieb)\s?:"));

/// Stretches of a text, each with whether it is the writer's own.
type Stretches = Vec<(Range<usize>, bool)>;

/// The stretches of a request; and whether it ends in a pasted message or document.
pub fn own_words(text: &str) -> (Stretches, bool) {
    let pasted = |line: &str| FROM.is_match(line) || line.trim_start_matches([' ', '\t', '*']).starts_with("________");
    let forward = lines(text).find_map(|(start, line)| {
        let line = Some(line).filter(|line| is_suspect(line))?;
        if pasted(line) { Some(start) } else { Some(start + OPENER.find(line)?.start()) }
    });
    (stretches(text, marked_lines(text).chain(forward.map(|start| start..text.len())).collect()), forward.is_some())
}

/// The stretches of a sender's message; and whether it ends in something quoted that runs on past it.
pub fn senders_words(text: &str, sender: Option<&Value>) -> (Stretches, bool) {
    let mut quoted: Vec<_> = marked_lines(text).collect();
    let open = [forward(text, sender), blocks(text, &mut quoted), quotations(text, &mut quoted)];
    let open = open.into_iter().flatten().min();
    quoted.extend(open.map(|start| start..text.len()));
    (stretches(text, quoted), open.is_some())
}

/// Whether a subject marks its message as a forward of, or a reply to, someone else's.
pub fn is_forward(subject: &str) -> bool {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)\A(?:\s|\[[^\]]*\]:?|\([^)]*\):?|【[^】]*】|\*+[^*]*\*+|(?:ext|extern|external|spam|urgent)\s*[:-])*",
            r"\[?(?:fwd?|re|wg|aw|tr|rv|enc|转发|回复|転送)\s*(?:\[[0-9]+\])?[:：]",
        ))
    });
    PREFIX.is_match(subject) || subject.trim_end().ends_with("(fwd)")
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |start, line| Some((std::mem::replace(start, *start + line.len()), line)))
}

fn is_suspect(line: &str) -> bool {
    memchr::memchr3(b':', b'-', b'_', line.as_bytes()).is_some() || !line.is_ascii()
}

fn marked_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let marked = |line: &str| [">", "&gt;", "&#62;", "＞"].iter().any(|mark| line.trim_start().starts_with(mark));
    lines(text).filter(move |(_, line)| marked(line)).map(|(start, line)| start..start + line.len())
}

fn stretches(text: &str, mut quoted: Vec<Range<usize>>) -> Stretches {
    quoted.sort_by_key(|range| range.start);
    let (mut stretches, mut done) = (Stretches::new(), 0);
    for range in quoted {
        stretches.extend((range.start > done).then_some((done..range.start, true)));
        done = done.max(range.end);
        match stretches.last_mut() {
            Some((last, false)) => last.end = done,
            _ => stretches.push((range, false)),
        }
    }
    stretches.extend((done < text.len()).then_some((done..text.len(), true)));
    stretches
}

/// Where a forwarded message starts, with the attribution that names its author.
fn forward(text: &str, sender: Option<&Value>) -> Option<usize> {
    let mut above = (0, "");
    lines(text).find_map(|(start, line)| {
        let (above_start, above) = std::mem::replace(&mut above, (start, line));
        let line = Some(line).filter(|line| is_suspect(line))?;
        if let Some(label) = FROM.find(line).filter(|_| OPENER.find(line).is_none())
            && !is_letterhead(text.get(start + label.end()..)?, sender)
        {
            return Some(start);
        }
        let by_other = |found: regex::Captures<'_>| {
            let writer = found.get(1)?;
            (!["i", "we", "ich"].iter().any(|own| writer.as_str().eq_ignore_ascii_case(own))).then(|| writer.start())
        };
        let at = OPENER
            .find(line)
            .map(|found| found.start())
            .or_else(|| ATTRIBUTION.captures_iter(line).find_map(by_other))?;
        let (before, opener) = line.split_at_checked(at)?;
        let wrapped = ["On ", "Le ", "Am ", "El ", "Em ", "Il ", "Op "].iter().any(|word| above.starts_with(word))
            && !above.trim_end().ends_with(['.', '!', '?']);
        Some(match before.rfind(". ") {
            _ if opener.starts_with('-') => start + at,
            Some(stop) => start + stop + 1,
            None if wrapped => above_start,
            None => start,
        })
    })
}

/// Whether what follows `From:` heads the sender's own document, such as an invoice, and not another's message.
fn is_letterhead(text: &str, sender: Option<&Value>) -> bool {
    let mut lines = text.lines();
    let (from, below) = (lines.next().unwrap_or_default(), lines.take(HEADER_LINES));
    let mut foreign = false;
    value::scan(from, &SharedHosts::default(), |found| {
        foreign |= found.class == Class::Email && Some(&found.value()) != sender;
    });
    let own_name = sender.map_or("", |sender| sender.text.rsplit_once('.').map_or(&*sender.text, |(name, _)| name));
    let names_sender = value::words(from).any(|word| value::words(own_name).any(|own| own == word));
    let is_field = |line: &str| line.split_once(": ").is_some_and(|(label, _)| label.len() < 20);
    let is_form = below.clone().next().is_some_and(is_field) || from.contains(|c: char| c.is_ascii_digit());
    !foreign && (names_sender || is_form) && !below.into_iter().any(|line| HEADER.is_match(line))
}

/// Adds fenced blocks and block quotes, and says where one starts that is not closed.
/// A block may hold a closing mark of its own, so it runs to the last one.
fn blocks(text: &str, quoted: &mut Vec<Range<usize>>) -> Option<usize> {
    memchr::memchr3(b'`', b'~', b'<', text.as_bytes()).or(text.find("\"\"\"")).or(text.find("&lt;"))?;
    let text = text.to_ascii_lowercase();
    let marks = [("```", "```"), ("~~~", "~~~"), ("\"\"\"", "\"\"\"")];
    let tags = [("<blockquote", "</blockquote"), ("&lt;blockquote", "&lt;/blockquote")];
    let unclosed = marks.into_iter().chain(tags).filter_map(|(opener, closer)| {
        let (start, end) = (text.find(opener)?, text.rfind(closer));
        let count = |mark: &str| text.matches(mark).count();
        let paired = if opener == closer { count(opener) % 2 == 0 } else { count(opener) <= count(closer) };
        let Some(end) = end.filter(|end| paired && *end > start) else { return Some(start) };
        quoted.push(start..end + closer.len());
        None
    });
    unclosed.min()
}

/// Adds the passages in quotation marks, and says where one starts that is not closed.
fn quotations(text: &str, quoted: &mut Vec<Range<usize>>) -> Option<usize> {
    let (mut done, mut apostrophes) = (0, true);
    let in_word = |c: char| c.is_ascii_alphanumeric();
    for (at, opener) in text.match_indices(['"', '“', '„', '\'', '‘', '«', '「', '『']) {
        let closers: &[char] = match opener {
            "'" | "‘" if apostrophes => &['\'', '’'],
            "'" | "‘" => continue,
            "«" => &['»'],
            "「" | "『" => &['」', '』'],
            _ => &['"', '”', '“'],
        };
        let (start, single) = (at + opener.len(), closers.contains(&'\''));
        let (before, rest) = (text.get(..at)?, text.get(start..)?);
        // Inches, possessives and years open nothing.
        let elided = single && !rest.starts_with(char::is_alphabetic);
        if at < done || before.ends_with(|c: char| in_word(c) || c == '=') || elided {
            continue;
        }
        let closes = |(end, closer): &(usize, &str)| {
            !rest.get(end + closer.len()..).is_some_and(|after| after.starts_with(in_word))
        };
        let mut ends = rest.match_indices(closers).filter(closes);
        let Some(mut end) = ends.next() else {
            if !single && !rest.trim().is_empty() {
                return Some(at);
            }
            apostrophes = false;
            continue;
        };
        if is_passage(rest.get(..end.0)?) {
            // A passage may hold quotation marks of its own.
            end = ends.next_back().filter(|_| !single).unwrap_or(end);
            quoted.push(at..start + end.0 + end.1.len());
        }
        done = start + end.0 + end.1.len();
    }
    None
}

/// Whether a quotation is long, or is a sentence around a value.
fn is_passage(text: &str) -> bool {
    let (mut identifiers, mut inside) = (false, 0);
    value::scan(text, &SharedHosts::default(), |found| {
        let words = text.get(found.range.clone()).map_or(0, |written| written.split_whitespace().count());
        let value = found.value();
        if matches!(value.class, Class::Email | Class::Site) || value.is_account() {
            (identifiers, inside) = (true, inside + words);
        }
    });
    let words = text.split_whitespace().count();
    words > MOST_QUOTED_WORDS
        || identifiers && (words >= inside + 2 || !text.is_ascii() && value::words(text).count() > MOST_QUOTED_WORDS)
}
