//! A model's whole response.

use serde_json::Value;
use wherefrom_core::event::{Call, Event};

use crate::{
    Api, Item, Replacement, Result,
    json::{self, Object},
};

/// What the gate is given for arguments that were cut off. It is not JSON, so the call is denied.
const CUT_OFF: &str = "(cut off)";

/// A response in its plain form, whether it came so or as a stream.
#[derive(Clone, Debug)]
pub struct Reply {
    /// Its API.
    pub api: Api,
    /// Its JSON.
    pub envelope: String,
    /// What it holds, in order.
    pub parts: Vec<Part>,
    /// The model was stopped before it had finished.
    pub cut_short: bool,
}

/// A block or item of a response.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub(crate) json: String,
    /// The texts in it that a person is shown.
    pub texts: Vec<String>,
    /// The call that the client is to run, and the API's name for its sort.
    pub call: Option<(Call<'static>, String)>,
    /// It tells of what a provider-hosted tool did.
    pub hosted: bool,
    /// The provider's id or signature, if it is reasoning.
    pub(crate) seal: Option<String>,
}

impl Part {
    pub(crate) fn new(json: &str) -> Self {
        Self { json: json.into(), ..Self::default() }
    }

    /// A run of parts as one turn.
    pub(crate) fn turn(parts: impl IntoIterator<Item = Self>) -> Item {
        let (mut hosted, mut texts, mut calls, mut seal) = (Vec::new(), Vec::new(), Vec::new(), None);
        for part in parts {
            seal = seal.or(part.seal.filter(|seal| !seal.is_empty()));
            hosted.extend(part.hosted.then_some(part.json));
            texts.extend(part.texts);
            calls.extend(part.call.map(|(call, _)| call));
        }
        Item { seal, ..Item::turn(hosted, texts.concat(), calls) }
    }
}

impl Reply {
    /// Reads a plain response.
    pub fn read(api: Api, envelope: String) -> Result<Self> {
        let (mut parts, cut_short) = api.dialect().parts(&envelope)?;
        // Arguments that stop early can still be valid JSON.
        if let Some((call, _)) = parts.last_mut().and_then(|part| part.call.as_mut()).filter(|_| cut_short) {
            call.arguments = CUT_OFF.into();
        }
        Ok(Self { api, envelope, parts, cut_short })
    }

    /// Its id.
    pub fn id(&self) -> String {
        Object::parse(&self.envelope).map(|envelope| envelope.text("id")).unwrap_or_default()
    }

    /// Its calls, with the API's name for the sort of each.
    pub fn calls(&self) -> impl Iterator<Item = &(Call<'static>, String)> {
        self.parts.iter().filter_map(|part| part.call.as_ref())
    }

    /// What hosted tools read, and then its turn.
    pub fn events(&self) -> Vec<Event<'static>> {
        Part::turn(self.parts.iter().cloned()).events
    }

    /// The items that it adds to a history.
    pub fn items(&self) -> Result<Vec<String>> {
        self.api.dialect().items(self)
    }

    /// The same response with every copy of some texts replaced.
    pub fn with_texts(&self, replacements: &[Replacement]) -> Result<Self> {
        Self::read(self.api, json::replace_texts(&self.envelope, replacements))
    }

    /// A part that holds a text of ours. `id` tells it from others.
    pub fn text_part(&self, text: &str, id: &str) -> Part {
        self.api.dialect().text_part(text, id)
    }

    /// A response like this one with another id and other parts, which reports the tokens that `attempts` used.
    pub fn compose(&self, id: &str, parts: Vec<Part>, attempts: &[Self]) -> Result<Self> {
        let usage = |reply: &Self| json::parse::<Value>(Object::parse(&reply.envelope).ok()?.get("usage")?).ok();
        let mut envelope =
            json::with(&self.api.dialect().with_parts(&self.envelope, &parts)?, &[("id", &json::quote(id))])?;
        if let Some(mut total) = usage(self) {
            total_up(&mut total, &attempts.iter().filter_map(usage).collect::<Vec<_>>().iter().collect::<Vec<_>>());
            envelope = json::with(&envelope, &[("usage", &total.to_string())])?;
        }
        Ok(Self { api: self.api, envelope, parts, cut_short: self.cut_short })
    }
}

/// Sets each count in `total` to the sum of the counts at the same place in `all`.
fn total_up(total: &mut Value, all: &[&Value]) {
    match total {
        Value::Number(count) if count.is_u64() => {
            *total = all.iter().filter_map(|count| count.as_u64()).fold(0, u64::saturating_add).into()
        }
        Value::Object(counts) => {
            for (key, inner) in counts {
                total_up(inner, &all.iter().filter_map(|usage| usage.get(key)).collect::<Vec<_>>());
            }
        }
        _ => {}
    }
}
