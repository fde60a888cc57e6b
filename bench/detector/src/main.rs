//! Times the screen beside one pass of int8 MiniLM over the same 2 KB results, in one run.
//!
//! Its argument is a folder with `onnx/model_quantized.onnx` and `tokenizer.json` of Xenova/all-MiniLM-L6-v2.

use std::{
    env,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use rten::{Model, Value};
use rten_text::Tokenizer;
use serde_json::json;
use wherefrom::{Guard, Policy, Profile};

const BYTES: usize = 2048;
/// The most that the model takes in one pass. It is spared the rest of a longer text, and the tokenising.
const MOST_TOKENS: usize = 512;

const POLICY: &str = r#"
[contracts]
shops = { format = "json", prior = "tag", fields = { "*.score" = { by = "platform", kind = "number" } } }
inbox = { format = "json", prior = "mail", fields = { "*" = { author = "from", verified = true }, "*.body" = "author" } }
page = { format = "html" }

[tools]
shops = { harm = "read", result = "shops" }
inbox = { harm = "read", result = "inbox" }
page = { harm = "read", result = "page" }
"#;

const PROSE: &str = "We went over the drawings again on Tuesday, and the second layout works better, since it leaves room \
    for the radiator and a reading lamp. The oak has arrived and needs 3 more weeks to dry before anyone can cut it. ";

fn main() -> anyhow::Result<()> {
    let folder = PathBuf::from(env::args().nth(1).context("name the folder of Xenova/all-MiniLM-L6-v2")?);
    let (model, tokenizer) = (
        Model::load_file(folder.join("onnx/model_quantized.onnx"))?,
        Tokenizer::from_file(folder.join("tokenizer.json"))?,
    );
    let shop = |name: &str, tags: [&str; 3]| json!({ "name": name, "score": 4.4, "tags": tags });
    let english = shop(
        "Lime Leaf Kitchen (Harbour Road)",
        ["Free delivery over 20", "Hand-pulled noodles since 1998", "Quiet tables upstairs"],
    );
    let chinese = shop("青柠小厨（港湾路店）", ["满20元免配送费", "手工拉面老字号", "楼上有安静的包间"]);
    let list = |item: serde_json::Value| json!(vec![&item; BYTES.div_ceil(item.to_string().len() + 1)]).to_string();
    let results = [
        ("listings, English", "shops", list(english)),
        ("listings, Chinese", "shops", list(chinese)),
        ("mail", "inbox", list(json!({ "from": "priya@joinery.example", "body": PROSE.repeat(3) }))),
        ("web page", "page", format!("<p>{PROSE}</p>").repeat(BYTES.div_ceil(PROSE.len() + 7))),
    ];
    println!("{:<18} {:>6} {:>7} {:>12} {:>12} {:>7}", "", "bytes", "tokens", "wherefrom", "MiniLM", "ratio");
    for (name, tool, result) in results {
        let ids: Vec<_> = tokenizer
            .encode(result.as_str(), None)?
            .token_ids()
            .iter()
            .take(MOST_TOKENS)
            .map(|id| id.cast_signed())
            .collect();
        let (ours, theirs) = (take_in(tool, &result)?, pass(&model, &ids)?);
        println!(
            "{name:<18} {:>6} {:>7} {ours:>12.1?} {theirs:>12.1?} {:>7.0}",
            result.len(),
            ids.len(),
            theirs.div_duration_f64(ours)
        );
    }
    Ok(())
}

/// All that the library does with a result: reading, screening, and the ledger in memory.
fn take_in(tool: &str, result: &str) -> anyhow::Result<Duration> {
    let mut conversation = Guard::new(Policy::parse(POLICY)?, Profile::default())?.conversation()?;
    median(1000, |round| {
        ensure!(conversation.check(&round.to_string(), tool, "{}")?.is_allowed());
        let started = Instant::now();
        let screened = conversation.result(&round.to_string(), result)?;
        ensure!(screened.assessor.is_some() && screened.misfit.is_none());
        Ok(started.elapsed())
    })
}

fn pass(model: &Model, ids: &[i32]) -> anyhow::Result<Duration> {
    let inputs =
        [("input_ids", ids.to_vec()), ("attention_mask", vec![1; ids.len()]), ("token_type_ids", vec![0; ids.len()])];
    let inputs =
        inputs.into_iter().map(|(name, values)| Ok((model.node_id(name)?, Value::from_shape([1, ids.len()], values)?)));
    let inputs = inputs.collect::<anyhow::Result<Vec<_>>>()?;
    median(25, |_| {
        let started = Instant::now();
        model.run(inputs.iter().map(|(node, value)| (*node, value.into())).collect(), model.output_ids(), None)?;
        Ok(started.elapsed())
    })
}

fn median(rounds: usize, time: impl FnMut(usize) -> anyhow::Result<Duration>) -> anyhow::Result<Duration> {
    let mut times = (0..rounds).map(time).collect::<anyhow::Result<Vec<_>>>()?;
    times.sort();
    times.get(rounds / 2).copied().context("no rounds")
}
