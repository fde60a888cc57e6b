//! What can go wrong.

use std::{io, path::PathBuf};

use wherefrom_core::diagnostic::Diagnostics;
use wherefrom_store::StoreError;

use crate::{MAX_TEXT_BYTES, Position};

/// An operation failed, and changed nothing. A call whose check fails must not run, and a result that could not
/// be taken in must not be shown.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A policy or profile file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
    /// A policy or profile has faults. The message shows each with its line.
    #[error(transparent)]
    Invalid(#[from] Diagnostics),
    /// A model endpoint has no API key.
    #[error(transparent)]
    MissingKey(#[from] wherefrom_models::MissingKey),
    /// The journal failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A request, result or piece of context is over the limit.
    #[error("a text has {0} bytes, and the limit is {MAX_TEXT_BYTES}")]
    TooLarge(usize),
    /// The journal has no such position for this caller.
    #[error("the journal has no conversation at {0} for this caller")]
    UnknownPosition(Position),
    /// The decision asked nothing, or belongs to another conversation.
    #[error("this conversation has no such question")]
    NoSuchQuestion,
    /// Each question can be answered once.
    #[error("this question has been answered already")]
    AlreadyAnswered,
    /// A grave or destructive call can be approved only once.
    #[error("an approval of a grave or destructive call covers that call alone")]
    NotExtendable,
}
