//! Which nodes are dead: those that are old, and whose children are all dead.

use std::time::{Duration, SystemTime};

use foldhash::HashMap;

use crate::StoreError;

/// The most nodes that one transaction deletes, so that appends get their turn.
pub(crate) const BATCH: usize = 128;

/// A node that is old enough to go.
pub(crate) struct Old {
    pub serial: i64,
    pub parent: Option<i64>,
    /// A store may stop counting beyond [`BATCH`].
    pub children: i64,
}

/// What a purge needs of a store.
pub(crate) trait Prune {
    /// The last [`BATCH`] nodes before the serial `before` that are `age` microseconds old or more, last first.
    fn old(&self, age: i64, before: i64) -> Result<Vec<Old>, StoreError>;

    /// Deletes in turn each node that has no child by then, with all that it owns, and says how many went.
    /// An append or another purge may have come between the choice and this call.
    fn remove(&self, serials: &[i64]) -> Result<usize, StoreError>;
}

/// Children have greater serials than their parents, so one pass from the last node to the first finds all the dead.
pub(crate) fn purge(store: &impl Prune, age: Duration) -> Result<usize, StoreError> {
    let (mut before, mut removed) = (i64::MAX, 0);
    loop {
        let batch = store.old(microseconds(age), before)?;
        let Some(last) = batch.last() else { return Ok(removed) };
        before = last.serial;
        let dead = dead(&batch);
        if !dead.is_empty() {
            removed += store.remove(&dead)?;
        }
    }
}

fn dead(batch: &[Old]) -> Vec<i64> {
    let mut dead_children = HashMap::<Option<i64>, i64>::default();
    let mut dead = Vec::new();
    for node in batch {
        if node.children == dead_children.get(&Some(node.serial)).copied().unwrap_or(0) {
            *dead_children.entry(node.parent).or_default() += 1;
            dead.push(node.serial);
        }
    }
    dead
}

/// Unix time in microseconds.
pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, microseconds)
}

fn microseconds(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}
