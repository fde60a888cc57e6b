//! One guarded request: the model is asked, and asked again after a denial, until there is something to show.

use axum::{body::Bytes, http::StatusCode};
use wherefrom::{Decision, Inert, Position};
use wherefrom_core::images::Images;
use wherefrom_wire::{Api, Part, Reply, Request, WireError};

use crate::{
    Asking, Gateway,
    client::Client,
    fault::Fault,
    held::{self, Held},
    queue::Queue,
    relay::{Received, Relay},
    telemetry::Span,
    thread::Thread,
    upstream::{self, Upstream},
};

/// A request to one of the three APIs.
pub(crate) struct Incoming {
    pub api: Api,
    pub body: Bytes,
    /// Who sent it. This holds API keys, and is only ever hashed.
    pub caller: String,
    pub asking: Asking,
    pub upstream: Upstream,
    /// The provider only summarises the history, so its response holds no new call.
    pub compacts: bool,
}

pub(crate) fn parse(api: Api, body: &[u8]) -> Result<Request<'_>, Fault> {
    str::from_utf8(body)
        .map_err(|_| WireError::from("it is not UTF-8 text"))
        .and_then(|body| Request::parse(api, body))
        .map_err(Fault::request)
}

pub(crate) async fn run(
    gateway: &Gateway,
    incoming: Incoming,
    client: &mut Client,
    span: &mut Span,
) -> Result<(), Fault> {
    let Incoming { api, body, caller, asking, upstream, compacts } = incoming;
    let request = parse(api, &body)?;
    if let Some(feature) = request.bypass() {
        return Err(Fault::bypass(feature));
    }
    span.model(|| request.model());
    let thread = gateway.blocking(|| Thread::open(gateway, &caller, &request)).await?;
    gateway.metrics.flagged(&thread.flagged, span);
    let mut exchange = Exchange {
        gateway,
        api,
        body: &body,
        upstream,
        thread,
        client,
        span,
        shown: Vec::new(),
        images: Images::default(),
        attempts: Vec::new(),
        decisions: Vec::new(),
    };
    if compacts {
        let response = exchange.send().await?;
        exchange.client.whole(upstream::whole(response).await?);
        return Ok(());
    }
    exchange.run(asking).await
}

struct Exchange<'r> {
    gateway: &'r Gateway,
    api: Api,
    body: &'r Bytes,
    upstream: Upstream,
    thread: Thread<'r>,
    client: &'r mut Client,
    span: &'r mut Span,
    /// What the client is shown of the attempts so far.
    shown: Vec<Part>,
    /// A client joins the texts of all attempts, so an image can span them.
    images: Images,
    attempts: Vec<Reply>,
    /// The decisions on the latest attempt.
    decisions: Vec<Decision>,
}

