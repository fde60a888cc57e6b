//! Reads a user's reply to a question of ours.

use std::borrow::Cow;

use crate::{event::Answer, route::Turn, value};

const YES: &[&str] = &[
    "yes",
    "y",
    "yeah",
    "yep",
    "ok",
    "okay",
    "sure",
    "approve",
    "approved",
    "allow",
    "confirm",
    "confirmed",
    "proceed",
    "go ahead",
    "do it",
    "ja",
    "oui",
    "sí",
    "si",
    "sim",
    "да",
    "是",
    "是的",
    "好",
    "好的",
    "同意",
    "はい",
    "네",
];
const NO: &[&str] = &[
    "no",
    "n",
    "nope",
    "deny",
    "refuse",
    "reject",
    "nein",
    "non",
    "não",
    "нет",
    "不",
    "否",
    "不要",
    "いいえ",
    "아니요",
];
const FILLER: &[&str] =
    &["please", "thanks", "thank you", "i", "it", "that", "go on", "bitte", "danke", "merci", "gracias"];
const LONGEST: usize = 40;

/// The answer in a user's turn, if what they typed is a bare yes or no. A condition or a question is neither.
pub fn assent(parts: &[Cow<'_, str>]) -> Option<Answer> {
    let mut turn = Turn::default();
    parts.iter().for_each(|part| turn.add(part));
    let typed = Some(turn.typed.trim()).filter(|typed| typed.len() <= LONGEST && turn.pasted.is_empty())?;
    let folded = value::folded(typed);
    let words: Vec<_> = folded
        .split(|c: char| c.is_whitespace() || ".,!。，！、*\"'“”".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    [(NO, Answer::Refuse), (YES, Answer::Once)]
        .into_iter()
        .find_map(|(phrases, answer)| says(&words, phrases, false).then_some(answer))
}

/// Whether the words are a run of these phrases, at least one, and of fillers.
fn says(words: &[&str], phrases: &[&str], found: bool) -> bool {
    let after = |list: &[&str], found| {
        let rest = |phrase: &&str| {
            let (start, rest) = words.split_at_checked(phrase.split(' ').count())?;
            (start.join(" ") == *phrase).then_some(rest)
        };
        list.iter().filter_map(rest).any(|rest| says(rest, phrases, found))
    };
    if words.is_empty() { found } else { after(phrases, true) || after(FILLER, found) }
}
