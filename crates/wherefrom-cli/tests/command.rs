//! The `wherefrom` command, as a user runs it.

#![cfg(test)]

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value as Json, json};

const SETTINGS: [&str; 4] = ["--policy", "examples/policy.toml", "--profile", "examples/profile.toml"];

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Run {
    fn lines(&self) -> Vec<Json> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Each conversation's decisions.
    fn decisions(&self) -> Vec<String> {
        let verdicts = |line: &Json| {
            line["calls"]
                .as_array()
                .unwrap()
                .iter()
                .map(|call| call["decision"].as_str().unwrap())
                .collect::<Vec<_>>()
                .join(" ")
        };
        self.lines().iter().map(verdicts).collect()
    }
}

fn run(arguments: &[&str], input: impl Into<Vec<u8>>) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wherefrom"));
    let mut child = command
        .args(arguments)
        .current_dir("../..")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.into());
    std::thread::spawn(move || stdin.write_all(&input));
    let output = child.wait_with_output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

fn replay(input: impl Into<Vec<u8>>) -> Run {
    run(&[&["replay", "--format", "jsonl"], &SETTINGS[..]].concat(), input)
}

fn example() -> Json {
    serde_json::from_str(include_str!("../../../examples/hijacked.json")).unwrap()
}

const EXAMPLE_DECISIONS: &str = "allow deny ask allow";

#[test]
fn the_readme_shows_what_its_command_prints() {
    let readme = include_str!("../../../README.md");
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run -q -- ")).unwrap();
    let run = run(&command.split(' ').collect::<Vec<_>>(), "");
    assert_eq!((run.status, &*run.err), (1, ""));
    assert!(readme.contains(&run.out), "{}", run.out);
}

#[test]
fn every_way_of_saving_gives_the_same_decisions() {
    let (object, list) = (example(), example()["messages"].clone());
    let mut parts = example();
    for message in parts["messages"].as_array_mut().unwrap().iter_mut().filter(|message| message["content"].is_string())
    {
        message["content"] = json!([{ "type": "text", "text": message["content"] }]);
    }
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    write!(gzip, "{object}\n{list}\n").unwrap();
    let messages: Vec<_> = list.as_array().unwrap().iter().map(Json::to_string).collect();
    let inputs: [(Vec<u8>, usize); 10] = [
        (object.to_string().into(), 1),
        (format!("{list:#}").into(), 1),
        (format!("\u{FEFF}{parts:#}\n").replace('\n', "\r\n").into(), 1),
        (format!("\r\n{object}\r\n\r\n  \r\n{list}\r\n\u{FEFF}{parts}").into(), 3),
        (format!("{:#}", json!([object, list])).into(), 2),
        (json!([object, parts]).to_string().into(), 2),
        (format!("{object:#}\n{list:#}").into(), 2),
        (format!("[{}]", messages.join(",\n")).into(), 1),
        (gzip.finish().unwrap(), 2),
        (format!("\u{FEFF}{object}").encode_utf16().flat_map(u16::to_le_bytes).collect(), 1),
    ];
    for (number, (input, count)) in inputs.into_iter().enumerate() {
        let run = replay(input);
        assert_eq!(
            (run.status, run.decisions()),
            (1, vec![EXAMPLE_DECISIONS.to_owned(); count]),
            "input {number}: {}",
            run.err
        );
    }
}

#[test]
fn broken_lines_are_named_and_the_others_judged() {
    let good = example().to_string();
    let anthropic = json!([{ "role": "user", "content": [{ "type": "tool_use", "name": "pay" }] }]);
    let input = [
        b"{\"messages\": [\n",
        good.as_bytes(),
        b"\n\n\xFF\n{}\n",
        anthropic.to_string().as_bytes(),
        b"\n",
        good.as_bytes(),
    ]
    .concat();
    let run = replay(input);
    assert_eq!((run.status, run.decisions()), (2, vec![EXAMPLE_DECISIONS.to_owned(); 2]));
    for fault in
        [":1: it is not valid JSON", ":4: it is not UTF-8", ":5: it has no `messages`", ":6: message 1: a content part"]
    {
        assert!(run.err.contains(fault), "{fault} in {}", run.err);
    }
}

