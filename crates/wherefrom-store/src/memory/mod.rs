//! A journal that lasts as long as the program keeps it.

mod branch;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, hash_map::Entry},
    sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
    time::Duration,
};

use foldhash::{HashMap, HashSet};
use wherefrom_core::{
    event::Answer,
    ledger::{Fact, Key, Known, Position},
};

use self::branch::Branch;
use crate::{
    Appended, Draft, Journal, Node, Note, Question, StoreError,
    retention::{self, BATCH, Old, Prune},
};

/// A journal in memory.
pub struct Memory {
    secret: [u8; 32],
    tree: RwLock<Tree>,
}

#[derive(Default)]
struct Tree {
    /// The last number given to a node or a question.
    spent: i64,
    nodes: HashMap<Position, Arc<Node>>,
    slots: BTreeMap<i64, Slot>,
    branches: HashMap<i64, Branch>,
    /// A fact that lapses has the serial of its node.
    shared: HashMap<Key, (Arc<Fact>, Option<i64>)>,
    claims: HashSet<Key>,
    notes: HashMap<Key, Note>,
    questions: HashMap<String, (i64, Question)>,
}

/// What a purge must know of a node.
struct Slot {
    position: Position,
    parent: Option<i64>,
    branch: i64,
    depth: i64,
    created: i64,
    children: i64,
    owned: Vec<Owned>,
}

enum Owned {
    Shared(Key),
    Note(Key),
    Question(String),
}

impl Memory {
    /// An empty journal.
    pub fn new() -> Result<Self, StoreError> {
        Ok(Self { secret: crate::random()?, tree: RwLock::default() })
    }

