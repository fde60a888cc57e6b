//! The journal of wherefrom: an append-only tree of events, with facts that are looked up by key.
//!
//! A node sees only the facts of its ancestors. To keep that cheap, the tree is cut into branches: a node's first
//! child continues its branch, and any other starts a new one. A look-up then costs one probe for each fork above
//! the node, however long the conversation is.
//!
//! A position can be purged and appended again, so each node also has a serial number that is never used twice.
//! It is greater than its parent's, and a branch is named by the serial of its first node.

mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod retention;
mod row;
mod sqlite;

use std::{path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use wherefrom_core::{
    Advance, Outcome,
    event::{Answer, Event},
    gate::Decision,
    ledger::{Head, Key, Known, Position},
};

#[cfg(feature = "postgres")]
pub use self::postgres::Postgres;
pub use self::{memory::Memory, sqlite::Sqlite};

/// Where history is kept.
pub trait Journal: Send + Sync {
    /// The secret from which all ids and keys are derived.
    fn secret(&self) -> &[u8; 32];

    /// The node at a position.
    fn node(&self, position: Position) -> Result<Option<Arc<Node>>, StoreError>;

    /// Adds to `known` the latest fact under each key, as `node` sees them. Fails if `node` has been purged.
    fn look_up(&self, node: &Node, keys: &[Key], known: &mut Known) -> Result<(), StoreError>;

    /// Appends a node and its facts together, unless a node is at its position already. Fails if its parent has
    /// been purged since it was read, even if the same position has been appended again.
    fn append(&self, draft: Draft<'_>) -> Result<Appended, StoreError>;

    /// The note under each key.
    fn notes(&self, keys: &[Key]) -> Result<Vec<Option<Note>>, StoreError>;

    /// Keeps the notes together; a key that has one keeps its first. Fails if a note's position has no node.
    fn keep(&self, notes: &[(Key, Note)]) -> Result<(), StoreError>;

    /// Queues a question, unless its id is queued already. Survives a power cut. Fails if its position has no node.
    fn enqueue(&self, question: &Question) -> Result<(), StoreError>;

    /// The queued question with this id, answered or not.
    fn question(&self, id: &str) -> Result<Option<Question>, StoreError>;

    /// The unanswered questions of all callers, newest first.
    fn pending(&self, most: usize) -> Result<Vec<Question>, StoreError>;

    /// Records the first answer to a queued question, and says whether this was it. Survives a power cut.
    fn settle(&self, id: &str, answer: Answer) -> Result<bool, StoreError>;

    /// Deletes the conversations in which nothing has happened for `age`, and says how many nodes went.
    ///
    /// A node goes, with its facts, notes and questions, if it and all its descendants are that old. Claims stay,
    /// and so do facts under shared keys unless they lapse.
    fn purge(&self, age: Duration) -> Result<usize, StoreError>;

    /// Whether the store answers.
    fn ping(&self) -> Result<(), StoreError>;
}

/// One event in the history.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its id.
    pub position: Position,
    /// The fingerprint of its caller.
    pub owner: u64,
    /// The state of the conversation after it.
    pub head: Head,
    /// What it came to.
    pub outcome: Outcome,
    serial: i64,
    lineage: Lineage,
}

/// Each branch above a node and how far down that branch its ancestors go, nearest last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Lineage(Vec<(i64, i64)>);

impl Lineage {
    /// The lineage of a child on `branch`.
    fn child(&self, branch: i64) -> Self {
        let above = self.0.iter().filter(|(other, _)| *other != branch);
        Self(above.copied().chain([(branch, self.next_depth())]).collect())
    }

    fn branch(&self) -> Option<i64> {
        self.0.last().map(|&(branch, _)| branch)
    }

    fn next_depth(&self) -> i64 {
        self.0.last().map_or(0, |(_, depth)| depth + 1)
    }
}

/// A node that is yet to be appended.
pub struct Draft<'a> {
    /// Its id.
    pub position: Position,
    /// The fingerprint of its caller.
    pub owner: u64,
    /// Its parent and the event that follows it; none for the root of a conversation.
    pub after: Option<(&'a Node, &'a Event<'a>)>,
    /// Its outcome and facts.
    pub advance: Advance,
}

impl Draft<'_> {
    fn parent(&self) -> Option<&Node> {
        self.after.map(|(parent, _)| parent)
    }

    /// The lineage of its parent.
    fn above(&self) -> &Lineage {
        static NONE: Lineage = Lineage(Vec::new());
        self.parent().map_or(&NONE, |parent| &parent.lineage)
    }

    fn into_node(self, serial: i64, branch: i64) -> Arc<Node> {
        let lineage = self.above().child(branch);
        let Advance { head, outcome, .. } = self.advance;
        Arc::new(Node { position: self.position, owner: self.owner, head, outcome, serial, lineage })
    }
}

/// How an append went.
#[derive(Debug)]
pub enum Appended {
    /// The node at that position: the new one, or the one that was there first.
    Node(Arc<Node>),
    /// Another append has made its claim, so nothing was written.
    Claimed,
}

/// What a way in remembers about a point in a conversation. It lasts as long as the node at `position`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The node that it belongs to.
    pub position: Position,
    /// What is remembered.
    pub body: String,
}

/// A stopped call that waits for a person. It lasts as long as the node at `position`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Question {
    /// The id under which it is answered.
    pub id: String,
    /// The node that it belongs to.
    #[serde(skip)]
    pub position: Position,
    /// When it was asked, in Unix seconds.
    pub created: u64,
    /// The decision that stopped the call.
    pub decision: Decision,
    /// The JSON text of the call's arguments.
    pub arguments: String,
    /// The first answer.
    pub answer: Option<Answer>,
}

/// The journal could not be read or written. A write happens whole or not at all; if the connection to a server broke,
/// it may have happened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The journal's folder or file cannot be used.
    #[error("cannot open the journal at {}: {cause}", path.display())]
    Open {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: String,
    },
    /// The journal on a database server cannot be used.
    #[error("cannot open the journal in PostgreSQL: {0}")]
    Connect(String),
    /// The database refused.
    #[error("the journal failed: {0}")]
    Database(String),
    /// The node that a look-up or a write builds on is not in the journal.
    #[error("the conversation at {0} is no longer in the journal: it was purged after its retention time")]
    Purged(Position),
    /// A stored fact cannot be decoded.
    #[error("the journal is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    /// The system has no random numbers to give.
    #[error("cannot get random numbers from the system: {0}")]
    Random(getrandom::Error),
}

/// Random bytes from the system.
pub fn random<const N: usize>() -> Result<[u8; N], StoreError> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(StoreError::Random)?;
    Ok(bytes)
}
