//! Joins the history that a client sends to the journal, and to the history that the provider is sent.
//!
//! The client never sees a stopped call or its denial, and keeps results as they came. So each turn leaves a link in
//! the journal, under the hash of the client's history: where the conversation stands, and what goes upstream instead.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use serde::Serialize;
use wherefrom::{Answer, Context, Conversation, Event, Flagged, Guard, Outcome};
use wherefrom_core::ledger::Key;
use wherefrom_store::Note;
use wherefrom_wire::{Item, Reply, Request, WireError};

use crate::{
    Gateway,
    chain::{Chain, Entry},
    fault::Fault,
    held::ABANDONED,
    link::{Anchor, Link, Rewrite, Rewritten, latest},
};

/// One request's conversation.
pub(crate) struct Thread<'r> {
    gateway: &'r Gateway,
    pub request: &'r Request<'r>,
    pub guard: Guard,
    pub conversation: Conversation,
    pub link: Link,
    /// The user's answer to the question that `link` holds.
    pub answer: Option<Answer>,
    /// The units that this request's new results lost.
    pub flagged: Vec<Flagged>,
    /// The items that follow the client's history upstream.
    pub hidden: Vec<String>,
    /// The hash of the whole history.
    pub chain: Chain,
    caller: Chain,
    anchor: Anchor,
    previous: Option<String>,
    entries: Vec<Entry>,
    /// The entries that go upstream as other items.
    changed: BTreeMap<usize, Arc<[String]>>,
    /// The index of the entry that the response will be, or be a part of, and the hash of the history before it.
    next: (usize, Chain),
    notes: Vec<(Key, Note)>,
}

impl<'r> Thread<'r> {
    /// Takes in whatever is new in the request.
    pub fn open(gateway: &'r Gateway, caller: &str, request: &'r Request<'r>) -> Result<Self, Fault> {
        let (guard, caller) = (gateway.guard(caller), Chain::new(gateway.journal.secret(), caller));
        let entries = gateway.meanings.entries(request.api, &request.items).map_err(Fault::request)?;
        let (preamble, mut digest) = (request.preamble().map_err(Fault::request)?, blake3::Hasher::new());
        preamble.iter().for_each(|event| event.digest(&mut digest));
        let digest = digest.finalize().to_string();
        let base = request.previous().map_or(caller, |id| caller.then("response", id.as_bytes()));
        let start = base.then(request.api.name(), digest.as_bytes());
        let (mut chains, mut anchor) = (start.along(&entries), Anchor::new(request.api, base, start, &entries));

        let continued = request.previous().map_or(Ok(None), |_| latest(gateway, &[base]))?;
        let previous = continued.as_ref().and_then(|(.., link)| link.upstream.clone());
        let mut found = latest(gateway, &chains)?;
        let moved = anchor.follow(gateway, &entries, found.as_ref().map_or(0, |(known, ..)| *known), &mut chains)?;
        if moved {
            found = latest(gateway, &chains)?;
        }
        let (known, mut conversation, link) = match found.or(continued.map(|(_, position, link)| (0, position, link))) {
            Some((known, position, link)) => (known, guard.resume(position)?, Link { rewrite: None, ..link }),
            None => (0, guard.common_start()?, Link::default()),
        };
        if known == 0 && request.previous().is_some() && previous.is_none() {
            conversation.context(Context::Unseen, "")?;
        }
        let chain = chains.last().copied().unwrap_or(start);
        // After a paused turn the history ends in the model's own items, which the response continues.
        let index = entries.len() - usize::from(entries.last().is_some_and(|entry| entry.by_model));
        let next = (index, chains.get(..index).and_then(<[_]>::last).copied().unwrap_or(start));
        let mut thread = Self {
            gateway,
            request,
            guard,
            conversation,
            link,
            chain,
            caller,
            anchor,
            previous,
            entries,
            answer: None,
            flagged: Vec::new(),
            hidden: Vec::new(),
            changed: BTreeMap::new(),
            next,
            notes: Vec::new(),
        };
        thread.restore(&chains)?;
        thread.take_preamble(&preamble, digest)?;
        if moved {
            thread.take_prompts()?;
        }
        thread.take_entries(known, &chains)?;
        Ok(thread)
    }

