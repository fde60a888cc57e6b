//! The contract. `a` and `b` are two handles to one journal.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use wherefrom_core::{
    Advance, Outcome,
    event::Answer,
    ledger::{Entry, Fact, Head, Key, Known, Origin},
};
use wherefrom_store::{Appended, Draft, Journal, Question, StoreError};

use crate::drafts::{append, at, note, question, race, see, try_append, try_see};

pub fn forks_and_claims(a: &dyn Journal, b: &dyn Journal) {
    a.ping().unwrap();
    assert_eq!(a.secret(), b.secret());
    let root = append(a, None, 1, &[(2, "root"), (4, "replaced"), (4, "n\0l")]);
    let first = append(a, Some(&root), 2, &[(2, "first"), (3, "shared")]);
    let second = append(b, Some(&root), 3, &[(6, "second")]);
    let third = append(b, Some(&second), 4, &[(2, "third")]);
    assert_eq!(see(b, &root, &[2, 3, 4, 6]), "root shared n\0l -");
    assert_eq!(see(b, &first, &[2, 6]), "first -");
    assert_eq!(see(a, &second, &[2, 6]), "root second");
    assert_eq!(see(a, &a.node(third.position).unwrap().unwrap(), &[2, 4, 6]), "third n\0l second");
    assert_eq!(see(a, &append(a, None, 5, &[]), &[2, 3, 5]), "- shared -");
    assert_eq!(see(a, &root, &[]), "");

    let again = append(b, Some(&root), 2, &[(2, "late")]);
    assert_eq!((&again.outcome, again.owner), (&first.outcome, u64::MAX));
    assert_eq!(see(a, &again, &[2]), "first");

    assert!(matches!(try_append(a, Some(&first), 6, &[], Some(9)), Ok(Appended::Node(_))));
    for position in [6, 7] {
        assert!(matches!(try_append(b, Some(&first), position, &[], Some(9)), Ok(Appended::Claimed)));
    }
    assert!(a.node(at(7)).unwrap().is_none());
}

pub fn notes_and_questions(a: &dyn Journal, b: &dyn Journal) {
    append(a, None, 1, &[]);
    a.keep(&[]).unwrap();
    a.keep(&[(Key(2), note(1, "n\0l é")), (Key(1), note(1, "")), (Key(2), note(1, "later"))]).unwrap();
    b.keep(&[(Key(2), note(1, "later"))]).unwrap();
    let partly = b.keep(&[(Key(3), note(1, "sound")), (Key(4), note(9, "astray"))]);
    assert!(matches!(partly, Err(StoreError::Purged(position)) if position == at(9)));
    assert_eq!(b.notes(&[2, 3, 1].map(Key)).unwrap(), [Some(note(1, "n\0l é")), None, Some(note(1, ""))]);
    assert_eq!(b.notes(&[]).unwrap(), []);

    for (id, created) in [("x\0", 20), ("old", 10), ("y", 20), ("old", 30)] {
        a.enqueue(&question(id, 1, created)).unwrap();
    }
    assert!(matches!(a.enqueue(&question("astray", 9, 0)), Err(StoreError::Purged(_))));
    let pending = |most| b.pending(most).unwrap().into_iter().map(|question| question.id).collect::<Vec<_>>();
    assert_eq!(pending(usize::MAX), ["y", "x\0", "old"]);
    assert_eq!(pending(1), ["y"]);
    assert!(b.settle("x\0", Answer::Refuse).unwrap());
    assert!(!a.settle("x\0", Answer::Once).unwrap() && !a.settle("x", Answer::Once).unwrap());
    a.enqueue(&question("x\0", 1, 20)).unwrap();
    assert_eq!(a.question("x\0").unwrap(), Some(Question { answer: Some(Answer::Refuse), ..question("x\0", 1, 20) }));
    assert_eq!(a.question("x").unwrap(), None);
    assert_eq!(pending(9), ["y", "old"]);
}

pub fn purge_takes_dead_tails(a: &dyn Journal, b: &dyn Journal) {
    let root = append(a, None, 1, &[(2, "root")]);
    let tail = append(a, Some(&root), 2, &[(2, "tail"), (4, "tail"), (3, "taint")]);
    try_append(a, Some(&tail), 3, &[(2, "tip")], Some(9)).unwrap();
    let old = append(a, Some(&root), 4, &[(6, "old")]);
    a.keep(&[(Key(1), note(1, "stays")), (Key(2), note(2, "goes"))]).unwrap();
    a.enqueue(&question("stays", 4, 0)).unwrap();
    a.enqueue(&question("goes", 3, 0)).unwrap();
    assert_eq!(b.purge(Duration::MAX).unwrap(), 0);
    sleep(Duration::from_secs(1));
    let since = Instant::now();
    let young = append(a, Some(&old), 5, &[]);
    assert_eq!(b.purge(since.elapsed() + Duration::from_millis(900)).unwrap(), 2);

    assert_eq!([1, 2, 3, 4, 5].map(|n| a.node(at(n)).unwrap().is_some()), [true, false, false, true, true]);
    assert_eq!(see(a, &young, &[2, 3, 6]), "root taint old");
    assert_eq!(a.notes(&[Key(1), Key(2)]).unwrap(), [Some(note(1, "stays")), None]);
    assert_eq!(a.pending(9).unwrap(), [question("stays", 4, 0)]);
    assert!(matches!(try_append(a, Some(&young), 6, &[], Some(9)), Ok(Appended::Claimed)));

    let reborn = append(b, Some(&root), 2, &[]);
    assert_eq!(see(a, &append(a, Some(&reborn), 3, &[]), &[2, 4]), "root -");
    a.keep(&[(Key(2), note(2, "anew"))]).unwrap();
    assert_eq!(a.notes(&[Key(2)]).unwrap(), [Some(note(2, "anew"))]);
    assert!(matches!(try_see(a, &tail, &[2]), Err(StoreError::Purged(_))));
    assert!(matches!(try_append(a, Some(&tail), 7, &[], Some(11)), Err(StoreError::Purged(_))));
    assert!(matches!(try_append(a, Some(&young), 7, &[], Some(11)), Ok(Appended::Node(_))), "the claim is unused");

    assert_eq!(a.purge(Duration::ZERO).unwrap(), 6);
    assert_eq!(see(a, &append(b, None, 1, &[]), &[2, 3]), "- taint");
    assert!(matches!(try_append(a, Some(&root), 2, &[], None), Err(StoreError::Purged(_))));
}

