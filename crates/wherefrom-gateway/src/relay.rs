//! Receives one response. Its text goes on to the client as it comes, and all from the first call on is held.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
    time::Duration,
};

use tokio::time::{Instant, timeout_at};
use wherefrom::{Context, Conversation};
use wherefrom_core::{gate::LOAD_IMAGE, images::Images};
use wherefrom_wire::{Api, Framer, Piece, Reader, Replacement, Reply, Role, WireError};

use crate::{Gateway, client::Client, fault::Fault, upstream};

/// How long a client waits in silence before it is sent a comment.
pub(crate) const QUIET: Duration = Duration::from_secs(10);
/// How long a provider gets to end its body after the last event.
const LINGER: Duration = Duration::from_millis(250);
/// How many images one response may have judged. Any further one is made inert.
const MOST_IMAGES: usize = 64;

/// A whole response, of which the client has seen no call.
pub(crate) struct Received {
    pub original: Reply,
    /// It, with its images made inert, if it had any to make so.
    pub edited: Option<Reply>,
    /// The frames that the client has not been sent.
    pub held: Vec<Piece>,
    /// Its own bytes may stand for it.
    pub regular: bool,
}

pub(crate) struct Relay<'r> {
    gateway: &'r Gateway,
    api: Api,
    /// A fork, in which images are judged.
    conversation: Conversation,
    hosted: bool,
    trusted: HashMap<String, bool>,
    images: &'r mut Images,
    /// The texts that have ended.
    texts: Vec<String>,
    replacements: Vec<Replacement>,
    /// Unsent frames, each with its stretch of the current text until that is cleared.
    queue: VecDeque<(Piece, Option<Range<usize>>)>,
}

impl<'r> Relay<'r> {
    pub fn new(gateway: &'r Gateway, api: Api, conversation: Conversation, images: &'r mut Images) -> Self {
        Self {
            gateway,
            api,
            conversation,
            hosted: false,
            trusted: HashMap::new(),
            images,
            texts: Vec::new(),
            replacements: Vec::new(),
            queue: VecDeque::new(),
        }
    }

    pub async fn plain(self, response: reqwest::Response) -> Result<Received, Fault> {
        let envelope =
            String::from_utf8(upstream::whole(response).await?).map_err(|_| WireError::from("it is not UTF-8 text"));
        let reply = envelope.and_then(|envelope| Reply::read(self.api, envelope)).map_err(Fault::reply)?;
        self.finish(reply, true)
    }

    /// None if the provider reported a failure, which the client has then been sent.
    pub async fn stream(
        mut self,
        mut response: reqwest::Response,
        client: &mut Client,
    ) -> Result<Option<Received>, Fault> {
        let (mut framer, mut reader, mut bytes) = (Framer::default(), Reader::new(self.api), 0);
        let (mut deadline, mut ended) = (Instant::now() + QUIET, false);
        while !ended {
            let Ok(chunk) = timeout_at(deadline, response.chunk()).await else {
                if reader.is_done() {
                    break;
                }
                client.keep_alive().await;
                deadline = Instant::now() + QUIET;
                continue;
            };
            let chunk = chunk?;
            (ended, bytes) = (chunk.is_none(), bytes + chunk.as_ref().map_or(0, |chunk| chunk.len()));
            upstream::within_limit(bytes / 4)?;
            let frames = match chunk {
                Some(chunk) => framer.push(&chunk),
                None => framer.finish().map(Vec::from_iter),
            };
            for frame in frames.map_err(Fault::reply)? {
                let piece = reader.take(frame).map_err(Fault::reply)?;
                if piece.role == Role::Failure {
                    client.writer.relay(&piece).map_err(Fault::reply)?;
                    client.flush().await;
                    return Ok(None);
                }
                self.take(piece)?;
                while let Some((piece, _)) =
                    self.queue.pop_front_if(|(piece, text)| text.is_none() && piece.role != Role::Guarded)
                {
                    client.writer.relay(&piece).map_err(Fault::reply)?;
                    deadline = Instant::now() + QUIET;
                }
            }
            client.flush().await;
            if reader.is_done() {
                deadline = deadline.min(Instant::now() + LINGER);
            }
        }
        let (reply, regular) = reader.finish().map_err(Fault::reply)?;
        self.finish(reply, regular).map(Some)
    }

    fn take(&mut self, mut piece: Piece) -> Result<(), Fault> {
        self.hosted |= piece.role == Role::Hosted;
        let range = piece.text.as_deref().map(|text| self.push(text, false)).transpose()?;
        if piece.ends_text {
            self.end_text()?;
        }
        if range.is_none() {
            piece.replace(&self.replacements);
        }
        let has_text = range.is_some();
        self.queue.push_back((piece, range));
        if has_text {
            self.clear();
        }
        Ok(())
    }

    /// Edits the frames whose text has been cleared.
    fn clear(&mut self) {
        for (piece, text) in
            self.queue.iter_mut().rev().filter(|(piece, _)| piece.text.is_some()).take_while(|(_, text)| text.is_some())
        {
            if let Some(edited) =
                text.take_if(|range| self.images.is_cleared(range)).and_then(|range| self.images.edited(range))
            {
                piece.replace(&[(piece.text.clone().unwrap_or_default(), edited)]);
            }
        }
    }

    fn end_text(&mut self) -> Result<(), Fault> {
        if !self.images.text().is_empty() {
            let whole = 0..self.push("", true)?.end;
            self.clear();
            self.replacements.extend(self.images.edited(whole).map(|edited| (self.images.text().into(), edited)));
            self.texts.push(self.images.text().into());
            self.images.end();
        }
        Ok(())
    }

    fn push(&mut self, text: &str, last: bool) -> Result<Range<usize>, Fault> {
        self.images.push(text, last, &mut |url| {
            if let Some(known) = self.trusted.get(url).copied().or((self.trusted.len() >= MOST_IMAGES).then_some(false))
            {
                return Ok(known);
            }
            let decision = tokio::task::block_in_place(|| {
                if std::mem::take(&mut self.hosted) {
                    self.conversation.context(Context::Hosted, "")?;
                }
                self.conversation.check("image", LOAD_IMAGE, &serde_json::json!({ "url": url }).to_string())
            })?;
            self.gateway.metrics.image(&decision);
            Ok(*self.trusted.entry(url.into()).or_insert(decision.is_allowed()))
        })
    }

    fn finish(mut self, original: Reply, regular: bool) -> Result<Received, Fault> {
        self.hosted |= original.parts.iter().any(|part| part.hosted);
        self.end_text()?;
        let mut streamed = std::mem::take(&mut self.texts).into_iter().peekable();
        for text in original.parts.iter().flat_map(|part| &part.texts).filter(|text| !text.is_empty()) {
            if streamed.next_if_eq(text).is_none() {
                self.push(text, true)?;
                self.end_text()?;
            }
        }
        let mut held: Vec<_> = self.queue.into_iter().map(|(piece, _)| piece).collect();
        held.iter_mut().filter(|piece| piece.text.is_none()).for_each(|piece| piece.replace(&self.replacements));
        let edited = (!self.replacements.is_empty())
            .then(|| original.with_texts(&self.replacements))
            .transpose()
            .map_err(Fault::reply)?;
        Ok(Received { original, edited, held, regular })
    }
}
