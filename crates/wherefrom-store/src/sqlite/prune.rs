//! Deletes dead nodes, and the copies of their text in the log.

use std::{
    thread,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension};

use super::{Sqlite, Survives, file};
use crate::{
    StoreError,
    retention::{self, BATCH, Old, Prune},
};

pub(super) fn purge(journal: &Sqlite, age: Duration) -> Result<usize, StoreError> {
    let pruner = Pruner { journal, aside: file::connect(&journal.path)? };
    let removed = retention::purge(&pruner, age)?;
    pruner.empty_log()?;
    Ok(removed)
}

struct Pruner<'a> {
    journal: &'a Sqlite,
    /// For the long reads, which would hold up every other use of the journal's own connection.
    aside: Connection,
}

impl Pruner<'_> {
    fn empty_log(&self) -> Result<(), StoreError> {
        // This does most of the copying, and stops no writer.
        self.aside.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?;
        // Writers wait while the truncation waits for a reader, so it gives way soon and tries again.
        self.aside.busy_timeout(Duration::from_millis(50))?;
        let started = Instant::now();
        while self.aside.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            if started.elapsed() > file::PATIENCE {
                let why = "another process keeps reading it, so purged text stays in its log until the next purge";
                return Err(StoreError::Database(why.into()));
            }
            thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

impl Prune for Pruner<'_> {
    fn old(&self, age: i64, before: i64) -> Result<Vec<Old>, StoreError> {
        let mut query = self.aside.prepare_cached(
            "SELECT serial, parent, children FROM nodes WHERE serial < ? AND created <= ? ORDER BY serial DESC",
        )?;
        let old = query.query_map((before, retention::now() - age), |row| {
            Ok(Old { serial: row.get(0)?, parent: row.get(1)?, children: row.get(2)? })
        })?;
        Ok(old.take(BATCH).collect::<Result<_, _>>()?)
    }

    fn remove(&self, serials: &[i64]) -> Result<usize, StoreError> {
        let started = Instant::now();
        let removed = self.journal.write(Survives::Kill, |connection| remove(connection, serials))?;
        // Neither the mutex nor the file's lock is fair, so those who wait get as long as the batch took.
        thread::sleep(started.elapsed());
        Ok(removed)
    }
}

fn remove(connection: &Connection, serials: &[i64]) -> Result<usize, StoreError> {
    connection.execute("UPDATE journal SET spent = max(spent, coalesce((SELECT max(id) FROM texts), 0))", [])?;
    let mut delete = connection
        .prepare_cached("DELETE FROM nodes WHERE serial = ? AND children = 0 RETURNING parent, branch, depth, last")?;
    let (mut cuts, mut removed) = (HashMap::default(), 0);
    for &serial in serials {
        let node: Option<(Option<i64>, i64, i64, i64)> = delete.query_one([serial], |row| row.try_into()).optional()?;
        let Some((parent, branch, depth, last)) = node else { continue };
        connection.prepare_cached("UPDATE nodes SET children = children - 1 WHERE serial = ?")?.execute([parent])?;
        connection.prepare_cached("DELETE FROM texts WHERE id BETWEEN ? AND ?")?.execute([serial, last])?;
        connection.prepare_cached("DELETE FROM shared WHERE node = ?")?.execute([serial])?;
        connection.prepare_cached("DELETE FROM notes WHERE node = ?")?.execute([serial])?;
        connection.prepare_cached("DELETE FROM questions WHERE node = ?")?.execute([serial])?;
        cuts.insert(branch, depth);
        removed += 1;
    }
    for cut in cuts {
        connection.prepare_cached("DELETE FROM keys WHERE branch = ? AND depth >= ?")?.execute(cut)?;
    }
    Ok(removed)
}
