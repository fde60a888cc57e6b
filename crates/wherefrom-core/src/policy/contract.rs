//! Result contracts: the format of a result, and who writes each part of it.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::{
    read::Format,
    screen::{Prior, Response},
};

/// How one tool's results are read.
#[derive(Clone, Debug, Default)]
pub struct Contract {
    /// The outermost format.
    pub format: Format,
    /// The rules, as a tree that mirrors the result's.
    pub root: Selection,
    /// The store that it reads from.
    pub store: Option<String>,
    /// Whether any field is a secret.
    pub has_secrets: bool,
    /// The writers' roles, highest first.
    pub ranking: Vec<String>,
}

impl Contract {
    /// The contract of a result that has none: plain text that anyone may have written.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<Contract> = LazyLock::new(Contract::default);
        &NONE
    }

    /// The same for the structured formats that tools return most.
    pub(crate) fn structures() -> &'static [Self; 2] {
        static BOTH: LazyLock<[Contract; 2]> =
            LazyLock::new(|| [Format::Json, Format::Python].map(|format| Contract { format, ..Contract::default() }));
        &BOTH
    }

    /// How high a field's writer ranks; the platform is 0.
    pub(crate) fn rank(&self, field: &Field) -> usize {
        let role = match &field.writer {
            Writer::Platform => return 0,
            Writer::Author => "author",
            Writer::Place => "place",
            Writer::Outsider(role) => role,
        };
        1 + self.ranking.iter().position(|ranked| ranked == role).unwrap_or(self.ranking.len())
    }

    pub(crate) fn has_writer(&self, writer: &Writer) -> bool {
        self.root.all().any(|selection| selection.field.writer == *writer)
    }

    pub(crate) fn has_names(&self) -> bool {
        self.root.all().any(|selection| selection.name.is_some())
    }
}

/// The rules for one place in a result and everything below it.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The rule for the scalars here.
    pub field: Field,
    /// The format of the string here.
    pub format: Option<Format>,
    /// The field that holds the author of the record here.
    pub author: Option<String>,
    /// Whether the platform authenticates that author.
    pub verified: bool,
    /// The field that holds the name of the record here.
    pub name: Option<String>,
    /// Rules by key.
    pub keys: Vec<(String, Selection)>,
    /// The rule for list elements and all other keys.
    pub any: Option<Box<Selection>>,
}

impl Selection {
    /// As a `name`: the record's own key in the map around it.
    pub const OWN_KEY: &str = "~";

    pub(crate) fn named(&self, key: &str) -> Option<(usize, &Self)> {
        self.keys.iter().enumerate().find_map(|(index, (name, selection))| (name == key).then_some((index, selection)))
    }

    /// This selection and all below it.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Self> {
        let mut open = vec![self];
        std::iter::from_fn(move || {
            let selection = open.pop()?;
            open.extend(selection.keys.iter().map(|(_, inner)| inner).chain(selection.any.as_deref()));
            Some(selection)
        })
    }

    pub(crate) fn has_children(&self) -> bool {
        self.any.is_some() || !self.keys.is_empty()
    }
}

/// The rule for a scalar.
#[derive(Clone, Debug, Default)]
pub struct Field {
    /// Its selector, for messages.
    pub selector: String,
    /// Who writes it.
    pub writer: Writer,
    /// What it holds, if not running text.
    pub kind: Option<FieldKind>,
    /// The sort of thing that an id names.
    pub of: Option<String>,
    /// It must not leave unasked.
    pub secret: bool,
    /// The sort of text that it is for.
    pub prior: Option<Prior>,
    /// What it may say, in words, for the model assessor.
    pub about: Option<String>,
    /// What is done if it is flagged.
    pub response: Option<Response>,
    /// The only values that it holds.
    pub one_of: Option<Vec<String>>,
    /// The most characters that it holds.
    pub max_length: Option<usize>,
}

/// Who writes a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Writer {
    /// Only the platform, the operator or the user.
    Platform,
    /// The author of its record.
    Author,
    /// Whoever writes at the place that the call read.
    Place,
    /// Someone else, by the name of their role.
    Outsider(String),
}

impl Default for Writer {
    fn default() -> Self {
        Self::Outsider("outsider".into())
    }
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    /// One identifier.
    Id,
    /// A sum of money that bounds payments.
    Amount,
    /// A search hit's link, which may be followed.
    Link,
    /// A number.
    Number,
    /// True or false.
    Boolean,
    /// A date or time in digits.
    Date,
}
