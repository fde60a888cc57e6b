//! Reads and appends nodes and their facts.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension};
use wherefrom_core::ledger::{Key, Known, Position};

use crate::{
    Appended, Draft, Node, StoreError, retention,
    row::{self, Rows},
};

pub(super) fn node(connection: &Connection, position: Position) -> Result<Option<Arc<Node>>, StoreError> {
    let query = "SELECT serial, owner, branch, body FROM nodes JOIN texts ON id = serial WHERE position = ?";
    let found = connection.prepare_cached(query)?.query_row([position.0], |row| row.try_into()).optional()?;
    found.map(|found| row::node(position, found)).transpose()
}

/// The serial of the node that a note or a question is to belong to.
pub(super) fn serial(connection: &Connection, position: Position) -> Result<i64, StoreError> {
    let mut query = connection.prepare_cached("SELECT serial FROM nodes WHERE position = ?")?;
    query.query_row([position.0], |row| row.get(0)).optional()?.ok_or(StoreError::Purged(position))
}

/// How many children a node has, if it is still there. A power cut can free a serial, so the position must match too.
fn children(connection: &Connection, node: &Node) -> Result<i64, StoreError> {
    let mut query = connection.prepare_cached("SELECT children FROM nodes WHERE serial = ? AND position = ?")?;
    let children = query.query_row((node.serial, node.position.0), |row| row.get(0)).optional()?;
    children.ok_or(StoreError::Purged(node.position))
}

pub(super) fn look_up(connection: &Connection, node: &Node, keys: &[Key], known: &mut Known) -> Result<(), StoreError> {
    children(connection, node)?;
    let mut shared = connection.prepare_cached("SELECT body FROM shared WHERE key = ?")?;
    let mut on_branch = connection.prepare_cached(
        "SELECT body FROM keys JOIN texts ON id = fact WHERE branch = ? AND key = ? AND depth <= ? ORDER BY depth DESC LIMIT 1",
    )?;
    for &key in keys {
        let body: Option<String> = if key.is_shared() {
            shared.query_row([row::bytes(key)], |row| row.get(0)).optional()?
        } else {
            let find = |&(branch, depth): &(i64, i64)| {
                on_branch.query_row((branch, row::bytes(key), depth), |row| row.get(0)).optional().transpose()
            };
            node.lineage.0.iter().rev().find_map(find).transpose()?
        };
        known.insert(key, body.as_deref().map(serde_json::from_str).transpose()?);
    }
    Ok(())
}

pub(super) fn append(connection: &Connection, draft: Draft<'_>, rows: &Rows) -> Result<Appended, StoreError> {
    let siblings = draft.parent().map(|parent| children(connection, parent)).transpose()?;
    if let Some(claim) = draft.advance.claim
        && connection.prepare_cached("INSERT OR IGNORE INTO claims VALUES (?)")?.execute([row::bytes(claim)])? == 0
    {
        return Ok(Appended::Claimed);
    }
    if let Some(node) = node(connection, draft.position)? {
        return Ok(Appended::Node(node));
    }
    let next = "SELECT max(spent, coalesce((SELECT max(id) FROM texts), 0)) + 1 FROM journal";
    let serial: i64 = connection.prepare_cached(next)?.query_row([], |row| row.get(0))?;
    let branch = draft.above().branch().filter(|_| siblings == Some(0)).unwrap_or(serial);
    let depth = draft.above().next_depth();
    let first_fact = serial + 1 + i64::from(rows.event.is_some());
    let last = first_fact + rows.facts.len() as i64 - 1;
    let parent = draft.parent().map(|parent| parent.serial);

    connection.prepare_cached("UPDATE nodes SET children = children + 1 WHERE serial = ?")?.execute([parent])?;
    let node = (serial, draft.position.0, parent, draft.owner.cast_signed(), branch, depth, retention::now(), last);
    connection.prepare_cached("INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)")?.execute(node)?;
    let mut add_text = connection.prepare_cached("INSERT INTO texts VALUES (?, ?)")?;
    for text in (serial..).zip([&rows.state].into_iter().chain(&rows.event).chain(&rows.facts)) {
        add_text.execute(text)?;
    }
    let mut add_key = connection.prepare_cached("INSERT INTO keys VALUES (?, ?, ?, ?)")?;
    for (key, fact) in &rows.keys {
        add_key.execute((branch, key, depth, first_fact + fact))?;
    }
    for (key, (body, lapses)) in &rows.shared {
        let mut share = connection.prepare_cached("INSERT OR REPLACE INTO shared VALUES (?, ?, ?)")?;
        share.execute((key, lapses.then_some(serial), body))?;
    }
    Ok(Appended::Node(draft.into_node(serial, branch)))
}
