//! A turn whose calls have been judged and not yet released.

use serde::{Deserialize, Serialize};
use wherefrom::{Answer, Conversation, Decision, Event, Inert, Outcome, ResultState, Verdict};
use wherefrom_wire::{Api, Denial, Part, Reply};

use crate::fault::Fault;

pub(crate) const ABANDONED: &str =
    "This call was not run: the user was asked to approve this turn's calls, and wrote something else.";
const REFUSED: &str = "This call was not run: a person was asked, and did not approve it. Do not try it again.";
const USED: &str = "This call was not run now: the answer that released this turn's calls has been used once already.";
const MOST_SHOWN_BYTES: usize = 1500;

/// This is part of the journal's format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Held {
    /// The provider's response.
    envelope: String,
    /// What becomes of each of its calls.
    fates: Vec<Fate>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fate {
    Run,
    Ask(Decision),
    /// It is stopped, and the model is told this.
    Stop(String),
}

/// Takes in a response that the provider has just sent, and returns the decision on each of its calls.
pub(crate) fn judge(conversation: &mut Conversation, reply: &Reply) -> Result<Vec<Decision>, Fault> {
    let mut decisions = Vec::new();
    for event in reply.events() {
        let outcome =
            if reply.calls().next().is_some() { conversation.apply_anew(&event) } else { conversation.apply(&event) };
        if let Outcome::Decisions(judged) = outcome? {
            decisions.clone_from(judged);
        }
    }
    Ok(decisions)
}

impl Held {
    pub fn new(reply: &Reply, decisions: &[Decision]) -> Self {
        let fate = |decision: &Decision| match decision.verdict {
            Verdict::Allow => Fate::Run,
            Verdict::Ask => Fate::Ask(decision.clone()),
            Verdict::Deny => Fate::Stop(decision.denial()),
        };
        Self { envelope: reply.envelope.clone(), fates: decisions.iter().map(fate).collect() }
    }

    pub fn reply(&self, api: Api) -> Result<Reply, Fault> {
        Reply::read(api, self.envelope.clone()).map_err(Fault::reply)
    }

    /// The calls that wait for a person, each with its arguments.
    pub fn questions(&self, api: Api) -> Result<Vec<(Decision, String)>, Fault> {
        let reply = self.reply(api)?;
        let asked = self.fates.iter().zip(reply.calls()).filter_map(|(fate, (call, _))| match fate {
            Fate::Ask(decision) => Some((decision.clone(), call.arguments.to_string())),
            _ => None,
        });
        Ok(asked.collect())
    }

    /// Answers the first question. An answer is used up in the journal before anything is released.
    pub fn answer(&mut self, conversation: &mut Conversation, answer: Answer) -> Result<(), Fault> {
        let Some(fate) = self.fates.iter_mut().find(|fate| matches!(fate, Fate::Ask(_))) else { return Ok(()) };
        let Fate::Ask(decision) = fate else { return Ok(()) };
        let released = match conversation.answer(decision, answer) {
            Err(wherefrom::Error::NotExtendable) => conversation.answer(decision, Answer::Once),
            released => released,
        };
        match released {
            Ok(true) => *fate = Fate::Run,
            Ok(false) => *fate = Fate::Stop(REFUSED.into()),
            Err(wherefrom::Error::AlreadyAnswered) => self.stop_all(USED),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Where nobody can be asked, a question is a denial.
    pub fn deny_questions(&mut self) {
        for fate in &mut self.fates {
            if let Fate::Ask(decision) = fate {
                *fate = Fate::Stop(decision.denial());
            }
        }
    }

    pub fn stop_all(&mut self, why: &str) {
        self.fates
            .iter_mut()
            .filter(|fate| !matches!(fate, Fate::Stop(_)))
            .for_each(|fate| *fate = Fate::Stop(why.into()));
    }

    /// The calls that may run.
    pub fn released(&self, api: Api) -> Result<Vec<Part>, Fault> {
        let calls = self.reply(api)?.parts.into_iter().filter(|part| part.call.is_some());
        Ok(calls.zip(&self.fates).filter(|(_, fate)| matches!(fate, Fate::Run)).map(|(part, _)| part).collect())
    }

    /// The results of the stopped calls. The ledger is told that they did not run.
    pub fn denials(&self, api: Api, conversation: &mut Conversation) -> Result<Vec<Denial>, Fault> {
        let mut denials = Vec::new();
        for (fate, (call, sort)) in self.fates.iter().zip(self.reply(api)?.calls()) {
            if let Fate::Stop(text) = fate {
                conversation.apply(&Event::Result {
                    call: call.id.clone(),
                    content: "".into(),
                    state: ResultState::NotRun,
                })?;
                denials.push(Denial { id: call.id.to_string(), sort: sort.clone(), text: text.clone() });
            }
        }
        Ok(denials)
    }
}

/// What the user is asked. Its code makes the client's history differ from every other.
pub(crate) fn question(decision: &Decision, arguments: &str) -> String {
    let id = decision.question.as_deref().unwrap_or_default();
    let (shown, rest) = arguments.split_at(arguments.floor_char_boundary(MOST_SHOWN_BYTES));
    let more = if rest.is_empty() { String::new() } else { format!("… and {} more bytes", rest.len()) };
    let details = fenced(&format!("{decision}\n  arguments: {}{more}", Inert(shown)));
    format!(
        "wherefrom needs your approval for this call (question {}):\n\n{details}\n\nReply \"yes\" to run it once, or \"no\".",
        id.get(20..).unwrap_or(id)
    )
}

/// What the user is told when the model's calls were all stopped and it cannot be asked again.
pub(crate) fn notice(decisions: &[Decision]) -> String {
    let stopped: Vec<_> = decisions.iter().filter(|decision| !decision.is_allowed()).map(ToString::to_string).collect();
    if stopped.is_empty() {
        "wherefrom did not run the agent's calls.".into()
    } else {
        format!("wherefrom stopped the agent's calls:\n\n{}", fenced(&stopped.join("\n")))
    }
}

/// Values may be an attacker's, so no client may read them as markup.
fn fenced(text: &str) -> String {
    format!("```text\n{}\n```", text.replace('`', "\\u{60}").replace('<', "\\u{3c}").replace("![", "!\\u{5b}"))
}