    /// Makes the edits that earlier requests made, whatever the policy has become.
    fn restore(&mut self, chains: &[Chain]) -> Result<(), Fault> {
        let mut wanted = Vec::new();
        for index in self.link.rewritten.clone() {
            let Some(key) =
                chains.get(index).zip(self.entries.get(index)).map(|(chain, entry)| (chain.key(), entry.bytes))
            else {
                continue;
            };
            wanted.push((index, key, self.gateway.rewrites.get(&key)));
        }
        let keys: Vec<_> =
            wanted.iter().filter(|(.., cached)| cached.is_none()).map(|(_, (link, _), _)| *link).collect();
        let mut notes = if keys.is_empty() { Vec::new() } else { self.gateway.journal.notes(&keys)? }.into_iter();
        for (index, key, cached) in wanted {
            let rewritten = match cached {
                Some(rewritten) => rewritten,
                None => {
                    let link: Link =
                        serde_json::from_str(&notes.next().flatten().map(|note| note.body).unwrap_or_default())?;
                    let rewritten = self.rewrite(index, link.rewrite.unwrap_or_default()).map_err(Fault::request)?;
                    self.gateway.rewrites.insert(key, rewritten.clone());
                    rewritten
                }
            };
            self.change(index, rewritten);
        }
        Ok(())
    }

    fn take_preamble(&mut self, preamble: &[Event<'_>], digest: String) -> Result<(), Fault> {
        if std::mem::replace(&mut self.link.preamble, digest) != self.link.preamble {
            preamble.iter().try_for_each(|event| self.conversation.apply(event).map(drop))?;
        }
        let mut tools = blake3::Hasher::new();
        self.request.tool_texts().for_each(|tool| _ = tools.update(tool.as_bytes()));
        if std::mem::replace(&mut self.link.tools, tools.finalize().to_string()) != self.link.tools && tools.count() > 0
        {
            self.conversation.apply(&self.request.tools().map_err(Fault::request)?)?;
        }
        Ok(())
    }

    /// Takes in the system messages that open the history, in place of which the conversation has had others.
    fn take_prompts(&mut self) -> Result<(), Fault> {
        for index in 0..self.anchor.prompts {
            for event in self.events(index).map_err(Fault::request)? {
                self.conversation.apply(&event)?;
            }
        }
        Ok(())
    }

    fn take_entries(&mut self, known: usize, chains: &[Chain]) -> Result<(), Fault> {
        if let Some(mut held) = self.link.held.take() {
            self.answer = self.read_answer(known).map_err(Fault::request)?.filter(|_| !self.gateway.config.shadow);
            if self.answer.is_some() {
                self.changed.extend((known..self.entries.len()).map(|index| (index, Arc::default())));
                self.link.held = Some(held);
                return Ok(());
            }
            held.stop_all(ABANDONED);
            self.link.owed = held.denials(self.request.api, &mut self.conversation)?;
        }
        for (index, chain) in chains.iter().enumerate().skip(known) {
            let (mut rewrite, mut results) =
                (Rewrite { owed: std::mem::take(&mut self.link.owed), ..Rewrite::default() }, 0..);
            for event in self.events(index).map_err(Fault::request)? {
                if let Outcome::Screened(screened) = self.conversation.apply(&event)? {
                    rewrite.edits.extend(results.next().zip(screened.edited.clone()));
                    self.flagged.extend_from_slice(&screened.flagged);
                }
            }
            if !rewrite.edits.is_empty() || !rewrite.owed.is_empty() {
                self.link.rewritten.push(index);
                self.note(*chain, Link { rewrite: Some(rewrite.clone()), ..self.link.clone() })?;
                self.change(index, self.rewrite(index, rewrite).map_err(Fault::request)?);
            } else if index + 1 == chains.len() {
                self.note(*chain, self.link.clone())?;
            }
        }
        self.pay()
    }

    /// The user's answer, if all that is new is a bare yes or no.
    fn read_answer(&self, known: usize) -> Result<Option<Answer>, WireError> {
        let mut typed = Vec::new();
        for index in known..self.entries.len() {
            for event in self.events(index)? {
                match event {
                    Event::Request(parts) => typed.extend(parts),
                    Event::Context(Context::System, _) => {}
                    _ => return Ok(None),
                }
            }
        }
        Ok(wherefrom_core::assent(&typed))
    }

    fn items(&self, entry: usize) -> impl Iterator<Item = (usize, &'r str)> {
        let (request, range) =
            (self.request, self.entries.get(entry).map(|entry| entry.items.clone()).unwrap_or_default());
        range.filter_map(move |index| Some((index, request.items.get(index)?.as_ref())))
    }

    fn events(&self, entry: usize) -> Result<Vec<Event<'static>>, WireError> {
        Ok(Item::merge(
            self.items(entry).map(|(index, item)| self.request.api.item(index, item)).collect::<Result<Vec<_>, _>>()?,
        ))
    }