pub fn shared_facts_stay_unless_they_lapse(a: &dyn Journal, b: &dyn Journal) {
    let share = |position, keys: &[u128], fact: &Fact| {
        let entries = vec![Entry { keys: keys.iter().copied().map(Key).collect(), fact: fact.clone().into() }];
        let advance = Advance { outcome: Outcome::Noted, head: Head::default(), entries, claim: None };
        a.append(Draft { position: at(position), owner: 0, after: None, advance }).unwrap();
    };
    let held = |key| {
        let mut known = Known::default();
        b.look_up(&append(b, None, 0, &[]), &[Key(key)], &mut known).unwrap();
        known[&Key(key)].is_some()
    };
    for fact in [Fact::Holds, Fact::Written(Origin::Untrusted), Fact::Said(Vec::new(), Vec::new())] {
        share(1, &[1, 3], &fact);
        sleep(Duration::from_millis(500));
        let since = Instant::now();
        share(2, &[3], &fact);
        b.purge(since.elapsed() + Duration::from_millis(450)).unwrap();
        assert_eq!((held(1), held(3)), (!fact.lapses(), true));
        b.purge(Duration::ZERO).unwrap();
        assert_eq!(held(3), !fact.lapses());
    }
}

pub fn purge_in_batches(a: &dyn Journal, b: &dyn Journal) {
    let root = append(a, None, 0, &[]);
    let mut tip = root.clone();
    for number in 1..=200 {
        tip = append(a, Some(&tip), number, &[(2, "deep")]);
        append(a, Some(&root), 1000 + number, &[(2, "wide")]);
    }
    assert_eq!(race(4, |racer| [a, b][racer % 2].purge(Duration::ZERO).unwrap()).iter().sum::<usize>(), 401);
    assert!(b.node(root.position).unwrap().is_none());
}

pub fn races_have_one_winner(a: &dyn Journal, b: &dyn Journal) {
    for round in (1..=5).map(|round| round * 100) {
        let root = append(a, None, round, &[]);
        a.enqueue(&question(&round.to_string(), round, 0)).unwrap();
        let results = race(8, |racer| {
            let (journal, name, own) = ([a, b][racer % 2], racer.to_string(), racer as u128);
            let fork = append(journal, Some(&root), round + 10 + own, &[(2 * own, &name), (1, "x"), (3, "y")]);
            let seen = see(journal, &fork, &[0, 2, 4, 6, 8, 10, 12, 14]);
            assert_eq!(seen.replace(['-', ' '], ""), name, "siblings share nothing");
            let same = append(journal, Some(&root), round + 1, &[(2, &name)]);
            let mut notes = [round, round + 1].map(|key| (Key(key), note(round, &name)));
            notes.rotate_left(racer % 2);
            journal.keep(&notes).unwrap();
            let claim = try_append(journal, Some(&fork), round + 20 + own, &[], Some(round)).unwrap();
            let settled = journal.settle(&round.to_string(), Answer::Once).unwrap();
            let agreed = (see(journal, &same, &[2]), journal.notes(&[Key(round), Key(round + 1)]).unwrap());
            (agreed, matches!(claim, Appended::Node(_)), settled)
        });
        assert!(results.iter().all(|result| result.0 == results[0].0));
        assert_eq!(results.iter().filter(|result| result.1).count(), 1);
        assert_eq!(results.iter().filter(|result| result.2).count(), 1);
    }
}

pub fn appends_race_purges(a: &dyn Journal, b: &dyn Journal) {
    let started = Instant::now();
    race(4, |racer| {
        let journal = [a, b][racer % 2];
        let converse = || {
            let mut node = append(journal, None, 0, &[(2, "root")]);
            for number in 1..6 {
                let Appended::Node(next) = try_append(journal, Some(&node), number, &[(4, "step")], None)? else {
                    panic!("there was no claim")
                };
                assert_eq!(try_see(journal, &next, &[2, 4])?, "root step");
                journal.keep(&[(Key(number), note(number, "kept"))])?;
                node = next;
            }
            Ok(())
        };
        while started.elapsed() < Duration::from_secs(1) {
            match if racer < 2 { converse() } else { journal.purge(Duration::ZERO).map(drop) } {
                Ok(()) | Err(StoreError::Purged(_)) => {}
                Err(other) => panic!("{other}"),
            }
        }
    });
    a.purge(Duration::ZERO).unwrap();
    assert!((0..6).all(|number| b.node(at(number)).unwrap().is_none()));
    append(a, None, 0, &[]);
    a.keep(&[1, 2, 3, 4, 5].map(|key| (Key(key), note(0, "free")))).unwrap();
    assert_eq!(b.notes(&[1, 2, 3, 4, 5].map(Key)).unwrap(), vec![Some(note(0, "free")); 5], "none outlived its node");
}
