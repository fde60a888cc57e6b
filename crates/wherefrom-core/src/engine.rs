//! The two pure steps: name the facts that an event needs, then return its outcome and the facts to append.

use serde::{Deserialize, Serialize};

use crate::{
    event::{Context, Event},
    gate::{self, Decision, Reply},
    judgement::{Judgement, Query},
    ledger::{Entry, Head, Key, Keys, Known, Ledger, Pending, Position},
    policy::Policy,
    profile::Profile,
    screen::Screened,
};

/// A policy and a profile: everything that the rules depend on besides the journal.
#[derive(Clone, Debug, Default)]
pub struct Engine {
    /// The policy.
    pub policy: Policy,
    /// The profile.
    pub profile: Profile,
    /// Results are shown as they came.
    pub screen_off: bool,
    /// Calls pass unchecked, and their decisions say so.
    pub gate_off: bool,
}

/// What a step needs before it can go on.
#[derive(Debug)]
pub enum Needs {
    /// The facts under these keys.
    Facts(Vec<Key>),
    /// A model's answer. A step asks at most one question.
    Judgement(Query),
}

/// What has been fetched for a step.
#[derive(Debug, Default)]
pub struct Given {
    /// The facts.
    pub facts: Known,
    /// The model's answer.
    pub judgement: Option<Judgement>,
}

/// What an event comes to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It was taken in.
    Noted,
    /// A request was taken in by the default router alone, since the model router failed for this reason.
    RouterFailed(String),
    /// A decision on each call of a turn.
    Decisions(Vec<Decision>),
    /// What the agent is shown of a result.
    Screened(Screened),
    /// What an answer did.
    Replied(Reply),
}

/// An event's outcome, and what to append to the journal for it.
#[derive(Debug)]
pub struct Advance {
    /// The outcome.
    pub outcome: Outcome,
    /// The state of the conversation after the event.
    pub head: Head,
    /// The new facts.
    pub entries: Vec<Entry>,
    /// A key that the append must be the first ever to claim.
    pub claim: Option<Key>,
}

impl Engine {
    /// Applies an event that will stand at `position`, after `head`.
    ///
    /// The error says what is needed and not yet `given`. Fetch it and call again: a fact can
    /// lead to others, so it may take a few rounds.
    pub fn step(
        &self,
        keys: &Keys,
        head: &Head,
        position: Position,
        event: &Event<'_>,
        given: &Given,
    ) -> Result<Advance, Needs> {
        let mut ledger = Ledger::new(self, keys, head.clone(), given);
        match Self::apply(&mut ledger, position, event) {
            Ok(outcome) => Ok(ledger.finish(outcome)),
            Err(Pending) => Err(ledger.needs()),
        }
    }

    fn apply(ledger: &mut Ledger<'_>, position: Position, event: &Event<'_>) -> Result<Outcome, Pending> {
        match event {
            Event::Tools(tools) => ledger.take_tools(tools),
            Event::Request(parts) => {
                let (_, own) = (ledger.scope(), ledger.without_said(parts, false));
                let failure = ledger.take_request(&own?)?;
                ledger.note_message("user", || parts.join("\n"));
                return Ok(failure.map_or(Outcome::Noted, Outcome::RouterFailed));
            }
            Event::Context(Context::System, text) => {
                let own = ledger.without_said(&[text], true)?.concat();
                ledger.take_context(Context::System, &own);
            }
            Event::Context(context, text) => ledger.take_context(*context, text),
            Event::Turn { text, calls } => {
                let said = || {
                    calls
                        .iter()
                        .fold(text.to_string(), |said, call| format!("{said}\ncalls {} {}", call.tool, call.arguments))
                };
                ledger.note_message("assistant", said);
                let (said, decisions) = (ledger.take_said(text), gate::judge(ledger, position, calls));
                return said.and(decisions).map(Outcome::Decisions);
            }
            Event::Result { call, content, state } => {
                return ledger.take_result(position, call, content, *state).map(Outcome::Screened);
            }
            Event::Approval { question, answer } => {
                let reply = match ledger.release(question, *answer)? {
                    Some(reply) => reply,
                    None => gate::answer(ledger, question, *answer)?,
                };
                return Ok(Outcome::Replied(reply));
            }
        }
        Ok(Outcome::Noted)
    }
}
