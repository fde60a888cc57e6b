//! The chunks of a streamed chat completion.

use serde_json::{Map, Value, json};

use super::LEGACY;
use crate::{
    Result, Role,
    json::{self, Object},
    stream::{Accumulator, Step, merge},
};

pub(super) const DONE: &str = "[DONE]";

/// A chunk with the id and model of a response or of another chunk.
pub(super) fn chunk(like: &str, delta: &str, reason: &str) -> Result<String> {
    let choices = format!(r#"[{{"index":0,"delta":{delta},"finish_reason":{reason}}}]"#);
    json::with(
        &Object::parse(like)?.without(&["usage"]),
        &[("object", "\"chat.completion.chunk\""), ("choices", &choices)],
    )
}

#[derive(Default)]
pub(super) struct Chunks {
    first: Option<String>,
    message: Map<String, Value>,
    calls: Vec<(Option<u64>, Map<String, Value>)>,
    reason: Option<String>,
    usage: Option<String>,
    done: bool,
    irregular: bool,
}

impl Accumulator for Chunks {
    fn take(&mut self, data: &str) -> Result<Step> {
        if data.trim() == DONE {
            self.done = true;
            return Ok(Role::Guarded.into());
        }
        let chunk = Object::parse(data)?;
        if chunk.get("error").is_some() {
            return Ok(Step {
                data: chunk.get("choices").map(|_| chunk.with("choices", "[]")),
                ..Role::Failure.into()
            });
        }
        self.usage = chunk.get("usage").map(Into::into).or(self.usage.take());
        let mut step = Step::default();
        for choice in chunk.list("choices")? {
            let choice = Object::parse(choice)?;
            if choice.number("index").is_some_and(|index| index > 0) {
                return Err("it has more than one choice".into());
            }
            self.first.get_or_insert_with(|| data.into());
            self.reason = Some(choice.text("finish_reason")).filter(|reason| !reason.is_empty()).or(self.reason.take());
            // Some servers repeat the whole message, which some clients then prefer to the deltas.
            self.irregular |= choice.get("message").is_some();
            let Some(delta) = choice.object("delta")? else { continue };
            delta.object(LEGACY)?;
            delta.list("tool_calls")?.into_iter().try_for_each(|call| self.call(&Object::parse(call)?))?;
            let (text, mut fields) = (delta.text("content"), json::parse::<Map<String, Value>>(delta.json)?);
            step.text.get_or_insert_default().push_str(&text);
            fields.remove("tool_calls");
            self.irregular |= fields.get(LEGACY).is_some_and(|call| !call.is_null());
            merge(&mut self.message, fields);
        }
        // Text that comes as parts is checked for images only once it is whole.
        let has_parts = self.message.get("content").is_some_and(Value::is_array);
        if has_parts || self.irregular || self.reason.is_some() || !self.calls.is_empty() {
            step.role = Role::Guarded;
        }
        Ok(step)
    }

    fn is_done(&self) -> bool {
        self.done
    }

    fn finish(&mut self) -> Result<(String, bool)> {
        let has_calls = !self.calls.is_empty() || self.message.get(LEGACY).is_some_and(|call| !call.is_null());
        let first = self
            .first
            .as_ref()
            .filter(|_| self.reason.is_some() || self.done && !has_calls)
            .ok_or("the stream broke off")?;
        let mut message = std::mem::take(&mut self.message);
        message.insert("role".into(), "assistant".into());
        if !self.calls.is_empty() {
            message.insert("tool_calls".into(), self.calls.drain(..).map(|(_, call)| Value::Object(call)).collect());
        }
        let choices = json!([{ "index": 0, "message": message, "finish_reason": self.reason }]).to_string();
        let fields = [
            ("object", "\"chat.completion\""),
            ("choices", &choices),
            ("usage", self.usage.as_deref().unwrap_or("null")),
        ];
        Ok((json::with(first, &fields)?, !self.irregular))
    }
}

impl Chunks {
    fn call(&mut self, delta: &Object<'_>) -> Result<()> {
        let (index, id) = (delta.number("index"), delta.text("id"));
        // A map would hide a repeated key, which the client would still be sent.
        delta.object("function").and(delta.object("custom"))?;
        let mut fields: Map<String, Value> = json::parse(delta.json)?;
        fields.remove("index");
        let continues = |(known, call): &(Option<u64>, Map<String, Value>)| {
            *known == index && (id.is_empty() || call.get("id").is_none_or(|known| *known == *id))
        };
        let Some((_, call)) = self.calls.iter_mut().rfind(|call| continues(call)) else {
            self.irregular |= index != Some(self.calls.len() as u64)
                || fields
                    .get("function")
                    .is_some_and(|function| function.get("arguments").is_some_and(Value::is_object));
            self.calls.push((index, fields));
            return Ok(());
        };
        // Some clients join a name or id that comes again, and others replace it.
        if call.contains_key("id") {
            self.irregular |= fields.remove("id").is_some() && !id.is_empty();
        }
        for sort in ["function", "custom"] {
            let name = |call: &Map<String, Value>| {
                call.get(sort)?.get("name")?.as_str().filter(|name| !name.is_empty()).map(String::from)
            };
            self.irregular |= name(&fields).is_some();
            if let Some(Value::Object(inner)) = (name(&fields) == name(call)).then(|| fields.get_mut(sort)).flatten() {
                inner.remove("name");
            }
        }
        merge(call, fields);
        Ok(())
    }
}