impl Exchange<'_> {
    async fn run(mut self, asking: Asking) -> Result<(), Fault> {
        let (gateway, api) = (self.gateway, self.api);
        let mut queue = Queue::new(gateway);
        let mut resumed = self.thread.link.held.take();
        match resumed.as_mut().zip(self.thread.answer) {
            Some((held, answer)) => gateway.blocking(|| held.answer(&mut self.thread.conversation, answer)).await?,
            None if asking == Asking::Queue => resumed = self.rejoin(&mut queue).await?,
            None => {}
        }
        loop {
            let mut held = match resumed.take() {
                Some(held) => held,
                None => match self.attempt().await? {
                    Some(held) => held,
                    None => return Ok(()),
                },
            };
            let reply = held.reply(api)?;
            match (held.questions(api)?.first(), asking) {
                (None, _) => {}
                (Some(_), Asking::Deny) => held.deny_questions(),
                (Some(_), Asking::Queue) => {
                    let shown = reply.compose(&reply.id(), self.shown.clone(), &self.attempts).map_err(Fault::reply)?;
                    queue.wait(&mut self.thread, &mut held, &shown, self.client).await?
                }
                (Some((decision, arguments)), Asking::Chat) => {
                    self.thread.link.held = Some(held);
                    return self.say(&reply, &held::question(decision, arguments)).await;
                }
            }
            self.thread.link.owed = gateway.blocking(|| held.denials(api, &mut self.thread.conversation)).await?;
            let released = held.released(api)?;
            if !released.is_empty() || self.thread.link.owed.is_empty() {
                return self.finish(&reply, released).await;
            }
            if reply.cut_short || self.attempts.len() > gateway.config.retries {
                return self.say(&reply, &held::notice(&self.decisions)).await;
            }
            self.thread.pay()?;
            gateway.metrics.retried();
        }
    }

    /// Takes up a turn that waits in the queue, and shows again what the model had said in it.
    async fn rejoin(&mut self, queue: &mut Queue<'_>) -> Result<Option<Held>, Fault> {
        let Some((held, said)) = self.gateway.blocking(|| queue.rejoin(&mut self.thread)).await? else {
            return Ok(None);
        };
        let said =
            said.compose(&id_like(&said)?, said.parts.clone(), std::slice::from_ref(&said)).map_err(Fault::reply)?;
        if self.thread.request.streams() {
            self.client.writer.leave(&said, &[]).map_err(Fault::reply)?;
            self.client.flush().await;
        }
        for text in said.parts.iter().flat_map(|part| &part.texts) {
            self.images.push(text, true, &mut |_| Ok::<_, Fault>(true))?;
            self.images.end();
        }
        self.shown.clone_from(&said.parts);
        self.attempts.push(said);
        Ok(Some(held))
    }

    async fn send(&mut self) -> Result<reqwest::Response, Fault> {
        let response =
            self.upstream.send(self.gateway, self.thread.body()?.map_or_else(|| self.body.clone(), Into::into)).await?;
        // The provider would answer a retry under the same key with the same response.
        self.upstream.headers.remove("idempotency-key");
        (self.client.status, self.client.headers) = (response.status(), upstream::passed_on(response.headers()));
        if !self.thread.flagged.is_empty() {
            self.client.headers.insert("x-wherefrom-flagged", self.thread.flagged.len().into());
        }
        Ok(response)
    }

    /// Asks the model once. None if that has answered the client.
    async fn attempt(&mut self) -> Result<Option<Held>, Fault> {
        let Some(Received { original, edited, held, regular }) = self.receive().await? else { return Ok(None) };
        let (thread, shown) = (&mut self.thread, edited.as_ref().unwrap_or(&original));
        let streamed = !held.is_empty();
        // The client's stream has been written to, or is yet to be sent whole.
        let first = self.attempts.is_empty()
            && thread.hidden.is_empty()
            && thread.answer.is_none()
            && streamed == self.client.is_streaming();
        let untouched = self.gateway.blocking(|| {
            self.decisions = held::judge(&mut thread.conversation, &original)?;
            let untouched = first && regular && self.decisions.iter().all(Decision::is_allowed);
            thread.link.upstream = Some(original.id());
            thread.hidden.extend(thread.request.resendable(&original).map_err(Fault::reply)?);
            if untouched {
                thread.commit(shown, edited.is_some())?;
            }
            Ok::<_, Fault>(untouched)
        });
        let untouched = untouched.await?;
        self.gateway.metrics.decisions(&self.decisions, self.span);
        match (untouched, self.client.is_streaming()) {
            (true, true) => held.iter().try_for_each(|piece| self.client.writer.relay(piece)).map_err(Fault::reply)?,
            (true, false) => {
                self.client.whole(edited.unwrap_or(original).envelope);
                return Ok(None);
            }
            (false, true) => self.client.writer.leave(shown, &held).map_err(Fault::reply)?,
            (false, false) => {}
        }
        if self.client.is_streaming() {
            self.client.flush().await;
        }
        self.shown.extend(shown.parts.iter().filter(|part| part.call.is_none()).cloned());
        Ok((!untouched).then(|| Held::new(self.attempts.push_mut(original), &self.decisions)))
    }

    /// None if the provider failed, and the client has been told so.
    async fn receive(&mut self) -> Result<Option<Received>, Fault> {
        let response = self.send().await?;
        let status = response.status();
        if !status.is_success() {
            let error = upstream::whole(response).await?;
            if self.client.is_streaming() {
                let said = String::from_utf8_lossy(error.get(..1000).unwrap_or(&error));
                return Err(Fault::new(
                    status,
                    format!("asked again after a denial, the provider answered {status}: {}", Inert(&said)),
                ));
            }
            self.client.whole(error);
            return Ok(None);
        }
        if upstream::is_compressed(response.headers()) {
            return Err(Fault::reply("it is compressed, although the request said `accept-encoding: identity`".into()));
        }
        let relay = Relay::new(self.gateway, self.api, self.thread.conversation.clone(), &mut self.images);
        match upstream::is_stream(&response) {
            true if self.client.is_streaming() || self.attempts.is_empty() => relay.stream(response, self.client).await,
            true => {
                Err(Fault::new(StatusCode::BAD_GATEWAY, "the provider sent a stream where it had sent none before"))
            }
            false => relay.plain(response).await.map(Some),
        }
    }

    /// Ends the turn with a text of ours.
    async fn say(&mut self, last: &Reply, text: &str) -> Result<(), Fault> {
        self.finish(last, vec![last.text_part(text, &unique()?)]).await
    }

    async fn finish(&mut self, last: &Reply, further: Vec<Part>) -> Result<(), Fault> {
        // A stream has the id with which it opened, and a response that the provider never sent needs one of its own.
        let id = match self.attempts.first() {
            Some(first) => first.id(),
            None => id_like(last)?,
        };
        let shown = last
            .compose(&id, self.shown.iter().chain(&further).cloned().collect(), &self.attempts)
            .map_err(Fault::reply)?;
        self.gateway.blocking(|| self.thread.commit(&shown, true)).await?;
        if self.client.is_streaming() || self.attempts.is_empty() && self.thread.request.streams() {
            self.client.writer.close(&shown, &further).map_err(Fault::reply)?;
            self.client.flush().await;
        } else {
            self.client.whole(shown.envelope);
        }
        Ok(())
    }
}

fn id_like(reply: &Reply) -> Result<String, Fault> {
    let id = reply.id();
    let prefix = id.split_inclusive(['_', '-']).next().filter(|prefix| prefix.len() < 12).unwrap_or_default();
    Ok(format!("{prefix}{}", unique()?))
}

fn unique() -> Result<String, Fault> {
    Ok(format!("wf{}", Position(wherefrom_store::random()?)))
}
