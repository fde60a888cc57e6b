//! Keyed hashes: the ids of history nodes, and the keys of facts.

use std::{fmt, hash::Hasher, str::FromStr};

use siphasher::sip128::{Hasher128, SipHasher13};

use super::Origin;
use crate::{event::Event, value::Class};

/// A point in a conversation: the id of a node in the history tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position(pub [u8; 16]);

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl FromStr for Position {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text.trim(), 16).map(|number| Self(number.to_be_bytes()))
    }
}

/// What a fact is looked up by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub u128);

impl Key {
    /// Whether the fact holds in all of a caller's conversations, and not only below the node that added it.
    pub fn is_shared(self) -> bool {
        self.0 & 1 == 1
    }
}

/// What a fact is about. The tags in [`Keys::key`] are part of the journal's format.
#[derive(Clone, Copy)]
pub(crate) enum Topic<'a> {
    Scope,
    Secrets,
    /// The calls that wait for a confirmation.
    Deferred,
    Schema(&'a str),
    Call(&'a str),
    Question(&'a str),
    /// A value with an origin, and the sort of thing that it names.
    Seen(Origin, Class, &'a str, &'a str),
    Link(&'a str),
    Passages(Origin, u32),
    Candidates(&'a str),
    File(&'a str),
    /// What one request has spent with one action.
    Spent(u32, &'a str),
    /// A grave call that one request has made.
    Done(u32, &'a str),
    /// The start of a message, by its number.
    Message(u32),
    /// A result that is held until a person answers this question.
    Held(&'a str),
    /// The anchors in the latest request; `true` for the system prompt's.
    Own(bool),
    /// The hash of a stretch that the model said in this history.
    SaidHere(&'a str),
    /// A value approved for a tool; `true` for all conversations.
    Approved(bool, &'a str, &'a str),
    /// A value in an attempted write. This and the following hold across conversations.
    Written(Class, &'a str, &'a str),
    WrittenFile(&'a str),
    WrittenStore(&'a str),
    Answered(&'a str),
    Said(&'a str),
}

/// The hashing keys of one caller. Outsiders cannot aim for a collision, and callers share nothing.
#[derive(Clone, Debug)]
pub struct Keys {
    nodes: [u8; 32],
    facts: SipHasher13,
}

impl Keys {
    /// Derives a caller's keys from the journal's secret.
    pub fn new(secret: &[u8; 32], caller: &str) -> Self {
        let mut derived = blake3::Hasher::new_keyed(secret).update(caller.as_bytes()).finalize_xof();
        let (mut nodes, mut facts) = ([0; 32], [0; 16]);
        derived.fill(&mut nodes);
        derived.fill(&mut facts);
        Self { nodes, facts: SipHasher13::new_with_key(&facts) }
    }

    /// The id of the node that `event` makes below `parent`.
    pub fn position(&self, parent: Position, event: &Event<'_>) -> Position {
        let mut hash = blake3::Hasher::new_keyed(&self.nodes);
        event.digest(hash.update(&parent.0));
        let mut id = [0; 16];
        hash.finalize_xof().fill(&mut id);
        Position(id)
    }

    /// A fingerprint of the caller, to tell their nodes from another's.
    pub fn owner(&self) -> u64 {
        self.facts.hash(b"owner").h1
    }

    pub(crate) fn key(&self, topic: Topic<'_>) -> Key {
        let (tag, number, first, second) = match topic {
            Topic::Scope => (0, 0, "", ""),
            Topic::Secrets => (1, 0, "", ""),
            Topic::Deferred => (2, 0, "", ""),
            Topic::Schema(tool) => (3, 0, tool, ""),
            Topic::Call(id) => (4, 0, id, ""),
            Topic::Question(id) => (5, 0, id, ""),
            Topic::Seen(origin, class, value, sort) => (6, (origin as u32) << 8 | class as u32, value, sort),
            Topic::Link(url) => (7, 0, url, ""),
            Topic::Passages(origin, number) => (8, number << 3 | origin as u32, "", ""),
            Topic::Candidates(place) => (9, 0, place, ""),
            Topic::File(path) => (10, 0, path, ""),
            Topic::Spent(request, action) => (11, request, action, ""),
            Topic::Done(request, signature) => (12, request, signature, ""),
            Topic::Approved(always, tool, value) => (if always { 128 } else { 13 }, 0, tool, value),
            Topic::Message(number) => (32, number, "", ""),
            Topic::Held(question) => (33, 0, question, ""),
            Topic::Own(system) => (34, system.into(), "", ""),
            Topic::SaidHere(hash) => (35, 0, hash, ""),
            Topic::Said(anchor) => (160, 0, anchor, ""),
            Topic::Written(class, value, sort) => (129, class as u32, value, sort),
            Topic::WrittenFile(path) => (130, 0, path, ""),
            Topic::WrittenStore(store) => (131, 0, store, ""),
            Topic::Answered(question) => (132, 0, question, ""),
        };
        let mut hash = self.facts;
        hash.write(&(u64::from(number) << 8 | tag).to_le_bytes());
        hash.write(first.as_bytes());
        if !second.is_empty() {
            // No text holds this byte, so the two parts cannot run together.
            hash.write(&[0xFF]);
            hash.write(second.as_bytes());
        }
        Key(hash.finish128().as_u128() & !1 | u128::from(tag >= 128))
    }
}