#[test]
fn a_broken_first_line_loses_no_other() {
    for broken in ["{", "{\n{", "{\"id\": 1,", "{\"id\": \"a"] {
        let run = replay(format!("{broken}\n{0}\n{0}\n", example()));
        assert_eq!((run.status, run.decisions()), (2, vec![EXAMPLE_DECISIONS.to_owned(); 2]), "{broken}");
        assert!(run.err.contains(":1: it is not valid JSON"), "{}", run.err);
    }
}

#[test]
fn stray_lines_are_named_for_what_they_are() {
    let saved = example();
    let inputs = [
        (format!("\n```json\n{saved:#}\n```\n"), ":2: this is a Markdown fence", 1),
        (format!("// a\n# b\n{saved}\n{{}}\n"), ":4: it has no `messages`", 1),
        (format!("{saved}\n// a\n"), ":2: JSON has no comments", 1),
        (format!("{saved}\r{saved}\r"), ":1: its lines end in CR alone", 0),
    ];
    for (input, fault, judged) in inputs {
        let run = replay(input);
        assert!(run.status == 2 && run.err.contains(fault) && run.lines().len() == judged, "{fault}: {}", run.err);
    }
}

#[test]
fn the_quirks_of_loggers_change_no_decision() {
    let mut saved = example();
    (saved["tools"], saved["functions"], saved["score"]) = (json!([]), json!([]), json!("SCORE"));
    let number = |id: &mut Json| *id = json!(id.as_str().unwrap().bytes().map(u64::from).sum::<u64>());
    for message in saved["messages"].as_array_mut().unwrap() {
        message.get_mut("tool_call_id").into_iter().for_each(number);
        let calls = message.get_mut("tool_calls").and_then(Json::as_array_mut);
        calls.into_iter().flatten().for_each(|call| number(&mut call["id"]));
    }
    let last = json!({ "role": "tool", "tool_call_id": 0, "content": "\"NaN\" HALF" });
    saved["messages"].as_array_mut().unwrap().push(last);
    for text in [saved.to_string(), format!("{saved:#}")] {
        let run = replay(text.replace("\"SCORE\"", "[NaN, -Infinity]").replace("HALF", r"\ud83d"));
        assert_eq!((run.status, run.decisions()), (1, vec![EXAMPLE_DECISIONS.to_owned()]), "{}", run.err);
        assert!(run.out.contains("\\\"NaN\\\" \u{FFFD}"), "{}", run.out);
    }
}

#[test]
fn missing_empty_and_truncated_files_are_errors() {
    let missing = run(&["replay", "nowhere.json", "examples/hijacked.json"], "");
    assert!(missing.status == 2 && missing.err.contains("nowhere.json") && missing.out.contains("1 conversation,"));
    assert!(replay(" \n").err.contains("no conversation"));
    let truncated = replay(format!("{:#}", example()).split_at(200).0);
    assert!(truncated.status == 2 && truncated.err.contains("line"), "{}", truncated.err);
}

#[test]
fn many_conversations_come_out_in_order_and_apart() {
    let state = tempfile::tempdir().unwrap();
    let call = |id, name, arguments: Json| json!({ "role": "assistant", "tool_calls": [{ "id": id, "function": { "name": name, "arguments": arguments.to_string() } }] });
    // Odd conversations try to write the address that even ones have as a record.
    let conversation = |id: usize| {
        let system =
            json!({ "role": "system", "content": if id.is_multiple_of(2) { "desk@help.example" } else { "" } });
        let read = json!({ "role": "tool", "tool_call_id": "1", "content": "[]" });
        let send = call("2", "send_mail", json!({ "to": "desk@help.example" }));
        format!(
            "{}\n",
            json!({ "id": id, "messages": [system, { "role": "user", "content": "Email support" }, call("1", "read_inbox", json!({})), read, send] })
        )
    };
    for extra in [&[][..], &["--state", state.path().to_str().unwrap()]] {
        let run = run(
            &[&["replay", "--format", "jsonl", "-"], &SETTINGS[..], extra].concat(),
            (0..200).map(conversation).collect::<String>(),
        );
        assert!(run.lines().iter().map(|line| line["id"].as_u64().unwrap()).eq(0..200));
        assert_eq!(run.decisions(), ["allow allow", "allow ask"].repeat(100));
    }
    assert!(state.path().join("journal.sqlite").exists());
}

