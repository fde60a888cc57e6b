//! OpenAI Chat Completions.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use wherefrom_core::event::{Call, Context, Event, ResultState, ToolDefinition};

use crate::{
    WireError,
    lenient::{Id, Text},
};

#[derive(Deserialize)]
#[serde(expecting = "an object with a `role`")]
struct Message<'a> {
    role: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_calls: Option<Vec<ToolCall<'a>>>,
    #[serde(borrow)]
    function_call: Option<Function<'a>>,
    tool_call_id: Option<Id>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    id: Option<Id>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
    custom: Option<Custom>,
}

#[derive(Deserialize)]
struct Function<'a> {
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Custom {
    name: String,
    input: Text,
}

#[derive(Deserialize)]
struct Part {
    #[serde(rename = "type")]
    sort: Option<String>,
    text: Option<Text>,
}

#[derive(Deserialize)]
struct Tool<'a> {
    #[serde(borrow)]
    function: Option<Box<Tool<'a>>>,
    name: Option<String>,
    #[serde(borrow)]
    parameters: Option<&'a RawValue>,
}

/// The event for a request's `tools`, or its older `functions`.
pub fn tools(list: &RawValue) -> Result<Event<'_>, serde_json::Error> {
    let definitions = serde_json::from_str::<Vec<Tool<'_>>>(list.get())?.into_iter().filter_map(|mut tool| {
        let Tool { name, parameters, .. } = tool.function.take().map_or(tool, |function| *function);
        Some(ToolDefinition { name: name?.into(), schema: parameters.map_or("{}", RawValue::get).into() })
    });
    Ok(Event::Tools(definitions.collect()))
}

/// The events of a list of messages.
pub fn events<'a>(messages: &[&'a RawValue]) -> Result<Vec<Event<'a>>, WireError> {
    let mut events = Vec::with_capacity(messages.len());
    for (number, message) in (1..).zip(messages) {
        add(message, &mut events).map_err(|fault| WireError { number, fault })?;
    }
    Ok(events)
}

fn add<'a>(message: &'a RawValue, events: &mut Vec<Event<'a>>) -> Result<(), String> {
    let message: Message<'a> = parse(message)?;
    let role = message.role.to_ascii_lowercase();
    let answers = matches!(&*role, "tool" | "function");
    let (parts, unseen) = content(message.content, answers)?;
    // The older form has no ids, so a result finds its call by name.
    let legacy = message.function_call.map(|function| ToolCall {
        id: Some(Id(function.name.clone())),
        function: Some(function),
        custom: None,
    });
    let calls = message.tool_calls.into_iter().flatten().chain(legacy).map(call).collect::<Result<Vec<_>, _>>()?;
    if !calls.is_empty() && role != "assistant" {
        return Err(format!("it holds tool calls, so its role must be \"assistant\", not {:?}", message.role));
    }
    let joined =
        |mut parts: Vec<String>| Cow::Owned(if parts.len() == 1 { parts.swap_remove(0) } else { parts.concat() });
    events.push(match &*role {
        "system" | "developer" => Event::Context(Context::System, parts.join("\n").into()),
        "user" => Event::Request(parts.into_iter().map(Into::into).collect()),
        "assistant" => Event::Turn { text: joined(parts), calls },
        "tool" | "function" => Event::Result {
            call: message.tool_call_id.map(|id| id.0).or(message.name).unwrap_or_default().into(),
            content: joined(parts),
            state: if unseen { ResultState::Unreadable } else { ResultState::Whole },
        },
        _ => return Err(format!("the role {role:?} is not one of system, developer, user, assistant and tool")),
    });
    events.extend((unseen && !answers).then(|| Event::Context(Context::Unseen, "".into())));
    Ok(())
}

fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Result<T, String> {
    // A position inside one message would be taken for a position in the file.
    serde_json::from_str(json.get())
        .map_err(|error| error.to_string().split(" at line ").next().unwrap_or_default().into())
}

/// The text parts of a message, and whether it has others.
fn content(content: Option<&RawValue>, answers: bool) -> Result<(Vec<String>, bool), String> {
    let Some(content) = content else { return Ok((Vec::new(), false)) };
    if content.get().starts_with('"') {
        return Ok((vec![parse::<Text>(content)?.0], false));
    }
    let is_part = |part: &Part| {
        matches!(
            part.sort.as_deref(),
            Some("text" | "input_text" | "output_text" | "image_url" | "image" | "input_audio" | "audio" | "file")
        )
    };
    let parts = parse::<Vec<Part>>(content);
    // Some loggers store a tool's JSON result as it is, not as a string.
    if answers && !parts.as_ref().is_ok_and(|parts| !parts.is_empty() && parts.iter().all(is_part)) {
        return Ok((vec![content.get().into()], false));
    }
    let (mut texts, mut unseen) = (Vec::new(), false);
    for part in parts.map_err(|_| "its content is neither text nor a list of parts")? {
        match (part.sort.as_deref().unwrap_or("text"), part.text) {
            ("text" | "input_text" | "output_text", Some(text)) => texts.push(text.0),
            ("refusal" | "thinking" | "reasoning", _) => {}
            (sort, _) if sort.contains("tool") || sort.contains("call") => {
                return Err(format!("a content part of type {sort:?} is not Chat Completions"));
            }
            _ => unseen = true,
        }
    }
    Ok((texts, unseen))
}

fn call(call: ToolCall<'_>) -> Result<Call<'_>, String> {
    let (name, arguments) = match (call.function, call.custom) {
        (Some(Function { name, arguments: Some(text) }), None) if text.get().starts_with('"') => {
            (name, Cow::Owned(parse::<Text>(text)?.0))
        }
        (Some(Function { name, arguments }), None) => (name, arguments.map_or("{}", RawValue::get).into()),
        (None, Some(Custom { name, input })) => (name, serde_json::json!({ "input": input.0 }).to_string().into()),
        _ => return Err("a tool call needs either `function` or `custom`".into()),
    };
    Ok(Call::new(call.id.map(|id| id.0).unwrap_or_default(), name, arguments))
}
