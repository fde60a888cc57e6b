//! The latest messages, from which the model assessor narrows a broad prior.

use super::{Fact, Ledger, Pending, Topic, WINDOW, gather};
use crate::judgement::Message;

/// How much of each message is kept.
const MOST_BYTES: usize = 1500;

impl Ledger<'_> {
    /// Keeps the start of a message, if there is a model assessor to read it.
    pub fn note_message(&mut self, role: &str, text: impl FnOnce() -> String) {
        if self.policy.models.assessor.is_some() {
            let mut text = text();
            text.truncate(text.floor_char_boundary(MOST_BYTES));
            self.set(Topic::Message(self.head.messages), Fact::Message(Message { role: role.into(), text }));
            self.head.messages += 1;
        }
    }

    /// The latest messages, oldest first, with known secrets masked.
    pub fn earlier_messages(&self) -> Result<Vec<Message>, Pending> {
        let (count, secrets) = (self.head.messages, self.secrets());
        let facts = gather((count.saturating_sub(WINDOW)..count).map(|number| self.get(Topic::Message(number))))?;
        let secrets = secrets?;
        let masked = |message: &Message| Message {
            role: message.role.clone(),
            text: secrets.iter().fold(message.text.clone(), |text, secret| text.replace(&secret.text, "[secret]")),
        };
        Ok(facts
            .into_iter()
            .filter_map(|fact| if let Some(Fact::Message(message)) = fact { Some(masked(message)) } else { None })
            .collect())
    }
}
