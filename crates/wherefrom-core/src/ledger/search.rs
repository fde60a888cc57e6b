//! Searches recent text. Each passage is prepared once in a step, however many values are looked for.

use std::{borrow::Cow, cell::RefCell, collections::hash_map::Entry};

use foldhash::{HashMap, HashSet};

use super::Passage;
use crate::{
    policy::Policy,
    value::{self, Class, Value},
};

/// A value with a longer run of signs beside it is taken to be part of something else.
const MOST_SIGNS: usize = 64;

/// Something worked out for each passage, by the passage's address, which is fixed for the step.
type Prepared<T> = RefCell<HashMap<usize, T>>;

#[derive(Default)]
pub(super) struct Search<'a> {
    values: Prepared<HashSet<Value>>,
    stems: Prepared<HashSet<Cow<'a, str>>>,
    exact: Prepared<String>,
    folded: Prepared<String>,
}

impl<'a> Search<'a> {
    /// Whether the scanner finds the value in the passage.
    pub fn holds(&self, policy: &Policy, passage: &'a Passage, value: &Value) -> bool {
        let scan = || {
            let mut values = HashSet::default();
            value::scan(&passage.text, &policy.shared, |found| {
                values.insert(if found.class == Class::Path {
                    policy.paths.base.join(&found.text).value()
                } else {
                    found.value()
                });
            });
            values
        };
        with(&self.values, passage, scan, |values| values.contains(value))
    }

    /// Takes the passage's stems out of `open`.
    pub fn strike(&self, policy: &Policy, passage: &'a Passage, open: &mut HashSet<Cow<'_, str>>) {
        let stems = || policy.lexicon.stems(&passage.text).collect();
        with(&self.stems, passage, stems, |stems| open.retain(|word| !stems.contains(&**word)));
    }

    /// Whether the value stands whole in the passage, with no more of a word or identifier on either side.
    pub fn stands_in(&self, passage: &'a Passage, value: &Value) -> bool {
        let exact = value.class == Class::Exact;
        let (prepared, form): (_, fn(&str) -> Cow<'_, str>) =
            if exact { (&self.exact, value::composed) } else { (&self.folded, value::folded) };
        let wanted = form(&value.text);
        // Any sign can be part of a password.
        let joins = |c: char| value::joins(c) || exact && "!$*^".contains(c);
        let stops = |side: &mut dyn Iterator<Item = char>| {
            let mut run = side.take_while(|&c| joins(c)).enumerate();
            !run.any(|(count, c)| c.is_alphanumeric() || !c.is_ascii() || count >= MOST_SIGNS)
        };
        let spaced = || form(&passage.text).split_whitespace().collect::<Vec<_>>().join(" ");
        let search = |text: &String| {
            memchr::memmem::find_iter(text.as_bytes(), wanted.as_bytes()).any(|at| {
                let (before, after) =
                    (text.get(..at).unwrap_or_default(), text.get(at + wanted.len()..).unwrap_or_default());
                stops(&mut before.chars().rev()) && stops(&mut after.strip_prefix("'s").unwrap_or(after).chars())
            })
        };
        !wanted.is_empty() && with(prepared, passage, spaced, search)
    }
}

fn with<T, R>(prepared: &Prepared<T>, passage: &Passage, prepare: impl FnOnce() -> T, read: impl FnOnce(&T) -> R) -> R {
    match prepared.borrow_mut().entry(std::ptr::from_ref(passage).addr()) {
        Entry::Occupied(entry) => read(entry.get()),
        Entry::Vacant(entry) => read(entry.insert(prepare())),
    }
}
