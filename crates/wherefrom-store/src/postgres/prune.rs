//! Deletes dead nodes.

use super::Postgres;
use crate::{
    StoreError,
    retention::{BATCH, Old, Prune},
};

/// Serials follow time but for appends that overlap, so the last of the old nodes is among the youngest of them.
/// Starting there spares a walk past all the young. A node that a step of the clock hides goes in a later purge.
/// The `+ 0` keeps the planner from sorting all the old for each batch.
const OLD: &str = "
    SELECT serial, parent, (SELECT count(*) FROM (SELECT FROM nodes WHERE parent = old.serial LIMIT $3::bigint + 1) AS few)
    FROM nodes AS old
    WHERE created + 0 <= microseconds() - $1 AND serial <= least($2::bigint - 1, (
        SELECT coalesce(max(serial), 0)
        FROM (SELECT serial FROM nodes WHERE created <= microseconds() - $1 ORDER BY created DESC LIMIT 1000) AS youngest
    ))
    ORDER BY serial DESC LIMIT $3";

impl Prune for Postgres {
    fn old(&self, age: i64, before: i64) -> Result<Vec<Old>, StoreError> {
        let rows = self.pool.query(OLD, &[&age, &before, &(BATCH as i64)])?;
        rows.iter()
            .map(|row| Ok(Old { serial: row.try_get(0)?, parent: row.try_get(1)?, children: row.try_get(2)? }))
            .collect()
    }

    fn remove(&self, serials: &[i64]) -> Result<usize, StoreError> {
        Ok(self.one("SELECT remove($1)", &[&serials])?.try_get::<_, i32>(0)? as usize)
    }
}
