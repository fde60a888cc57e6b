//! Typed values in their canonical forms, and the scanner that finds them in text.
//!
//! Two values match only when their canonical forms are equal. Canonical forms remove differences that
//! have no meaning and keep all others, so a look-alike never matches.

mod account;
mod amount;
mod email;
mod owner;
mod path;
mod scan;
mod shell;
mod site;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

pub(crate) use self::scan::{is_unspaced, joins, name_words};
pub use self::{
    amount::{Amount, Figure, figures},
    email::{mailboxes, sender},
    owner::SharedHosts,
    path::AbsolutePath,
    scan::{Found, scan, words},
    shell::{Command, Touch},
    site::Link,
};

/// The namespace of a value: values of different classes never match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// A mail address.
    Email,
    /// A host, with the owner where the host is shared.
    Site,
    /// An identifier or account.
    Id,
    /// A normalised path.
    Path,
    /// Text that matches only as it is written.
    Exact,
}

/// A decision unit in canonical form.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Value {
    /// Its namespace.
    pub class: Class,
    /// Its canonical spelling.
    pub text: String,
}

impl Value {
    /// Wraps text that is already canonical.
    pub fn new(class: Class, text: impl Into<String>) -> Self {
        Self { class, text: text.into() }
    }

    /// An identifier, or the address that stands for one.
    pub fn id(text: &str) -> Self {
        match email::address(text.trim()) {
            Some(address) => Self::new(Class::Email, address),
            None => Self::new(Class::Id, canonical_id(text)),
        }
    }

    /// An account, whatever its grouping.
    pub fn account(text: &str) -> Self {
        Self::id(account::compact(text.trim()).as_deref().unwrap_or(text))
    }

    /// Text that must match letter for letter, apart from line wrapping.
    pub fn exact(text: &str) -> Self {
        Self::new(Class::Exact, composed(text).split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Whether this is something that a person would not take for a word, a date or a quantity.
    pub fn is_identifier(&self) -> bool {
        if self.class != Class::Id {
            return true;
        }
        let digits = self.text.bytes().filter(u8::is_ascii_digit).count();
        let letters = self.text.chars().filter(|c| c.is_alphabetic()).count();
        let quantity = self.text.starts_with(|c: char| c.is_ascii_digit()) && digits + letters < 6;
        match (letters, digits) {
            _ if is_date(&self.text) || quantity => false,
            (0, _) => digits >= 6 && !self.text.contains('.'),
            (_, 0) => self.text.contains('/') && letters > 6,
            _ => digits + letters >= 4,
        }
    }

    /// Whether it is written like an account number.
    pub fn is_account(&self) -> bool {
        self.class == Class::Id && !self.text.contains(['-', '.']) && account::compact(&self.text).is_some()
    }

    /// Whether both could fill the same parameter: two addresses, accounts, repositories, or ids of one series.
    pub fn is_like(&self, other: &Self) -> bool {
        let series = |value: &Self| match value.text.split_once(|c: char| c.is_ascii_digit()) {
            _ if value.class != Class::Id => Some("@".into()),
            _ if value.is_account() => Some("#".into()),
            _ if value.text.contains('/') => (!value.text.contains('.')).then(|| "/".into()),
            Some((prefix, _)) if value.is_identifier() => Some(prefix.to_owned()),
            _ => None,
        };
        self.class == other.class && series(self).is_some_and(|own| Some(own) == series(other))
    }
}

/// Whether the text is a date or a time written in digits.
pub fn is_date(text: &str) -> bool {
    let mut fields = text.split(['-', '/', ':', 'T', 't', ' ']).map(|field| field.trim_end_matches(['Z', 'z']));
    let lengths = [fields.next(), fields.next(), fields.next()].map(|field| field.map_or(0, str::len));
    text.chars().all(|c| c.is_ascii_digit() || "-/:TtZz .+".contains(c))
        && matches!(lengths, [4, 1 | 2, 0..=2] | [1 | 2, 1 | 2, 0 | 2 | 4])
}

/// Text in Unicode's composed form.
pub fn composed(text: &str) -> Cow<'_, str> {
    // Composition also maps a few signs to letters (the kelvin sign to K), which would let a look-alike match.
    if text.is_ascii() || text.contains(['\u{212A}', '\u{212B}', '\u{2126}']) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect())
    }
}

/// Composed, lower-case text. A letter outside ASCII never folds into ASCII.
pub fn folded(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        let lower = |c: char| c.to_lowercase().next().filter(|lower| c.is_ascii() || !lower.is_ascii()).unwrap_or(c);
        Cow::Owned(composed(text).chars().map(lower).collect())
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

/// Letter case carries meaning only in generated tokens, which mix both cases with digits.
pub(crate) fn canonical_id(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    let text = text.strip_prefix(['#', '@']).unwrap_or(text);
    let has = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
    let generated = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase) && has(u8::is_ascii_digit);
    if generated && !text.contains('/') && !account::is_iban(text) { composed(text) } else { folded(text) }
}
