//! The gateway's own routes: health, metrics, questions and reloading.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::json;
use wherefrom::Answer;
use wherefrom_wire::Api;

use crate::{Gateway, fault::Fault, routes};

const MOST_LISTED: usize = 1000;

type Shared = State<Arc<Gateway>>;

pub(crate) fn routes() -> Router<Arc<Gateway>> {
    Router::new()
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .route("/wherefrom/questions", get(questions))
        .route("/wherefrom/questions/{id}", post(answer))
        .route("/wherefrom/reload", post(reload))
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        self.response(Api::Chat)
    }
}

/// It needs no token, so it gives no details.
async fn health(State(gateway): Shared) -> Response {
    match gateway.blocking(|| gateway.journal.ping()).await {
        Ok(()) => Json(json!({ "status": "ok", "shadow": gateway.config.shadow })).into_response(),
        Err(_) => {
            (StatusCode::SERVICE_UNAVAILABLE, Json(json!({ "status": "the journal does not answer" }))).into_response()
        }
    }
}

async fn metrics(State(gateway): Shared, headers: HeaderMap) -> Result<Response, Fault> {
    if !gateway.config.token.as_ref().is_some_and(|token| routes::is_token(bearer(&headers), token)) {
        routes::admit(&gateway, &headers)?;
    }
    Ok((
        [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        gateway.metrics.render(),
    )
        .into_response())
}

async fn questions(State(gateway): Shared, headers: HeaderMap) -> Result<Response, Fault> {
    authorise(&gateway, &headers)?;
    Ok(Json(json!({ "questions": gateway.blocking(|| gateway.journal.pending(MOST_LISTED)).await? })).into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply {
    answer: Answer,
}

async fn answer(
    State(gateway): Shared,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Fault> {
    authorise(&gateway, &headers)?;
    let reply: Reply = serde_json::from_slice(&body).map_err(|error| {
        Fault::new(
            StatusCode::BAD_REQUEST,
            format!("send {{\"answer\": \"once\"}} or {{\"answer\": \"refuse\"}}: {error}"),
        )
    })?;
    match gateway
        .blocking(|| Ok::<_, Fault>((gateway.journal.settle(&id, reply.answer)?, gateway.journal.question(&id)?)))
        .await?
    {
        (true, question) => {
            gateway.answered.notify_waiters();
            Ok(Json(question).into_response())
        }
        (false, Some(_)) => Err(Fault::new(StatusCode::CONFLICT, "this question has been answered already")),
        (false, None) => Err(Fault::new(StatusCode::NOT_FOUND, "there is no such question")),
    }
}

async fn reload(State(gateway): Shared, headers: HeaderMap) -> Result<Response, Fault> {
    authorise(&gateway, &headers)?;
    gateway.reload().await.map_err(|error| {
        Fault::new(StatusCode::UNPROCESSABLE_ENTITY, format!("the old policy stays in force:\n{error}"))
    })?;
    Ok(Json(json!({ "status": "reloaded" })).into_response())
}

fn bearer(headers: &HeaderMap) -> &[u8] {
    headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer ")).unwrap_or_default()
}

fn authorise(gateway: &Gateway, headers: &HeaderMap) -> Result<(), Fault> {
    match &gateway.config.approval_token {
        Some(token) if routes::is_token(bearer(headers), token) => Ok(()),
        Some(_) => {
            Err(Fault::new(StatusCode::UNAUTHORIZED, "send the approval token as `Authorization: Bearer TOKEN`"))
        }
        None => Err(Fault::new(
            StatusCode::UNAUTHORIZED,
            "this route is off until the gateway is started with WHEREFROM_APPROVAL_TOKEN",
        )),
    }
}
