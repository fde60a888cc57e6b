//! Brings the schema to the current format.

use tokio_postgres::Client;

use crate::{StoreError, row};

/// Each step takes the schema from the version before it. A released step never changes.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];
/// The advisory lock of those who migrate: "wfrm".
const LOCK: i64 = 0x7766_726D;

/// Migrates if need be, and gives the journal's secret. After an error the connection must be closed, which undoes
/// the work and frees the lock.
pub(super) async fn migrate(client: &Client) -> Result<[u8; 32], StoreError> {
    // Taken before the transaction begins, so that the transaction sees the catalogue as the last holder left it.
    client.execute("SELECT pg_advisory_lock($1)", &[&LOCK]).await?;
    client.batch_execute("BEGIN").await?;
    let exists = "SELECT to_regnamespace('wherefrom') IS NOT NULL, to_regclass('wherefrom.journal') IS NOT NULL";
    let exists = client.query_one(exists, &[]).await?;
    // Even IF NOT EXISTS needs a right that a role with a schema made for it may lack.
    if !exists.try_get(0)? {
        client.batch_execute("CREATE SCHEMA wherefrom").await?;
    }
    let found: i32 =
        if exists.try_get(1)? { client.query_one_scalar("SELECT format FROM journal", &[]).await? } else { 0 };
    let found = row::readable(found as usize, MIGRATIONS.len()).map_err(StoreError::Database)?;
    for (migration, format) in MIGRATIONS.iter().zip(1..).skip(found) {
        client.batch_execute(migration).await?;
        if format == 1 {
            client.execute("INSERT INTO journal VALUES (0, $1)", &[&crate::random::<32>()?.as_slice()]).await?;
        }
        client.execute("UPDATE journal SET format = $1", &[&format]).await?;
    }
    let secret = super::array(client.query_one_scalar("SELECT secret FROM journal", &[]).await?)?;
    client.batch_execute("COMMIT; SELECT pg_advisory_unlock_all()").await?;
    Ok(secret)
}
