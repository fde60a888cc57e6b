//! Requests to the provider.

use axum::{
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, Uri, header},
};
use reqwest::Url;
use wherefrom_wire::Api;

use crate::{Gateway, MAX_BODY_BYTES, fault::Fault};

/// Headers that describe one connection or one body, not the message.
const OWN: &[&str] = &[
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "host",
    "content-length",
    "expect",
    "http2-settings",
    "alt-svc",
];

/// Where one client's request goes, and with which headers.
pub(crate) struct Upstream {
    method: Method,
    url: Url,
    pub headers: HeaderMap,
}

impl Upstream {
    pub fn new(gateway: &Gateway, apis: &[Api], method: Method, uri: &Uri, headers: &HeaderMap) -> Result<Self, Fault> {
        let provider = apis.iter().find_map(|api| gateway.config.upstreams.iter().find(|(served, _)| served == api));
        let mut url = provider
            .ok_or_else(|| Fault::new(StatusCode::NOT_FOUND, format!("no upstream is set for {}", uri.path())))?
            .1
            .clone();
        // A base URL as the SDKs take it ends in the version with which the path begins.
        let base = url.path().trim_end_matches('/');
        let base = base.strip_suffix("/v1").filter(|_| uri.path().starts_with("/v1/")).unwrap_or(base);
        url.set_path(&format!("{base}{}", uri.path()));
        url.set_query(uri.query());
        let mut headers = passed_on(headers);
        // The response has to be read, and the request has been decompressed.
        headers.insert(header::ACCEPT_ENCODING, header::HeaderValue::from_static("identity"));
        Ok(Self { method, url, headers })
    }

    pub async fn send(&self, gateway: &Gateway, body: Bytes) -> Result<reqwest::Response, Fault> {
        let request = gateway.http.request(self.method.clone(), self.url.clone()).headers(self.headers.clone());
        let response = if body.is_empty() { request } else { request.body(body) }.send().await?;
        if response.status().is_redirection() && response.status() != StatusCode::NOT_MODIFIED {
            return Err(Fault::new(
                StatusCode::BAD_GATEWAY,
                "the provider answered with a redirect, which would lead the client around the gateway; set the upstream to its final address",
            ));
        }
        Ok(response)
    }
}

pub(crate) fn passed_on(headers: &HeaderMap) -> HeaderMap {
    let kept =
        headers.iter().filter(|(name, _)| !OWN.contains(&name.as_str()) && !name.as_str().starts_with("x-wherefrom-"));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub(crate) fn is_compressed(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity")
}

pub(crate) fn is_stream(response: &reqwest::Response) -> bool {
    response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|sort| sort.as_bytes().to_ascii_lowercase().starts_with(b"text/event-stream"))
}

/// Counts a response's bytes against the limit.
pub(crate) fn within_limit(bytes: usize) -> Result<(), Fault> {
    let fault = || {
        Fault::new(
            StatusCode::BAD_GATEWAY,
            format!("the provider's response is over the limit of {MAX_BODY_BYTES} bytes"),
        )
    };
    (bytes <= MAX_BODY_BYTES).then_some(()).ok_or_else(fault)
}

pub(crate) async fn whole(mut response: reqwest::Response) -> Result<Vec<u8>, Fault> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        within_limit(body.len())?;
    }
    Ok(body)
}
