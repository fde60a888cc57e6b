//! Which requests are guarded, which pass, and which are refused. Nothing unknown is tunnelled.

use std::{net::IpAddr, sync::Arc};

use axum::{
    body::{Body, Bytes},
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, header, request::Parts, uri::Authority},
    response::{IntoResponse, Response},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use wherefrom_wire::Api;

use crate::{
    Gateway, MAX_BODY_BYTES,
    client::Client,
    exchange::{self, Incoming},
    fault::Fault,
    shadow,
    upstream::{self, Upstream},
};

const GUARDED: &[(&str, Api)] = &[
    ("/chat/completions", Api::Chat),
    ("/responses", Api::Responses),
    ("/responses/compact", Api::Responses),
    ("/v1/messages", Api::Messages),
];
/// Routes whose responses cannot hold a call.
const HARMLESS: &[&str] = &[
    "/embeddings",
    "/moderations",
    "/messages/count_tokens",
    "/responses/input_tokens",
    "/audio/speech",
    "/audio/transcriptions",
    "/audio/translations",
    "/images/generations",
];
/// The headers that tell callers apart.
const CALLER: &[&str] = &["authorization", "x-api-key", "api-key", "x-wherefrom-caller"];

pub(crate) async fn handle(State(gateway): State<Arc<Gateway>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let path = head.uri.path().trim_end_matches('/');
    let guarded =
        GUARDED.iter().find(|(ending, _)| path.ends_with(ending) && head.method == Method::POST).map(|(_, api)| *api);
    let anthropic = head.headers.contains_key("anthropic-version") || path.contains("/v1/messages");
    let api = guarded.unwrap_or(if anthropic { Api::Messages } else { Api::Chat });
    route(gateway.clone(), api, guarded.is_some(), head, body).await.unwrap_or_else(|fault| {
        gateway.metrics.refused(api, &fault);
        fault.response(api)
    })
}

async fn route(gateway: Arc<Gateway>, api: Api, guarded: bool, head: Parts, body: Body) -> Result<Response, Fault> {
    admit(&gateway, &head.headers)?;
    let (path, headers) = (head.uri.path().trim_end_matches('/'), &head.headers);
    if headers.get(header::UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return Err(Fault { status: StatusCode::UPGRADE_REQUIRED, ..Fault::bypass("a WebSocket") });
    }
    let harmless = match head.method {
        Method::GET => path
            .split('/')
            .take(4)
            .take_while(|segment| matches!(*segment, "" | "v1" | "openai" | "api" | "models"))
            .any(|segment| segment == "models"),
        Method::POST => HARMLESS.iter().any(|ending| path.ends_with(ending)),
        _ => false,
    };
    // The provider would resolve these to some other route.
    let misleads = path.contains('\\') || path.to_ascii_lowercase().replace("%2e", ".").contains("..");
    if !guarded && !harmless || misleads {
        return Err(Fault::bypass(&format!("{} {path}", head.method)));
    }
    let apis = if guarded || api == Api::Messages { &[api][..] } else { &[Api::Chat, Api::Responses] };
    let (upstream, body) =
        (Upstream::new(&gateway, apis, head.method.clone(), &head.uri, headers)?, read(headers, body).await?);
    if !guarded {
        let response = upstream.send(&gateway, body).await?;
        return Ok((
            response.status(),
            upstream::passed_on(response.headers()),
            Body::from_stream(response.bytes_stream()),
        )
            .into_response());
    }
    let asking = headers.get("x-wherefrom-ask").map(|mode| mode.to_str().unwrap_or_default().parse()).transpose();
    let asking = asking.map_err(|hint| {
        Fault::new(StatusCode::BAD_REQUEST, format!("the header x-wherefrom-ask is unknown: {hint}"))
    })?;
    let caller = CALLER
        .iter()
        .map(|name| headers.get(*name).map(|value| value.as_bytes().escape_ascii().to_string()).unwrap_or_default());
    let caller = caller.collect::<Vec<_>>().join("\n");
    let mut incoming = Incoming {
        api,
        body,
        caller,
        asking: asking.unwrap_or(gateway.config.asking),
        upstream,
        compacts: path.ends_with("/compact"),
    };
    let work = async move |mut client: Client| {
        let (mut span, _open) = (gateway.tracer.start(api, &mut incoming.upstream.headers), gateway.metrics.open());
        let outcome = match gateway.config.shadow {
            true => shadow::run(&gateway, incoming, &mut client, &mut span).await,
            false => exchange::run(&gateway, incoming, &mut client, &mut span).await,
        };
        match outcome {
            Ok(()) => gateway.metrics.answered(api, client.status),
            Err(fault) => {
                gateway.metrics.refused(api, &fault);
                client.fail(&fault).await;
            }
        }
        span.end(client.status);
    };
    Ok(Client::serve(api, work).await)
}

/// Checks the token. Without one the gateway is on loopback, where a web page must not reach it under another name.
pub(crate) fn admit(gateway: &Gateway, headers: &HeaderMap) -> Result<(), Fault> {
    let host = || headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_local =
        |host: Authority| host.host() == "localhost" || host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    match &gateway.config.token {
        Some(token) if is_token(headers.get("x-wherefrom-token").map_or(&[], |given| given.as_bytes()), token) => {
            Ok(())
        }
        Some(_) => Err(Fault::new(StatusCode::UNAUTHORIZED, "the header x-wherefrom-token is missing or wrong")),
        None if host().is_none_or(is_local) => Ok(()),
        None => Err(Fault::new(
            StatusCode::FORBIDDEN,
            "a gateway that is reached by a name other than localhost needs WHEREFROM_TOKEN",
        )),
    }
}

/// Hashes compare in constant time.
pub(crate) fn is_token(given: &[u8], token: &str) -> bool {
    blake3::hash(given) == blake3::hash(token.as_bytes())
}

async fn read(headers: &HeaderMap, body: Body) -> Result<Bytes, Fault> {
    let too_large = || {
        Fault::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the request is over the limit of {MAX_BODY_BYTES} bytes"))
    };
    if upstream::is_compressed(headers) {
        return Err(Fault::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the request's content-encoding is neither gzip nor zstd",
        ));
    }
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => Err(Fault::new(StatusCode::BAD_REQUEST, format!("the request's body cannot be read: {error}"))),
    }
}
