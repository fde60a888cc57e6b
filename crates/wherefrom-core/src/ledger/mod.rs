//! The ledger: which value came from where.
//!
//! Values that can grant are indexed by key when they arrive. Plain words, and all untrusted text, are searched
//! in the last [`WINDOW`] events of each origin, so no step loads a whole conversation.

mod attribution;
mod fact;
mod files;
mod intake;
mod key;
mod messages;
mod request;
mod result;
mod said;
mod search;
mod secrets;
mod trace;

use std::{cell::RefCell, sync::Arc};

pub use self::{
    fact::{Charge, Entry, Fact, FileMark, Head, Judged, Origin, Passage, Place, Secret, Source, Terms, Via},
    key::{Key, Keys, Position},
    said::Stretch,
};
pub(crate) use self::{key::Topic, secrets::MOST_SECRETS, trace::Trace};
use crate::{
    Advance, Engine, Given, Needs, Outcome,
    judgement::{Judgement, Query},
    policy::Policy,
    profile::Profile,
    route::Scope,
};

/// How many events of each origin keep their text searchable.
pub const WINDOW: u32 = 12;

/// The facts that have been looked up for a step; `None` for a key that has none.
pub type Known = foldhash::HashMap<Key, Option<Arc<Fact>>>;

/// A step cannot go on until more facts are looked up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pending;

/// Collects results without stopping at the first that is pending, so that one round fetches what all need.
pub(crate) fn gather<T>(results: impl IntoIterator<Item = Result<T, Pending>>) -> Result<Vec<T>, Pending> {
    results.into_iter().collect::<Vec<_>>().into_iter().collect()
}

/// One step's view of the journal.
pub(crate) struct Ledger<'a> {
    pub policy: &'a Policy,
    pub profile: &'a Profile,
    pub screen_off: bool,
    pub gate_off: bool,
    pub head: Head,
    keys: &'a Keys,
    given: &'a Given,
    missing: RefCell<Vec<Key>>,
    query: RefCell<Option<Query>>,
    search: search::Search<'a>,
    /// Facts that this step has set, which it reads back.
    changed: foldhash::HashMap<Key, Arc<Fact>>,
    /// Facts that this step adds and does not read back.
    entries: Vec<Entry>,
    claim: Option<Key>,
}

impl<'a> Ledger<'a> {
    pub fn new(engine: &'a Engine, keys: &'a Keys, head: Head, given: &'a Given) -> Self {
        let (policy, profile) = (&engine.policy, &engine.profile);
        Self {
            policy,
            profile,
            screen_off: engine.screen_off,
            gate_off: engine.gate_off,
            head,
            keys,
            given,
            missing: RefCell::default(),
            query: RefCell::default(),
            search: Default::default(),
            changed: Default::default(),
            entries: Vec::new(),
            claim: None,
        }
    }

    pub fn get(&self, topic: Topic<'_>) -> Result<Option<&Fact>, Pending> {
        let key = self.keys.key(topic);
        self.changed.get(&key).map_or_else(|| self.look_up(key), |fact| Ok(Some(fact)))
    }

    /// A fact as it was before this step.
    fn stored(&self, topic: Topic<'_>) -> Result<Option<&'a Fact>, Pending> {
        self.look_up(self.keys.key(topic))
    }

    fn look_up(&self, key: Key) -> Result<Option<&'a Fact>, Pending> {
        self.given.facts.get(&key).map(Option::as_deref).ok_or_else(|| {
            self.missing.borrow_mut().push(key);
            Pending
        })
    }

    /// A model's answer to the step's one question.
    pub fn judgement(&self, query: impl FnOnce() -> Query) -> Result<&'a Judgement, Pending> {
        self.given.judgement.as_ref().ok_or_else(|| {
            self.query.replace(Some(query()));
            Pending
        })
    }

    pub fn holds(&self, topic: Topic<'_>) -> Result<bool, Pending> {
        Ok(self.get(topic)?.is_some_and(|fact| !matches!(fact, Fact::Withdrawn)))
    }

    pub fn set(&mut self, topic: Topic<'_>, fact: Fact) {
        self.changed.insert(self.keys.key(topic), Arc::new(fact));
    }

    /// Makes the append fail if any other has claimed this topic.
    pub fn claim(&mut self, topic: Topic<'_>) {
        self.claim = Some(self.keys.key(topic));
    }

    pub fn scope(&self) -> Result<&'a Scope, Pending> {
        static EMPTY: std::sync::LazyLock<Scope> = std::sync::LazyLock::new(Scope::default);
        Ok(if let Some(Fact::Scope(scope)) = self.stored(Topic::Scope)? { scope } else { &EMPTY })
    }

    pub fn judged(&self, topic: Topic<'_>) -> Result<Option<&'a Judged>, Pending> {
        Ok(if let Some(Fact::Call(call)) = self.stored(topic)? { Some(call) } else { None })
    }

    pub fn deferred(&self) -> Result<Vec<Judged>, Pending> {
        Ok(if let Some(Fact::Deferred(calls)) = self.get(Topic::Deferred)? { calls.clone() } else { Vec::new() })
    }

    /// The latest passages of one origin, newest first.
    pub fn recent(&self, origin: Origin) -> Result<Vec<&'a Passage>, Pending> {
        let count = self.head.passages.get(origin as usize).copied().unwrap_or(0);
        let facts = gather(
            (count.saturating_sub(WINDOW)..count).rev().map(|number| self.stored(Topic::Passages(origin, number))),
        )?;
        let passages =
            |fact: Option<&'a Fact>| if let Some(Fact::Passages(passages)) = fact { passages.as_slice() } else { &[] };
        Ok(facts.into_iter().flat_map(passages).collect())
    }

    pub fn needs(self) -> Needs {
        let mut keys = self.missing.into_inner();
        keys.sort_unstable_by_key(|key| key.0);
        keys.dedup();
        self.query.into_inner().filter(|_| keys.is_empty()).map_or(Needs::Facts(keys), Needs::Judgement)
    }

    pub fn finish(mut self, outcome: Outcome) -> Advance {
        self.entries.extend(self.changed.into_iter().map(|(key, fact)| Entry { keys: vec![key], fact }));
        Advance { outcome, head: self.head, entries: self.entries, claim: self.claim }
    }
}
