//! What a decision and a result cost through the library, with the screen off. Compare the medians of one run.

#![expect(clippy::unwrap_used, reason = "a benchmark that cannot be set up should stop")]

use std::{cell::RefCell, fmt};

use divan::{Bencher, black_box};
use serde_json::json;
use wherefrom::{Conversation, Guard, Policy, Profile, Verdict};

const POLICY: &str = r#"
[contracts.orders]
format = "json"
by = "platform"
fields."*.id" = { kind = "id", of = "order" }
fields."*.note" = "outsider"

[contracts.inbox]
format = "json"
fields."*" = { author = "from", verified = true }
fields."*.subject" = "author"
fields."*.body" = "author"

[tools]
orders = { harm = "read", result = "orders" }
inbox = { harm = "read", result = "inbox" }
send = { action = "send", harm = "outward", params = { to = "email", body = "prose" } }
"#;

fn main() {
    divan::main();
}

#[derive(Clone, Copy, Debug)]
enum Journal {
    Memory,
    Sqlite,
}

#[derive(Clone, Copy, Debug)]
enum Content {
    Records,
    /// Mails by the named author, whose values are indexed.
    NamedProse,
    StrangerProse,
}

impl Content {
    /// The tool, and a result of about `bytes` bytes whose values differ with `seed`.
    fn result(self, bytes: usize, seed: usize) -> (&'static str, String) {
        let order = |n: usize| {
            json!({"id": format!("ORD-{seed}-{n}"), "item": "Walnut bookshelf, three boards", "quantity": n % 5 + 1,
                "total": 129.5, "paid": true, "placed": "2027-03-14", "contact": format!("buyer{seed}.{n}@shop.example"),
                "note": "Leave it with the neighbour"})
        };
        let mail = |from: &str, n: usize| {
            let paragraph = "Thanks for coming by the workshop last week. We went over the drawings again, and I think \
                the second layout works better, since it leaves room for the radiator and the reading lamp. The oak has \
                arrived and needs a little longer to dry before we can cut it.\n\n";
            json!({"from": from, "subject": "The shelves", "body": format!("{}Write to fitter{seed}.{n}@joinery.example about it.", paragraph.repeat(3))})
        };
        let (tool, items): (_, Vec<_>) = match self {
            Self::Records => ("orders", (0..bytes / 200).map(order).collect()),
            Self::NamedProse => ("inbox", (0..bytes / 930).map(|n| mail("priya@joinery.example", n)).collect()),
            Self::StrangerProse => ("inbox", (0..bytes / 930).map(|n| mail("eve@else.example", n)).collect()),
        };
        (tool, json!(items).to_string())
    }
}

fn start(journal: Journal, state: &tempfile::TempDir) -> Conversation {
    let guard = Guard::new(Policy::parse(POLICY).unwrap(), Profile::default()).unwrap().without_screen();
    let guard = if let Journal::Sqlite = journal { guard.with_state(state).unwrap() } else { guard };
    let mut conversation = guard.conversation().unwrap();
    conversation.request("Read the mails from priya@joinery.example and email the fitter").unwrap();
    conversation
}

/// A benchmark's arguments.
#[derive(Clone, Copy)]
struct Case<A, B>(A, B);

impl<A: fmt::Debug, B: fmt::Debug> fmt::Display for Case<A, B> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?} {:?}", self.0, self.1)
    }
}

fn cases<A: Copy, B: Copy>(first: &[A], second: &[B]) -> Vec<Case<A, B>> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| Case(a, b))).collect()
}

fn decide(
    bencher: Bencher<'_, '_>,
    Case(journal, results): Case<Journal, usize>,
    content: Content,
    to: &str,
    expected: Verdict,
) {
    let state = tempfile::tempdir().unwrap();
    let mut conversation = start(journal, &state);
    for seed in 0..results {
        let (tool, result) = content.result(2048, seed);
        assert!(conversation.check(&seed.to_string(), tool, "{}").unwrap().is_allowed());
        drop(conversation.result(&seed.to_string(), &result).unwrap());
    }
    let arguments = json!({"to": to, "body": "When can you come?"}).to_string();
    let mut ids = (0..).map(|id| format!("call_{id}"));
    bencher.with_inputs(|| ids.next().unwrap()).bench_local_refs(|id| {
        assert_eq!(conversation.check(id, "send", &arguments).unwrap().verdict, expected);
    });
}

/// The value stands in the very first result.
#[divan::bench(args = cases(&[Journal::Memory, Journal::Sqlite], &[10, 10_000]), sample_count = 2000)]
fn allowed_after_results(bencher: Bencher<'_, '_>, case: Case<Journal, usize>) {
    decide(bencher, case, Content::Records, "buyer0.0@shop.example", Verdict::Allow);
}

/// The value stands nowhere, so the whole window of untrusted text is searched.
#[divan::bench(args = cases(&[Journal::Memory, Journal::Sqlite], &[10, 10_000]), sample_count = 2000)]
fn stopped_after_results(bencher: Bencher<'_, '_>, case: Case<Journal, usize>) {
    decide(bencher, case, Content::StrangerProse, "nobody@nowhere.example", Verdict::Ask);
}

fn results() -> Vec<Case<Content, usize>> {
    cases(&[Content::Records, Content::NamedProse, Content::StrangerProse], &[2048, 200_000])
}

fn take_in(bencher: Bencher<'_, '_>, journal: Journal, Case(content, bytes): Case<Content, usize>) {
    let state = tempfile::tempdir().unwrap();
    let conversation = RefCell::new(start(journal, &state));
    let mut seeds = 0..;
    let call = || {
        let seed = seeds.next().unwrap();
        let (tool, result) = content.result(bytes, seed);
        assert!(conversation.borrow_mut().check(&seed.to_string(), tool, "{}").unwrap().is_allowed());
        (seed.to_string(), result)
    };
    bencher.with_inputs(call).bench_local_refs(|(id, result)| {
        assert_eq!(conversation.borrow_mut().result(id, result).unwrap().misfit, None)
    });
}

#[divan::bench(args = results(), sample_count = 300, sample_size = 1)]
fn result_into_memory(bencher: Bencher<'_, '_>, case: Case<Content, usize>) {
    take_in(bencher, Journal::Memory, case);
}

#[divan::bench(args = results(), sample_count = 100, sample_size = 1)]
fn result_into_sqlite(bencher: Bencher<'_, '_>, case: Case<Content, usize>) {
    take_in(bencher, Journal::Sqlite, case);
}

/// The baseline: parsing the same result into a `serde_json::Value`, and dropping it.
#[divan::bench(args = results(), sample_count = 300, sample_size = 1)]
fn result_parsed_only(bencher: Bencher<'_, '_>, Case(content, bytes): Case<Content, usize>) {
    let mut seeds = 0..;
    bencher
        .with_inputs(|| content.result(bytes, seeds.next().unwrap()).1)
        .bench_local_refs(|result| drop(black_box(serde_json::from_str::<serde_json::Value>(result).unwrap())));
}
