//! Creates, checks and opens the journal's file.

use std::{
    error::Error,
    fs,
    path::Path,
    time::{Duration, Instant},
};

use rusqlite::{Connection, TransactionBehavior, config::DbConfig};

use crate::row;

/// Each step takes the schema from the version before it. A released step never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];
/// Marks the file as a journal: "wfrm".
const APPLICATION: i32 = 0x7766_726D;
/// A commit writes each page that it touches whole, and most commits add little to each.
const PAGE_BYTES: i64 = 2048;
/// A checkpoint waits for the disk twice, so the log may grow to this size between two.
const LOG_BYTES: i64 = 16 << 20;
/// How long to wait for another process.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);

/// A connection to the journal at `path`, which is in the current format afterwards, and its secret.
pub(super) fn open(folder: &Path, path: &Path) -> Result<(Connection, [u8; 32]), Box<dyn Error>> {
    create_private(folder, path)?;
    let mut connection = connect(path)?;
    if version(&connection)? < MIGRATIONS.len() {
        connection.pragma_update(None, "page_size", PAGE_BYTES)?;
        // Changing the journal mode does not wait for other processes by itself.
        let started = Instant::now();
        while let Err(error) = connection.pragma_update(None, "journal_mode", "wal") {
            if error.sqlite_error_code() != Some(rusqlite::ErrorCode::DatabaseBusy) || started.elapsed() > PATIENCE {
                return Err(error.into());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for migration in MIGRATIONS.iter().skip(version(&transaction)?) {
            transaction.execute_batch(migration)?;
        }
        transaction.execute(
            "INSERT INTO journal (secret) SELECT ? WHERE NOT EXISTS (SELECT 1 FROM journal)",
            [crate::random::<32>()?],
        )?;
        transaction.pragma_update(None, "application_id", APPLICATION)?;
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
        transaction.commit()?;
    }
    let secret = connection.query_one("SELECT secret FROM journal", [], |row| row.get(0))?;
    Ok((connection, secret))
}

pub(super) fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(32);
    // Otherwise a cached statement is compiled again whenever a value that might change its plan is bound.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.pragma_update(None, "synchronous", "normal")?;
    connection.pragma_update(None, "wal_autocheckpoint", LOG_BYTES / PAGE_BYTES)?;
    connection.pragma_update(None, "temp_store", "memory")?;
    // Not only for purges: a page that splits would otherwise keep a copy of the text that moved out of it.
    connection.pragma_update(None, "secure_delete", true)?;
    Ok(connection)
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
    Ok(row::readable(version as usize, MIGRATIONS.len())?)
}
