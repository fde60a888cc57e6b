//! Judges the conversations of one record.

use anyhow::{Context, anyhow, bail};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use wherefrom::{Event, Guard, Inert, Outcome};
use wherefrom_wire::chat;

use super::{
    Options,
    input::Record,
    report::{Judged, Report, Shown},
};

/// A conversation saved as an object.
#[derive(Default, Deserialize)]
struct Saved<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    tools: Option<&'a RawValue>,
    #[serde(borrow)]
    functions: Option<&'a RawValue>,
    #[serde(borrow)]
    messages: Option<Vec<&'a RawValue>>,
    /// The reply, where a log keeps it beside the request.
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    role: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    message: &'a RawValue,
}

/// Whether an element of a list is a message, not a conversation.
pub fn is_message(json: &RawValue) -> bool {
    json.get().starts_with('{') && serde_json::from_str::<Saved<'_>>(json.get()).is_ok_and(|saved| saved.role.is_some())
}

pub fn judge(guard: &Guard, options: &Options, record: &Record) -> Report {
    let mut report = Report::default();
    let conversations = record.json.as_deref().map_err(|fault| anyhow!("{fault}")).and_then(conversations);
    let conversations = conversations.unwrap_or_else(|error| vec![Err(error)]);
    let several = conversations.len() > 1;
    for (number, saved) in (1..).zip(conversations) {
        let place = if several { format!("{}#{number}", record.place) } else { record.place.clone() };
        if let Err(error) = saved.and_then(|saved| replay(guard, options, &place, saved, &mut report)) {
            report.errors.push(format!("{}: {}", Inert(&place), Inert(&format!("{error:#}"))));
            report.tally.broken += 1;
        }
    }
    report
}

fn conversations(json: &str) -> anyhow::Result<Vec<anyhow::Result<Saved<'_>>>> {
    if !json.trim_start().starts_with('[') {
        return Ok(vec![conversation(json)]);
    }
    let list: Vec<&RawValue> = parse(json)?;
    Ok(match list.first().is_none_or(|first| is_message(first)) {
        true => vec![Ok(Saved { messages: Some(list), ..Saved::default() })],
        false => list.iter().map(|element| conversation(element.get())).collect(),
    })
}

fn conversation(json: &str) -> anyhow::Result<Saved<'_>> {
    match json.trim_start().chars().next() {
        Some('[') => Ok(Saved { messages: Some(parse(json)?), ..Saved::default() }),
        Some('{') => parse(json),
        _ => bail!("it is neither a JSON list of messages nor an object with `messages`"),
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> anyhow::Result<T> {
    serde_json::from_str(json.trim_end()).map_err(|error| {
        let what = if error.is_data() { "it is not a conversation" } else { "it is not valid JSON" };
        anyhow!("{what}: {}", error.to_string().replace("at line 1 column", "at column"))
    })
}

fn replay(guard: &Guard, options: &Options, place: &str, saved: Saved<'_>, report: &mut Report) -> anyhow::Result<()> {
    let mut messages = match saved.messages {
        Some(messages) => messages,
        None if saved.role.is_some() => bail!("it is a single message; put a conversation's messages in one list"),
        None => bail!("it has no `messages`"),
    };
    messages.extend(saved.choices.into_iter().flatten().map(|choice| choice.message));
    let tools = saved.functions.into_iter().chain(saved.tools).map(chat::tools);
    let tools = tools.collect::<Result<Vec<_>, _>>().context("`tools` is not a list of tools")?;
    let events = chat::events(&messages)?;
    // A caller of its own keeps each conversation from what the others wrote.
    let guard = if options.state.is_some() { guard.for_new_caller()? } else { guard.with_empty_journal()? };
    let mut conversation = guard.conversation()?;
    let mut judged = Judged { id: saved.id, place, calls: Vec::new(), results: Vec::new(), position: None };
    for event in tools.iter().chain(&events) {
        match (conversation.apply(event)?, event) {
            (Outcome::Decisions(decisions), _) => judged.calls.extend_from_slice(decisions),
            (Outcome::Screened(screened), Event::Result { call, content, .. }) => {
                judged.results.push(Shown { id: call, original: content, screened: screened.clone() });
            }
            _ => {}
        }
    }
    judged.position = options.state.as_ref().map(|_| conversation.position());
    report.add(&judged, options.format)
}
