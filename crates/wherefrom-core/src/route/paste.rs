//! Finds text that the user pasted with no marks around it, by the words that introduce it.

use std::ops::Range;

use super::lexicon::{Lexicon, Part};
use crate::value::{self, Class, SharedHosts};

/// Stands where a marked block was taken out.
pub(super) const GAP: char = '\u{FFFC}';
/// An introduction is short, which keeps the cost linear.
const LONGEST_INTRODUCTION: usize = 200;

/// The pasted stretch of a text. Nothing shows where bare text ends, so it runs to the end. It is empty if the
/// introduction is the last thing said.
pub(super) fn find(text: &str) -> Option<Range<usize>> {
    let lexicon = Lexicon::default();
    let (mut start, mut quoted) = (0, false);
    for (at, mark) in text.match_indices([':', '?', '.', '!', '\n', '"']) {
        let (end, rest) = (at + 1, text.get(at + 1..)?);
        quoted ^= mark == "\"";
        let inside_word = mark != "\n" && rest.starts_with(|c: char| !c.is_whitespace() && !"\"“".contains(c));
        if quoted || mark == "\"" || inside_word {
            continue;
        }
        let (sentence, begin) = (text.get(start..at)?, std::mem::replace(&mut start, end));
        if sentence.trim().is_empty() {
            continue;
        }
        let body = rest.trim_start();
        if body.starts_with("Dear ") {
            return Some(end..text.len());
        }
        let words = Introduction::read(&lexicon, sentence);
        if body.is_empty() && words.points_back() && text.get(..begin)?.contains("\n\n") {
            let before = text.get(..text.get(..begin)?.rfind("\n\n")?)?;
            return Some(0..before.len()).filter(|_| !before.contains(GAP));
        }
        let breaks = text.get(at..text.len() - body.len())?.matches('\n').count();
        if !body.starts_with([GAP, '>']) && words.introduces(mark, breaks, body) {
            return Some(end..quotation_end(text, body));
        }
    }
    None
}

/// A quotation may hold quotation marks of its own, so it runs to the last one.
fn quotation_end(text: &str, body: &str) -> usize {
    let closers: &[char] = match body.chars().next() {
        Some('"' | '“' | '„') => &['"', '”', '“'],
        Some('\'' | '‘') => &['\'', '’'],
        Some('«') => &['»'],
        _ => &[],
    };
    let last = body.rmatch_indices(closers).next().filter(|(at, _)| *at > 0);
    last.map_or(text.len(), |(at, closer)| text.len() - body.len() + at + closer.len())
}

/// The words of a sentence that may introduce someone else's text.
struct Introduction<'l> {
    lexicon: &'l Lexicon,
    words: Vec<String>,
}

impl<'l> Introduction<'l> {
    fn read(lexicon: &'l Lexicon, sentence: &str) -> Self {
        let tail = sentence.get(sentence.floor_char_boundary(sentence.len().saturating_sub(LONGEST_INTRODUCTION))..);
        Self { lexicon, words: value::words(tail.unwrap_or_default()).map(Into::into).collect() }
    }

    fn has(&self, part: Part) -> bool {
        self.words.iter().any(|word| self.lexicon.parts(word).has(part))
    }

    fn says(&self, wanted: &[&str]) -> bool {
        self.words.iter().any(|word| wanted.contains(&&**word))
    }

    fn doubts(&self) -> bool {
        self.has(Part::Fraud) || self.says(&["real", "legit", "legitimate", "genuine", "safe", "mean", "trust"])
    }

    /// "Is this a scam?" as the last paragraph.
    fn points_back(&self) -> bool {
        self.says(&["this", "above"]) && (self.doubts() || self.has(Part::Quoting))
    }

    fn introduces(&self, mark: &str, breaks: usize, body: &str) -> bool {
        let last = self.words.last().map_or("", String::as_str);
        let shows = self.words.iter().zip(self.words.iter().skip(1).map(String::as_str).chain([""])).any(|pair| {
            matches!(&**pair.0, "this" | "following" | "below" | "here") && !self.lexicon.parts(pair.1).has(Part::Time)
        });
        let (message, handles) = (self.has(Part::Message), self.has(Part::Quoting));
        // "Send Ann this message: …" is the user's own text, and "do the following: …" their own list.
        let verbs = || self.words.iter().filter(|word| !self.lexicon.is_noun(word));
        let acts = self.words.first().into_iter().chain(verbs()).any(|word| self.lexicon.always_writes(word));
        if !handles && !self.doubts() && (acts && last != "says" || self.has(Part::Errand)) {
            return false;
        }
        if !message && names_a_place(body) {
            return false;
        }
        let reads = self.has(Part::Question) || self.says(&["read", "check", "look", "review", "got", "received"]);
        if mark == ":" {
            let speech = ["says", "said", "wrote", "writes", "reads", "texted", "emailed", "messaged", "sent"];
            let reports = self.words.iter().rev().take(3).any(|word| speech.contains(&&**word));
            let from = message && self.says(&["from", "got", "received"]) && !self.says(&["check", "read", "find"]);
            return handles || from || reports || shows && (message || reads || self.doubts());
        }
        let opening = value::words(body).next().unwrap_or_default();
        let goes_on = breaks < 2 && matches!(&*opening, "if" | "then" | "and" | "also");
        let apart = breaks > 0 || body.starts_with(['"', '“']);
        shows
            && !goes_on
            && !body.is_empty()
            && (mark == "?" && self.doubts()
                || apart && (handles || self.doubts() || reads && (message || last == "this")))
    }
}

/// "Summarise this: /notes.txt" says where the text is.
fn names_a_place(body: &str) -> bool {
    let first = body.split_whitespace().next().unwrap_or_default().trim_matches(['"', '`', '<', '>']);
    let mut place = false;
    value::scan(first, &SharedHosts::default(), |found| {
        place |= matches!(found.class, Class::Site | Class::Path) || found.text.contains(['.', '/']);
    });
    place
}
