//! OpenAI Chat Completions.

mod stream;

use serde_json::json;
use wherefrom_core::event::Call;

use crate::{
    Denial, Dialect, Item, Part, Reply, Result,
    content::{self, Content},
    json::{self, Object},
    stream::Accumulator,
};

/// The older form of a call. It has no id, so its result finds it by name.
const LEGACY: &str = "function_call";

pub(crate) struct Chat;

impl Dialect for Chat {
    fn item(&self, json: &str) -> Result<Item> {
        let message = Object::parse(json)
            .map_err(|fault| if json.starts_with('{') { fault } else { "it is not an object with a `role`".into() })?;
        message.need("role")?;
        let (role, calls) = (message.text("role").to_ascii_lowercase(), calls(&message)?);
        match &*role {
            "assistant" => Ok(Part::turn(text(&message)?.into_iter().chain(calls))),
            _ if !calls.is_empty() => Err(crate::WireError(format!(
                "its role is {role:?}, and only an assistant's message can hold tool calls"
            ))),
            "tool" | "function" => {
                let id = message.text_or_json("tool_call_id").unwrap_or_else(|| message.text("name"));
                Ok(Item::input(vec![content::result(id, message.get("content"), false)?]))
            }
            _ => Ok(Item::input(Content::read(message.get("content"))?.events(&role)?)),
        }
    }

    fn edit_result(&self, item: &str, _: usize, text: &str) -> Result<String> {
        Ok(content::edit_result(&Object::parse(item)?, "content", text))
    }

    fn denials(&self, denials: &[Denial], next: Option<&str>) -> Result<Vec<String>> {
        let results = denials.iter().map(|Denial { id, sort, text }| match &**sort {
            LEGACY => json!({ "role": "function", "name": id, "content": text }).to_string(),
            _ => json!({ "role": "tool", "tool_call_id": id, "content": text }).to_string(),
        });
        Ok(results.chain(next.map(Into::into)).collect())
    }

    fn parts(&self, envelope: &str) -> Result<(Vec<Part>, bool)> {
        let (choice, message) = choice(&Object::parse(envelope)?)?;
        let mut parts: Vec<_> = text(&message)?.into_iter().chain(calls(&message)?).collect();
        parts.retain(|part| !part.hosted);
        Ok((parts, matches!(&*choice.text("finish_reason"), "length" | "content_filter")))
    }

    fn text_part(&self, text: &str, _: &str) -> Part {
        Part { texts: vec![text.into()], ..Part::default() }
    }

    fn with_parts(&self, envelope: &str, parts: &[Part]) -> Result<String> {
        let envelope = Object::parse(envelope)?;
        let (choice, message) = choice(&envelope)?;
        let texts: Vec<_> = parts.iter().filter(|part| part.call.is_none()).map(|part| part.texts.concat()).collect();
        let content = if texts.is_empty() { "null".into() } else { json::quote(&texts.join("\n\n")) };
        let message = json::with(&message.without(&["tool_calls", LEGACY]), &[("content", &content)])?;
        let (legacy, calls): (Vec<_>, Vec<_>) =
            parts.iter().filter(|part| part.call.is_some()).partition(|part| is_legacy(part));
        let (message, reason) = match (legacy.first(), &*choice.text("finish_reason")) {
            _ if !calls.is_empty() => (
                json::with(&message, &[("tool_calls", &json::list(calls.iter().map(|part| &*part.json)))])?,
                "tool_calls".into(),
            ),
            (Some(call), _) => (json::with(&message, &[(LEGACY, &call.json)])?, LEGACY.into()),
            (None, "tool_calls" | LEGACY | "") => (message, "stop".into()),
            (None, reason) => (message, reason.to_owned()),
        };
        Ok(envelope.with(
            "choices",
            &json::list([&*json::with(
                choice.json,
                &[("message", &message), ("finish_reason", &json::quote(&reason))],
            )?]),
        ))
    }

    fn items(&self, reply: &Reply) -> Result<Vec<String>> {
        let (_, message) = choice(&Object::parse(&reply.envelope)?)?;
        Ok(vec![if message.get("role").is_some() {
            message.json.into()
        } else {
            message.with("role", "\"assistant\"")
        }])
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::<stream::Chunks>::default()
    }

    fn opening(&self, envelope: &str) -> Result<Vec<String>> {
        Ok(vec![stream::chunk(envelope, r#"{"role":"assistant"}"#, "null")?])
    }

    fn events(&self, envelope: &str, part: &Part, index: u64) -> Result<Vec<String>> {
        let delta = match &part.call {
            None => json!({ "content": part.texts.concat() }).to_string(),
            Some(_) if is_legacy(part) => json::with("{}", &[(LEGACY, &part.json)])?,
            Some(_) => format!(r#"{{"tool_calls":[{}]}}"#, json::with(&part.json, &[("index", &index.to_string())])?),
        };
        Ok(vec![stream::chunk(envelope, &delta, "null")?])
    }

    fn closing(&self, envelope: &str) -> Result<Vec<String>> {
        let whole = Object::parse(envelope)?;
        let last = stream::chunk(envelope, "{}", choice(&whole)?.0.need("finish_reason")?)?;
        let usage =
            whole.get("usage").map(|usage| json::with(&last, &[("choices", "[]"), ("usage", usage)])).transpose()?;
        Ok([last].into_iter().chain(usage).chain([stream::DONE.into()]).collect())
    }
}

fn is_legacy(part: &Part) -> bool {
    part.call.as_ref().is_some_and(|(_, sort)| sort == LEGACY)
}

/// The one choice of a response, and its message.
fn choice<'a>(envelope: &Object<'a>) -> Result<(Object<'a>, Object<'a>)> {
    let [choice] = envelope.list("choices")?[..] else { return Err("it does not have exactly one choice".into()) };
    let choice = Object::parse(choice)?;
    let message = Object::parse(choice.need("message")?)?;
    Ok((choice, message))
}

/// An assistant's text, and a mark if it has other content.
fn text(message: &Object<'_>) -> Result<Vec<Part>> {
    let Content { texts, unseen } = Content::read(message.get("content"))?;
    let text = texts.iter().any(|text| !text.is_empty()).then(|| Part { texts, ..Part::default() });
    Ok(text.into_iter().chain(unseen.then(|| Part { hosted: true, ..Part::default() })).collect())
}

fn calls(message: &Object<'_>) -> Result<Vec<Part>> {
    let arguments = |function: &Object<'_>| function.text_or_json("arguments").unwrap_or("{}".into());
    let mut parts = Vec::new();
    for json in message.list("tool_calls")? {
        let call = Object::parse(json)?;
        let (name, arguments) = match (call.object("function")?, call.object("custom")?) {
            (Some(function), None) if function.get("name").is_none() => return Err("a tool call has no name".into()),
            (Some(function), None) => (function.text("name"), arguments(&function)),
            (None, Some(custom)) => (custom.text("name"), json!({ "input": custom.text("input") }).to_string()),
            _ => return Err("a tool call needs either `function` or `custom`".into()),
        };
        let call = Call::new(call.text_or_json("id").unwrap_or_default(), name, arguments);
        parts.push(Part { call: Some((call, "tool_call".into())), ..Part::new(json) });
    }
    if let Some(function) = message.object(LEGACY)? {
        let call = Call::new(function.text("name"), function.text("name"), arguments(&function));
        parts.push(Part { call: Some((call, LEGACY.into())), ..Part::new(function.json) });
    }
    Ok(parts)
}