    fn read(&self) -> RwLockReadGuard<'_, Tree> {
        self.tree.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Tree> {
        self.tree.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tree {
    fn slot(&self, node: &Node) -> Result<&Slot, StoreError> {
        self.slots.get(&node.serial).ok_or(StoreError::Purged(node.position))
    }

    fn owned(&mut self, position: Position) -> Result<&mut Vec<Owned>, StoreError> {
        let slot = self.nodes.get(&position).and_then(|node| self.slots.get_mut(&node.serial));
        Ok(&mut slot.ok_or(StoreError::Purged(position))?.owned)
    }

    fn count_child(&mut self, parent: Option<i64>, change: i64) {
        if let Some(slot) = parent.and_then(|parent| self.slots.get_mut(&parent)) {
            slot.children += change;
        }
    }
}

impl Journal for Memory {
    fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    fn node(&self, position: Position) -> Result<Option<Arc<Node>>, StoreError> {
        Ok(self.read().nodes.get(&position).cloned())
    }

    fn look_up(&self, node: &Node, keys: &[Key], known: &mut Known) -> Result<(), StoreError> {
        let tree = self.read();
        tree.slot(node)?;
        known.extend(keys.iter().map(|&key| {
            let on = |&(branch, depth): &(i64, i64)| tree.branches.get(&branch)?.get(key, depth);
            let fact = if key.is_shared() {
                tree.shared.get(&key).map(|(fact, _)| fact)
            } else {
                node.lineage.0.iter().rev().find_map(on)
            };
            (key, fact.cloned())
        }));
        Ok(())
    }

    fn append(&self, mut draft: Draft<'_>) -> Result<Appended, StoreError> {
        let tree = &mut *self.write();
        let siblings = draft.parent().map(|parent| tree.slot(parent).map(|slot| slot.children)).transpose()?;
        if draft.advance.claim.is_some_and(|claim| !tree.claims.insert(claim)) {
            return Ok(Appended::Claimed);
        }
        if let Some(node) = tree.nodes.get(&draft.position) {
            return Ok(Appended::Node(node.clone()));
        }
        tree.spent += 1;
        let (serial, position, depth) = (tree.spent, draft.position, draft.above().next_depth());
        let branch = draft.above().branch().filter(|_| siblings == Some(0)).unwrap_or(serial);
        let (facts, mut owned) = (tree.branches.entry(branch).or_default(), Vec::new());
        facts.reserve(draft.advance.entries.iter().map(|entry| entry.keys.len()).sum());
        for entry in draft.advance.entries.drain(..) {
            for key in entry.keys {
                if key.is_shared() {
                    let node = entry.fact.lapses().then_some(serial);
                    owned.extend(node.map(|_| Owned::Shared(key)));
                    tree.shared.insert(key, (entry.fact.clone(), node));
                } else {
                    facts.set(key, depth, entry.fact.clone());
                }
            }
        }
        let (parent, created) = (draft.parent().map(|parent| parent.serial), retention::now());
        tree.count_child(parent, 1);
        tree.slots.insert(serial, Slot { position, parent, branch, depth, created, children: 0, owned });
        let node = draft.into_node(serial, branch);
        tree.nodes.insert(position, node.clone());
        Ok(Appended::Node(node))
    }

    fn notes(&self, keys: &[Key]) -> Result<Vec<Option<Note>>, StoreError> {
        let tree = self.read();
        Ok(keys.iter().map(|key| tree.notes.get(key).cloned()).collect())
    }

    fn keep(&self, notes: &[(Key, Note)]) -> Result<(), StoreError> {
        let mut tree = self.write();
        notes.iter().try_for_each(|(_, note)| tree.owned(note.position).map(drop))?;
        for (key, note) in notes {
            if let Entry::Vacant(free) = tree.notes.entry(*key) {
                free.insert(note.clone());
                tree.owned(note.position)?.push(Owned::Note(*key));
            }
        }
        Ok(())
    }

    fn enqueue(&self, question: &Question) -> Result<(), StoreError> {
        let tree = &mut *self.write();
        let queued = tree.questions.contains_key(&question.id);
        let owned = tree.owned(question.position)?;
        if !queued {
            owned.push(Owned::Question(question.id.clone()));
            tree.spent += 1;
            tree.questions.insert(question.id.clone(), (tree.spent, question.clone()));
        }
        Ok(())
    }

    fn question(&self, id: &str) -> Result<Option<Question>, StoreError> {
        Ok(self.read().questions.get(id).map(|(_, question)| question.clone()))
    }

    fn pending(&self, most: usize) -> Result<Vec<Question>, StoreError> {
        let tree = self.read();
        let mut open: Vec<_> = tree.questions.values().filter(|(_, question)| question.answer.is_none()).collect();
        open.sort_unstable_by_key(|(number, question)| Reverse((question.created, *number)));
        Ok(open.into_iter().take(most).map(|(_, question)| question.clone()).collect())
    }

    fn settle(&self, id: &str, answer: Answer) -> Result<bool, StoreError> {
        let mut tree = self.write();
        let open = tree.questions.get_mut(id).filter(|(_, question)| question.answer.is_none());
        Ok(open.map(|(_, question)| question.answer = Some(answer)).is_some())
    }

    fn purge(&self, age: Duration) -> Result<usize, StoreError> {
        retention::purge(self, age)
    }

    fn ping(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

impl Prune for Memory {
    fn old(&self, age: i64, before: i64) -> Result<Vec<Old>, StoreError> {
        let (tree, cutoff) = (self.read(), retention::now() - age);
        let old = tree.slots.range(..before).rev().filter(|(_, slot)| slot.created <= cutoff).take(BATCH);
        Ok(old.map(|(&serial, slot)| Old { serial, parent: slot.parent, children: slot.children }).collect())
    }

    fn remove(&self, serials: &[i64]) -> Result<usize, StoreError> {
        let tree = &mut *self.write();
        let (mut cuts, mut removed) = (HashMap::default(), 0);
        for &serial in serials {
            let leaf = tree.slots.extract_if(serial..=serial, |_, slot| slot.children == 0).next();
            let Some((_, slot)) = leaf else { continue };
            tree.nodes.remove(&slot.position);
            tree.count_child(slot.parent, -1);
            for owned in slot.owned {
                match owned {
                    Owned::Shared(key) if tree.shared.get(&key).is_some_and(|(_, node)| *node == Some(serial)) => {
                        drop(tree.shared.remove(&key))
                    }
                    // A later node has written it again.
                    Owned::Shared(_) => {}
                    Owned::Note(key) => drop(tree.notes.remove(&key)),
                    Owned::Question(id) => drop(tree.questions.remove(&id)),
                }
            }
            if slot.branch == serial {
                tree.branches.remove(&serial);
            }
            cuts.insert(slot.branch, slot.depth);
            removed += 1;
        }
        for (branch, depth) in cuts {
            tree.branches.entry(branch).and_modify(|facts| facts.cut(depth));
        }
        Ok(removed)
    }
}
