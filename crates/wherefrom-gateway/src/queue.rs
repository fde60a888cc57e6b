//! Questions for an unattended agent: they wait in the journal, and so does the turn that they are about.

use std::{
    sync::PoisonError,
    time::{Duration, Instant, SystemTime},
};

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use wherefrom::{Answer, Inert};
use wherefrom_core::ledger::Key;
use wherefrom_store::{Note, Question};
use wherefrom_wire::Reply;

use crate::{
    Gateway, chain::Chain, client::Client, fault::Fault, held::Held, link::Link, relay::QUIET, thread::Thread,
};

/// How often the journal is asked for an answer that another process may have recorded.
const POLL: Duration = Duration::from_millis(250);
/// For how long a request that is sent again takes up its waiting turn.
const REJOIN_SECONDS: u64 = 24 * 60 * 60;
/// How many turns can wait, or have waited, after one and the same history. Any further one is lost with its request.
const PLACES: u8 = 32;
const WEBHOOK_TRIES: u32 = 3;

/// A turn that waits. This is part of the journal's format.
#[derive(Serialize, Deserialize)]
struct Waiting {
    since: u64,
    held: Held,
    /// The response so far, without its calls.
    shown: String,
    link: Link,
    hidden: Vec<String>,
}

/// One request's use of the queue.
pub(crate) struct Queue<'g> {
    gateway: &'g Gateway,
    /// The turns that this request waits on, which no other may take up.
    taken: Vec<Key>,
    rejoined: bool,
}

impl<'g> Queue<'g> {
    pub fn new(gateway: &'g Gateway) -> Self {
        Self { gateway, taken: Vec::new(), rejoined: false }
    }

    /// Takes up the turn that an earlier try of this request left waiting, so that its question and answer still count.
    pub fn rejoin(&mut self, thread: &mut Thread<'_>) -> Result<Option<(Held, Reply)>, Fault> {
        for (place, note, done) in self.places(thread)? {
            let Some(note) = note.filter(|_| !done) else { continue };
            let Waiting { since, held, shown, link, hidden } = serde_json::from_str(&note.body)?;
            if now().saturating_sub(since) < REJOIN_SECONDS && self.take(place, thread)? {
                thread.conversation = thread.guard.resume(note.position)?;
                (thread.link, thread.hidden, self.rejoined) = (link, hidden, true);
                return Ok(Some((held, Reply::read(thread.request.api, shown).map_err(Fault::reply)?)));
            }
        }
        Ok(None)
    }

    /// Each place after this history, with the turn in it and whether that has been sent to the client.
    fn places(&self, thread: &Thread<'_>) -> Result<Vec<(Chain, Option<Note>, bool)>, Fault> {
        let places: Vec<_> = (0..PLACES).map(|number| thread.chain.then("waiting", &[number])).collect();
        let mut notes = self
            .gateway
            .journal
            .notes(&places.iter().flat_map(|place| [place.key(), place.then("done", &[]).key()]).collect::<Vec<_>>())?
            .into_iter();
        Ok(places.into_iter().map(|place| (place, notes.next().flatten(), notes.next().flatten().is_some())).collect())
    }

    fn take(&mut self, place: Chain, thread: &mut Thread<'_>) -> Result<bool, Fault> {
        let free = self.gateway.waiting.lock().unwrap_or_else(PoisonError::into_inner).insert(place.key());
        if free {
            self.taken.push(place.key());
            thread.note(place.then("done", &[]), ())?;
        }
        Ok(free)
    }

    /// Waits until each of the turn's questions is answered. One that nobody answers in time is refused.
    pub async fn wait(
        &mut self,
        thread: &mut Thread<'_>,
        held: &mut Held,
        shown: &Reply,
        client: &mut Client,
    ) -> Result<(), Fault> {
        let gateway = self.gateway;
        let question = |(decision, arguments): (wherefrom::Decision, String)| {
            let id = decision.question.clone().unwrap_or_default();
            Question { id, position: thread.conversation.position(), created: now(), decision, arguments, answer: None }
        };
        let questions: Vec<_> = held.questions(thread.request.api)?.into_iter().map(question).collect();
        for new in gateway.blocking(|| self.enqueue(thread, held, shown, &questions)).await? {
            log::info!("question {} about {} waits for an answer", new.id, Inert(&new.decision.tool));
            gateway.config.webhook.iter().for_each(|url| {
                drop(tokio::spawn(tell(gateway.http.post(url.clone()), serde_json::json!(new).to_string())))
            });
        }
        let (started, mut sent, mut answers) = (Instant::now(), Instant::now(), Vec::new());
        while let Some(question) = questions.get(answers.len()) {
            let answered = gateway.answered.notified();
            let answer = gateway.blocking(|| {
                if started.elapsed() >= gateway.config.patience {
                    gateway.journal.settle(&question.id, Answer::Refuse)?;
                }
                gateway
                    .journal
                    .question(&question.id)
                    .map(|stored| stored.map_or(Some(Answer::Refuse), |stored| stored.answer))
            });
            match answer.await? {
                Some(answer) => answers.push(answer),
                None if *gateway.stopping.borrow() => {
                    return Err(Fault::new(
                        StatusCode::SERVICE_UNAVAILABLE,
                        "the gateway is stopping; send the request again, and it will go on waiting for its answer",
                    ));
                }
                None => drop(tokio::time::timeout(POLL, answered).await),
            }
            if sent.elapsed() > QUIET && client.is_streaming() {
                client.keep_alive().await;
                sent = Instant::now();
            }
        }
        gateway
            .blocking(|| answers.into_iter().try_for_each(|answer| held.answer(&mut thread.conversation, answer)))
            .await
    }

    /// Returns the questions that are new.
    fn enqueue<'q>(
        &mut self,
        thread: &mut Thread<'_>,
        held: &Held,
        shown: &Reply,
        questions: &'q [Question],
    ) -> Result<Vec<&'q Question>, Fault> {
        let journal = &self.gateway.journal;
        if !std::mem::take(&mut self.rejoined) {
            for (place, ..) in self.places(thread)?.into_iter().filter(|(_, note, _)| note.is_none()) {
                if self.take(place, thread)? {
                    let body = serde_json::to_string(&Waiting {
                        since: now(),
                        held: held.clone(),
                        shown: shown.envelope.clone(),
                        link: thread.link.clone(),
                        hidden: thread.hidden.clone(),
                    })?;
                    journal.keep(&[(place.key(), Note { position: thread.conversation.position(), body })])?;
                    break;
                }
            }
        }
        let mut new = Vec::new();
        for question in questions {
            if journal.question(&question.id)?.is_none() {
                journal.enqueue(question)?;
                new.push(question);
            }
        }
        Ok(new)
    }
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        for key in &self.taken {
            self.gateway.waiting.lock().unwrap_or_else(PoisonError::into_inner).remove(key);
        }
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())
}

async fn tell(webhook: reqwest::RequestBuilder, question: String) {
    let request = webhook.header("content-type", "application/json").timeout(Duration::from_secs(10)).body(question);
    for (attempt, request) in (1..=WEBHOOK_TRIES).zip(std::iter::from_fn(|| request.try_clone())) {
        match request.send().await.and_then(reqwest::Response::error_for_status) {
            Ok(_) => return,
            Err(error) if attempt == WEBHOOK_TRIES => {
                log::warn!("the webhook was not told of a question: {}", error.without_url())
            }
            Err(_) => tokio::time::sleep(Duration::from_secs(attempt.into())).await,
        }
    }
}
