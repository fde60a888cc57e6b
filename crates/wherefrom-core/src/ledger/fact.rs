//! What the journal holds. These types are its format: a new field needs a default.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::Key;
use crate::{
    gate::Verdict,
    route::Scope,
    value::{AbsolutePath, Amount, Value},
};

/// Where a value comes from, from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Text that anyone may have written.
    #[default]
    Untrusted,
    /// A place that the user pointed at, whose parts cannot be authenticated.
    Delegated,
    /// What only the platform, the operator or the user can write.
    Record,
    /// The own words of an authenticated author whom the request names.
    Named,
    /// What the user typed.
    Request,
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Untrusted => "untrusted",
            Self::Delegated => "delegated",
            Self::Record => "record",
            Self::Named => "named",
            Self::Request => "request",
        })
    }
}

/// Who wrote a value, and how it reached the agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    /// What that is worth.
    pub origin: Origin,
    /// The author or their role, for a person to read.
    pub writer: Arc<str>,
    /// The authenticated author of the record that it stands in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<Value>,
    /// The name of the record that it stands in.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The call whose result brought it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<Arc<Via>>,
    /// The delegated place that it stands in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
}

impl Source {
    pub(crate) fn new(origin: Origin, writer: &str) -> Self {
        Self { origin, writer: writer.into(), ..Self::default() }
    }
}

/// A call, as a step in a trail.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Via {
    /// The tool.
    pub tool: String,
    /// The call's id.
    pub call: String,
    /// The URL, path or id that it read, if it has one.
    pub at: Option<String>,
}

/// A delegated place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// What the user or a named author pointed at. All that it leads to shares its candidates.
    pub root: String,
    /// This page or file.
    pub name: String,
}

/// Text from one source, kept for a bounded search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passage {
    /// Who wrote it.
    pub source: Source,
    /// Its units, with a blank line between them.
    pub text: String,
}

/// What is known about a file or folder that a call touched.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FileMark {
    /// The root of the delegated place that it came from.
    pub root: Option<String>,
    /// The agent wrote its content.
    pub written: bool,
    /// It is a copy of a secret.
    pub secret: bool,
}

/// Text that must not leave unasked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Secret {
    /// The text.
    pub text: String,
    /// The field or path that it came from.
    pub label: String,
}

/// What a grave call uses up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Charge {
    /// The request that asked for it.
    pub request: u32,
    /// The action whose total it adds to.
    pub action: String,
    /// The payee whose total it adds to.
    #[serde(default)]
    pub payee: String,
    /// Its tool and guarded values, if it may run only once.
    pub signature: Option<String>,
    /// Its amount.
    pub amount: Amount,
}

/// How far a call's search terms trace to trusted text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Terms {
    /// It looked up an identifier that does not trace.
    #[default]
    ForeignId,
    /// Its words do not trace, or it only filtered.
    Open,
    /// They trace, or it is no search.
    Traced,
}

/// A call as the gate judged it, which says what its result is worth.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Judged {
    /// The tool, id and place.
    pub via: Arc<Via>,
    /// The decision, or the one that an approval made of it.
    pub verdict: Verdict,
    /// Its result has arrived.
    pub ran: bool,
    /// Its result says that it waits for a confirmation.
    pub waits: bool,
    /// It repeats a call that still waits, whose charge it takes over.
    pub retry: bool,
    /// Another call of its turn has the same id, so a result cannot be told to be its own.
    pub ambiguous: bool,
    /// Its search terms.
    pub terms: Terms,
    /// The delegated place that it reads.
    pub place: Option<Place>,
    /// The file that it reads. What that is worth is settled when the result arrives, after any parallel write.
    pub file: Option<AbsolutePath>,
    /// The secret file that it reads.
    pub secret: Option<AbsolutePath>,
    /// It reads a file that the agent may edit and write back.
    pub workspace: bool,
    /// What it uses up.
    pub charge: Option<Charge>,
    /// The values that its question was about.
    pub doubted: Vec<String>,
    /// Whether an approval may be extended to those values.
    pub extendable: bool,
    /// The call that it confirms.
    pub confirms: Option<Box<Judged>>,
}

/// One fact. Under any key, the latest one among a node's ancestors holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// The key's statement is true.
    Holds,
    /// It is true no longer; under a request's value, the user rejected that value.
    Withdrawn,
    /// The scope.
    Scope(Box<Scope>),
    /// A tool's schema.
    Schema(String),
    /// A call.
    Call(Box<Judged>),
    /// The calls that wait for a confirmation.
    Deferred(Vec<Judged>),
    /// A value stands in this source.
    Seen(Source),
    /// A value had this origin when the agent tried to write it.
    Written(Origin),
    /// One event's text of one origin.
    Passages(Vec<Passage>),
    /// The identifiers of a delegated place, each with the number of the event that first showed it.
    Candidates(Vec<(Value, u32)>),
    /// A file or folder.
    File(FileMark),
    /// The start of a message.
    Message(crate::judgement::Message),
    /// The model said these after it had read an outsider's text, in a text with these secrets.
    Said(Vec<super::Stretch>, Vec<Secret>),
    /// The anchors in a text.
    Anchors(Vec<u64>),
    /// The secrets read so far.
    Secrets(Vec<Secret>),
    /// A running total.
    Spent(Amount),
}

impl Fact {
    /// Whether, under a shared key, it is purged with the node that last wrote it.
    pub fn lapses(&self) -> bool {
        matches!(self, Self::Said(..))
    }
}

/// A fact under one or more keys.
#[derive(Clone, Debug)]
pub struct Entry {
    /// What it is looked up by.
    pub keys: Vec<Key>,
    /// The fact.
    pub fact: Arc<Fact>,
}

/// The small, fixed-size state that each node carries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Head {
    /// The way in sees all of the model's input, and none of it was an outsider's so far.
    pub nothing_read: bool,
    /// How many events have had text of each origin.
    pub passages: [u32; 5],
    /// How many messages have been kept for the model assessor.
    pub messages: u32,
    /// The screen has withdrawn a named author's words, which may have stated a sum.
    pub withdrew_named: bool,
    /// How many secrets have been read.
    pub secrets: usize,
    /// The largest sum in the latest result that had a record of one.
    pub holding: Option<Amount>,
    /// What has been spent since then.
    pub drawn: Amount,
}
