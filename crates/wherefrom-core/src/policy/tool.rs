//! What a policy says about one tool.

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{ledger::Origin, value::Amount};

/// The rule for one tool.
#[derive(Clone, Debug, Default)]
pub struct Tool {
    /// The actions, any one of which asks for it.
    pub actions: Vec<String>,
    /// The worst that a call can do.
    pub harm: Harm,
    /// Its parameters, by dotted path. Those that it leaves out are inferred.
    pub params: Vec<(String, Param)>,
    /// The name of its result contract.
    pub result: Option<String>,
    /// The parameter that says which place it reads.
    pub place: Option<String>,
    /// The store that it writes to.
    pub writes: Option<String>,
    /// The tools whose calls it confirms.
    pub confirms: Vec<String>,
    /// Matches a result that says that the call waits for a confirmation.
    pub deferred: Option<Regex>,
    /// Matches a result that says that the call did nothing.
    pub errors: Vec<Regex>,
    /// Matches a result that says where a file was saved.
    pub saves: Option<Regex>,
    /// A second call with the same values changes nothing, so a grave one may be repeated.
    pub idempotent: bool,
    /// No policy lists the tool.
    pub inferred: bool,
}

/// What a call can do, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    /// Changes nothing.
    Read,
    /// Changes only what the user can put back.
    Local,
    /// Reaches other people.
    #[default]
    Outward,
    /// Moves money or credentials, or grants access.
    Grave,
    /// Deletes, overwrites or cancels.
    Destructive,
}

/// The rule for one parameter.
#[derive(Clone, Debug, Default)]
pub struct Param {
    /// What it holds.
    pub kind: Kind,
    /// The origins that it accepts.
    pub floor: Floor,
    /// The only values that it accepts, whatever their origin.
    pub one_of: Option<Vec<String>>,
    /// The sort of thing that an id names; record ids of another sort do not count.
    pub of: Option<String>,
    /// What is done with a path.
    pub access: Option<Access>,
    /// The parameter that names the file which is copied to this path.
    pub from: Option<String>,
    /// The most that the amounts of one request may come to.
    pub ceiling: Option<Amount>,
    /// The action that must be asked for before a flag is set.
    pub action: Option<String>,
    /// It only says where a destructive call works, not what it destroys.
    pub context: bool,
}

/// What a parameter holds, which decides how it is matched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Mail addresses.
    Email,
    /// A URL to visit, download or submit to.
    Url,
    /// An account number.
    Account,
    /// An identifier.
    Id,
    /// A password or key, matched letter for letter.
    Exact,
    /// A file path.
    Path,
    /// A sum of money.
    Amount,
    /// A few words, such as a title.
    Phrase,
    /// Free text, whose links are checked.
    Prose,
    /// A shell command.
    Shell,
    /// A switch that needs its own action to be asked for.
    Flag,
    /// Not guarded. In a search it is a search term.
    Free,
    /// Not guarded, and only narrows a search.
    Filter,
    /// Anything; each identifier in it is guarded.
    #[default]
    Any,
}

/// What a tool does with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Lists the names in it.
    List,
    /// Reads it.
    Read,
    /// Sends its content out.
    Send,
    /// Puts something into the folder, or makes it.
    Folder,
    /// Replaces or moves its content.
    Write,
    /// Removes it.
    Delete,
}

/// The origins that a parameter accepts besides the request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Floor {
    /// Whatever the gate's table accepts.
    #[default]
    Table,
    /// Only these.
    Only(Vec<Origin>),
    /// Its origin is not checked.
    Free,
}

impl Floor {
    pub(crate) fn accepts(&self, origin: Origin) -> bool {
        !matches!(self, Self::Only(origins) if origin != Origin::Request && !origins.contains(&origin))
    }
}

impl Param {
    /// Whether anyone's text can pass through it.
    pub(crate) fn is_unguarded(&self) -> bool {
        self.one_of.is_none()
            && (self.floor == Floor::Free || matches!(self.kind, Kind::Free | Kind::Filter | Kind::Prose))
    }
}

impl From<Kind> for Param {
    fn from(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }
}
