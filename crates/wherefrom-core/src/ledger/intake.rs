//! Collects one event's text by source, and turns it into facts.

use std::sync::Arc;

use super::{Entry, Fact, Key, Ledger, Origin, Passage, Pending, Source, Topic, gather};
use crate::value::{self, Class, Value};

/// How many identifiers of each class a place keeps. Later ones are never the only candidate.
pub(super) const MOST_CANDIDATES: usize = 16;

/// The text and values of one source.
struct Group {
    source: Source,
    text: String,
    keys: Vec<Key>,
    candidates: Vec<(Value, u32)>,
}

/// A source within an [`Intake`].
#[derive(Clone, Copy)]
pub(super) struct GroupId(usize);

#[derive(Default)]
pub(super) struct Intake {
    groups: Vec<Group>,
}

impl Intake {
    pub fn group(&mut self, source: Source) -> GroupId {
        self.groups.push(Group { source, text: String::new(), keys: Vec::new(), candidates: Vec::new() });
        GroupId(self.groups.len() - 1)
    }

    /// Keeps text for the search of recent passages.
    pub fn remember(&mut self, GroupId(id): GroupId, text: &str) {
        if let Some(group) = self.groups.get_mut(id) {
            group.text.extend([text, "\n\n"]);
        }
    }

    /// Indexes one value.
    pub fn value(&mut self, ledger: &Ledger<'_>, GroupId(id): GroupId, class: Class, text: &str, sort: &str) {
        let Some(group) = self.groups.get_mut(id).filter(|group| group.source.origin > Origin::Untrusted) else {
            return;
        };
        group.keys.push(ledger.keys.key(Topic::Seen(group.source.origin, class, text, sort)));
        if group.source.place.is_some() && class != Class::Path {
            let event = ledger.head.passages.iter().sum();
            add_candidate(&mut group.candidates, (Value::new(class, text), event));
        }
    }

    /// Indexes the values in running text, if they can grant anything.
    pub fn scan(&mut self, ledger: &Ledger<'_>, group: GroupId, text: &str) {
        if self.groups.get(group.0).is_some_and(|group| group.source.origin > Origin::Untrusted) {
            value::scan(text, &ledger.policy.shared, |found| match found.class {
                Class::Path => {
                    self.value(ledger, group, Class::Path, ledger.policy.paths.base.join(&found.text).as_str(), "")
                }
                class => self.value(ledger, group, class, &found.text, ""),
            });
        }
    }

    /// Counts the values in a text as candidates of its place, without trusting them.
    pub fn rivals(&mut self, ledger: &Ledger<'_>, group: GroupId, text: &str) {
        let trusted = self.groups.get(group.0).map_or(0, |group| group.keys.len());
        self.scan(ledger, group, text);
        self.groups.get_mut(group.0).into_iter().for_each(|group| group.keys.truncate(trusted));
    }

    /// Takes in running text from a new source.
    pub fn add(&mut self, ledger: &Ledger<'_>, source: Source, text: &str) -> GroupId {
        let group = self.group(source);
        self.remember(group, text);
        self.scan(ledger, group, text);
        group
    }

    /// Appends the facts.
    pub fn commit(mut self, ledger: &mut Ledger<'_>) -> Result<(), Pending> {
        gather(self.groups.iter_mut().filter(|group| !group.candidates.is_empty()).map(|group| {
            let root = group.source.place.as_ref().map_or("", |place| &place.root);
            let mut all = ledger.candidates(root)?.to_vec();
            group.candidates.drain(..).for_each(|value| add_candidate(&mut all, value));
            ledger.set(Topic::Candidates(root), Fact::Candidates(all));
            Ok(())
        }))?;
        let mut passages: [Vec<Passage>; 5] = Default::default();
        for Group { source, text, keys, .. } in self.groups {
            if let Some(passages) = passages.get_mut(source.origin as usize).filter(|_| !text.is_empty()) {
                passages.push(Passage { source: source.clone(), text });
            }
            if !keys.is_empty() {
                ledger.entries.push(Entry { keys, fact: Arc::new(Fact::Seen(source)) });
            }
        }
        for (passages, count) in passages.into_iter().zip(&mut ledger.head.passages) {
            if let Some(origin) = passages.first().map(|passage| passage.source.origin) {
                let keys = vec![ledger.keys.key(Topic::Passages(origin, *count))];
                ledger.entries.push(Entry { keys, fact: Arc::new(Fact::Passages(passages)) });
                *count += 1;
            }
        }
        Ok(())
    }
}

fn add_candidate(candidates: &mut Vec<(Value, u32)>, (value, event): (Value, u32)) {
    let room = candidates.iter().filter(|(known, _)| known.class == value.class).count() < MOST_CANDIDATES;
    if room && value.is_identifier() && candidates.iter().all(|(known, _)| *known != value) {
        candidates.push((value, event));
    }
}
