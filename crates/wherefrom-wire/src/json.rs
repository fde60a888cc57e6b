//! Reads and edits JSON as text.

use std::{fmt, ops::Range};

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use crate::{Result, WireError, lenient::Text};

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    // A position inside one message would be taken for a position in the file.
    serde_json::from_str(json).map_err(|error| error.to_string().split(" at line ").next().unwrap_or_default().into())
}

pub(crate) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(crate) fn list<'a>(elements: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", elements.into_iter().collect::<Vec<_>>().join(","))
}

pub(crate) fn elements(json: &str) -> Result<Vec<&str>> {
    Ok(parse::<Vec<&RawValue>>(json)?.into_iter().map(RawValue::get).collect())
}

/// Where a slice of `whole` stands in it.
pub(crate) fn range(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr().saturating_sub(whole.as_ptr().addr());
    start..start + part.len()
}

pub(crate) fn splice(whole: &str, range: Range<usize>, with: &str) -> String {
    [whole.get(..range.start).unwrap_or_default(), with, whole.get(range.end..).unwrap_or_default()].concat()
}

/// An object's entries. One that repeats a key is refused, since readers disagree on which counts.
pub(crate) struct Object<'a> {
    pub json: &'a str,
    entries: Vec<(String, &'a RawValue)>,
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Result<Self> {
        let Entries(entries) = parse(json)?;
        let mut keys: Vec<_> = entries.iter().map(|(key, _)| key).collect();
        keys.sort_unstable();
        match keys.array_windows().find(|[a, b]| a == b) {
            Some([key, _]) => Err(WireError(format!("it repeats the key {key:?}"))),
            None => Ok(Self { json, entries }),
        }
    }

    /// The JSON text of a value, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.raw(key).filter(|value| *value != "null")
    }

    fn raw(&self, key: &str) -> Option<&'a str> {
        self.entries.iter().find(|(name, _)| name == key).map(|(_, value)| value.get())
    }

    pub fn need(&self, key: &str) -> Result<&'a str> {
        self.get(key).ok_or_else(|| WireError(format!("it has no `{key}`")))
    }

    /// A string's text; empty for anything else.
    pub fn text(&self, key: &str) -> String {
        self.get(key).and_then(|value| parse::<Text>(value).ok()).map(|text| text.0).unwrap_or_default()
    }

    /// A string's text, or else the value's own JSON: how arguments and ids come.
    pub fn text_or_json(&self, key: &str) -> Option<String> {
        self.get(key).map(|value| if value.starts_with('"') { self.text(key) } else { value.into() })
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.get(key)?.parse().ok()
    }

    pub fn object(&self, key: &str) -> Result<Option<Self>> {
        self.get(key).map(Self::parse).transpose()
    }

    pub fn list(&self, key: &str) -> Result<Vec<&'a str>> {
        self.get(key)
            .map_or(Ok(Vec::new()), |list| elements(list).map_err(|_| WireError(format!("its `{key}` is not a list"))))
    }

    /// The object with this JSON text under a key.
    pub fn with(&self, key: &str, value: &str) -> String {
        let end = self.json.rfind('}').unwrap_or_default();
        match self.raw(key) {
            Some(old) => splice(self.json, range(self.json, old), value),
            None => splice(
                self.json,
                end..end,
                &format!("{}{}:{value}", if self.entries.is_empty() { "" } else { "," }, quote(key)),
            ),
        }
    }

    pub fn without(&self, keys: &[&str]) -> String {
        let kept = self.entries.iter().filter(|(name, _)| !keys.contains(&name.as_str()));
        format!("{{{}}}", kept.map(|(name, value)| format!("{}:{value}", quote(name))).collect::<Vec<_>>().join(","))
    }
}

/// An object with each JSON text under its key.
pub(crate) fn with(json: &str, changes: &[(&str, &str)]) -> Result<String> {
    changes.iter().try_fold(json.to_owned(), |json, (key, value)| Ok(Object::parse(&json)?.with(key, value)))
}

struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        input.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

/// A text, and what is to stand in its place.
pub type Replacement = (String, String);

/// The JSON with every copy of some texts replaced, where the APIs keep text. A call stays as it was judged.
pub(crate) fn replace_texts(json: &str, replacements: &[Replacement]) -> String {
    fn may_hold_text((key, value): &(String, &RawValue)) -> bool {
        match value.get().starts_with('"') {
            true => matches!(&**key, "text" | "content" | "delta"),
            false => !matches!(&**key, "input" | "arguments" | "action" | "operation" | "tool_calls" | "summary"),
        }
    }
    fn find<'a>(json: &'a str, depth: u8, replacements: &'a [Replacement], found: &mut Vec<(&'a str, &'a str)>) {
        let inner = match json.trim_start().as_bytes().first() {
            Some(b'{') if depth > 0 => parse(json).map(|Entries(entries)| {
                entries.into_iter().filter(may_hold_text).map(|(_, value)| value.get()).collect()
            }),
            Some(b'[') if depth > 0 => elements(json),
            _ => {
                let text = parse::<Text>(json).ok();
                let replacement = replacements.iter().find(|(old, _)| text.as_ref().is_some_and(|text| text.0 == *old));
                return found.extend(replacement.map(|(_, new)| (json, new.as_str())));
            }
        };
        inner.into_iter().flatten().for_each(|value| find(value, depth - 1, replacements, found));
    }
    let mut found = Vec::new();
    if !replacements.is_empty() {
        find(json, 6, replacements, &mut found);
    }
    found.iter().rev().fold(json.into(), |edited, (old, new)| splice(&edited, range(json, old), &quote(new)))
}
