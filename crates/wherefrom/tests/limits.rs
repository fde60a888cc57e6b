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
