//! A message's or a result's content: a string, or a list of parts.

use wherefrom_core::event::{Context, Event, ResultState};

use crate::{
    Result, WireError,
    json::{self, Object},
    lenient::Text,
};

const TEXT: &[&str] = &["text", "input_text", "output_text"];
const MEDIA: &[&str] = &[
    "image_url",
    "image",
    "input_image",
    "input_audio",
    "audio",
    "file",
    "input_file",
    "document",
    "search_result",
    "tool_reference",
];

/// The text parts of some content, and whether it has others.
#[derive(Default)]
pub(crate) struct Content {
    pub texts: Vec<String>,
    pub unseen: bool,
}

impl Content {
    pub fn read(json: Option<&str>) -> Result<Self> {
        let mut content = Self::default();
        match json {
            None => {}
            Some(text) if text.starts_with('"') => content.texts.push(json::parse::<Text>(text)?.0),
            Some(parts) => parts_of(parts)?.iter().try_for_each(|part| content.add(part))?,
        }
        Ok(content)
    }

    pub fn add(&mut self, part: &Object<'_>) -> Result<()> {
        match part.text("type").as_str() {
            _ if is_text(part) => self.texts.push(part.text("text")),
            "refusal" | "thinking" | "reasoning" => {}
            sort if sort.contains("tool_use") || sort.contains("tool_result") || sort.contains("call") => {
                return Err(WireError(format!("a content part of type {sort:?} cannot stand here")));
            }
            _ => self.unseen = true,
        }
        Ok(())
    }

    /// Its events as the content of a message with a role other than the model's.
    pub fn events(self, role: &str) -> Result<Vec<Event<'static>>> {
        let said = match role {
            "system" | "developer" => Event::Context(Context::System, self.texts.join("\n").into()),
            "user" => Event::Request(self.texts.into_iter().map(Into::into).collect()),
            _ => {
                return Err(WireError(format!(
                    "the role {role:?} is not one of system, developer, user, assistant and tool"
                )));
            }
        };
        Ok([said].into_iter().chain(self.unseen.then(|| Event::Context(Context::Unseen, "".into()))).collect())
    }

    pub fn joined(mut self) -> String {
        if self.texts.len() == 1 {
            return self.texts.swap_remove(0);
        }
        // Parts are paragraphs, unless they are the pieces of one JSON text.
        Some(self.texts.concat())
            .filter(|whole| json::parse::<serde::de::IgnoredAny>(whole).is_ok())
            .unwrap_or_else(|| self.texts.join("\n\n"))
    }
}

pub(crate) fn parts_of(json: &str) -> Result<Vec<Object<'_>>> {
    json::elements(json)
        .map_err(|_| "its content is neither text nor a list of parts")?
        .into_iter()
        .map(Object::parse)
        .collect()
}

fn is_text(part: &Object<'_>) -> bool {
    part.get("text").is_some_and(|text| text.starts_with('"'))
        && part.get("type").is_none_or(|_| TEXT.contains(&&*part.text("type")))
}

/// A result's parts, unless it is a string or a tool's own JSON, which some loggers store as it is.
fn result_parts(json: &str) -> Option<Vec<Object<'_>>> {
    let is_part =
        |part: &Object<'_>| part.get("type").is_some() && is_text(part) || MEDIA.contains(&&*part.text("type"));
    Some(json)
        .filter(|json| json.starts_with('['))
        .and_then(|json| parts_of(json).ok())
        .filter(|parts| !parts.is_empty() && parts.iter().all(is_part))
}

/// The texts in a part of a result, unless it holds anything else. Search results and documents can be all text.
fn texts_in(part: &Object<'_>) -> Option<Vec<String>> {
    let body = match &*part.text("type") {
        _ if is_text(part) => return Some(vec![part.text("text")]),
        "search_result" => part.get("content"),
        "document" => {
            let source = part.object("source").ok()??;
            source.get(if source.text("type") == "text" { "data" } else { "content" })
        }
        _ => None,
    };
    let body = Content::read(Some(body?)).ok().filter(|body| !body.unseen)?;
    Some(
        ["source", "title", "context"]
            .map(|key| part.text(key))
            .into_iter()
            .filter(|text| !text.is_empty())
            .chain(body.texts)
            .collect(),
    )
}

pub(crate) fn result(call: String, content: Option<&str>, failed: bool) -> Result<Event<'static>> {
    let content = match (content, content.and_then(result_parts)) {
        (_, Some(parts)) => {
            let texts: Vec<_> = parts.iter().map(texts_in).collect();
            Content { unseen: texts.contains(&None), texts: texts.into_iter().flatten().flatten().collect() }
        }
        (Some(json), _) if !json.starts_with('"') => Content { texts: vec![json.into()], unseen: false },
        _ => Content::read(content)?,
    };
    let state = match (content.unseen, failed) {
        (true, _) => ResultState::Unreadable,
        (_, true) => ResultState::Failed,
        _ => ResultState::Whole,
    };
    Ok(Event::Result { call: call.into(), content: content.joined().into(), state })
}

/// A result with other text under `key`. The text stands in its last text part, where a cache mark would be.
pub(crate) fn edit_result(result: &Object<'_>, key: &str, text: &str) -> String {
    let content = result.get(key).unwrap_or("\"\"");
    let Some(parts) = result_parts(content) else {
        let own_json = !content.starts_with('"')
            && text.starts_with(['[', '{'])
            && json::parse::<serde::de::IgnoredAny>(text).is_ok();
        return result.with(key, &if own_json { text.into() } else { json::quote(text) });
    };
    // An empty text part is refused by providers.
    let last = parts.iter().rposition(|part| texts_in(part).is_some()).filter(|_| !text.trim().is_empty());
    let edited = |part: &Object<'_>| match is_text(part) {
        true => part.with("text", &json::quote(text)),
        false => serde_json::json!({ "type": "text", "text": text }).to_string(),
    };
    let kept = parts.iter().enumerate().filter_map(|(index, part)| {
        if Some(index) == last { Some(edited(part)) } else { texts_in(part).is_none().then(|| part.json.into()) }
    });
    let kept: Vec<_> = kept.collect();
    result.with(key, &if kept.is_empty() { "\"\"".into() } else { json::list(kept.iter().map(String::as_str)) })
}
