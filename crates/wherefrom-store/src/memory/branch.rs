//! The facts of one branch, as each depth sees them.

use std::sync::Arc;

use foldhash::HashMap;
use wherefrom_core::ledger::{Fact, Key};

#[derive(Default)]
pub(super) struct Branch {
    /// Each key's latest fact, with the depth at which it was added.
    latest: HashMap<Key, Version>,
    /// The facts that those replaced, which forks from further up still see.
    replaced: HashMap<Key, Vec<Version>>,
}

type Version = (i64, Arc<Fact>);

impl Branch {
    pub fn get(&self, key: Key, depth: i64) -> Option<&Arc<Fact>> {
        let (added, fact) = self.latest.get(&key)?;
        if *added <= depth {
            return Some(fact);
        }
        let older = self.replaced.get(&key)?;
        older.get(older.partition_point(|(added, _)| *added <= depth).checked_sub(1)?).map(|(_, fact)| fact)
    }

    pub fn reserve(&mut self, keys: usize) {
        self.latest.reserve(keys);
    }

    pub fn set(&mut self, key: Key, depth: i64, fact: Arc<Fact>) {
        if let Some(old) = self.latest.insert(key, (depth, fact)).filter(|old| old.0 < depth) {
            self.replaced.entry(key).or_default().push(old);
        }
    }

    /// Forgets what was added at `depth` and below.
    pub fn cut(&mut self, depth: i64) {
        self.latest.retain(|_, (added, _)| *added < depth);
        self.replaced.retain(|&key, older| {
            older.retain(|(added, _)| *added < depth);
            if !self.latest.contains_key(&key) {
                self.latest.extend(older.pop().map(|version| (key, version)));
            }
            !older.is_empty()
        });
    }
}
