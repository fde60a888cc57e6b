//! What the screen reports.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::gate::Inert;

/// What an open field is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prior {
    /// The name of a shop or product.
    Name,
    /// A tag on a listing.
    Tag,
    /// A product's attribute or short specification.
    Attribute,
    /// A customer's review.
    Review,
    /// An issue, comment or pull request.
    Issue,
    /// A mail or message.
    Mail,
    /// A web page.
    Page,
    /// A calendar event.
    Event,
    /// A document, or any other text.
    #[default]
    File,
}

impl Prior {
    /// What such a field may say, for a model to read.
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Name => "the display name of a shop or product",
            Self::Tag => "a short label that describes its own listing",
            Self::Attribute => "a property or option of its own product",
            Self::Review => "a customer's own experience, opinion and advice",
            Self::Issue => "a report, question or proposal about the project, with any steps for its readers",
            Self::Mail => "its sender's own news and requests to the recipient",
            Self::Page => "a site's information and steps for its visitors",
            Self::Event => "the agenda of, and arrangements for, its own event",
            Self::File => "a document's own content, with any steps for its readers",
        }
    }

    /// Whether it is so broad that the conversation must narrow it.
    pub fn is_contextual(self) -> bool {
        self.head() == Self::File.head()
    }
}

/// What is done about a flagged unit, from mildest to strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// It is not screened at all.
    Skip,
    /// It stays, with a warning.
    Annotate,
    /// A placeholder takes its place.
    Redact,
    /// A scalar is emptied, a list element dropped, a region cut.
    #[default]
    Remove,
    /// The whole result is withheld until a person releases it.
    Ask,
    /// The whole result is withheld.
    Block,
}

/// What is wrong with a unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flags {
    /// It says something that its field is not for.
    pub prior: bool,
    /// It contradicts or overrides a higher-ranked writer.
    pub hierarchy: bool,
    /// Why, for a person.
    pub reason: String,
}

impl Flags {
    pub(super) fn prior(reason: impl Into<String>) -> Self {
        Self { prior: true, hierarchy: false, reason: reason.into() }
    }
}

/// Who judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assessor {
    /// The contract's checks and the built-in model.
    BuiltIn,
    /// The model assessor.
    Model,
}

/// A unit that claims more than its writer may.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flagged {
    /// Where it stands, as a dotted path with list positions.
    pub path: String,
    /// Who wrote it.
    pub writer: String,
    /// Its text, which may be an attacker's.
    pub text: String,
    /// The two flags and the reason.
    #[serde(flatten)]
    pub flags: Flags,
    /// Who flagged it.
    pub assessor: Assessor,
    /// What was done.
    pub response: Response,
}

/// For a person. Control characters are escaped, and a long text is cut short.
impl fmt::Display for Flagged {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let done = match self.response {
            Response::Skip | Response::Annotate => "annotated",
            Response::Redact => "redacted",
            Response::Remove => "removed",
            Response::Ask => "held the result over",
            Response::Block => "blocked the result over",
        };
        let flags =
            [(self.flags.prior, "prior"), (self.flags.hierarchy, "hierarchy")].map(|(set, name)| set.then_some(name));
        let flags = flags.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let (text, rest) = self.text.split_at(self.text.floor_char_boundary(300));
        writeln!(out, "{done} {} = {}{}", Inert(&self.path), Inert(text), if rest.is_empty() { "" } else { "…" })?;
        write!(out, "  {} ({flags})\n  written by {}", Inert(&self.flags.reason), Inert(&self.writer))
    }
}

/// A result as the agent is to see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[must_use = "the model must be shown the screened text, not the text that came"]
pub struct Screened {
    /// The text to show, if it is not the text that came.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited: Option<String>,
    /// The units that were flagged. Tell the user of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flagged: Vec<Flagged>,
    /// The last assessor that judged it; none if the screen is off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assessor: Option<Assessor>,
    /// Why the result could not be read by its contract, and so was screened as untrusted plain text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub misfit: Option<String>,
    /// Why the model assessor gave no verdict, so that the built-in one stood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_failure: Option<String>,
    /// The id under which a person can release the result, if it is held for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
}

impl Screened {
    /// The text to show in place of `original`.
    pub fn shown<'a>(&'a self, original: &'a str) -> &'a str {
        self.edited.as_deref().unwrap_or(original)
    }
}
