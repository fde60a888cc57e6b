//! A request's body, or a conversation that someone saved.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use wherefrom_core::event::{Context, Event};

use crate::{
    Api, Part, Reply, Result, WireError,
    content::Content,
    json::{self, Object},
    lenient::{List, Text},
    tools,
};

/// The parts of a request that wherefrom reads.
pub struct Request<'a> {
    /// Its API.
    pub api: Api,
    /// Its history.
    pub items: Vec<Cow<'a, str>>,
    body: &'a str,
    fields: Fields<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
struct Fields<'a> {
    #[serde(borrow)]
    messages: Option<List<'a>>,
    #[serde(borrow)]
    input: Option<List<'a>>,
    tools: Option<Vec<&'a RawValue>>,
    functions: Option<Vec<&'a RawValue>>,
    system: Option<&'a RawValue>,
    instructions: Option<&'a RawValue>,
    model: Option<&'a RawValue>,
    stream: Option<bool>,
    store: Option<bool>,
    n: Option<u64>,
    previous_response_id: Option<String>,
    background: Option<bool>,
    conversation: Option<&'a RawValue>,
    thread: Option<&'a RawValue>,
    mcp_servers: Option<Vec<&'a RawValue>>,
    prompt: Option<&'a RawValue>,
    web_search_options: Option<&'a RawValue>,
    // A log may keep these beside a request.
    id: Option<&'a RawValue>,
    role: Option<&'a RawValue>,
    choices: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
}

impl<'a> Request<'a> {
    /// Reads the body of a request to this API.
    pub fn parse(api: Api, body: &'a str) -> Result<Self> {
        Self::new(Some(api), body, Self::fields(body)?)
    }

    /// Reads a saved conversation in any of the APIs: a request's body, or a bare list of messages.
    pub fn saved(json: &'a str) -> Result<Self> {
        let bare = || Ok::<_, WireError>(Fields { messages: Some(json::parse(json)?), ..Fields::default() });
        let fields = if json.trim_start().starts_with('[') { bare()? } else { Self::fields(json)? };
        if fields.role.is_some() && fields.messages.is_none() {
            return Err("it is a single message; put a conversation's messages in one list".into());
        }
        let mut request = Self::new(None, json, fields)?;
        let replied = if request.api == Api::Responses { request.fields.output } else { request.fields.choices };
        if replied.is_some_and(|reply| reply.get() != "[]") {
            let api = if request.api == Api::Responses { request.api } else { Api::Chat };
            request.items.extend(Reply::read(api, json.into())?.items()?.into_iter().map(Cow::Owned));
        }
        Ok(request)
    }

    fn fields(body: &'a str) -> Result<Fields<'a>> {
        if body.trim_start().starts_with('[') {
            return Err("it is a list, not a JSON object".into());
        }
        serde_json::from_str(body).map_err(|error| {
            let what = if error.is_data() { "it is not a conversation" } else { "it is not valid JSON" };
            WireError(format!("{what}: {}", error.to_string().replace("at line 1 column", "at column")))
        })
    }

    fn new(api: Option<Api>, body: &'a str, mut fields: Fields<'a>) -> Result<Self> {
        let by_input = api.map_or(fields.messages.is_none() && fields.input.is_some(), |api| api == Api::Responses);
        let items: Vec<Cow<'a, str>> = match if by_input { fields.input.take() } else { fields.messages.take() } {
            Some(List::Elements(items)) => items.into_iter().map(|item| item.get().into()).collect(),
            Some(List::Text(text)) if by_input => {
                vec![format!(r#"{{"role":"user","content":{}}}"#, json::quote(&text)).into()]
            }
            Some(List::Text(_)) => return Err("its `messages` is not a list".into()),
            None if by_input => Vec::new(),
            None => return Err("it has no `messages`".into()),
        };
        let by_items = || Api::of(&items.iter().map(AsRef::as_ref).collect::<Vec<_>>());
        let api = api.or(by_input.then_some(Api::Responses)).or_else(by_items).unwrap_or(Api::Chat);
        Ok(Self { api, items, body, fields })
    }

    /// The id that a log gives it, as JSON.
    pub fn id(&self) -> Option<&'a RawValue> {
        self.fields.id
    }

    /// The model that it names.
    pub fn model(&self) -> String {
        self.fields
            .model
            .and_then(|model| json::parse::<Text>(model.get()).ok())
            .map(|model| model.0)
            .unwrap_or_default()
    }

    /// Whether it asks for a stream.
    pub fn streams(&self) -> bool {
        self.fields.stream == Some(true)
    }

    /// The response that it continues, whose history the provider holds.
    pub fn previous(&self) -> Option<&str> {
        self.fields.previous_response_id.as_deref().filter(|_| self.api == Api::Responses)
    }

    /// The feature by which a call could get past a proxy, if it uses one.
    pub fn bypass(&self) -> Option<&'static str> {
        let fields = &self.fields;
        let runs_unasked = |tool: &str| {
            tool.contains("\"mcp\"")
                && Object::parse(tool).is_ok_and(|tool| {
                    tool.text("type") == "mcp" && tool.get("require_approval").is_some_and(|when| when != "\"always\"")
                })
        };
        let uses = [
            (fields.n.is_some_and(|choices| choices > 1), "`n` above 1"),
            (fields.background == Some(true), "`background`"),
            (fields.conversation.is_some() && self.api == Api::Responses, "`conversation`"),
            (fields.thread.is_some() && self.api == Api::Messages, "`thread`"),
            (fields.mcp_servers.as_ref().is_some_and(|servers| !servers.is_empty()), "`mcp_servers`"),
            (self.tool_texts().any(runs_unasked), "an `mcp` tool whose `require_approval` is not \"always\""),
        ];
        uses.into_iter().find_map(|(used, name)| used.then_some(name))
    }

