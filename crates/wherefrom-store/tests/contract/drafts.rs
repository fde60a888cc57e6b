//! Short ways to write to a journal and read it back.

use std::{sync::Arc, thread};

use wherefrom_core::{
    Advance, Outcome,
    event::Event,
    gate::Decision,
    ledger::{Entry, Fact, Head, Key, Known, Position},
};
use wherefrom_store::{Appended, Draft, Journal, Node, Note, Question, StoreError};

pub fn at(number: u128) -> Position {
    Position(number.to_be_bytes())
}

/// Odd keys are shared.
pub fn try_append(
    journal: &dyn Journal,
    parent: Option<&Node>,
    position: u128,
    facts: &[(u128, &str)],
    claim: Option<u128>,
) -> Result<Appended, StoreError> {
    let entry = |&(key, text): &(u128, &str)| Entry { keys: vec![Key(key)], fact: Arc::new(Fact::Schema(text.into())) };
    let text: String = facts.iter().filter(|(key, _)| key % 2 == 0).map(|(_, text)| *text).collect();
    let (outcome, entries) = (Outcome::RouterFailed(text.clone()), facts.iter().map(entry).collect());
    let advance = Advance { outcome, head: Head::default(), entries, claim: claim.map(Key) };
    let event = Event::Request(vec![text.into()]);
    journal.append(Draft { position: at(position), owner: u64::MAX, after: parent.map(|node| (node, &event)), advance })
}

pub fn append(journal: &dyn Journal, parent: Option<&Node>, position: u128, facts: &[(u128, &str)]) -> Arc<Node> {
    match try_append(journal, parent, position, facts, None).unwrap() {
        Appended::Node(node) => node,
        Appended::Claimed => panic!("there was no claim"),
    }
}

/// The fact under each key, with `-` for none.
pub fn try_see(journal: &dyn Journal, node: &Node, keys: &[u128]) -> Result<String, StoreError> {
    let (keys, mut known): (Vec<_>, _) = (keys.iter().copied().map(Key).collect(), Known::default());
    journal.look_up(node, &keys, &mut known)?;
    let text = |key| if let Some(Fact::Schema(text)) = known[key].as_deref() { text.as_str() } else { "-" };
    Ok(keys.iter().map(text).collect::<Vec<_>>().join(" "))
}

pub fn see(journal: &dyn Journal, node: &Node, keys: &[u128]) -> String {
    try_see(journal, node, keys).unwrap()
}

pub fn note(position: u128, body: &str) -> Note {
    Note { position: at(position), body: body.into() }
}

pub fn question(id: &str, position: u128, created: u64) -> Question {
    let decision = Decision { tool: "pay".into(), ..Decision::default() };
    Question { id: id.into(), position: at(position), created, decision, arguments: "{\0}".into(), answer: None }
}

/// Runs racers that start together.
pub fn race<T: Send>(racers: usize, run: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(racers);
    let racer = |number| {
        start.wait();
        run(number)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..racers).map(|number| scope.spawn(move || racer(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
