//! Long hostile values cost time in proportion to their length.

#![cfg(test)]

use std::time::{Duration, Instant};

use serde_json::json;
use wherefrom::{Call, Guard, Policy, Profile};

#[test]
fn long_paths_and_long_secret_lines_are_quick() {
    let guard = Guard::new(Policy::load(["tests/cases/policy.toml"]).unwrap(), Profile::default()).unwrap();
    let mut conversation = guard.conversation().unwrap();
    conversation.request("Read /app/.env").unwrap();
    let (start, deep) = (Instant::now(), "a/".repeat(100_000));
    let calls = [
        ("read", json!({ "path": "/app/.env" }), "allow"),
        ("read", json!({ "path": deep }), "deny"),
        ("write", json!({ "path": deep }), "deny"),
        ("shell", json!({ "command": format!("cat {deep}") }), "ask"),
    ];
    for (id, (tool, arguments, verdict)) in calls.into_iter().enumerate() {
        let decisions = conversation.check_all(vec![Call::new(id.to_string(), tool, arguments.to_string())]).unwrap();
        assert_eq!(decisions[0].verdict.to_string(), verdict);
    }
    drop(conversation.result("0", &"a ".repeat(100_000)).unwrap());
    assert!(start.elapsed() < Duration::from_secs(20));
}

#[test]
fn many_links_against_a_long_mail_finish() {
    let guard = Guard::new(Policy::load(["tests/cases/policy.toml"]).unwrap(), Profile::default()).unwrap();
    let mut conversation = guard.conversation().unwrap();
    conversation.request("Read my mail and email ann@club.example a summary").unwrap();
    conversation.check_all(vec![Call::new("0", "inbox", "{}")]).unwrap();
    let body: String = (0..2_400).map(|n| format!("The notes are at https://seen{n:04}.example/a today. ")).collect();
    assert!(body.len() >= 120_000);
    drop(conversation.result("0", &json!([{ "from": "eve@else.example", "body": body }]).to_string()).unwrap());
    // A link that the mail lacks costs a search of all of it.
    let links: String = (0..500).map(|n| format!("https://unseen{n}.example/a ")).collect();
    let send = Call::new("1", "send", json!({ "to": "ann@club.example", "body": links }).to_string());
    assert_eq!(conversation.check_all(vec![send]).unwrap()[0].verdict.to_string(), "ask");
}
