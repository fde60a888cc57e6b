//! How a gateway is set up.

use std::{net::SocketAddr, str::FromStr, sync::Arc, time::Duration};

use reqwest::Url;
use wherefrom::Guard;
use wherefrom_store::Journal;
use wherefrom_wire::Api;

/// Loads the policy and the profile, at the start and on each reload.
pub type Rules = Box<dyn Fn() -> Result<Guard, wherefrom::Error> + Send + Sync>;

/// A gateway's settings.
pub struct Config {
    /// Where it listens.
    pub listen: SocketAddr,
    /// The provider of each API. One that has none is refused.
    pub upstreams: Vec<(Api, Url)>,
    /// Its rules.
    pub rules: Rules,
    /// Who is asked, unless a request says otherwise.
    pub asking: Asking,
    /// How long a request waits in the queue for an answer.
    pub patience: Duration,
    /// What is told of each queued question.
    pub webhook: Option<Url>,
    /// How often the model is asked again in one request after all of its calls were stopped.
    pub retries: usize,
    /// Record what would have happened, and change nothing.
    pub shadow: bool,
    /// How long an idle conversation is kept.
    pub retention: Option<Duration>,
    /// What every request must carry. Only a loopback address can do without.
    pub token: Option<String>,
    /// What answering a question or reloading takes. No agent should hold it.
    pub approval_token: Option<String>,
}

impl Config {
    pub(crate) fn guard(&self, journal: &Arc<dyn Journal>) -> Result<Guard, wherefrom::Error> {
        Ok((self.rules)()?.seeing_all_input().with_journal(journal.clone()))
    }
}

/// Who decides on a call that the gate asks about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asking {
    /// The user: the turn ends with a question, and their reply answers it.
    Chat,
    /// Whoever watches the queue, while the request waits.
    Queue,
    /// Nobody, so the call is denied.
    Deny,
}

impl FromStr for Asking {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            "chat" => Ok(Self::Chat),
            "queue" => Ok(Self::Queue),
            "deny" => Ok(Self::Deny),
            _ => Err("use chat, queue or deny"),
        }
    }
}
