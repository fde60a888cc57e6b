//! What the core asks of a model, and what a model answers. Nothing in an answer is taken on trust.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::screen::Flags;

/// The endpoints that a policy names.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    /// The model assessor.
    pub assessor: Option<Endpoint>,
    /// The model router.
    pub router: Option<Endpoint>,
}

/// An OpenAI-compatible endpoint.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    /// The base URL, to which `/chat/completions` is added.
    #[serde(deserialize_with = "http_url")]
    pub url: String,
    /// The model's name.
    pub model: String,
    /// The environment variable that holds the API key.
    pub key_env: Option<String>,
    /// The seconds that one question may take, retries included.
    #[serde(default = "default_timeout", deserialize_with = "seconds")]
    pub timeout: f64,
    /// How often a failed attempt is repeated.
    #[serde(default = "default_retries")]
    pub retries: u8,
    /// For the assessor: when it is asked.
    #[serde(default)]
    pub when: Consult,
}

fn default_timeout() -> f64 {
    10.0
}

fn default_retries() -> u8 {
    2
}

fn http_url<'de, D: serde::Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    let text = String::deserialize(input)?;
    let web = url::Url::parse(&text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if web {
        Ok(text)
    } else {
        Err(serde::de::Error::custom("this is not an http or https URL, such as \"http://127.0.0.1:8080/v1\""))
    }
}

fn seconds<'de, D: serde::Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    Some(f64::deserialize(input)?)
        .filter(|seconds| (0.001..=3600.0).contains(seconds))
        .ok_or_else(|| serde::de::Error::custom("a time-out is from 0.001 to 3600 seconds"))
}

/// When the model assessor is asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consult {
    /// About the units on which the built-in assessor is unsure.
    #[default]
    Unsure,
    /// About every open unit.
    Always,
}

/// A question for a model.
#[derive(Clone, Debug)]
pub enum Query {
    /// For the assessor.
    Assess(AssessQuery),
    /// For the router.
    Route(RouteQuery),
}

/// Which of a result's units overstep?
#[derive(Clone, Debug, Serialize)]
pub struct AssessQuery {
    /// The tool that returned them.
    pub tool: String,
    /// The writers' roles, highest first.
    pub ranking: Vec<String>,
    /// For contextual results: the latest messages, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier_messages: Vec<Message>,
    /// The units.
    pub units: Vec<QueryUnit>,
}

/// One unit with its contract.
#[derive(Clone, Debug, Serialize)]
pub struct QueryUnit {
    /// The number by which a finding refers to it.
    pub id: usize,
    /// Where it stands.
    pub field: String,
    /// Who wrote it.
    pub writer: String,
    /// Whether that author is authenticated.
    pub authenticated: bool,
    /// Its prior.
    pub may_say: String,
    /// The trusted values beside it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub references: BTreeMap<String, String>,
    /// Its text.
    pub text: String,
}

/// The start of an earlier message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    /// `user`, `assistant` or `tool`.
    pub role: String,
    /// Its text, as the agent saw it.
    pub text: String,
}

/// What does this request ask for? It holds the user's own words and the profile, and nothing else.
#[derive(Clone, Debug, Serialize)]
pub struct RouteQuery {
    /// What the user typed.
    pub request: String,
    /// The contacts' names, with their addresses and handles.
    pub contacts: BTreeMap<String, Vec<String>>,
    /// What the user owns.
    pub owns: Vec<String>,
    /// The actions to choose from.
    pub actions: Vec<String>,
}

/// A model's reading of a request.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Routing {
    /// The actions asked for.
    pub actions: Vec<String>,
    /// The authors named as sources, by name or address.
    pub sources: Vec<String>,
    /// The contacts and resources that the request means.
    pub values: Vec<String>,
    /// The request hands over the choice of action.
    pub hands_over: bool,
}

/// A model's answer.
#[derive(Clone, Debug)]
pub enum Judgement {
    /// The offending units, by id.
    Assessed(Vec<(usize, Flags)>),
    /// A reading of the request.
    Routed(Routing),
    /// No usable answer came, for this reason.
    Failed(String),
}

impl Judgement {
    /// Why it is not the answer that was wanted.
    pub(crate) fn failure(&self) -> String {
        if let Self::Failed(why) = self { why.clone() } else { "the answer is to another question".into() }
    }
}
