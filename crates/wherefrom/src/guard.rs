//! A policy, a profile and a journal, from which conversations start.

use std::{path::Path, sync::Arc};

use wherefrom_core::{
    Advance, Engine, Outcome,
    ledger::{Head, Keys},
};
use wherefrom_models::Judges;
use wherefrom_store::{Draft, Journal, Memory, Sqlite};

use crate::{Conversation, Error, Policy, Position, Profile};

/// Starts and resumes conversations. A clone is cheap and shares the journal, so one guard serves many threads.
#[derive(Clone)]
pub struct Guard {
    pub(crate) engine: Arc<Engine>,
    pub(crate) journal: Arc<dyn Journal>,
    pub(crate) judges: Arc<Judges>,
    pub(crate) keys: Keys,
    caller: Arc<str>,
    sees_all_input: bool,
}

impl Guard {
    /// A guard with its journal in memory, which grows until the guard and its conversations are dropped.
    pub fn new(policy: Policy, profile: Profile) -> Result<Self, Error> {
        let journal = Arc::new(Memory::new()?);
        let judges = Arc::new(Judges::new(policy.0.models())?);
        let engine = Arc::new(Engine { policy: policy.0, profile: profile.0, ..Engine::default() });
        Ok(Self {
            engine,
            judges,
            keys: Keys::new(journal.secret(), ""),
            journal,
            caller: "".into(),
            sees_all_input: false,
        })
    }

    /// The same guard with its journal in SQLite, in a folder that is created if need be.
    pub fn with_state(&self, folder: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(self.with_journal(Arc::new(Sqlite::open(folder.as_ref())?)))
    }

    /// The same guard with a new, empty journal in memory.
    pub fn with_empty_journal(&self) -> Result<Self, Error> {
        Ok(self.with_journal(Arc::new(Memory::new()?)))
    }

    /// The same guard with another journal, such as one in PostgreSQL.
    #[must_use]
    pub fn with_journal(&self, journal: Arc<dyn Journal>) -> Self {
        Self { journal, ..self.clone() }.for_caller(&self.caller)
    }

    /// The same guard for one user or tenant. Callers share nothing; one caller's conversations share what their
    /// agents have written, and the approvals that were saved.
    #[must_use]
    pub fn for_caller(&self, caller: &str) -> Self {
        Self { keys: Keys::new(self.journal.secret(), caller), caller: caller.into(), ..self.clone() }
    }

    /// The same guard for a caller who has no past and cannot be named again.
    pub fn for_new_caller(&self) -> Result<Self, Error> {
        Ok(self.for_caller(&Position(wherefrom_store::random()?).to_string()))
    }

    /// Promises that conversations are told of everything that the model reads. Origin checks then pass until the
    /// first result or outsider's text arrives, since no outsider can have steered the model before that.
    #[must_use]
    pub fn seeing_all_input(&self) -> Self {
        Self { sees_all_input: true, ..self.clone() }
    }

    /// The same guard with the screen off: results are shown as they came.
    #[must_use]
    pub fn without_screen(&self) -> Self {
        Self { engine: Arc::new(Engine { screen_off: true, ..Engine::clone(&self.engine) }), ..self.clone() }
    }

    /// The same guard with the gate off: every call is allowed, and its decision says that it was not checked.
    #[must_use]
    pub fn without_gate(&self) -> Self {
        Self { engine: Arc::new(Engine { gate_off: true, ..Engine::clone(&self.engine) }), ..self.clone() }
    }

    /// Starts a conversation.
    pub fn conversation(&self) -> Result<Conversation, Error> {
        self.start(Position(wherefrom_store::random()?))
    }

    /// The start that all of the caller's resent histories share, so that each is judged only once.
    pub fn common_start(&self) -> Result<Conversation, Error> {
        let position =
            self.keys.position(Position([u8::from(self.sees_all_input); 16]), &crate::Event::Tools(Vec::new()));
        self.resume(position)
            .or_else(|error| if matches!(error, Error::UnknownPosition(_)) { self.start(position) } else { Err(error) })
    }

    fn start(&self, position: Position) -> Result<Conversation, Error> {
        let head = Head { nothing_read: self.sees_all_input, ..Head::default() };
        let advance = Advance { outcome: Outcome::Noted, head, entries: Vec::new(), claim: None };
        let node = self.append(Draft { position, owner: self.keys.owner(), after: None, advance })?;
        Ok(Conversation { guard: self.clone(), node })
    }

    /// Takes up a conversation at a position that [`Conversation::position`] gave.
    pub fn resume(&self, position: Position) -> Result<Conversation, Error> {
        let node = self.journal.node(position)?.filter(|node| node.owner == self.keys.owner());
        Ok(Conversation { guard: self.clone(), node: node.ok_or(Error::UnknownPosition(position))? })
    }

    pub(crate) fn append(&self, draft: Draft<'_>) -> Result<Arc<wherefrom_store::Node>, Error> {
        match self.journal.append(draft)? {
            wherefrom_store::Appended::Node(node) => Ok(node),
            wherefrom_store::Appended::Claimed => Err(Error::AlreadyAnswered),
        }
    }
}
