//! A journal in one SQLite file, which several processes can share.

mod file;
mod prune;
mod transaction;
mod tree;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use rusqlite::{Connection, OptionalExtension};
use wherefrom_core::{
    event::Answer,
    ledger::{Key, Known, Position},
};

use self::transaction::Survives;
use crate::{
    Appended, Draft, Journal, Node, Note, Question, StoreError,
    row::{self, Rows},
};

const QUESTIONS: &str = "SELECT position, questions.created, body, answer FROM questions JOIN nodes ON serial = node";

/// A journal in SQLite.
///
/// Every write that has returned survives the death of the process. Claims, questions and answers also survive a power
/// cut, with all that was written before them; other writes since the last of those may be lost, latest first.
pub struct Sqlite {
    secret: [u8; 32],
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl Sqlite {
    /// The journal's name inside a state folder.
    pub const FILE: &str = "journal.sqlite";

    /// Opens the journal in a state folder, creating both if need be, for this user's eyes only.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join(Self::FILE);
        match file::open(folder, &path) {
            Ok((connection, secret)) => {
                // A purge opens the file again, perhaps from another working folder.
                let path = std::path::absolute(&path).unwrap_or(path);
                Ok(Self { secret, path, connection: Mutex::new(connection) })
            }
            Err(cause) => Err(StoreError::Open { path, cause: cause.to_string() }),
        }
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write<T>(
        &self,
        survives: Survives,
        work: impl FnOnce(&Connection) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        transaction::write(&self.connection(), survives, work)
    }
}

impl Journal for Sqlite {
    fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    fn node(&self, position: Position) -> Result<Option<Arc<Node>>, StoreError> {
        tree::node(&self.connection(), position)
    }

    fn look_up(&self, node: &Node, keys: &[Key], known: &mut Known) -> Result<(), StoreError> {
        transaction::read(&self.connection(), |connection| tree::look_up(connection, node, keys, known))
    }

    fn append(&self, draft: Draft<'_>) -> Result<Appended, StoreError> {
        let rows = Rows::new(&draft)?;
        // A used approval must survive a power cut, or its call could be released twice.
        let survives = if draft.advance.claim.is_some() { Survives::PowerCut } else { Survives::Kill };
        self.write(survives, |connection| tree::append(connection, draft, &rows))
    }

    fn notes(&self, keys: &[Key]) -> Result<Vec<Option<Note>>, StoreError> {
        transaction::read(&self.connection(), |connection| {
            let mut query = connection
                .prepare_cached("SELECT position, body FROM notes JOIN nodes ON serial = node WHERE key = ?")?;
            let note = |row: &rusqlite::Row<'_>| Ok(Note { position: Position(row.get(0)?), body: row.get(1)? });
            keys.iter().map(|&key| Ok(query.query_row([row::bytes(key)], note).optional()?)).collect()
        })
    }

    fn keep(&self, notes: &[(Key, Note)]) -> Result<(), StoreError> {
        if notes.is_empty() {
            return Ok(());
        }
        self.write(Survives::Kill, |connection| {
            let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO notes VALUES (?, ?, ?)")?;
            for (key, note) in notes {
                insert.execute((row::bytes(*key), tree::serial(connection, note.position)?, &note.body))?;
            }
            Ok(())
        })
    }

    fn enqueue(&self, question: &Question) -> Result<(), StoreError> {
        let (body, answer) = row::asked(question)?;
        self.write(Survives::PowerCut, |connection| {
            let node = tree::serial(connection, question.position)?;
            let mut insert =
                connection.prepare_cached("INSERT OR IGNORE INTO questions VALUES (NULL, ?, ?, ?, ?, ?)")?;
            insert.execute((question.id.as_bytes(), node, question.created.cast_signed(), answer, body))?;
            Ok(())
        })
    }

    fn question(&self, id: &str) -> Result<Option<Question>, StoreError> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(&format!("{QUESTIONS} WHERE id = ?"))?;
        query.query_row([id.as_bytes()], |row| row.try_into()).optional()?.map(row::question).transpose()
    }

    fn pending(&self, most: usize) -> Result<Vec<Question>, StoreError> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(&format!(
            "{QUESTIONS} WHERE answer IS NULL ORDER BY questions.created DESC, number DESC"
        ))?;
        query.query_map([], |row| row.try_into())?.take(most).map(|found| row::question(found?)).collect()
    }

    fn settle(&self, id: &str, answer: Answer) -> Result<bool, StoreError> {
        let answer = serde_json::to_string(&answer)?;
        self.write(Survives::PowerCut, |connection| {
            let update = "UPDATE questions SET answer = ? WHERE id = ? AND answer IS NULL";
            Ok(connection.prepare_cached(update)?.execute((answer, id.as_bytes()))? == 1)
        })
    }

    fn purge(&self, age: Duration) -> Result<usize, StoreError> {
        prune::purge(self, age)
    }

    fn ping(&self) -> Result<(), StoreError> {
        Ok(self.connection().prepare_cached("SELECT 1 FROM journal")?.query_row([], |_| Ok(()))?)
    }
}
