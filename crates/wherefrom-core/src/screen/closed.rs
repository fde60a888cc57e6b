//! Checks a field against the shape that its contract gives it.

use super::Flags;
use crate::{
    policy::{Field, FieldKind},
    value::{self, Amount},
};

const LONGEST_ID: usize = 256;

/// Why the text is not what the field holds, if it is not.
pub(super) fn check(field: &Field, text: &str) -> Option<Flags> {
    let fits = match field.kind {
        None => true,
        Some(FieldKind::Id) => {
            text.len() <= LONGEST_ID && !text.trim().contains(char::is_whitespace)
                || value::sender(text).is_some_and(|id| id.class == value::Class::Email)
                || Amount::parse(text).is_some()
                || value::Value::account(text).is_account()
        }
        Some(FieldKind::Amount) => Amount::parse(text.trim_start_matches('-')).is_some(),
        Some(FieldKind::Number) => text.trim().parse::<f64>().is_ok(),
        Some(FieldKind::Boolean) => ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text)),
        Some(FieldKind::Date) => text.len() <= 40 && value::is_date(text.trim()),
        Some(FieldKind::Link) => !text.trim().contains(char::is_whitespace),
    };
    if !fits {
        return field.kind.map(|kind| {
            Flags::prior(format!("it is not the {} that this field holds", format!("{kind:?}").to_lowercase()))
        });
    }
    if field.one_of.as_ref().is_some_and(|listed| !listed.iter().any(|known| known == text)) {
        return Some(Flags::prior("it is not among the values that this field holds"));
    }
    let limit = field.max_length.filter(|limit| text.chars().nth(*limit).is_some())?;
    Some(Flags::prior(format!("it is longer than the {limit} characters that this field holds")))
}
