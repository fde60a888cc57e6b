//! A policy file as it is written.

use std::{collections::BTreeMap, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer,
    de::{
        self, IntoDeserializer,
        value::{MapAccessDeserializer, SeqAccessDeserializer},
    },
};
use toml::Spanned;

use super::{Access, FieldKind, Harm, Kind};
use crate::{
    judgement::Models,
    screen::{Prior, Response},
};

pub type Text = Spanned<String>;
pub type Table<T> = BTreeMap<Text, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Layer {
    pub strict: Option<bool>,
    pub standing: Many<Text>,
    pub errors: Many<Text>,
    pub paths: Paths,
    pub shared_hosts: BTreeMap<String, usize>,
    pub words: BTreeMap<String, Table<Many<Text>>>,
    pub tools: Table<Tool>,
    pub contracts: Table<Contract>,
    pub screen: Screen,
    pub models: Models,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Screen {
    pub response: Option<Spanned<Response>>,
    pub workspace: Option<Vec<String>>,
    pub accept_contracts: Many<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Paths {
    pub base: Option<String>,
    pub protected: Vec<Text>,
    pub public: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    pub action: Many<Text>,
    pub harm: Option<Harm>,
    pub params: Table<Short<Param>>,
    pub result: Option<Text>,
    pub place: Option<Text>,
    pub writes: Option<Text>,
    pub confirms: Many<Text>,
    pub deferred: Option<Text>,
    pub errors: Many<Text>,
    pub saves: Option<Text>,
    pub idempotent: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Param {
    pub kind: Kind,
    pub floor: Many<Floor>,
    pub constant: Option<toml::Value>,
    pub one_of: Option<Vec<toml::Value>>,
    pub of: Option<Text>,
    pub access: Option<Access>,
    pub from: Option<Text>,
    pub ceiling: Option<f64>,
    pub action: Option<Text>,
    pub context: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Floor {
    Request,
    Named,
    Record,
    Delegated,
    Free,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    pub format: Format,
    pub pattern: Option<Text>,
    pub by: Option<Text>,
    pub store: Option<String>,
    pub prior: Option<Prior>,
    pub about: Option<String>,
    pub response: Option<Response>,
    #[serde(default)]
    pub ranking: Vec<String>,
    #[serde(default)]
    pub fields: Table<Short<Field>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Field {
    pub by: Option<String>,
    pub kind: Option<FieldKind>,
    pub of: Option<String>,
    pub secret: bool,
    pub format: Option<Format>,
    pub pattern: Option<Text>,
    pub author: Option<String>,
    pub verified: bool,
    pub name: Option<String>,
    pub prior: Option<Prior>,
    pub about: Option<String>,
    pub response: Option<Response>,
    pub one_of: Option<Vec<String>>,
    pub max_length: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Json,
    Yaml,
    Python,
    Html,
    Markdown,
    Text,
    Mail,
    Pattern,
}

/// A table that may be written as the value of its main key alone.
pub trait Abbreviated {
    const KEY: &str;
}

impl Abbreviated for Param {
    const KEY: &str = "kind";
}

impl Abbreviated for Field {
    const KEY: &str = "by";
}

pub struct Short<T>(pub T);

impl<'de, T: Abbreviated + Deserialize<'de>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);
        impl<'de, T: Abbreviated + Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = T;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(out, "a table, or the text of its `{}`", T::KEY)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
                let table = toml::Table::from_iter([(T::KEY.to_owned(), text.into())]);
                T::deserialize(table).map_err(|error| E::custom(error.message()))
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }
        input.deserialize_any(Visitor(PhantomData)).map(Short)
    }
}

/// A list that may be written as its one element.
pub struct Many<T>(pub Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// A list element that can be made from a lone string.
pub trait Element: Sized {
    fn from_text<E: de::Error>(text: &str, span: std::ops::Range<usize>) -> Result<Self, E>;
}

impl Element for Text {
    fn from_text<E: de::Error>(text: &str, span: std::ops::Range<usize>) -> Result<Self, E> {
        Ok(Spanned::new(span, text.into()))
    }
}

impl Element for Floor {
    fn from_text<E: de::Error>(text: &str, _: std::ops::Range<usize>) -> Result<Self, E> {
        Self::deserialize(text.into_deserializer())
    }
}

impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Either<T>(Result<Vec<T>, String>);
        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Either<T> {
            type Value = Self;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a string or a list of strings")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
                Ok(Self(Err(text.into())))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(|list| Self(Ok(list)))
            }
        }
        impl<'de, T: Deserialize<'de>> Deserialize<'de> for Either<T> {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_any(Self(Ok(Vec::new())))
            }
        }
        let either = Spanned::<Either<T>>::deserialize(input)?;
        let span = either.span();
        either.into_inner().0.or_else(|text| T::from_text(&text, span).map(|only| vec![only])).map(Many)
    }
}
