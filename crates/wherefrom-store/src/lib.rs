//! The journal of wherefrom: an append-only tree of events, with facts that are looked up by key.
//!
//! A node sees only the facts of its ancestors. To keep that cheap, the tree is cut into branches: a node's first
//! child continues its branch, and any other starts a new one. A look-up then costs one probe for each fork above
//! the node, however long the conversation is.

mod memory;
mod sqlite;

use std::{path::PathBuf, sync::Arc};

use wherefrom_core::{
    Advance, Outcome,
    event::Event,
    ledger::{Head, Key, Known, Position},
};

pub use self::{memory::Memory, sqlite::Sqlite};

/// Where history is kept.
pub trait Journal: Send + Sync {
    /// The secret from which all ids and keys are derived.
    fn secret(&self) -> &[u8; 32];

    /// The node at a position.
    fn node(&self, position: Position) -> Result<Option<Arc<Node>>, StoreError>;

    /// Adds to `known` the latest fact under each key, as `node` sees them.
    fn look_up(&self, node: &Node, keys: &[Key], known: &mut Known) -> Result<(), StoreError>;

    /// Appends a node and its facts together, unless a node is at its position already.
    fn append(&self, draft: Draft<'_>) -> Result<Appended, StoreError>;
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
    /// Each branch above it and how far down that branch its ancestors go, nearest last.
    lineage: Vec<(i64, i64)>,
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
    /// The branch and depth that the node has if it continues its parent's branch.
    fn continuation(&self) -> Option<(i64, i64)> {
        self.after?.0.lineage.last().map(|&(branch, depth)| (branch, depth + 1))
    }

    /// The node's lineage, and its depth, once it is placed on `branch`.
    fn lineage(&self, branch: i64) -> (Vec<(i64, i64)>, i64) {
        let depth = self.continuation().map_or(0, |(_, depth)| depth);
        let above = self.after.iter().flat_map(|(parent, _)| &parent.lineage).filter(|(other, _)| *other != branch);
        (above.copied().chain([(branch, depth)]).collect(), depth)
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

/// The journal could not be read or written. Nothing was appended.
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
    /// The database refused.
    #[error("the journal failed: {0}")]
    Database(String),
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
