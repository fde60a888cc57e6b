//! Strings and lists as clients and loggers really write them.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

/// A string that may hold half a surrogate pair, as text cut short by JavaScript does. That half becomes U+FFFD.
pub(crate) struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        // Only when asked for bytes does `serde_json` accept a lone surrogate.
        input.deserialize_bytes(Scalar).map(Self)
    }
}

struct Scalar;

impl de::Visitor<'_> for Scalar {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), Into::into))
    }
}

/// A list whose elements are left unread, or a string in its place.
pub(crate) enum List<'a> {
    Elements(Vec<&'a serde_json::value::RawValue>),
    Text(String),
}

impl<'de: 'a, 'a> Deserialize<'de> for List<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::Text(String::new()))
    }
}

impl<'de: 'a, 'a> de::Visitor<'de> for List<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of messages")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self::Text(text.into()))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Self::Elements)
    }
}
