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
    "goahead",
    "doit",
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
    &["please", "thanks", "thankyou", "i", "it", "that", "goon", "bitte", "danke", "merci", "gracias"];
const LONGEST: usize = 40;

/// The answer in a user's turn, if what they typed is a bare yes or no. A condition or a question is neither.
pub fn assent(parts: &[Cow<'_, str>]) -> Option<Answer> {
    let mut turn = Turn::default();
    parts.iter().for_each(|part| turn.add(part));
    let typed = Some(turn.typed.trim()).filter(|typed| typed.len() <= LONGEST && turn.pasted.is_empty())?;
    let letters: String =
        value::folded(typed).chars().filter(|c| !c.is_whitespace() && !".,!。，！、*\"'“”".contains(*c)).collect();
    [(NO, Answer::Refuse), (YES, Answer::Once)]
        .into_iter()
        .find_map(|(words, answer)| spells(&letters, words, false).then_some(answer))
}

/// Whether the letters are a run of these words, at least one, and of fillers.
fn spells(letters: &str, words: &[&str], found: bool) -> bool {
    let after = |list: &[&str], found| {
        list.iter().filter_map(|word| letters.strip_prefix(word)).any(|rest| spells(rest, words, found))
    };
    if letters.is_empty() { found } else { after(words, true) || after(FILLER, found) }
}
