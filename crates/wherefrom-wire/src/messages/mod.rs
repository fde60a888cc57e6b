//! Anthropic Messages.

mod stream;

use serde_json::json;
use wherefrom_core::event::{Call, Event};

use crate::{
    Denial, Dialect, Item, Part, Reply, Result,
    content::{self, Content},
    json::{self, Object},
    stream::Accumulator,
};

pub(crate) struct Messages;

impl Dialect for Messages {
    fn item(&self, json: &str) -> Result<Item> {
        let message = Object::parse(json)?;
        message.need("role")?;
        let (role, content) = (message.text("role"), as_blocks(message.get("content").unwrap_or("[]")));
        let blocks = content::parts_of(&content)?;
        if role == "assistant" {
            return Ok(Part::turn(blocks.iter().map(part)));
        }
        // Results stand inside a user's message, but the user did not write them.
        let (mut events, mut rest): (Vec<Event<'static>>, _) = (Vec::new(), Content::default());
        for block in &blocks {
            match is_result(block) {
                true => events.push(content::result(
                    block.text("tool_use_id"),
                    block.get("content"),
                    block.get("is_error") == Some("true"),
                )?),
                false => rest.add(block)?,
            }
        }
        if events.is_empty() || rest.unseen || !rest.texts.is_empty() {
            events.extend(rest.events(&role)?);
        }
        Ok(Item::input(events))
    }

    fn edit_result(&self, item: &str, ordinal: usize, text: &str) -> Result<String> {
        let blocks = content::parts_of(Object::parse(item)?.need("content")?)?;
        let block = blocks.iter().filter(|block| is_result(block)).nth(ordinal).ok_or("it has no such result")?;
        Ok(json::splice(item, json::range(item, block.json), &content::edit_result(block, "content", text)))
    }

    fn denials(&self, denials: &[Denial], next: Option<&str>) -> Result<Vec<String>> {
        let result = |Denial { id, text, .. }: &Denial| {
            json!({ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": true }).to_string()
        };
        let results: Vec<_> = denials.iter().map(result).collect();
        // All of a turn's results must stand first in the very next message.
        let user = next.map(Object::parse).transpose()?.filter(|next| next.text("role") == "user");
        let own = as_blocks(user.as_ref().and_then(|user| user.get("content")).unwrap_or("[]"));
        let content = json::list(results.iter().map(String::as_str).chain(json::elements(&own)?));
        Ok(match user {
            Some(user) => vec![user.with("content", &content)],
            None => {
                [format!(r#"{{"role":"user","content":{content}}}"#)].into_iter().chain(next.map(Into::into)).collect()
            }
        })
    }

    fn parts(&self, envelope: &str) -> Result<(Vec<Part>, bool)> {
        let message = Object::parse(envelope)?;
        let finished =
            matches!(&*message.text("stop_reason"), "end_turn" | "tool_use" | "stop_sequence" | "pause_turn" | "");
        Ok((content::parts_of(message.need("content")?)?.iter().map(part).collect(), !finished))
    }

    fn text_part(&self, text: &str, _: &str) -> Part {
        Part { texts: vec![text.into()], ..Part::new(&json!({ "type": "text", "text": text }).to_string()) }
    }

    fn with_parts(&self, envelope: &str, parts: &[Part]) -> Result<String> {
        let reason = match &*Object::parse(envelope)?.text("stop_reason") {
            _ if parts.iter().any(|part| part.call.is_some()) => json::quote("tool_use"),
            "tool_use" | "" => json::quote("end_turn"),
            reason => json::quote(reason),
        };
        json::with(
            envelope,
            &[("content", &json::list(parts.iter().map(|part| &*part.json))), ("stop_reason", &reason)],
        )
    }

    fn items(&self, reply: &Reply) -> Result<Vec<String>> {
        // The provider takes back neither a blank text nor a call whose input is no object.
        let blocks =
            reply.parts.iter().filter(|part| part.texts.iter().all(|text| !text.trim().is_empty())).map(|part| {
                let block = Object::parse(&part.json)?;
                Ok(if block.get("input").is_some_and(|input| !input.starts_with('{')) {
                    block.with("input", "{}")
                } else {
                    part.json.clone()
                })
            });
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        Ok(vec![format!(r#"{{"role":"assistant","content":{}}}"#, json::list(blocks.iter().map(String::as_str)))])
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::<stream::Events>::default()
    }

    fn opening(&self, envelope: &str) -> Result<Vec<String>> {
        let message = json::with(envelope, &[("content", "[]"), ("stop_reason", "null")])?;
        Ok(vec![format!(r#"{{"type":"message_start","message":{message}}}"#)])
    }

    fn events(&self, _: &str, part: &Part, index: u64) -> Result<Vec<String>> {
        let block = Object::parse(&part.json)?;
        let (start, delta) = match (block.get("input"), part.texts.first()) {
            (Some(input), _) => {
                (block.with("input", "{}"), Some(json!({ "type": "input_json_delta", "partial_json": input })))
            }
            (_, Some(text)) => (block.with("text", "\"\""), Some(json!({ "type": "text_delta", "text": text }))),
            _ => (part.json.clone(), None),
        };
        let start = format!(r#"{{"type":"content_block_start","index":{index},"content_block":{start}}}"#);
        let delta =
            delta.map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }).to_string());
        Ok([start]
            .into_iter()
            .chain(delta)
            .chain([json!({ "type": "content_block_stop", "index": index }).to_string()])
            .collect())
    }

    fn closing(&self, envelope: &str) -> Result<Vec<String>> {
        let message = Object::parse(envelope)?;
        let (delta, usage) = (
            message.without(&["id", "type", "role", "model", "content", "usage"]),
            message.get("usage").unwrap_or(r#"{"output_tokens":0}"#),
        );
        Ok(vec![
            format!(r#"{{"type":"message_delta","delta":{delta},"usage":{usage}}}"#),
            r#"{"type":"message_stop"}"#.into(),
        ])
    }
}

fn as_blocks(content: &str) -> std::borrow::Cow<'_, str> {
    if content.starts_with('"') { format!(r#"[{{"type":"text","text":{content}}}]"#).into() } else { content.into() }
}

fn is_result(block: &Object<'_>) -> bool {
    block.text("type") == "tool_result"
}

fn part(block: &Object<'_>) -> Part {
    let (sort, part) = (block.text("type"), Part::new(block.json));
    match &*sort {
        "text" => Part { texts: vec![block.text("text")], ..part },
        "thinking" => Part { seal: Some(block.text("signature")), ..part },
        "redacted_thinking" => Part { seal: Some(block.text("data")), ..part },
        "server_tool_use" | "mcp_tool_use" => Part { hosted: true, ..part },
        // A block of an unknown type that has an input is taken for a call, so that it cannot pass unjudged.
        _ if sort == "tool_use" || block.get("input").is_some() => {
            let call = Call::new(block.text("id"), block.text("name"), block.get("input").unwrap_or("{}").to_owned());
            Part { call: Some((call, sort)), ..part }
        }
        _ => Part { hosted: true, ..part },
    }
}
