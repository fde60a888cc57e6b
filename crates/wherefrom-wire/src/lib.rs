//! LLM API formats as wherefrom events. No rule lives here, and nothing that could hold a call is skipped.

pub mod chat;
mod lenient;

/// A message that cannot be turned into events.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("message {number}: {fault}")]
pub struct WireError {
    /// Its place in the list, from 1.
    pub number: usize,
    /// What is wrong with it.
    pub fault: String,
}
