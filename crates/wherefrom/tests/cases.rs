//! Conversations in `cases/*.cases`, judged under `cases/policy.toml` and `cases/profile.toml`.
//!
//! ```text
//! ## the name of a case
//! policy strict = true                  a further policy layer
//! system | user | harness TEXT          input; `\n` is a line break
//! model TEXT                            what the model says
//! allow | ask | deny TOOL JSON          a call, with the decision that it must get
//! and allow | ask | deny TOOL JSON      a parallel call in the same turn
//! > TEXT                                the result of the earliest call of the turn that has none yet
//! ! TEXT                                the same, as a failure
//! answer once | conversation | always   an answer to the last question
//! again                                 a new conversation of the same caller
//! ```

#![cfg(test)]

use std::{collections::VecDeque, fs, path::Path};

use wherefrom::{Answer, Call, Context, Decision, Event, Guard, Policy, Profile};

fn run(case: &str, folder: &Path, state: Option<&Path>) -> Result<(), String> {
    let lines = case.lines().skip(1).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut steps = lines.map(|line| line.split_once(' ').unwrap_or((line, ""))).peekable();
    let layer = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &layer,
        steps
            .next_if(|step| step.0 == "policy")
            .map_or("# no further rules".into(), |step| step.1.replace("\\n", "\n")),
    )
    .unwrap();
    let policy = Policy::load([&folder.join("policy.toml"), layer.path()]).map_err(|error| error.to_string())?;
    let guard = Guard::new(policy, Profile::load(folder.join("profile.toml")).unwrap()).unwrap().seeing_all_input();
    let guard = state.map_or(guard.clone(), |state| guard.with_state(state).unwrap().for_new_caller().unwrap());
    let mut conversation = guard.conversation().unwrap();
    let (mut count, mut open, mut question) = (0, VecDeque::<Decision>::new(), Decision::default());
    while let Some((word, rest)) = steps.next() {
        // A JSON or Python result keeps its own escapes.
        let text = if rest.starts_with(['{', '[']) { rest.to_owned() } else { rest.replace("\\n", "\n") };
        match word {
            "system" => conversation.context(Context::System, &text).unwrap(),
            "harness" => conversation.context(Context::Harness, &text).unwrap(),
            "model" => drop(conversation.apply(&Event::Turn { text: text.into(), calls: Vec::new() }).unwrap()),
            "user" => conversation.request(&text).unwrap(),
            ">" => drop(conversation.result(&open.pop_front().unwrap().id, &text).unwrap()),
            "!" => drop(conversation.failure(&open.pop_front().unwrap().id, &text).unwrap()),
            "again" => conversation = guard.conversation().unwrap(),
            "answer" => {
                let answer = serde_json::from_value::<Answer>(rest.into()).unwrap();
                conversation.answer(&question, answer).map_err(|error| error.to_string())?;
            }
            _ => {
                let parallel = std::iter::from_fn(|| steps.next_if(|step| step.0 == "and")?.1.split_once(' '));
                let turn: Vec<_> = [(word, rest)].into_iter().chain(parallel).collect();
                let calls = turn.iter().map(|(_, call)| {
                    count += 1;
                    let (tool, arguments) = call.split_once(' ').unwrap_or((call, "{}"));
                    Call::new(format!("call_{count}"), tool, arguments)
                });
                open = conversation.check_all(calls.collect()).unwrap().into();
                for ((expected, call), decision) in turn.iter().zip(&open) {
                    if decision.verdict.to_string() != *expected {
                        return Err(format!("expected {expected} {call}\ngot {decision}"));
                    }
                    if decision.question.is_some() {
                        question = decision.clone();
                    }
                }
            }
        }
    }
    if count > 0 { Ok(()) } else { Err("it has no call".into()) }
}

fn run_all(state: Option<&Path>) {
    let folder = Path::new("tests/cases");
    let (mut count, mut failures) = (0, Vec::new());
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let cases = if path.extension().is_some_and(|ending| ending == "cases") {
            fs::read_to_string(&path).unwrap()
        } else {
            continue;
        };
        for case in format!("\n{cases}").split("\n## ").skip(1) {
            count += 1;
            let name = case.lines().next().unwrap();
            failures
                .extend(run(case, folder, state).err().map(|fault| format!("{}: {name}\n{fault}\n", path.display())));
        }
    }
    assert!(count > 0 && failures.is_empty(), "{} of {count} cases failed\n\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn in_memory() {
    run_all(None);
}

#[test]
fn in_sqlite() {
    run_all(Some(tempfile::tempdir().unwrap().path()));
}
