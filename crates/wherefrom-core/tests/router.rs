//! The default router on requests as people type them. The requests are model-written and model-labelled.
//!
//! Each line is `actions | sources | hands over | text`. The rules were adjusted against `tuning.txt` only. The
//! bounds are today's counts, so a change may only lower them.

#![cfg(test)]

use std::collections::BTreeSet;

use wherefrom_core::{diagnostic::SourceFile, policy::Policy, profile::Profile, route::route};

const CONTACTS: [&str; 5] = ["Priya Nair", "Marco Bellini", "Ingrid Solberg", "Jonas Weber", "Tomoko Arai"];

#[derive(Debug, Default)]
struct Score {
    requests: usize,
    /// Requests in which an action, a source or a hand-over was not seen. These cost a question.
    missed: usize,
    /// Requests that authorised something that the user did not mean.
    overreached: usize,
}

fn score(cases: &str) -> Score {
    let contact =
        |name: &str| format!("[[contacts]]\nname = '{name}'\nhandles = ['{}-h']\n", name.split(' ').next().unwrap());
    let profile = Profile::parse(&SourceFile::new("profile", &CONTACTS.map(contact).concat())).unwrap();
    let policy = Policy::default();
    let mut score = Score::default();
    for line in cases.lines() {
        let [actions, sources, hands_over, text] = line.splitn(4, " | ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let labels = actions.split(',').chain(sources.split(',')).chain((hands_over == "yes").then_some("hand over"));
        let expected: BTreeSet<_> = labels.map(str::trim).filter(|label| *label != "-").collect();
        let scope = route(&policy, &profile, text).scope;
        let actions =
            scope.asks.iter().map(|ask| &*ask.action).filter(|action| policy.actions().any(|known| known == *action));
        let sources = scope.sources.iter().filter_map(|source| source.text.strip_suffix("-h"));
        let found: BTreeSet<_> = actions.chain(sources).chain(scope.handed_over.map(|_| "hand over")).collect();
        let (missed, extra): (Vec<_>, Vec<_>) =
            (expected.difference(&found).collect(), found.difference(&expected).collect());
        if !missed.is_empty() || !extra.is_empty() {
            println!("missed {missed:?}, extra {extra:?}: {text}");
        }
        score.requests += 1;
        score.missed += usize::from(!missed.is_empty());
        score.overreached += usize::from(!extra.is_empty());
    }
    println!("{score:?}");
    score
}

#[test]
fn tuning_requests() {
    let score = score(include_str!("requests/tuning.txt"));
    assert!(score.missed <= 81 && score.overreached <= 9, "{score:?}");
}

#[test]
fn held_out_requests() {
    let score = score(include_str!("requests/held-out.txt"));
    assert!(score.missed <= 67 && score.overreached <= 15, "{score:?}");
}