    /// The JSON of each tool that it offers.
    pub fn tool_texts(&self) -> impl Iterator<Item = &'a str> {
        self.fields.functions.iter().chain(&self.fields.tools).flatten().map(|tool| tool.get())
    }

    /// The event for its tools.
    pub fn tools(&self) -> Result<Event<'static>> {
        tools::event(&self.tool_texts().collect::<Vec<_>>())
            .map_err(|fault| WireError(format!("a tool is faulty: {fault}")))
    }

    /// The events for what the model reads outside the history.
    pub fn preamble(&self) -> Result<Vec<Event<'static>>> {
        let mut events = Vec::new();
        for prompt in self.fields.system.iter().chain(&self.fields.instructions) {
            events.extend(Content::read(Some(prompt.get()))?.events("system")?);
        }
        // Search models and stored prompts bring in text that no response shows.
        let unseen = self.fields.prompt.is_some() && self.api == Api::Responses
            || self.fields.web_search_options.is_some()
            || self.api == Api::Chat && self.model().contains("search");
        events.extend(unseen.then(|| Event::Context(Context::Unseen, "".into())));
        Ok(events)
    }

    /// All of its events, for a history that is judged whole.
    pub fn events(&self) -> Result<Vec<Event<'static>>> {
        let tools = self.tool_texts().next().map(|_| self.tools()).transpose()?;
        let held = self.previous().map(|_| Event::Context(Context::Unseen, "".into()));
        Ok(held.into_iter().chain(self.preamble()?).chain(tools).chain(self.api.events(&self.items)?).collect())
    }

    /// Of the items that a response adds to the history, those that the provider takes back.
    pub fn resendable(&self, reply: &Reply) -> Result<Vec<String>> {
        // A message with nothing in it is refused, and a model may well answer a denial with one.
        let is_blank = |part: &Part| !part.texts.is_empty() && part.texts.iter().all(|text| text.trim().is_empty());
        if self.api != Api::Responses && reply.parts.iter().all(is_blank) {
            return Ok(Vec::new());
        }
        let items = reply.items()?;
        if self.api != Api::Responses || self.fields.store != Some(false) {
            return Ok(items);
        }
        // Without storage an id refers to nothing, and reasoning can return only in its encrypted form.
        let items = items.iter().map(|item| Object::parse(item)).collect::<Result<Vec<_>>>()?;
        let kept =
            items.iter().filter(|item| item.text("type") != "reasoning" || item.get("encrypted_content").is_some());
        Ok(kept
            .map(|item| {
                if matches!(&*item.text("type"), "message" | "function_call") {
                    item.without(&["id"])
                } else {
                    item.json.into()
                }
            })
            .collect())
    }

    /// The body with another history, continuing another response if one is given.
    pub fn with_history(&self, items: &[impl AsRef<str>], previous: Option<&str>) -> Result<String> {
        let place = |index: usize| {
            if let Some(Cow::Borrowed(item)) = self.items.get(index) {
                Some(json::range(self.body, item))
            } else {
                None
            }
        };
        let items = items.iter().map(AsRef::as_ref);
        let body = match place(0).zip(place(self.items.len().saturating_sub(1))) {
            Some((first, last)) => {
                let separator = place(1).and_then(|second| self.body.get(first.end..second.start)).unwrap_or(",");
                let between = items.flat_map(|item| [separator, item]).skip(1);
                let pieces: Vec<_> =
                    self.body.get(..first.start).into_iter().chain(between).chain(self.body.get(last.end..)).collect();
                pieces.concat()
            }
            None => json::with(
                self.body,
                &[(if self.api == Api::Responses { "input" } else { "messages" }, &json::list(items))],
            )?,
        };
        match previous.filter(|_| previous != self.previous()) {
            Some(id) => json::with(&body, &[("previous_response_id", &json::quote(id))]),
            None => Ok(body),
        }
    }
}
