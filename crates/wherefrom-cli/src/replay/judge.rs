//! Judges the conversations of one record.

use anyhow::{anyhow, bail};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;
use wherefrom::{Event, Guard, Inert, Outcome};
use wherefrom_wire::Request;

use super::{
    Options,
    input::Record,
    report::{Judged, Report, Shown},
};

/// The keys that tell a message from a conversation.
#[derive(Deserialize)]
struct Keys {
    role: Option<IgnoredAny>,
    #[serde(rename = "type")]
    sort: Option<IgnoredAny>,
    messages: Option<IgnoredAny>,
    input: Option<IgnoredAny>,
    call_id: Option<IgnoredAny>,
}

/// Whether an element of a list is a message, not a conversation.
pub fn is_message(json: &RawValue) -> bool {
    let is_message = |keys: Keys| {
        keys.role.or(keys.call_id).is_some() || keys.sort.is_some() && keys.messages.or(keys.input).is_none()
    };
    json.get().starts_with('{') && serde_json::from_str(json.get()).is_ok_and(is_message)
}

pub fn judge(guard: &Guard, options: &Options, record: &Record) -> Report {
    let mut report = Report::default();
    let conversations = record.json.as_deref().map_err(|fault| anyhow!("{fault}")).and_then(conversations);
    let conversations = conversations.unwrap_or_else(|error| vec![Err(error)]);
    let several = conversations.len() > 1;
    for (number, saved) in (1..).zip(conversations) {
        let place = if several { format!("{}#{number}", record.place) } else { record.place.clone() };
        if let Err(error) = saved.and_then(|saved| replay(guard, options, &place, &saved, &mut report)) {
            report.errors.push(format!("{}: {}", Inert(&place), Inert(&format!("{error:#}"))));
            report.tally.broken += 1;
        }
    }
    report
}

fn conversations(json: &str) -> anyhow::Result<Vec<anyhow::Result<Request<'_>>>> {
    if !json.trim_start().starts_with('[') {
        return Ok(vec![conversation(json)]);
    }
    let list: Vec<&RawValue> = serde_json::from_str(json.trim_end()).map_err(|error| {
        anyhow!("it is not valid JSON: {}", error.to_string().replace("at line 1 column", "at column"))
    })?;
    Ok(match list.first().is_none_or(|first| is_message(first)) {
        true => vec![conversation(json)],
        false => list.iter().map(|element| conversation(element.get())).collect(),
    })
}

fn conversation(json: &str) -> anyhow::Result<Request<'_>> {
    if !json.trim_start().starts_with(['[', '{']) {
        bail!("it is neither a JSON list of messages nor an object with `messages`");
    }
    Ok(Request::saved(json.trim_end())?)
}

fn replay(
    guard: &Guard,
    options: &Options,
    place: &str,
    saved: &Request<'_>,
    report: &mut Report,
) -> anyhow::Result<()> {
    let events = saved.events()?;
    // A caller of its own keeps each conversation from what the others wrote.
    let guard = if options.state.is_some() { guard.for_new_caller()? } else { guard.with_empty_journal()? };
    let mut conversation = guard.conversation()?;
    let mut judged = Judged { id: saved.id(), place, calls: Vec::new(), results: Vec::new(), position: None };
    for event in &events {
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
