//! Transactions whose first and last statements are compiled once, which those of rusqlite are not.

use rusqlite::Connection;

use crate::StoreError;

/// What a commit outlasts.
#[derive(Clone, Copy)]
pub(super) enum Survives {
    Kill,
    /// So do all commits before it.
    PowerCut,
}

/// Takes the file's lock once, and sees one state of it.
pub(super) fn read<T>(
    connection: &Connection,
    work: impl FnOnce(&Connection) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    run(connection, "BEGIN", work)
}

pub(super) fn write<T>(
    connection: &Connection,
    survives: Survives,
    work: impl FnOnce(&Connection) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    if let Survives::Kill = survives {
        return run(connection, "BEGIN IMMEDIATE", work);
    }
    connection.pragma_update(None, "synchronous", "full")?;
    let result = run(connection, "BEGIN IMMEDIATE", work);
    connection.pragma_update(None, "synchronous", "normal")?;
    result
}

fn run<T>(
    connection: &Connection,
    begin: &str,
    work: impl FnOnce(&Connection) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let _unfinished = RollBack(connection);
    connection.prepare_cached(begin)?.execute([])?;
    let value = work(connection)?;
    connection.prepare_cached("COMMIT")?.execute([])?;
    Ok(value)
}

struct RollBack<'a>(&'a Connection);

impl Drop for RollBack<'_> {
    fn drop(&mut self) {
        if !self.0.is_autocommit() {
            // The error that led here is the one to report.
            let _ = self.0.execute_batch("ROLLBACK");
        }
    }
}
