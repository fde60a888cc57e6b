//! `wherefrom approve`: lists and answers the questions in the queue.

use std::io::{self, Write};

use anyhow::{bail, ensure};
use clap::Args;
use wherefrom::{Answer, Inert};
use wherefrom_store::Question;

use crate::{Status, counted, store::Store};

const MOST_LISTED: usize = 1000;
const SHORTEST_ID: usize = 6;

#[derive(Args)]
pub struct Options {
    /// The question to answer, or the start of its id. Without one, the waiting questions are listed
    id: Option<String>,
    /// Answer no
    #[arg(long, requires = "id", group = "answer")]
    refuse: bool,
    /// Below grave harm, also allow these values with this tool for the rest of the conversation
    #[arg(long, requires = "id", group = "answer")]
    conversation: bool,
    /// Below grave harm, also allow these values with this tool in the caller's later conversations
    #[arg(long, requires = "id", group = "answer")]
    always: bool,
    #[command(flatten)]
    store: Store,
}

pub fn run(options: &Options) -> anyhow::Result<Status> {
    let (journal, mut out) = (options.store.existing()?, io::stdout().lock());
    let mut waiting = journal.pending(MOST_LISTED)?;
    let Some(id) = options.id.as_deref().map(str::trim) else {
        waiting.iter().rev().try_for_each(|question| show(&mut out, question))?;
        writeln!(out, "{} waiting", counted(waiting.len(), "question"))?;
        return Ok(Status::Clean);
    };
    waiting.retain(|question| id.len() >= SHORTEST_ID && question.id.starts_with(id));
    let question = match (journal.question(id)?, waiting.pop()) {
        (Some(question), _) => question,
        (None, Some(question)) if waiting.is_empty() => question,
        (None, Some(_)) => bail!("several questions start with {}; give the whole id", Inert(id)),
        (None, None) => bail!("no question {} is waiting; `wherefrom approve` lists those that are", Inert(id)),
    };
    let chosen = [
        (options.refuse, Answer::Refuse),
        (options.conversation, Answer::Conversation),
        (options.always, Answer::Always),
    ];
    let answer = chosen.into_iter().find_map(|(given, answer)| given.then_some(answer)).unwrap_or(Answer::Once);
    ensure!(journal.settle(&question.id, answer)?, "this question has been answered already");
    show(&mut out, &question)?;
    writeln!(out, "{}", if options.refuse { "refused" } else { "approved" })?;
    Ok(Status::Clean)
}

fn show(out: &mut impl Write, question: &Question) -> io::Result<()> {
    let asked =
        humantime::format_rfc3339_seconds(std::time::UNIX_EPOCH + std::time::Duration::from_secs(question.created));
    writeln!(out, "{}  {asked}\n{}\n  arguments: {}\n", question.id, question.decision, Inert(&question.arguments))
}
