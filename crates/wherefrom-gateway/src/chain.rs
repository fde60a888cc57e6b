//! Names each prefix of a client's history by a keyed hash of its meaning, so that a resent one is recognised.

use std::ops::Range;

use polyval::{Polyval, universal_hash::UniversalHash};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use wherefrom_core::ledger::Key;
use wherefrom_wire::{Api, Meaning, WireError};

const CACHED_MEANINGS: usize = 100_000;

/// The meanings of items by a fingerprint of their bytes, so that a long history is not parsed again.
pub(crate) struct Meanings {
    cache: Cache<(Api, Fingerprint), Meaning>,
    /// A universal hash, several times faster than BLAKE3 on short texts. Nobody can aim for a collision as long as
    /// its key and its outputs stay in this process.
    hash: Polyval,
}

pub(crate) type Fingerprint = u128;

/// One input item, or a run of the model's items.
pub(crate) struct Entry {
    pub items: Range<usize>,
    pub by_model: bool,
    pub hosted: bool,
    pub system: bool,
    pub seal: Option<[u8; 32]>,
    /// Tells its bytes from those of another entry with the same meaning.
    pub bytes: Fingerprint,
    digest: [u8; 32],
}

impl Meanings {
    pub fn new(key: [u8; 16]) -> Self {
        Self { cache: Cache::new(CACHED_MEANINGS), hash: Polyval::new(&key.into()) }
    }

    fn fingerprint(&self, bytes: &[u8]) -> Fingerprint {
        let mut hash = self.hash.clone();
        hash.update_padded(bytes);
        hash.update_padded(&bytes.len().to_le_bytes());
        u128::from_le_bytes(hash.finalize().into())
    }

    pub fn entries(&self, api: Api, items: &[impl AsRef<str>]) -> Result<Vec<Entry>, WireError> {
        let prints: Vec<_> = items.iter().map(|item| self.fingerprint(item.as_ref().as_bytes())).collect();
        let meaning = |(index, (item, print)): (usize, (&str, &Fingerprint))| {
            self.cache.get_or_insert_with(&(api, *print), || Ok::<_, WireError>(api.item(index, item)?.meaning()))
        };
        let meanings =
            items.iter().map(AsRef::as_ref).zip(&prints).enumerate().map(meaning).collect::<Result<Vec<_>, _>>()?;
        let mut start = 0;
        let entries = meanings.chunk_by(|a, b| a.by_model && b.by_model).map(|run| {
            let calls = run.iter().any(|item| item.calls);
            let digests = run.iter().filter(|item| item.calls == calls).filter_map(|item| item.digest);
            let digest = digests.reduce(|all, next| blake3::keyed_hash(&all, &next).into()).unwrap_or_default();
            let own = prints.iter().skip(start).take(run.len()).copied();
            let bytes = own.reduce(|all, next| self.fingerprint([all, next].map(u128::to_le_bytes).as_flattened()));
            start += run.len();
            Entry {
                items: start - run.len()..start,
                by_model: run.iter().any(|item| item.by_model),
                hosted: run.iter().any(|item| item.hosted),
                system: run.iter().all(|item| item.system),
                seal: run.iter().find_map(|item| item.seal),
                bytes: bytes.unwrap_or_default(),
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
        // A label is text and is followed by a zero, so no call of `then` hashes these same bytes.
        let sort = match (entry.by_model, hosted) {
            (false, _) => [0xFF; 32],
            (true, false) => [0xFE; 32],
            (true, true) => [0xFD; 32],
        };
        Self(blake3::keyed_hash(&self.0, [sort, entry.digest].as_flattened()).into())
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
