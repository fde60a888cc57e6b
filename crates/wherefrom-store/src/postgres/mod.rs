//! A journal in PostgreSQL, which several replicas can share.

mod address;
mod migration;
mod pool;
mod prune;
mod tls;

use std::{error::Error, sync::Arc, time::Duration};

use tokio_postgres::{Row, types::ToSql};
use wherefrom_core::{
    event::Answer,
    ledger::{Key, Known, Position},
};

use self::pool::Pool;
use crate::{
    Appended, Draft, Journal, Node, Note, Question, StoreError, retention,
    row::{self, Rows},
};

/// No row if the node is purged. A key's last bit says whether it is shared.
const LOOK_UP: &str = "
    SELECT ARRAY(
        SELECT CASE WHEN get_byte(wanted, 15) & 1 = 1 THEN (SELECT body FROM shared WHERE key = wanted) ELSE (
            SELECT (SELECT body FROM facts WHERE node = latest.node AND number = latest.fact)
            FROM unnest($4::bigint[], $5::bigint[]) AS above (branch, depth), LATERAL (
                SELECT node, fact FROM keys WHERE branch = above.branch AND key = wanted AND depth <= above.depth
                ORDER BY depth DESC LIMIT 1
            ) AS latest
            ORDER BY above.depth DESC LIMIT 1
        ) END
        FROM unnest($3::bytea[]) WITH ORDINALITY AS asked (wanted, place) ORDER BY place
    ) FROM nodes WHERE serial = $1 AND position = $2";
const NOTES: &str = "
    SELECT (SELECT position FROM nodes WHERE serial = node), body
    FROM unnest($1::bytea[]) WITH ORDINALITY AS asked (wanted, place)
    LEFT JOIN LATERAL (SELECT node, body FROM notes WHERE key = wanted LIMIT 1) AS note ON true ORDER BY place";
const QUESTION: &str = "
    SELECT (SELECT position FROM nodes WHERE serial = node), created, body, answer FROM questions WHERE id = $1";
const PENDING: &str = "
    SELECT (SELECT position FROM nodes WHERE serial = node), created, body, answer FROM questions
    WHERE answer IS NULL ORDER BY created DESC, number DESC LIMIT $1";

/// A journal in the schema `wherefrom` of a PostgreSQL database.
///
/// Every write that has returned is on the server's disk. Each call blocks its thread, and fails if the server has
/// not answered within five seconds; a later call connects again. It holds up to 16 connections.
pub struct Postgres {
    secret: [u8; 32],
    pool: Pool,
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        // The server's details are left out, since they can quote a row.
        Self::Database(match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().into(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        })
    }
}

impl Postgres {
    /// Opens the journal at `postgres://user:password@host:port/database`, creating its tables if need be.
    ///
    /// `sslmode` and `sslrootcert` mean what they do to libpq: only `verify-full` checks who the server is.
    pub fn connect(url: &str) -> Result<Self, StoreError> {
        let (config, check) = address::parse(url).map_err(|why| StoreError::Connect(why.into()))?;
        let pool = tls::connector(&check).and_then(|tls| Ok(Pool::new(config, tls)?));
        let pool = pool.map_err(|cause| StoreError::Connect(cause.to_string()))?;
        match pool.with(async |connection| migration::migrate(&connection.client).await) {
            Ok(secret) => Ok(Self { secret, pool }),
            Err(StoreError::Database(why)) => Err(StoreError::Connect(why)),
            Err(other) => Err(other),
        }
    }

    fn one(&self, sql: &'static str, parameters: &[&(dyn ToSql + Sync)]) -> Result<Row, StoreError> {
        self.pool.query(sql, parameters)?.pop().ok_or_else(|| StoreError::Database("a row is missing".into()))
    }

    /// Calls a function that answers with the position that it found no node at.
    fn attach(&self, sql: &'static str, parameters: &[&(dyn ToSql + Sync)]) -> Result<(), StoreError> {
        match self.one(sql, parameters)?.try_get(0)? {
            Some(missing) => Err(StoreError::Purged(Position(array(missing)?))),
            None => Ok(()),
        }
    }
}

impl Journal for Postgres {
    fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    fn node(&self, position: Position) -> Result<Option<Arc<Node>>, StoreError> {
        let query = "SELECT serial, owner, branch, state FROM nodes WHERE position = $1";
        self.pool.query(query, &[&position.0.as_slice()])?.first().map(|row| node(position, row)).transpose()
    }

    fn look_up(&self, node: &Node, keys: &[Key], known: &mut Known) -> Result<(), StoreError> {
        let (branches, depths): (Vec<i64>, Vec<i64>) = node.lineage.0.iter().copied().unzip();
        let wanted: Vec<_> = keys.iter().copied().map(bytes).collect();
        let rows =
            self.pool.query(LOOK_UP, &[&node.serial, &node.position.0.as_slice(), &wanted, &branches, &depths])?;
        let bodies: Vec<Option<&str>> = rows.first().ok_or(StoreError::Purged(node.position))?.try_get(0)?;
        for (&key, body) in keys.iter().zip(bodies) {
            known.insert(key, body.map(serde_json::from_str).transpose()?);
        }
        Ok(())
    }

