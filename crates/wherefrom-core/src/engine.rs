//! The two pure steps: name the facts that an event needs, then return its outcome and the facts to append.

use serde::{Deserialize, Serialize};

use crate::{
    event::Event,
    gate::{self, Decision, Reply},
    ledger::{Entry, Head, Key, Keys, Known, Ledger, Pending, Position},
    policy::Policy,
    profile::Profile,
};

/// A policy and a profile: everything that the rules depend on besides the journal.
#[derive(Clone, Debug, Default)]
pub struct Engine {
    /// The policy.
    pub policy: Policy,
    /// The profile.
    pub profile: Profile,
}

/// What an event comes to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It was taken in.
    Noted,
    /// A decision on each call of a turn.
    Decisions(Vec<Decision>),
    /// What the agent is shown of a result.
    Screened(Screened),
    /// What an answer did.
    Replied(Reply),
}

/// A result as the agent is to see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Screened {
    /// The text to show, if it is not the text that came.
    pub edited: Option<String>,
    /// Why the result could not be read by its contract, and so counts as untrusted.
    pub misfit: Option<String>,
}

impl Screened {
    /// The text to show in place of `original`.
    pub fn shown<'a>(&'a self, original: &'a str) -> &'a str {
        self.edited.as_deref().unwrap_or(original)
    }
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
    /// The error lists the facts that are needed and not yet in `known`. Look them up and call again: a fact can
    /// lead to others, so it may take a few rounds.
    pub fn step(
        &self,
        keys: &Keys,
        head: &Head,
        position: Position,
        event: &Event<'_>,
        known: &Known,
    ) -> Result<Advance, Vec<Key>> {
        let mut ledger = Ledger::new(self, keys, head.clone(), known);
        match Self::apply(&mut ledger, position, event) {
            Ok(outcome) => Ok(ledger.finish(outcome)),
            Err(Pending) => Err(ledger.missing()),
        }
    }

    fn apply(ledger: &mut Ledger<'_>, position: Position, event: &Event<'_>) -> Result<Outcome, Pending> {
        match event {
            Event::Tools(tools) => ledger.take_tools(tools),
            Event::Request(parts) => ledger.take_request(parts)?,
            Event::Context(context, text) => ledger.take_context(*context, text),
            Event::Turn { calls, .. } => return gate::judge(ledger, position, calls).map(Outcome::Decisions),
            Event::Result { call, content, state } => {
                return ledger.take_result(call, content, *state).map(Outcome::Screened);
            }
            Event::Approval { question, answer } => {
                return gate::answer(ledger, question, *answer).map(Outcome::Replied);
            }
        }
        Ok(Outcome::Noted)
    }
}
