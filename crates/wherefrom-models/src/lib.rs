//! The two model roles of wherefrom, for any OpenAI-compatible endpoint. The core decides what their answers are worth.

mod assessor;
mod client;
mod router;

use wherefrom_core::judgement::{Judgement, Models, Query};

use self::client::Client;
pub use self::client::MissingKey;

/// The endpoints of a policy, ready to be asked.
pub struct Judges {
    assessor: Option<Client>,
    router: Option<Client>,
}

impl Judges {
    /// Reads the API keys. No connection is made until the first question.
    pub fn new(models: &Models) -> Result<Self, MissingKey> {
        Ok(Self {
            assessor: models.assessor.as_ref().map(Client::new).transpose()?,
            router: models.router.as_ref().map(Client::new).transpose()?,
        })
    }

    /// Asks one question, and returns within the endpoint's time-out.
    pub fn ask(&self, query: &Query) -> Judgement {
        let answer = match (query, &self.assessor, &self.router) {
            (Query::Assess(query), Some(client), _) => assessor::ask(client, query),
            (Query::Route(query), _, Some(client)) => router::ask(client, query),
            _ => Err("the policy names no endpoint for it".into()),
        };
        answer.unwrap_or_else(Judgement::Failed)
    }
}
