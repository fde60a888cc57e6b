//! A journal in one SQLite file, which several processes can share.

use std::{
    error::Error,
    fs,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use wherefrom_core::ledger::{Key, Known, Position};

use crate::{Appended, Draft, Journal, Node, StoreError};

/// Each step takes the schema from the version before it. A released step never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];
/// Marks the file as a journal: "wfrm".
const APPLICATION: i32 = 0x7766_726D;
const SHARED: (i64, i64) = (0, 0);
const PATIENCE: Duration = Duration::from_secs(10);

/// A journal in SQLite.
pub struct Sqlite {
    secret: [u8; 32],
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
        Self::connect(folder, &path).map_err(|cause| StoreError::Open { path, cause: cause.to_string() })
    }

    fn connect(folder: &Path, path: &Path) -> Result<Self, Box<dyn Error>> {
        create_private(folder, path)?;
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(PATIENCE)?;
        if version(&connection)? < MIGRATIONS.len() {
            // Changing the journal mode does not wait for other processes by itself.
            let started = Instant::now();
            while let Err(error) = connection.pragma_update(None, "journal_mode", "wal") {
                if error.sqlite_error_code() != Some(rusqlite::ErrorCode::DatabaseBusy) || started.elapsed() > PATIENCE
                {
                    return Err(error.into());
                }
                std::thread::sleep(Duration::from_millis(5));
            }
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for migration in MIGRATIONS.iter().skip(version(&transaction)?) {
                transaction.execute_batch(migration)?;
            }
            transaction.execute(
                "INSERT INTO secret SELECT ? WHERE NOT EXISTS (SELECT 1 FROM secret)",
                [crate::random::<32>()?],
            )?;
            transaction.pragma_update(None, "application_id", APPLICATION)?;
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
            transaction.commit()?;
        }
        connection.pragma_update(None, "synchronous", "normal")?;
        let secret = connection.query_one("SELECT bytes FROM secret", [], |row| row.get(0))?;
        Ok(Self { secret, connection: Mutex::new(connection) })
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// SQLite gives its side files the permissions of the main one.
fn create_private(folder: &Path, path: &Path) -> std::io::Result<()> {
    let (mut folders, mut file) = (fs::DirBuilder::new(), fs::OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folders.mode(0o700);
        file.mode(0o600);
    }
    folders.recursive(true).create(folder)?;
    // Closing any handle to a file drops the process's locks on it, so one that exists is left alone.
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn version(connection: &Connection) -> Result<usize, Box<dyn Error>> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let (application, version, tables): (i32, u32, u32) = connection.query_one(query, [], |row| row.try_into())?;
    if application != APPLICATION && tables > 0 {
        return Err("it is another program's database; choose another state folder".into());
    }
    if version as usize > MIGRATIONS.len() {
        return Err(format!(
            "it has format {version}, and this release reads up to {}; upgrade wherefrom",
            MIGRATIONS.len()
        )
        .into());
    }
    Ok(version as usize)
}

fn node(connection: &Connection, position: Position) -> Result<Option<Arc<Node>>, StoreError> {
    let mut query = connection.prepare_cached("SELECT owner, head, outcome, lineage FROM nodes WHERE position = ?")?;
    let row: Option<(i64, String, String, String)> = query.query_one([position.0], |row| row.try_into()).optional()?;
    let Some((owner, head, outcome, lineage)) = row else { return Ok(None) };
    let (head, outcome, lineage) =
        (serde_json::from_str(&head)?, serde_json::from_str(&outcome)?, serde_json::from_str(&lineage)?);
    Ok(Some(Arc::new(Node { position, owner: owner.cast_unsigned(), head, outcome, lineage })))
}

fn append(connection: &mut Connection, draft: Draft<'_>) -> Result<Appended, StoreError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if let Some(claim) = draft.advance.claim
        && transaction.prepare_cached("INSERT OR IGNORE INTO claims VALUES (?)")?.execute([claim.0.to_be_bytes()])? == 0
    {
        return Ok(Appended::Claimed);
    }
    if let Some(node) = node(&transaction, draft.position)? {
        return Ok(Appended::Node(node));
    }
    let branch = match draft.continuation() {
        Some(next)
            if !transaction.prepare_cached("SELECT 1 FROM nodes WHERE branch = ? AND depth = ?")?.exists(next)? =>
        {
            next.0
        }
        _ => transaction
            .prepare_cached("SELECT coalesce(max(branch), 0) + 1 FROM nodes")?
            .query_one([], |row| row.get(0))?,
    };
    let (lineage, depth) = draft.lineage(branch);
    let event = draft.after.map(|(_, event)| serde_json::to_string(event)).transpose()?;
    let insert = "INSERT INTO nodes (position, parent, owner, branch, depth, lineage, head, outcome, event) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    transaction.prepare_cached(insert)?.execute(params![
        draft.position.0,
        draft.after.map(|(parent, _)| parent.position.0),
        draft.owner.cast_signed(),
        branch,
        depth,
        serde_json::to_string(&lineage)?,
        serde_json::to_string(&draft.advance.head)?,
        serde_json::to_string(&draft.advance.outcome)?,
        event,
    ])?;
    {
        let mut add_fact = transaction.prepare_cached("INSERT INTO facts (body) VALUES (?)")?;
        let mut add_key = transaction.prepare_cached("INSERT OR REPLACE INTO keys VALUES (?, ?, ?, ?)")?;
        for entry in &draft.advance.entries {
            let fact = add_fact.insert([serde_json::to_string(&entry.fact)?])?;
            for key in &entry.keys {
                let (branch, depth) = if key.is_shared() { SHARED } else { (branch, depth) };
                add_key.execute((branch, key.0.to_be_bytes(), depth, fact))?;
            }
        }
    }
    transaction.commit()?;
    let (head, outcome) = (draft.advance.head, draft.advance.outcome);
    Ok(Appended::Node(Arc::new(Node { position: draft.position, owner: draft.owner, head, outcome, lineage })))
}

impl Journal for Sqlite {
    fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    fn node(&self, position: Position) -> Result<Option<Arc<Node>>, StoreError> {
        node(&self.connection(), position)
    }

    fn look_up(&self, node: &Node, keys: &[Key], known: &mut Known) -> Result<(), StoreError> {
        let mut connection = self.connection();
        // One transaction takes the file's lock once for all keys.
        let transaction = connection.transaction()?;
        let mut query = transaction.prepare_cached(
            "SELECT body FROM keys JOIN facts ON facts.id = fact WHERE branch = ? AND key = ? AND depth <= ? ORDER BY depth DESC LIMIT 1",
        )?;
        for &key in keys {
            let lineage = if key.is_shared() { &[SHARED] } else { node.lineage.as_slice() };
            let mut find = |&(branch, depth): &(i64, i64)| {
                query
                    .query_row((branch, key.0.to_be_bytes(), depth), |row| row.get::<_, String>(0))
                    .optional()
                    .transpose()
            };
            let body = lineage.iter().rev().find_map(&mut find).transpose()?;
            known.insert(key, body.as_deref().map(serde_json::from_str).transpose()?);
        }
        Ok(())
    }

    fn append(&self, draft: Draft<'_>) -> Result<Appended, StoreError> {
        let mut connection = self.connection();
        if draft.advance.claim.is_none() {
            return append(&mut connection, draft);
        }
        // A used approval must survive a power cut, or its call could be released twice.
        connection.pragma_update(None, "synchronous", "full")?;
        let appended = append(&mut connection, draft);
        connection.pragma_update(None, "synchronous", "normal")?;
        appended
    }
}
