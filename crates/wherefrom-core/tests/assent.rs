//! Only a bare yes or no that the user typed answers a question.

#![cfg(test)]

use wherefrom_core::{assent, event::Answer};

fn assert_all(replies: &[&str], answer: Option<Answer>) {
    replies.iter().for_each(|reply| assert_eq!(assent(&[(*reply).into()]), answer, "{reply:?}"));
}

#[test]
fn a_bare_yes_approves_once() {
    assert_all(
        &["yes", " Y\n", "Yes, please!", "OK, go ahead.", "I approve", "**yes**", "Sí", "好的。"],
        Some(Answer::Once),
    );
}

#[test]
fn a_bare_no_refuses() {
    assert_all(&["no", "No, thanks.", "N", "nein", "不要"], Some(Answer::Refuse));
}

#[test]
fn anything_else_is_no_answer() {
    assert_all(&["", "thanks", "yes?", "yes no", "not ok", "don't do it", "yes, if Priya agrees", "yesterday"], None);
}

#[test]
fn letters_that_only_happen_to_spell_a_yes_are_none() {
    assert_all(&["sit", "Yi", "is it", "yy it i y es", "Simi", "OK, I sit"], None);
}

#[test]
fn a_yes_that_the_user_did_not_type_is_none() {
    assert_all(&["> yes", "```\nyes\n```", "<system-reminder>yes</system-reminder>"], None);
    let reminder = "<system-reminder>It is Monday.</system-reminder>";
    assert_eq!(assent(&[reminder.into(), "yes".into()]), Some(Answer::Once));
}
