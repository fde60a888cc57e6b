//! A journal that lasts as long as the program keeps it.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::{HashMap, HashSet};
use wherefrom_core::ledger::{Fact, Key, Known, Position};

use crate::{Appended, Draft, Journal, Node, StoreError};

/// A journal in memory.
pub struct Memory {
    secret: [u8; 32],
    tree: RwLock<Tree>,
}

#[derive(Default)]
struct Tree {
    nodes: HashMap<Position, Arc<Node>>,
    branches: Vec<Branch>,
    shared: HashMap<Key, Arc<Fact>>,
    claims: HashSet<Key>,
}

#[derive(Default)]
struct Branch {
    /// The depth of its last node.
    tip: i64,
    /// Each key's latest fact, with the depth at which it was added.
    latest: HashMap<Key, Version>,
    /// The facts that those replaced, which forks from further up still see.
    replaced: HashMap<Key, Vec<Version>>,
}

type Version = (i64, Arc<Fact>);

impl Branch {
    fn get(&self, key: Key, depth: i64) -> Option<&Arc<Fact>> {
        let (added, fact) = self.latest.get(&key)?;
        if *added <= depth {
            return Some(fact);
        }
        let older = self.replaced.get(&key)?;
        older.get(older.partition_point(|(added, _)| *added <= depth).checked_sub(1)?).map(|(_, fact)| fact)
    }
}

impl Memory {
    /// An empty journal.
    pub fn new() -> Result<Self, StoreError> {
        Ok(Self { secret: crate::random()?, tree: RwLock::default() })
    }
}

impl Journal for Memory {
    fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    fn node(&self, position: Position) -> Result<Option<Arc<Node>>, StoreError> {
        Ok(self.tree.read().unwrap_or_else(PoisonError::into_inner).nodes.get(&position).cloned())
    }

    fn look_up(&self, node: &Node, keys: &[Key], known: &mut Known) -> Result<(), StoreError> {
        let tree = self.tree.read().unwrap_or_else(PoisonError::into_inner);
        known.extend(keys.iter().map(|&key| {
            let on = |&(branch, depth): &(i64, i64)| tree.branches.get(branch as usize)?.get(key, depth);
            (key, if key.is_shared() { tree.shared.get(&key) } else { node.lineage.iter().rev().find_map(on) }.cloned())
        }));
        Ok(())
    }

    fn append(&self, draft: Draft<'_>) -> Result<Appended, StoreError> {
        let tree = &mut *self.tree.write().unwrap_or_else(PoisonError::into_inner);
        if draft.advance.claim.is_some_and(|claim| !tree.claims.insert(claim)) {
            return Ok(Appended::Claimed);
        }
        if let Some(node) = tree.nodes.get(&draft.position) {
            return Ok(Appended::Node(node.clone()));
        }
        let open = draft
            .continuation()
            .filter(|&(id, depth)| tree.branches.get(id as usize).is_some_and(|branch| branch.tip < depth));
        let id = open.map_or(tree.branches.len() as i64, |(id, _)| id);
        let (lineage, depth) = draft.lineage(id);
        let branch = match tree.branches.get_mut(id as usize) {
            Some(branch) => branch,
            None => tree.branches.push_mut(Branch::default()),
        };
        branch.tip = depth;
        branch.latest.reserve(draft.advance.entries.iter().map(|entry| entry.keys.len()).sum());
        for entry in draft.advance.entries {
            for key in entry.keys {
                if key.is_shared() {
                    tree.shared.insert(key, entry.fact.clone());
                } else if let Some(old) =
                    branch.latest.insert(key, (depth, entry.fact.clone())).filter(|old| old.0 < depth)
                {
                    branch.replaced.entry(key).or_default().push(old);
                }
            }
        }
        let (head, outcome) = (draft.advance.head, draft.advance.outcome);
        let node = Arc::new(Node { position: draft.position, owner: draft.owner, head, outcome, lineage });
        tree.nodes.insert(node.position, node.clone());
        Ok(Appended::Node(node))
    }
}
