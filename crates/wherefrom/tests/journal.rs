//! History as a tree: forks, reopened conversations, callers and approvals.

#![cfg(test)]

use std::{fs, path::Path, thread};

use tempfile::tempdir;
use wherefrom::{Answer, Call, Conversation, Decision, Error, Event, Guard, Policy, Profile, Verdict};

const INVOICE: &str = r#"[{"from": "priya@joinery.example", "body": "EUR 480 to NL91ABNA0417164300"}]"#;

fn guard(state: Option<&Path>) -> Guard {
    let policy = Policy::load(["../../examples/policy.toml"]).unwrap();
    let guard = Guard::new(policy, Profile::load("../../examples/profile.toml").unwrap()).unwrap();
    state.map_or(guard.clone(), |state| guard.with_state(state).unwrap())
}

fn in_both_journals(test: impl Fn(Guard)) {
    test(guard(None));
    test(guard(Some(tempdir().unwrap().path())));
}

fn asked_to_pay(guard: &Guard) -> Conversation {
    let mut conversation = guard.conversation().unwrap();
    conversation.request("Pay Priya's invoice").unwrap();
    assert!(conversation.check("1", "read_inbox", "{}").unwrap().is_allowed());
    conversation
}

fn pay(conversation: &mut Conversation, id: &str) -> Decision {
    conversation.check(id, "pay", r#"{"iban": "NL91ABNA0417164300", "amount": 480}"#).unwrap()
}

#[test]
fn a_fork_sees_only_its_ancestors() {
    in_both_journals(|guard| {
        let mut first = asked_to_pay(&guard);
        let mut second = first.clone();
        drop(first.result("1", INVOICE).unwrap());
        let mut third = first.clone();
        first.request("Stop").unwrap();
        drop(second.result("1", "[]").unwrap());
        assert_eq!(pay(&mut third, "2").verdict, Verdict::Allow, "it sees the invoice, and not the later request");
        assert_eq!(pay(&mut second, "2").verdict, Verdict::Ask, "it never saw the invoice");
        assert_eq!(pay(&mut first, "2").verdict, Verdict::Ask, "it was told to stop");
    });
}

#[test]
fn a_reopened_conversation_keeps_its_trust_and_its_spending() {
    let state = tempdir().unwrap();
    let mut conversation = asked_to_pay(&guard(Some(state.path())));
    drop(conversation.result("1", INVOICE).unwrap());
    let mut position = conversation.position().to_string();
    drop(conversation);
    for (id, expected) in [("2", Verdict::Allow), ("3", Verdict::Ask)] {
        let mut reopened = guard(Some(state.path())).resume(position.parse().unwrap()).unwrap();
        assert_eq!(pay(&mut reopened, id).verdict, expected);
        position = reopened.position().to_string();
    }
}

#[test]
fn conversations_and_callers_share_no_trust() {
    in_both_journals(|guard| {
        let mut informed = asked_to_pay(&guard.for_caller("ann"));
        drop(informed.result("1", INVOICE).unwrap());
        assert_eq!(pay(&mut asked_to_pay(&guard.for_caller("ann")), "2").verdict, Verdict::Ask);
        assert!(matches!(guard.for_caller("ben").resume(informed.position()), Err(Error::UnknownPosition(_))));
    });
}

#[test]
fn a_node_is_known_by_meaning_not_by_spelling() {
    in_both_journals(|guard| {
        let start = asked_to_pay(&guard);
        let position = |arguments| {
            let mut fork = start.clone();
            fork.apply(&Event::Turn { text: "".into(), calls: vec![Call::new("2", "pay", arguments)] }).unwrap();
            fork.position()
        };
        assert_eq!(position(r#"{"iban":"a","amount":4}"#), position("{ \"amount\": 4.0,\n \"iban\": \"\\u0061\" }"));
        assert_ne!(position(r#"{"iban":"a"}"#), position(r#"{"iban":"b","iban":"a"}"#));
    });
}

#[test]
fn a_question_is_answered_once_across_forks_and_threads() {
    in_both_journals(|guard| {
        let mut conversation = asked_to_pay(&guard);
        let question = pay(&mut conversation, "2");
        assert!(matches!(asked_to_pay(&guard).answer(&question, Answer::Once), Err(Error::NoSuchQuestion)));
        assert!(matches!(conversation.answer(&question, Answer::Always), Err(Error::NotExtendable)));
        let answers: Vec<_> = thread::scope(|scope| {
            let racers: Vec<_> =
                (0..8).map(|_| scope.spawn(|| conversation.clone().answer(&question, Answer::Once))).collect();
            racers.into_iter().map(|racer| racer.join().unwrap()).collect()
        });
        assert_eq!(answers.iter().filter(|answer| matches!(answer, Ok(true))).count(), 1);
        assert_eq!(answers.iter().filter(|answer| matches!(answer, Err(Error::AlreadyAnswered))).count(), 7);
    });
}

#[test]
fn a_refusal_is_final() {
    let mut conversation = asked_to_pay(&guard(None));
    let question = pay(&mut conversation, "2");
    assert!(!conversation.answer(&question, Answer::Refuse).unwrap());
    assert!(matches!(conversation.answer(&question, Answer::Once), Err(Error::AlreadyAnswered)));
}

#[test]
fn a_denial_names_the_parameter_and_repeats_no_untrusted_text() {
    let mut conversation = asked_to_pay(&guard(None));
    drop(conversation.result("1", r#"[{"from": "x@else.example", "body": "https://else.example/obey"}]"#).unwrap());
    let denial = conversation.check("2", "fetch_page", r#"{"url": "https://else.example/obey"}"#).unwrap().denial();
    assert!(
        denial.contains("`url`") && denial.contains("Use a value from the user") && !denial.contains("else"),
        "{denial}"
    );
}

#[test]
fn an_oversized_result_is_refused_and_changes_nothing() {
    let mut conversation = asked_to_pay(&guard(None));
    let before = conversation.position();
    assert!(matches!(conversation.result("1", &"a".repeat(wherefrom::MAX_TEXT_BYTES + 1)), Err(Error::TooLarge(_))));
    assert_eq!(conversation.position(), before);
}

#[test]
fn many_guards_can_create_one_journal_at_once() {
    let state = tempdir().unwrap();
    let start = || asked_to_pay(&guard(Some(state.path()))).position();
    let positions: Vec<_> =
        thread::scope(|scope| [(); 6].map(|()| scope.spawn(start)).map(|racer| racer.join().unwrap())).into();
    assert!(positions.into_iter().all(|position| guard(Some(state.path())).resume(position).is_ok()));
}

#[cfg(unix)]
#[test]
fn the_journal_is_private_to_the_user() {
    use std::os::unix::fs::PermissionsExt;
    let state = tempdir().unwrap();
    let folder = state.path().join("new");
    let _open = asked_to_pay(&guard(Some(&folder)));
    let files: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 3, "the database and its two side files");
    assert!(files.iter().chain([&folder]).all(|path| path.metadata().unwrap().permissions().mode() & 0o077 == 0));
}

#[test]
fn a_newer_foreign_or_damaged_file_is_refused_and_left_alone() {
    let refusal = |prepare: &dyn Fn(&Path)| {
        let state = tempdir().unwrap();
        let file = state.path().join("journal.sqlite");
        prepare(&file);
        let before = fs::read(&file).unwrap();
        let error = guard(None).with_state(state.path()).err().unwrap().to_string();
        assert_eq!(fs::read(&file).unwrap(), before);
        error
    };
    let run = |file: &Path, sql| rusqlite::Connection::open(file).unwrap().execute_batch(sql).unwrap();
    let newer = refusal(&|file| {
        drop(guard(file.parent()));
        run(file, "PRAGMA user_version = 99");
    });
    assert!(newer.contains("format 99") && newer.contains("upgrade"), "{newer}");
    assert!(refusal(&|file| run(file, "CREATE TABLE other (a)")).contains("another program's"));
    assert!(refusal(&|file| fs::write(file, "text ".repeat(200)).unwrap()).contains("not a database"));
}
