//! One schema-constrained question to a Chat Completions endpoint, with a deadline, retries and a cache.

use std::{
    env, thread,
    time::{Duration, Instant},
};

use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::tls::{RootCerts, TlsConfig};
use wherefrom_core::judgement::{Endpoint, Judgement};

const CACHED_ANSWERS: usize = 4096;
const MOST_REPLY_BYTES: u64 = 1 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// The environment variable that a policy names for an API key is not set.
#[derive(Debug, thiserror::Error)]
#[error("the policy takes a model's API key from the environment variable {0}, which is not set")]
pub struct MissingKey(String);

pub(crate) struct Client {
    endpoint: Endpoint,
    key: Option<String>,
    agent: ureq::Agent,
    cache: Cache<blake3::Hash, Judgement>,
}

/// Why an attempt failed. It repeats nothing that the endpoint sent, which may echo a key or an attacker.
enum Fault {
    /// Another attempt may do better, after this pause if the endpoint asks for one.
    Passing(String, Option<Duration>),
    Final(String),
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
}

impl Client {
    pub fn new(endpoint: &Endpoint) -> Result<Self, MissingKey> {
        let key = |name: &String| {
            env::var(name)
                .ok()
                .map(|key| key.trim().to_owned())
                .filter(|key| !key.is_empty())
                .ok_or_else(|| MissingKey(name.clone()))
        };
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
        let config = ureq::Agent::config_builder().tls_config(tls).http_status_as_error(false).max_redirects(0).build();
        Ok(Self {
            key: endpoint.key_env.as_ref().map(key).transpose()?,
            endpoint: endpoint.clone(),
            agent: config.into(),
            cache: Cache::new(CACHED_ANSWERS),
        })
    }

    /// `read` turns the reply's text into a judgement, if it fits the schema.
    pub fn ask(
        &self,
        instructions: &str,
        data: &impl Serialize,
        schema: Value,
        read: impl Fn(&str) -> Option<Judgement>,
    ) -> Result<Judgement, String> {
        let data = serde_json::to_string(data).map_err(|error| error.to_string())?;
        let body = json!({
            "model": self.endpoint.model,
            "messages": [{ "role": "system", "content": instructions }, { "role": "user", "content": data }],
            "response_format": { "type": "json_schema", "json_schema": { "name": "answer", "strict": true, "schema": schema } },
        })
        .to_string();
        let key = blake3::hash(body.as_bytes());
        if let Some(judgement) = self.cache.get(&key) {
            return Ok(judgement);
        }
        let deadline = Instant::now() + Duration::from_secs_f64(self.endpoint.timeout);
        let (mut retries, mut pause) = (self.endpoint.retries, FIRST_PAUSE);
        loop {
            let misfit = || Fault::Passing("its reply does not fit the schema".into(), None);
            match self.attempt(&body, deadline).and_then(|text| read(&text).ok_or_else(misfit)) {
                Ok(judgement) => {
                    self.cache.insert(key, judgement.clone());
                    return Ok(judgement);
                }
                Err(Fault::Passing(_, asked)) if retries > 0 && Instant::now() + asked.unwrap_or(pause) < deadline => {
                    thread::sleep(asked.unwrap_or(pause));
                    (retries, pause) = (retries - 1, pause * 2);
                }
                Err(Fault::Passing(why, _) | Fault::Final(why)) => return Err(why),
            }
        }
    }

    fn attempt(&self, body: &str, deadline: Instant) -> Result<String, Fault> {
        let failed = |error| match error {
            ureq::Error::Timeout(_) => Fault::Final(format!("it did not answer within {} s", self.endpoint.timeout)),
            error => Fault::Passing(format!("the connection failed ({error})"), None),
        };
        let url = format!("{}/chat/completions", self.endpoint.url.trim_end_matches('/'));
        let request = self
            .agent
            .post(url)
            .config()
            .timeout_global(Some(deadline.saturating_duration_since(Instant::now())))
            .build();
        let request =
            self.key.iter().fold(request, |request, key| request.header("authorization", format!("Bearer {key}")));
        let mut response = request.content_type("application/json").send(body).map_err(failed)?;
        let status = response.status();
        if !status.is_success() {
            let asked =
                response.headers().get("retry-after").and_then(|seconds| seconds.to_str().ok()?.parse::<u32>().ok());
            let why = format!("it answered {status}");
            let passing = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
            return Err(if passing {
                Fault::Passing(why, asked.map(|seconds| Duration::from_secs(seconds.into())))
            } else {
                Fault::Final(why)
            });
        }
        let reply = response.body_mut().with_config().limit(MOST_REPLY_BYTES).read_to_vec().map_err(failed)?;
        match serde_json::from_slice::<Completion>(&reply)
            .ok()
            .and_then(|completion| completion.choices.into_iter().next())
            .map(|choice| choice.message)
        {
            Some(Message { refusal: Some(refusal), .. }) if !refusal.is_empty() => {
                Err(Fault::Final("it refused".into()))
            }
            Some(Message { content: Some(text), .. }) => Ok(text),
            _ => Err(Fault::Passing("its reply is not a chat completion".into(), None)),
        }
    }
}

/// The schema of an object with just these properties, as strict structured output requires it.
pub(crate) fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}
