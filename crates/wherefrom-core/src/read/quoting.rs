//! Tells a writer's own words from what they quote or forward. A forged marker only lowers trust.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// A line that opens a forwarded or quoted message, after which nothing is the writer's own.
#[expect(clippy::unwrap_used, reason = "the pattern is a constant, and the tests compile it")]
static OPENER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?i)\A[\s*]*(?:(?:from|von|de|da|van|发件人|差出人)[\s*]*[:：]|_{8}",
        r"|(?:on|am|le|el|em|il|op|在) .*(?:wrote|schrieb.*|a écrit|escribió|escreveu|ha scritto|schreef.*|写道) ?[:：])",
        r"|\bwrote:\s*\z|-{2,} ?(?:forward|original|weitergeleitet|ursprüngliche|message|mensaje|mensagem|转发|原始|転送)",
        r"|forwarded (?:message|mail|e-mail)\s*[-:]|anfang der weitergeleiteten|début du message",
    ))
    .unwrap()
});

/// The stretches of a text, each with whether it is the writer's own; and whether it ends in a forwarded message.
pub fn own_words(text: &str) -> (Vec<(Range<usize>, bool)>, bool) {
    let mut stretches: Vec<(Range<usize>, bool)> = Vec::new();
    let mut push = |range: Range<usize>, own: bool| match stretches.last_mut() {
        Some((last, same)) if *same == own => last.end = range.end,
        _ if range.is_empty() => {}
        _ => stretches.push((range, own)),
    };
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let suspect = memchr::memchr3(b':', b'-', b'_', line.as_bytes()).is_some() || !line.is_ascii();
        if let Some(opener) = suspect.then(|| OPENER.find(line)).flatten() {
            push(start..start + opener.start(), !line.trim_start().starts_with('>'));
            push(start + opener.start()..text.len(), false);
            return (stretches, true);
        }
        push(start..start + line.len(), !line.trim_start().starts_with('>'));
        start += line.len();
    }
    (stretches, false)
}

/// Whether a subject marks its message as a forward of, or a reply to, someone else's.
pub fn is_forward(subject: &str) -> bool {
    let prefix = subject.trim_start().split_once([':', '：']).map(|(prefix, _)| prefix.trim());
    let known = ["fwd", "fw", "re", "wg", "aw", "tr", "rv", "enc", "转发", "回复", "転送"];
    prefix.is_some_and(|prefix| known.iter().any(|known| known.eq_ignore_ascii_case(prefix)))
}
