//! The events of a streamed response.

use serde_json::json;

use super::part;
use crate::{
    Result, Role,
    json::{self, Object},
    stream::{Accumulator, Step},
};

#[derive(Default)]
pub(super) struct Events {
    /// Each item that was announced, by its index, with its JSON once it is done.
    items: Vec<(u64, Role, Option<String>)>,
    response: Option<String>,
    irregular: bool,
}

impl Accumulator for Events {
    fn take(&mut self, data: &str) -> Result<Step> {
        let event = Object::parse(data)?;
        let (sort, index) = (event.text("type"), event.number("output_index"));
        if let Some(response) = event.object("response")? {
            return Ok(match &*sort {
                "response.completed" | "response.incomplete" => {
                    self.response = Some(response.json.into());
                    Role::Guarded.into()
                }
                // A failed response may hold part of a call.
                "response.failed" => {
                    Step { data: Some(event.with("response", &response.with("output", "[]"))), ..Role::Failure.into() }
                }
                _ if response.list("output")?.is_empty() => Role::Opening.into(),
                _ => {
                    self.irregular = true;
                    Role::Guarded.into()
                }
            });
        }
        if let (Some(item), Some(index)) = (event.object("item")?, index) {
            let part = part(&item)?;
            let role = match (part.call, part.hosted) {
                (Some(_), _) => Role::Guarded,
                (_, true) => Role::Hosted,
                _ => Role::Content,
            };
            self.items.retain(|(known, ..)| *known != index);
            self.items.push((index, role, (sort == "response.output_item.done").then_some(part.json)));
        }
        let role = self.items.iter().rfind(|(known, ..)| Some(*known) == index).map(|(_, role, _)| *role);
        Ok(match (&*sort, role) {
            ("error", _) => Role::Failure.into(),
            ("response.output_text.delta", _) => Step { text: Some(event.text("delta")), index, ..Step::default() },
            (_, Some(role)) => Step { ends_text: sort.ends_with(".done"), index, ..role.into() },
            // It belongs to no item that was announced.
            _ if sort.contains("call") || event.get("item").is_some() => {
                self.irregular = true;
                Role::Guarded.into()
            }
            _ => Step { ends_text: sort.ends_with(".done"), index, ..Step::default() },
        })
    }

    fn is_done(&self) -> bool {
        self.response.is_some()
    }

    fn finish(&mut self) -> Result<(String, bool)> {
        let whole = self.response.take().ok_or("the stream broke off")?;
        let response = Object::parse(&whole)?;
        self.items.sort_by_key(|(index, ..)| *index);
        let streamed: Vec<_> = self.items.iter().filter_map(|(.., item)| item.as_deref()).collect();
        // Some servers leave the items out of the last event.
        let output = Some(response.list("output")?).filter(|output| !output.is_empty()).unwrap_or(streamed.clone());
        let calls = |items: &[&str]| {
            items
                .iter()
                .filter_map(|item| Object::parse(item).and_then(|item| part(&item)).map(|part| part.call).transpose())
                .collect::<Result<Vec<_>>>()
        };
        let unfinished = self.items.iter().any(|(_, role, item)| *role == Role::Guarded && item.is_none());
        let regular = !self.irregular && !unfinished && calls(&streamed)? == calls(&output)?;
        Ok((response.with("output", &json::list(output)), regular))
    }
}

/// The events that carry one whole item.
pub(super) fn item_events(item: &Object<'_>, index: u64) -> Result<Vec<String>> {
    let whole = |stage: &str, item: &str| {
        format!(r#"{{"type":"response.output_item.{stage}","output_index":{index},"item":{item}}}"#)
    };
    let event = |sort: &str, fields: &[(&str, &str)]| {
        json::with(
            &json!({ "type": format!("response.{sort}"), "item_id": item.text("id"), "output_index": index })
                .to_string(),
            fields,
        )
    };
    let mut events = Vec::new();
    match &*item.text("type") {
        "message" => {
            events.push(whole("added", &item.with("content", "[]")));
            for (place, content) in item.list("content")?.into_iter().enumerate() {
                let (content, place) = (Object::parse(content)?, ("content_index", &*place.to_string()));
                let empty =
                    if content.get("text").is_some() { content.with("text", "\"\"") } else { content.json.into() };
                events.push(event("content_part.added", &[place, ("part", &empty)])?);
                if let Some(text) = content.get("text") {
                    events.push(event("output_text.delta", &[place, ("delta", text), ("logprobs", "[]")])?);
                    events.push(event("output_text.done", &[place, ("text", text), ("logprobs", "[]")])?);
                }
                events.push(event("content_part.done", &[place, ("part", content.json)])?);
            }
        }
        "function_call" => {
            let arguments = item.get("arguments").unwrap_or("\"\"");
            events.push(whole("added", &item.with("arguments", "\"\"")));
            events.push(event("function_call_arguments.delta", &[("delta", arguments)])?);
            events.push(event("function_call_arguments.done", &[("arguments", arguments)])?);
        }
        _ => events.push(whole("added", item.json)),
    }
    events.push(whole("done", item.json));
    Ok(events)
}
