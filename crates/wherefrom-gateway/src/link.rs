//! What each turn leaves in the journal under the hash of the client's history, and how the next request finds it.

use std::sync::Arc;

use quick_cache::{Weighter, sync::Cache};
use serde::{Deserialize, Serialize};
use wherefrom::Position;
use wherefrom_core::ledger::Key;
use wherefrom_wire::{Api, Denial};

use crate::{
    Gateway,
    chain::{Chain, Entry, Fingerprint},
    fault::Fault,
    held::Held,
};

/// How many of the latest entries are looked up before all others are.
const RECENT: usize = 24;
const CACHED_REWRITE_BYTES: u64 = 64 << 20;

/// The state after one entry. This is part of the journal's format: a new field needs a default.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Link {
    /// Hashes of the latest tools and system prompt.
    pub tools: String,
    pub preamble: String,
    /// The entries so far whose links have a rewrite.
    pub rewritten: Vec<usize>,
    pub rewrite: Option<Rewrite>,
    /// The results that the provider still waits for.
    pub owed: Vec<Denial>,
    /// The turn about which the user has just been asked.
    pub held: Option<Held>,
    /// The provider's own id for the latest response.
    pub upstream: Option<String>,
}

/// What the provider is sent for one entry.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rewrite {
    /// Items in place of the client's.
    pub items: Option<Vec<String>>,
    /// Screened results, each with its number in the item.
    pub edits: Vec<(usize, String)>,
    /// Results that go before it.
    pub owed: Vec<Denial>,
    /// How many entries before it are left out: the user's answer to a question of ours.
    pub swallows: usize,
}

/// The items that a rewrite comes to, and how many entries before them are left out.
pub(crate) type Rewritten = (Arc<[String]>, usize);

/// Rewrites that have been made, by their link and the bytes that they were made in, so that they are not made again
/// on every turn. A link never changes once it is kept.
pub(crate) type Rewrites = Cache<(Key, Fingerprint), Rewritten, ByBytes>;

#[derive(Clone)]
pub(crate) struct ByBytes;

impl<K> Weighter<K, Rewritten> for ByBytes {
    fn weight(&self, _: &K, (items, _): &Rewritten) -> u64 {
        items.iter().fold(100, |bytes, item| bytes + item.len() as u64)
    }
}

pub(crate) fn rewrites() -> Rewrites {
    Cache::with_weighter(10_000, CACHED_REWRITE_BYTES, ByBytes)
}

/// The link of the last of these prefixes that has one, with how many prefixes it covers.
pub(crate) fn latest(gateway: &Gateway, chains: &[Chain]) -> Result<Option<(usize, Position, Link)>, Fault> {
    let (older, recent) = chains.split_at(chains.len().saturating_sub(RECENT));
    for (before, chains) in [(older.len(), recent), (0, older)].into_iter().filter(|(_, chains)| !chains.is_empty()) {
        let notes = gateway.journal.notes(&chains.iter().map(|chain| chain.key()).collect::<Vec<_>>())?;
        if let Some((index, note)) = notes.into_iter().enumerate().rev().find_map(|(index, note)| Some((index, note?)))
        {
            return Ok(Some((before + index + 1, note.position, serde_json::from_str(&note.body)?)));
        }
    }
    Ok(None)
}

/// Finds a conversation again when its system prompt has changed, as one that tells the time does on every turn.
///
/// A system prompt grants trust, so histories under different ones are different conversations. But a question of
/// ours has a code that no other history holds, so each is also noted under the history without its system prompt.
/// So is an altered turn that holds reasoning, with that reasoning's seal: the provider refuses it without the
/// hidden items among which it was written.
pub(crate) struct Anchor {
    /// How many entries the system prompt takes up.
    pub prompts: usize,
    /// The hash from which the entries after them go on.
    pub start: Chain,
    promptless: Chain,
}

impl Anchor {
    pub fn new(api: Api, base: Chain, start: Chain, entries: &[Entry]) -> Self {
        let prompts = entries.iter().take_while(|entry| entry.system).count();
        Self {
            prompts,
            start: entries.iter().take(prompts).fold(start, |chain, entry| chain.after(entry, false)),
            promptless: base.then("promptless", api.name().as_bytes()).then("after", &(prompts as u64).to_le_bytes()),
        }
    }

    /// Where an altered turn that follows these entries is noted, if it can be told from every other.
    pub fn place(&self, entries: &[Entry], turn: &Entry, asks: bool) -> Option<Chain> {
        let history = entries.iter().skip(self.prompts).chain([turn]);
        let chain = history.fold(self.promptless, |chain, entry| chain.after(entry, false));
        if asks { Some(chain) } else { sealed(chain, turn) }
    }

    /// If an entry past the `known` ones has been noted, makes `chains` those of its conversation, and says so.
    pub fn follow(
        &mut self,
        gateway: &Gateway,
        entries: &[Entry],
        known: usize,
        chains: &mut Vec<Chain>,
    ) -> Result<bool, Fault> {
        if !entries.iter().skip(known).any(|entry| entry.by_model) {
            return Ok(false);
        }
        let (mut chain, mut keys) = (self.promptless, Vec::new());
        for (index, entry) in entries.iter().enumerate().skip(self.prompts) {
            chain = chain.after(entry, false);
            if entry.by_model && index >= known {
                keys.extend(sealed(chain, entry).into_iter().chain([chain]).map(Chain::key));
            }
        }
        let Some(note) = gateway.journal.notes(&keys)?.into_iter().flatten().next_back() else { return Ok(false) };
        self.start = serde_json::from_str(&note.body)?;
        chains.truncate(self.prompts);
        chains.extend(self.start.along(entries.get(self.prompts..).unwrap_or_default()));
        Ok(true)
    }
}

fn sealed(chain: Chain, turn: &Entry) -> Option<Chain> {
    turn.seal.map(|seal| chain.then("seal", &seal))
}
