//! What the journal costs a gateway turn: four appends, one keep and twelve reads.
//!
//! `cargo bench -p wherefrom-store [-- postgres://…]`. Give it only a database that you can throw away.

use std::{error::Error, sync::Arc, time::Instant};

use wherefrom_core::{
    Advance, Outcome,
    event::Event,
    ledger::{Entry, Fact, Head, Key, Known, Position},
};
use wherefrom_store::{Appended, Draft, Journal, Memory, Node, Note, Postgres, Sqlite};

const TURNS: usize = 5000;
const TURNS_IN_A_CONVERSATION: usize = 5;

type Fallible<T> = Result<T, Box<dyn Error>>;

fn main() -> Fallible<()> {
    if let Some(url) = std::env::args().find(|argument| argument.starts_with("postgres")) {
        return measure("PostgreSQL", &Postgres::connect(&url)?);
    }
    measure("memory", &Memory::new()?)?;
    measure("SQLite", &Sqlite::open(tempfile::tempdir()?.path())?)
}

fn measure(name: &str, journal: &dyn Journal) -> Fallible<()> {
    let mut state = u128::from_be_bytes(wherefrom_store::random()?) | 1;
    let mut random = || {
        state = state.wrapping_mul(0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645);
        state
    };
    let root = append(journal, None, &mut random)?;
    let (mut node, mut times) = (root.clone(), Vec::new());
    for turn in 0..TURNS {
        if turn % TURNS_IN_A_CONVERSATION == 0 {
            node = root.clone();
        }
        let started = Instant::now();
        for _ in 0..4 {
            journal.notes(&[Key(random())])?;
            journal.node(Position(random().to_be_bytes()))?;
            journal.look_up(&node, &[(); 4].map(|()| Key(random() & !1)), &mut Known::default())?;
            node = append(journal, Some(&node), &mut random)?;
        }
        journal.keep(&[(Key(random()), Note { position: node.position, body: "note ".repeat(20) })])?;
        times.push(started.elapsed());
    }
    times.sort_unstable();
    let mean = times.iter().sum::<std::time::Duration>() / TURNS as u32;
    let [median, slow, worst] = [TURNS / 2, TURNS * 99 / 100, TURNS - 1].map(|at| *times.get(at).unwrap_or(&mean));
    println!("{name}: median {median:.0?}, mean {mean:.0?}, 99th percentile {slow:.0?}, worst {worst:.0?}");
    let started = Instant::now();
    println!("{name}: purged {} nodes in {:.0?}", journal.purge(Default::default())?, started.elapsed());
    Ok(())
}

fn append(journal: &dyn Journal, parent: Option<&Node>, random: &mut impl FnMut() -> u128) -> Fallible<Arc<Node>> {
    let event = Event::Request(vec!["word ".repeat(20).into()]);
    let entry = |()| Entry { keys: vec![Key(random() & !1)], fact: Arc::new(Fact::Schema("fact ".repeat(20))) };
    let entries = [(); 2].map(entry).into();
    let advance = Advance { outcome: Outcome::Noted, head: Head::default(), entries, claim: None };
    let (position, after) = (Position(random().to_be_bytes()), parent.map(|parent| (parent, &event)));
    match journal.append(Draft { position, owner: 1, after, advance })? {
        Appended::Node(node) => Ok(node),
        Appended::Claimed => Err("nothing was claimed".into()),
    }
}
