//! LLM API formats as wherefrom events. No rule lives here, and nothing that could hold a call is skipped.
//!
//! JSON is edited as text, so whatever there is no reason to change keeps its bytes.

mod chat;
mod content;
mod history;
mod json;
mod lenient;
mod messages;
mod reply;
mod request;
mod responses;
mod sse;
mod stream;
mod tools;

pub use self::{
    history::{Denial, Item, Meaning},
    json::Replacement,
    reply::{Part, Reply},
    request::Request,
    sse::{Frame, Framer},
    stream::{Piece, Reader, Role, Writer},
};

/// An LLM API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// OpenAI Chat Completions.
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Messages,
}

/// Why something is not what its API says that it must be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct WireError(pub String);

impl From<&str> for WireError {
    fn from(fault: &str) -> Self {
        Self(fault.into())
    }
}

type Result<T> = std::result::Result<T, WireError>;

impl Api {
    /// A short name, for logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Messages => "messages",
        }
    }

    /// The body of an error with this HTTP status, in the API's own shape.
    pub fn error(self, status: u16, message: &str) -> String {
        let sort = match status {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            400..500 => "invalid_request_error",
            _ => "api_error",
        };
        match self {
            Self::Messages => serde_json::json!({ "type": "error", "error": { "type": sort, "message": message } }),
            _ => serde_json::json!({ "error": { "message": message, "type": sort, "param": null, "code": null } }),
        }
        .to_string()
    }

    fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Chat => &chat::Chat,
            Self::Responses => &responses::Responses,
            Self::Messages => &messages::Messages,
        }
    }
}

/// What differs between the APIs. An item is an element of a request's history; an envelope is a whole response.
trait Dialect {
    fn item(&self, json: &str) -> Result<Item>;
    /// The item with other text for one of its results.
    fn edit_result(&self, item: &str, ordinal: usize, text: &str) -> Result<String>;
    /// The results of stopped calls as items, followed by the `next` item or merged into it.
    fn denials(&self, denials: &[Denial], next: Option<&str>) -> Result<Vec<String>>;

    /// The parts of a response, and whether it was cut short.
    fn parts(&self, envelope: &str) -> Result<(Vec<Part>, bool)>;
    fn text_part(&self, text: &str, id: &str) -> Part;
    /// The envelope with these parts in place of its own, and a stop reason that fits them.
    fn with_parts(&self, envelope: &str, parts: &[Part]) -> Result<String>;
    /// The items that a response adds to the history.
    fn items(&self, reply: &Reply) -> Result<Vec<String>>;

    fn accumulator(&self) -> Box<dyn stream::Accumulator>;
    /// The data of the events that open a stream, carry one part, and close it.
    fn opening(&self, envelope: &str) -> Result<Vec<String>>;
    fn events(&self, envelope: &str, part: &Part, index: u64) -> Result<Vec<String>>;
    fn closing(&self, envelope: &str) -> Result<Vec<String>>;
}
