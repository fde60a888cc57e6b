//! Names each prefix of a client's history by a keyed hash of its meaning, so that a resent one is recognised.

use std::ops::Range;

use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use wherefrom_core::ledger::Key;
use wherefrom_wire::{Api, Meaning, WireError};

const CACHED_MEANINGS: usize = 100_000;

/// The meanings of items by a hash of their bytes, so that a long history is hashed but not parsed again.
pub(crate) struct Meanings(Cache<(Api, [u8; 32]), Meaning>);

/// One input item, or a run of the model's items.
pub(crate) struct Entry {
    pub items: Range<usize>,
    pub by_model: bool,
    pub hosted: bool,
    pub system: bool,
    pub seal: Option<[u8; 32]>,
    digest: [u8; 32],
}

impl Meanings {
    pub fn new() -> Self {
        Self(Cache::new(CACHED_MEANINGS))
    }

    pub fn entries(&self, api: Api, items: &[impl AsRef<str>]) -> Result<Vec<Entry>, WireError> {
        let meaning = |(index, item): (usize, &str)| {
            let bytes: [u8; 32] = blake3::hash(item.as_bytes()).into();
            self.0.get_or_insert_with(&(api, bytes), || Ok::<_, WireError>(api.item(index, item)?.meaning()))
        };
        let meanings = items.iter().map(AsRef::as_ref).enumerate().map(meaning).collect::<Result<Vec<_>, _>>()?;
        let mut start = 0;
        let entries = meanings.chunk_by(|a, b| a.by_model && b.by_model).map(|run| {
            let calls = run.iter().any(|item| item.calls);
            let digests = run.iter().filter(|item| item.calls == calls).filter_map(|item| item.digest);
            let digest = digests.reduce(|all, next| blake3::keyed_hash(&all, &next).into()).unwrap_or_default();
            start += run.len();
            Entry {
                items: start - run.len()..start,
                by_model: run.iter().any(|item| item.by_model),
                hosted: run.iter().any(|item| item.hosted),
                system: run.iter().all(|item| item.system),
                seal: run.iter().find_map(|item| item.seal),
                digest,
            }
        });
        Ok(entries.collect())
    }
}

/// A history so far, as one caller has sent it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Chain([u8; 32]);

impl Chain {
    pub fn new(secret: &[u8; 32], caller: &str) -> Self {
        Self(*secret).then("gateway caller", caller.as_bytes())
    }

    #[must_use]
    pub fn then(self, label: &str, bytes: &[u8]) -> Self {
        Self(blake3::Hasher::new_keyed(&self.0).update(label.as_bytes()).update(&[0]).update(bytes).finalize().into())
    }

    #[must_use]
    pub fn after(self, entry: &Entry, hosted: bool) -> Self {
        self.then(
            if !entry.by_model {
                "input"
            } else if hosted {
                "hosted"
            } else {
                "model"
            },
            &entry.digest,
        )
    }

    /// The history after each of these entries.
    pub fn along(mut self, entries: &[Entry]) -> Vec<Self> {
        let next = |entry: &Entry| {
            self = self.after(entry, entry.hosted);
            self
        };
        entries.iter().map(next).collect()
    }

    pub fn key(self) -> Key {
        Key(self.0.first_chunk().copied().map_or(0, u128::from_be_bytes))
    }
}
