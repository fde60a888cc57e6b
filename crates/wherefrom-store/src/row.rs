//! How the databases spell nodes, facts and questions. All text is JSON, which holds no NUL.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{from_str, to_string};
use wherefrom_core::{
    Outcome,
    gate::Decision,
    ledger::{Head, Key, Position},
};

use crate::{Draft, Lineage, Node, Question, StoreError};

/// A draft, encoded before any lock is taken.
pub(crate) struct Rows {
    pub state: String,
    pub event: Option<String>,
    /// The facts that have a key on the node's branch.
    pub facts: Vec<String>,
    /// Each such key, and the index of its last fact.
    pub keys: BTreeMap<[u8; 16], i64>,
    /// Each shared key, its last fact, and whether that lapses. Writers that keep to this order cannot deadlock.
    pub shared: BTreeMap<[u8; 16], (String, bool)>,
}

#[derive(Serialize, Deserialize)]
struct State<L, H, O> {
    /// The parent's lineage, since the node's own branch is settled only by the database.
    above: L,
    head: H,
    outcome: O,
}

#[derive(Serialize, Deserialize)]
struct Asked<T, D> {
    id: T,
    decision: D,
    arguments: T,
}

impl Rows {
    pub fn new(draft: &Draft<'_>) -> Result<Self, StoreError> {
        let advance = &draft.advance;
        let (mut facts, mut keys, mut shared) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        for entry in &advance.entries {
            let body = to_string(&entry.fact)?;
            for &key in &entry.keys {
                if key.is_shared() {
                    shared.insert(bytes(key), (body.clone(), entry.fact.lapses()));
                } else {
                    keys.insert(bytes(key), facts.len() as i64);
                }
            }
            if entry.keys.iter().any(|key| !key.is_shared()) {
                facts.push(body);
            }
        }
        let state = to_string(&State { above: draft.above(), head: &advance.head, outcome: &advance.outcome })?;
        let event = draft.after.map(|(_, event)| to_string(event)).transpose()?;
        Ok(Self { state, event, facts, keys, shared })
    }
}

pub(crate) fn bytes(key: Key) -> [u8; 16] {
    key.0.to_be_bytes()
}

/// A node from its serial, owner, branch and state.
pub(crate) fn node(position: Position, row: (i64, i64, i64, String)) -> Result<Arc<Node>, StoreError> {
    let (serial, owner, branch, state) = row;
    let State::<Lineage, Head, Outcome> { above, head, outcome } = from_str(&state)?;
    Ok(Arc::new(Node { position, owner: owner.cast_unsigned(), head, outcome, serial, lineage: above.child(branch) }))
}

/// The body and the answer of a question.
pub(crate) fn asked(question: &Question) -> Result<(String, Option<String>), StoreError> {
    let Question { id, decision, arguments, answer, .. } = question;
    Ok((to_string(&Asked { id, decision, arguments })?, answer.as_ref().map(to_string).transpose()?))
}

/// A question from its position, time, body and answer.
pub(crate) fn question(row: ([u8; 16], i64, String, Option<String>)) -> Result<Question, StoreError> {
    let (position, created, body, answer) = row;
    let Asked::<String, Decision> { id, decision, arguments } = from_str(&body)?;
    let answer = answer.as_deref().map(from_str).transpose()?;
    Ok(Question { id, position: Position(position), created: created.cast_unsigned(), decision, arguments, answer })
}

/// The format that was found, unless it is newer than this release.
pub(crate) fn readable(found: usize, known: usize) -> Result<usize, String> {
    if found > known {
        return Err(format!("it has format {found}, and this release reads up to {known}; upgrade wherefrom"));
    }
    Ok(found)
}