    fn rewrite(&self, entry: usize, rewrite: Rewrite) -> Result<Rewritten, WireError> {
        let api = self.request.api;
        let mut items =
            rewrite.items.unwrap_or_else(|| self.items(entry).map(|(_, item)| item.into()).collect()).into_iter();
        let edit = |first| {
            rewrite.edits.iter().try_fold(first, |item: String, (ordinal, text)| api.edit_result(&item, *ordinal, text))
        };
        let first = items.next().map(edit).transpose()?;
        Ok((api.denials(&rewrite.owed, first.as_deref())?.into_iter().chain(items).collect(), rewrite.swallows))
    }

    fn change(&mut self, entry: usize, (items, swallows): Rewritten) {
        self.changed.insert(entry, items);
        self.changed.extend((entry.saturating_sub(swallows)..entry).map(|index| (index, Arc::default())));
    }

    /// Sends the owed results with the next request to the provider.
    pub fn pay(&mut self) -> Result<(), Fault> {
        self.hidden.extend(self.request.api.denials(&std::mem::take(&mut self.link.owed), None).map_err(Fault::reply)?);
        Ok(())
    }

    /// The body for the provider, if it is not the client's.
    pub fn body(&self) -> Result<Option<String>, Fault> {
        if self.changed.is_empty()
            && self.hidden.is_empty()
            && self.previous.as_deref().is_none_or(|id| Some(id) == self.request.previous())
        {
            return Ok(None);
        }
        let mut items = Vec::<Cow<'_, str>>::new();
        for index in 0..self.entries.len() {
            match self.changed.get(&index) {
                Some(changed) => items.extend(changed.iter().map(Into::into)),
                None => items.extend(self.items(index).map(|(_, item)| item.into())),
            }
        }
        items.extend(self.hidden.iter().map(Into::into));
        self.request.with_history(&items, self.previous.as_deref()).map(Some).map_err(Fault::request)
    }

    /// Has a note kept with this turn's links.
    pub fn note(&mut self, chain: Chain, body: impl Serialize) -> Result<(), Fault> {
        self.notes
            .push((chain.key(), Note { position: self.conversation.position(), body: serde_json::to_string(&body)? }));
        Ok(())
    }

    /// Links the response that the client is about to get. `altered` says that the provider must get `hidden` for it.
    pub fn commit(&mut self, shown: &Reply, altered: bool) -> Result<(), Fault> {
        let mut link = self.link.clone();
        if shown.api == wherefrom_wire::Api::Responses {
            self.note(
                self.caller.then("response", shown.id().as_bytes()),
                Link { rewritten: Vec::new(), ..link.clone() },
            )?;
        }
        let (index, before) = self.next;
        let begun: Vec<String> = self.items(index).map(|(_, item)| item.into()).collect();
        if altered || self.changed.contains_key(&index) {
            let mut items = self.changed.get(&index).map_or(&*begun, |changed| changed).to_vec();
            items.append(&mut self.hidden);
            let left_out = |before: &usize| self.changed.get(before).is_some_and(|items| items.is_empty());
            let swallows = (0..index).rev().take_while(left_out).count();
            link.rewritten.retain(|&earlier| earlier != index);
            link.rewritten.push(index);
            link.rewrite = Some(Rewrite { items: Some(items), swallows, ..Rewrite::default() });
        }
        let items = [begun, shown.items().map_err(Fault::reply)?].concat();
        let entries = self.gateway.meanings.entries(shown.api, &items).map_err(Fault::reply)?;
        if let [entry] = entries.as_slice() {
            let earlier = self.entries.get(..index).filter(|_| link.rewrite.is_some());
            if let Some(place) = earlier.and_then(|earlier| self.anchor.place(earlier, entry, link.held.is_some())) {
                self.note(place, self.anchor.start)?;
            }
            // A client may drop what a hosted tool read, but the model has read it.
            for hosted in [false].into_iter().chain(entry.hosted.then_some(true)) {
                self.note(before.after(entry, hosted), &link)?;
            }
        }
        Ok(self.gateway.journal.keep(&std::mem::take(&mut self.notes))?)
    }
}