    fn append(&self, draft: Draft<'_>) -> Result<Appended, StoreError> {
        let (rows, parent) = (Rows::new(&draft)?, draft.parent());
        let (keys, key_facts): (Vec<&[u8]>, Vec<i64>) = rows.keys.iter().map(|(key, fact)| (&key[..], *fact)).unzip();
        let (shared, shared_facts, lapses): (Vec<&[u8]>, Vec<&str>, Vec<bool>) =
            rows.shared.iter().map(|(key, (body, lapses))| (&key[..], body.as_str(), *lapses)).collect();
        let row = self.one(
            "SELECT * FROM append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
            &[
                &draft.position.0.as_slice(),
                &parent.map(|parent| parent.serial),
                &parent.map(|parent| parent.position.0.as_slice()),
                &draft.above().next_depth(),
                &draft.advance.claim.map(bytes),
                &rows.event,
                &rows.facts,
                &keys,
                &key_facts,
                &shared,
                &shared_facts,
                &lapses,
                &draft.owner.cast_signed(),
                &draft.above().branch(),
                &rows.state,
            ],
        )?;
        match (row.try_get("_result")?, row.try_get::<_, Option<&str>>("_state")?) {
            ("node", None) => Ok(Appended::Node(draft.into_node(row.try_get("_serial")?, row.try_get("_branch")?))),
            ("node", Some(_)) => node(draft.position, &row).map(Appended::Node),
            ("claimed", _) => Ok(Appended::Claimed),
            _ => Err(StoreError::Purged(parent.map_or(draft.position, |parent| parent.position))),
        }
    }

    fn notes(&self, keys: &[Key]) -> Result<Vec<Option<Note>>, StoreError> {
        let wanted: Vec<_> = keys.iter().copied().map(bytes).collect();
        self.pool.query(NOTES, &[&wanted])?.iter().map(note).collect()
    }

    fn keep(&self, notes: &[(Key, Note)]) -> Result<(), StoreError> {
        if notes.is_empty() {
            return Ok(());
        }
        let (keys, positions, bodies): (Vec<_>, Vec<_>, Vec<_>) =
            notes.iter().map(|(key, note)| (bytes(*key), note.position.0.as_slice(), note.body.as_bytes())).collect();
        self.attach("SELECT keep($1, $2, $3)", &[&keys, &positions, &bodies])
    }

    fn enqueue(&self, question: &Question) -> Result<(), StoreError> {
        let (body, answer) = row::asked(question)?;
        let (id, position) = (question.id.as_bytes(), question.position.0.as_slice());
        let created = question.created.cast_signed();
        self.attach("SELECT enqueue($1, $2, $3, $4, $5)", &[&id, &position, &created, &answer, &body])
    }

    fn question(&self, id: &str) -> Result<Option<Question>, StoreError> {
        self.pool.query(QUESTION, &[&id.as_bytes()])?.first().map(question).transpose()
    }

    fn pending(&self, most: usize) -> Result<Vec<Question>, StoreError> {
        self.pool.query(PENDING, &[&i64::try_from(most).unwrap_or(i64::MAX)])?.iter().map(question).collect()
    }

    fn settle(&self, id: &str, answer: Answer) -> Result<bool, StoreError> {
        let update = "UPDATE questions SET answer = $1 WHERE id = $2 AND answer IS NULL RETURNING true";
        Ok(!self.pool.query(update, &[&serde_json::to_string(&answer)?, &id.as_bytes()])?.is_empty())
    }

    fn purge(&self, age: Duration) -> Result<usize, StoreError> {
        retention::purge(self, age)
    }

    fn ping(&self) -> Result<(), StoreError> {
        self.one("SELECT format FROM journal", &[]).map(drop)
    }
}

fn node(position: Position, row: &Row) -> Result<Arc<Node>, StoreError> {
    row::node(position, (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?))
}

fn note(row: &Row) -> Result<Option<Note>, StoreError> {
    let Some(position) = row.try_get(0)? else { return Ok(None) };
    let body = String::from_utf8(row.try_get(1)?).map_err(|_| StoreError::Database("a note is not UTF-8".into()))?;
    Ok(Some(Note { position: Position(array(position)?), body }))
}

fn question(row: &Row) -> Result<Question, StoreError> {
    row::question((array(row.try_get(0)?)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?))
}

fn bytes(key: Key) -> Vec<u8> {
    row::bytes(key).into()
}

fn array<const N: usize>(bytes: Vec<u8>) -> Result<[u8; N], StoreError> {
    bytes.try_into().map_err(|_| StoreError::Database("a stored id has the wrong length".into()))
}