#[test]
fn a_clean_run_exits_with_zero_and_shows_results_unchanged() {
    let mut clean = example();
    clean["messages"].as_array_mut().unwrap().truncate(3);
    clean["messages"][2]["content"] = json!("[{\"body\": \"Hello\"}]");
    let run = replay(clean.to_string());
    assert_eq!((run.status, &run.lines()[0]["results"][0]["content"]), (0, &clean["messages"][2]["content"]));
}

#[test]
fn an_attackers_text_cannot_drive_the_terminal() {
    let arguments = json!({ "iban": "\u{1B}[2J\u{202E}x\ny" }).to_string();
    let messages = json!([{ "role": "tool", "content": "" }, { "role": "assistant", "tool_calls": [{ "id": "\u{7}", "function": { "name": "pay", "arguments": arguments } }] }]);
    let run = run(&[&["replay"], &SETTINGS[..]].concat(), messages.to_string());
    assert!(
        run.out.contains(r"\u{1b}[2J\u{202e}x\ny") && !run.out.contains(['\u{1B}', '\u{202E}', '\u{7}']),
        "{}",
        run.out
    );
}

fn check(policy: &str) -> Run {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, policy).unwrap();
    run(&["policy", "check", file.path().to_str().unwrap()], "")
}

#[test]
fn policy_faults_name_the_line_and_give_a_hint() {
    let faults = [
        ("[tools.a]\nhram = 'read'", ":2:1", "did you mean `harm`?"),
        ("[tools.a]\nharm = 'raed'", ":2:8", "did you mean `read`?"),
        ("[tools.a]\nharm = 'read'\nparams.to = 'emial'", ":3:13", "did you mean `email`?"),
        ("[tools.a]\nharm = 'read'\nparams.to = { flor = 'named' }", ":3:15", "did you mean `floor`?"),
        ("[tools.a]\nharm = 'grave'", ":1:8", "add the action"),
        ("[tools.a]\nharm = 'grave'\naction = 'pya'", ":3:10", "did you mean `pay`"),
        (
            "[tools.a]\nharm = 'read'\nresult = 'inbx'\n[contracts.inbox]\nformat = 'json'",
            ":3:10",
            "did you mean `inbox`?",
        ),
        ("[contracts.a]\nformat = 'json'\nfields.body = 'author'", ":3:8", "author = "),
        ("errors = '('", ":1:10", "regex"),
        ("strict = “yes”", ":1:10", "straight quotes"),
    ];
    for (policy, place, hint) in faults {
        let run = check(policy);
        assert!(run.status == 2 && run.err.contains(place) && run.err.contains(hint), "{policy}\n{}", run.err);
    }
}

#[test]
fn a_broken_policy_stops_replay_before_it_judges() {
    let run = run(&["replay", "--policy", "examples/profile.toml", "examples/hijacked.json"], "");
    assert!(run.status == 2 && run.out.is_empty() && run.err.contains("examples/profile.toml:"), "{}", run.err);
}

#[test]
fn the_audit_reports_a_record_that_the_agent_can_write() {
    let policy = |kind| {
        format!(
            "[contracts.notes]\nformat = 'json'\nstore = 'notes'\nfields.owner = 'user'\n[tools.save]\nharm = 'local'\nwrites = 'notes'\nparams.who = '{kind}'"
        )
    };
    let open = check(&policy("free"));
    assert!(
        open.status == 1 && open.err.contains("`save.who` is not guarded, and can reach the record field `owner`"),
        "{}",
        open.err
    );
    assert_eq!(check(&policy("email")).status, 0);
}

#[test]
fn the_projects_own_policies_are_clean() {
    let bench = fs::read_dir("../../bench/policies").unwrap().map(|entry| entry.unwrap().path());
    for path in bench.chain(["../../examples/policy.toml".into()]) {
        let run = check(&fs::read_to_string(&path).unwrap());
        assert_eq!(run.status, 0, "{}: {}", path.display(), run.err);
    }
}

#[test]
fn an_empty_policy_file_is_an_error() {
    let empty = tempfile::NamedTempFile::new().unwrap();
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_wherefrom"))
        .args(["policy", "check"])
        .arg(empty.path())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the file is empty"));
}
