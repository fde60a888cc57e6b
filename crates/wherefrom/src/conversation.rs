//! One conversation, and the driver that does the core's I/O for every way in.

use std::sync::Arc;

use wherefrom_core::{
    Given, Needs,
    gate::Reply,
    judgement::{Judgement, Query},
};
use wherefrom_store::{Draft, Node};

use crate::{Answer, Call, Context, Decision, Error, Event, Guard, Outcome, Position, ResultState, Screened};

/// The longest request, result or piece of context.
pub const MAX_TEXT_BYTES: usize = 32 << 20;

/// A point in a conversation, which moves on with each event. A clone is a fork: from then on, neither sees what
/// the other is told.
#[derive(Clone)]
pub struct Conversation {
    pub(crate) guard: Guard,
    pub(crate) node: Arc<Node>,
}

impl Conversation {
    /// Takes in what the user typed. Never pass text that a model wrote.
    pub fn request(&mut self, text: &str) -> Result<(), Error> {
        self.apply(&Event::Request(vec![text.into()])).map(drop)
    }

    /// Takes in other input to the model: the system prompt, retrieved documents, or a sub-agent's prompt.
    /// A sub-agent's calls and results go through its parent's conversation.
    pub fn context(&mut self, context: Context, text: &str) -> Result<(), Error> {
        self.apply(&Event::Context(context, text.into())).map(drop)
    }

    /// Judges one call, given the JSON text of its arguments. Run it only if the decision allows it.
    pub fn check(&mut self, id: &str, tool: &str, arguments: &str) -> Result<Decision, Error> {
        Ok(self.check_all(vec![Call::new(id, tool, arguments)])?.pop().unwrap_or_default())
    }

    /// Judges the parallel calls of one turn, in order.
    pub fn check_all(&mut self, calls: Vec<Call<'_>>) -> Result<Vec<Decision>, Error> {
        let outcome = self.apply(&Event::Turn { text: "".into(), calls })?;
        Ok(if let Outcome::Decisions(decisions) = outcome { decisions.clone() } else { Vec::new() })
    }

    /// Takes in a call's result, before the model sees it. Show the model what [`Screened::shown`] gives.
    pub fn result(&mut self, id: &str, content: &str) -> Result<Screened, Error> {
        self.take_result(id, content, ResultState::Whole)
    }

    /// Takes in the error text of a call that failed. It is untrusted.
    pub fn failure(&mut self, id: &str, content: &str) -> Result<Screened, Error> {
        self.take_result(id, content, ResultState::Failed)
    }

    fn take_result(&mut self, id: &str, content: &str, state: ResultState) -> Result<Screened, Error> {
        let outcome = self.apply(&Event::Result { call: id.into(), content: content.into(), state })?;
        Ok(if let Outcome::Screened(screened) = outcome { screened.clone() } else { Screened::default() })
    }

    /// Records a person's answer to a decision that asks, and says whether the call may now run.
    /// A question can be answered once, across all forks and processes.
    pub fn answer(&mut self, decision: &Decision, answer: Answer) -> Result<bool, Error> {
        self.reply(decision.question.as_deref(), answer)
    }

    /// Records that a person has looked at a held result and lets the model see it as it came. Its flagged units
    /// stay untrusted.
    pub fn release(&mut self, screened: &Screened) -> Result<(), Error> {
        self.reply(screened.question.as_deref(), Answer::Once).map(drop)
    }

    fn reply(&mut self, question: Option<&str>, answer: Answer) -> Result<bool, Error> {
        let question = question.ok_or(Error::NoSuchQuestion)?;
        Ok(*self.apply(&Event::Approval { question: question.into(), answer })? == Outcome::Replied(Reply::Released))
    }

    /// Where the conversation stands. Keep it to [resume](Guard::resume) there.
    pub fn position(&self) -> Position {
        self.node.position
    }

    /// Takes in any event. One that the journal already holds at this point gets the outcome that it had then.
    pub fn apply(&mut self, event: &Event<'_>) -> Result<&Outcome, Error> {
        self.advance(event, false)
    }

    /// Takes in an event as a new one, even if the journal holds its like at this point. Conversations that are equal
    /// so far then share none of its questions and approvals.
    pub fn apply_anew(&mut self, event: &Event<'_>) -> Result<&Outcome, Error> {
        self.advance(event, true)
    }

    fn advance(&mut self, event: &Event<'_>, anew: bool) -> Result<&Outcome, Error> {
        let size = match event {
            Event::Request(parts) => parts.iter().map(|part| part.len()).sum(),
            Event::Context(_, text) | Event::Result { content: text, .. } => text.len(),
            _ => 0,
        };
        if size > MAX_TEXT_BYTES {
            return Err(Error::TooLarge(size));
        }
        let Guard { engine, journal, keys, .. } = &self.guard;
        let position =
            if anew { Position(wherefrom_store::random()?) } else { keys.position(self.node.position, event) };
        // An approval is never taken from history: releasing its call needs a claim that succeeds now.
        let recorded = if anew || matches!(event, Event::Approval { .. }) { None } else { journal.node(position)? };
        self.node = match recorded {
            Some(node) => node,
            None => {
                let mut given = Given::default();
                let advance = loop {
                    match engine.step(keys, &self.node.head, position, event, &given) {
                        Ok(advance) => break advance,
                        Err(Needs::Facts(keys)) => journal.look_up(&self.node, &keys, &mut given.facts)?,
                        Err(Needs::Judgement(query)) => given.judgement = Some(self.ask(&query)),
                    }
                };
                match advance.outcome {
                    Outcome::Replied(Reply::NoSuchQuestion) => return Err(Error::NoSuchQuestion),
                    Outcome::Replied(Reply::NotExtendable) => return Err(Error::NotExtendable),
                    _ => self.guard.append(Draft {
                        position,
                        owner: self.node.owner,
                        after: Some((&self.node, event)),
                        advance,
                    })?,
                }
            }
        };
        Ok(&self.node.outcome)
    }

    fn ask(&self, query: &Query) -> Judgement {
        let judgement = self.guard.judges.ask(query);
        match (&judgement, query) {
            (Judgement::Failed(why), Query::Assess(_)) => {
                log::warn!("the model assessor failed, so the built-in verdict stands: {why}")
            }
            (Judgement::Failed(why), Query::Route(_)) => {
                log::warn!("the model router failed, so the default router's scope stands: {why}")
            }
            _ => {}
        }
        judgement
    }
}
