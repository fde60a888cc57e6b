//! OpenAI Responses.

mod stream;

use serde_json::json;
use wherefrom_core::event::{Call, Context, Event};

use crate::{
    Denial, Dialect, Item, Part, Reply, Result,
    content::{self, Content},
    json::{self, Object},
    stream::Accumulator,
    tools,
};

/// A call that the provider runs on a remote server once the client has approved it.
const REMOTE: &str = "mcp_approval_request";
/// The result of a computer call must be a screenshot; this one has a single pixel.
const NO_SCREEN: &str = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

pub(crate) struct Responses;

impl Dialect for Responses {
    fn item(&self, json: &str) -> Result<Item> {
        let item = Object::parse(json)?;
        let (sort, role, unseen) =
            (item.text("type"), item.text("role"), || Event::Context(Context::Unseen, "".into()));
        let id = || item.text_or_json("call_id").unwrap_or_else(|| item.text("id"));
        Ok(Item::input(match &*sort {
            "message" | "" if !role.is_empty() && role != "assistant" => {
                Content::read(item.get("content"))?.events(&role)?
            }
            "additional_tools" => vec![tools::event(&item.list("tools")?)?],
            "tool_search_output" if item.text("execution") != "server" => {
                vec![tools::event(&item.list("tools")?)?, unseen()]
            }
            "mcp_approval_response" => Vec::new(),
            "computer_call_output" => vec![unseen()],
            _ if sort.ends_with("_call_output") && sort != "clock_call_output" => {
                vec![content::result(id(), item.get("output"), item.text("status") == "failed")?]
            }
            "" if role.is_empty() && item.get("id").is_none() => return Err("it has neither `type` nor `role`".into()),
            _ => return Ok(Part::turn([part(&item)?])),
        }))
    }

    fn edit_result(&self, item: &str, _: usize, text: &str) -> Result<String> {
        Ok(content::edit_result(&Object::parse(item)?, "output", text))
    }

    fn denials(&self, denials: &[Denial], next: Option<&str>) -> Result<Vec<String>> {
        let results = denials.iter().map(|Denial { id, sort, text }| {
            let answer = format!("{sort}_output");
            match &**sort {
                REMOTE => json!({ "type": "mcp_approval_response", "approval_request_id": id, "approve": false, "reason": text }),
                "local_shell_call" => json!({ "type": answer, "id": id, "output": text }),
                "shell_call" => json!({ "type": answer, "call_id": id, "output": [{ "stdout": "", "stderr": text, "outcome": { "type": "exit", "exit_code": 1 } }] }),
                "apply_patch_call" => json!({ "type": answer, "call_id": id, "status": "failed", "output": text }),
                "computer_call" => json!({ "type": answer, "call_id": id, "output": { "type": "computer_screenshot", "image_url": NO_SCREEN } }),
                "tool_search_call" => json!({ "type": "tool_search_output", "call_id": id, "execution": "client", "tools": [] }),
                _ => json!({ "type": answer, "call_id": id, "output": text }),
            }
            .to_string()
        });
        Ok(results.chain(next.map(Into::into)).collect())
    }

    fn parts(&self, envelope: &str) -> Result<(Vec<Part>, bool)> {
        let response = Object::parse(envelope)?;
        let parts = json::elements(response.need("output")?)?.into_iter().map(|item| part(&Object::parse(item)?));
        Ok((parts.collect::<Result<_>>()?, !matches!(&*response.text("status"), "completed" | "")))
    }

    fn text_part(&self, text: &str, id: &str) -> Part {
        let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
        let message = json!({ "id": format!("msg_{id}"), "type": "message", "role": "assistant", "status": "completed", "content": content });
        Part { texts: vec![text.into()], ..Part::new(&message.to_string()) }
    }

    fn with_parts(&self, envelope: &str, parts: &[Part]) -> Result<String> {
        json::with(envelope, &[("output", &json::list(parts.iter().map(|part| &*part.json)))])
    }

    fn items(&self, reply: &Reply) -> Result<Vec<String>> {
        Ok(reply.parts.iter().map(|part| part.json.clone()).collect())
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::<stream::Events>::default()
    }

    fn opening(&self, envelope: &str) -> Result<Vec<String>> {
        let response = json::with(envelope, &[("output", "[]"), ("status", "\"in_progress\""), ("usage", "null")])?;
        Ok(["created", "in_progress"]
            .map(|stage| format!(r#"{{"type":"response.{stage}","response":{response}}}"#))
            .into())
    }

    fn events(&self, _: &str, part: &Part, index: u64) -> Result<Vec<String>> {
        stream::item_events(&Object::parse(&part.json)?, index)
    }

    fn closing(&self, envelope: &str) -> Result<Vec<String>> {
        let stage = if Object::parse(envelope)?.text("status") == "incomplete" { "incomplete" } else { "completed" };
        Ok(vec![format!(r#"{{"type":"response.{stage}","response":{envelope}}}"#)])
    }
}

fn part(item: &Object<'_>) -> Result<Part> {
    let (sort, part) = (item.text("type"), Part::new(item.json));
    let in_container =
        item.object("environment").ok().flatten().is_some_and(|place| place.text("type").starts_with("container"));
    let by_provider = in_container || item.text("execution") == "server" || sort == "clock_call";
    // Any item that waits for a result is a call, also of a type that is newer than this code.
    let waits = sort == "function_call" || sort.ends_with("_call") && item.get("call_id").is_some() && !by_provider;
    Ok(match &*sort {
        "message" | "" if item.get("role").is_some() => {
            Part { texts: Content::read(item.get("content"))?.texts, ..part }
        }
        "reasoning" => Part { seal: Some(item.text("id")), ..part },
        "current_time_reminder" => part,
        _ if waits || sort == REMOTE => {
            let name = item.text_or_json("name").unwrap_or_else(|| sort.trim_end_matches("_call").into());
            let arguments = match item
                .text_or_json("arguments")
                .or(item.text_or_json("action"))
                .or(item.text_or_json("operation"))
            {
                Some(arguments) => arguments,
                None => item.without(&["type", "id", "call_id", "name", "namespace", "status", "caller", "created_by"]),
            };
            let id = item.text_or_json("call_id").unwrap_or_else(|| item.text("id"));
            Part { call: Some((Call::new(id, name, arguments), sort)), ..part }
        }
        _ => Part { hosted: true, ..part },
    })
}
