//! A request's history: its items as events, and the edits that the gateway makes in them.

use serde::{Deserialize, Serialize};
use wherefrom_core::event::{Call, Context, Event};

use crate::{Api, Result, WireError, json::Object};

/// One element of a history.
#[derive(Debug, Default)]
pub struct Item {
    /// The model wrote it. A run of such items is one turn.
    pub by_model: bool,
    /// Its events.
    pub events: Vec<Event<'static>>,
    pub(crate) seal: Option<String>,
}

/// What an item means, whatever its JSON spelling and cache marks.
#[derive(Clone, Copy, Debug)]
pub struct Meaning {
    /// The model wrote it.
    pub by_model: bool,
    /// It is a system prompt.
    pub system: bool,
    /// It holds a call.
    pub calls: bool,
    /// It tells of something that the model read at the provider.
    pub hosted: bool,
    /// A hash of it; none for an item that clients may drop, such as the model's reasoning.
    pub digest: Option<[u8; 32]>,
    /// A hash of the id or signature of its first reasoning, which no other response has.
    pub seal: Option<[u8; 32]>,
}

/// The result that the model gets for a stopped call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Denial {
    /// The call's id.
    pub id: String,
    /// The API's name for that sort of call.
    pub sort: String,
    /// What the model is told.
    pub text: String,
}

impl Item {
    pub(crate) fn input(events: Vec<Event<'static>>) -> Self {
        Self { by_model: false, events, seal: None }
    }

    pub(crate) fn turn(hosted: Vec<String>, text: String, calls: Vec<Call<'static>>) -> Self {
        let hosted = hosted.into_iter().map(|text| Event::Context(Context::Hosted, text.into()));
        Self { by_model: true, events: hosted.chain([Event::Turn { text: text.into(), calls }]).collect(), seal: None }
    }

    /// Clients trim, join and drop what the model said, so a turn means its calls, or else its text less white space.
    pub fn meaning(&self) -> Meaning {
        let (mut hash, mut calls) = (blake3::Hasher::new(), false);
        for event in &self.events {
            match event {
                Event::Turn { text, calls: none } if none.is_empty() => {
                    _ = hash.update(text.split_whitespace().collect::<String>().as_bytes())
                }
                Event::Turn { calls: some, .. } => {
                    calls = true;
                    Event::Turn { text: "".into(), calls: some.clone() }.digest(&mut hash);
                }
                _ if self.by_model => {}
                event => event.digest(&mut hash),
            }
        }
        let hosted = self.by_model && self.events.iter().any(|event| matches!(event, Event::Context(..)));
        let system = matches!(self.events.as_slice(), [Event::Context(Context::System, _)]);
        Meaning {
            by_model: self.by_model,
            system,
            calls,
            hosted,
            digest: (hash.count() > 0).then(|| hash.finalize().into()),
            seal: self.seal.as_ref().map(|seal| blake3::hash(seal.as_bytes()).into()),
        }
    }

    /// The events of one input item, or of a run of the model's items, which come to one turn.
    pub fn merge(run: impl IntoIterator<Item = Self>) -> Vec<Event<'static>> {
        let (mut events, mut turn) = (Vec::new(), None::<(String, Vec<_>)>);
        for event in run.into_iter().flat_map(|item| item.events) {
            match event {
                Event::Turn { text, calls } => {
                    let (said, all) = turn.get_or_insert_default();
                    said.extend([if said.is_empty() || text.is_empty() { "" } else { "\n" }, &text]);
                    all.extend(calls);
                }
                event => events.push(event),
            }
        }
        events.extend(turn.map(|(text, calls)| Event::Turn { text: text.into(), calls }));
        events
    }
}

impl Api {
    /// The API of a saved list of messages, by the first that only one API would write.
    pub(crate) fn of(items: &[&str]) -> Option<Self> {
        items.iter().find_map(|item| {
            let item = Object::parse(item).ok()?;
            let is_block = |part: &&str| {
                Object::parse(part).is_ok_and(|part| {
                    part.text("type").ends_with("tool_use") || part.text("type").ends_with("tool_result")
                })
            };
            match () {
                () if item.get("tool_calls").is_some()
                    || item.get("function_call").is_some()
                    || item.text("role") == "tool" =>
                {
                    Some(Self::Chat)
                }
                () if item.get("role").is_none() && item.get("type").is_some() => Some(Self::Responses),
                () => item.list("content").ok()?.iter().any(is_block).then_some(Self::Messages),
            }
        })
    }

    /// Reads the item at this index of a history.
    pub fn item(self, index: usize, json: &str) -> Result<Item> {
        self.dialect().item(json).map_err(|fault| WireError(format!("message {}: {fault}", index + 1)))
    }

    /// The events of a whole history.
    pub fn events(self, items: &[impl AsRef<str>]) -> Result<Vec<Event<'static>>> {
        let mut items = items
            .iter()
            .enumerate()
            .map(|(index, item)| self.item(index, item.as_ref()))
            .collect::<Result<Vec<_>>>()?;
        let runs = items.chunk_by_mut(|a, b| a.by_model && b.by_model);
        Ok(runs.flat_map(|run| Item::merge(run.iter_mut().map(std::mem::take))).collect())
    }

    /// The item with other text for one of its results, counted from 0.
    pub fn edit_result(self, item: &str, ordinal: usize, text: &str) -> Result<String> {
        self.dialect().edit_result(item, ordinal, text)
    }

    /// The results of stopped calls as items, followed by the `next` item or merged into it.
    pub fn denials(self, denials: &[Denial], next: Option<&str>) -> Result<Vec<String>> {
        if denials.is_empty() {
            Ok(next.into_iter().map(Into::into).collect())
        } else {
            self.dialect().denials(denials, next)
        }
    }
}
