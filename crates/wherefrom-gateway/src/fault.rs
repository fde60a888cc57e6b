//! Why the gateway itself refuses or fails a request.

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use wherefrom_store::StoreError;
use wherefrom_wire::{Api, WireError};

#[derive(Debug, thiserror::Error)]
#[error("wherefrom: {message}")]
pub(crate) struct Fault {
    pub status: StatusCode,
    pub message: String,
}

impl Fault {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn request(fault: WireError) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("the request cannot be read: {fault}"))
    }

    pub fn reply(fault: WireError) -> Self {
        Self::new(
            StatusCode::BAD_GATEWAY,
            format!("the provider's response cannot be checked, so no call in it was released: {fault}"),
        )
    }

    pub fn bypass(what: &str) -> Self {
        Self::new(
            StatusCode::FORBIDDEN,
            format!("{what} is refused, since a tool call could get past the gateway that way"),
        )
    }

    pub fn response(&self, api: Api) -> Response {
        (self.status, [(header::CONTENT_TYPE, "application/json")], api.error(self.status.as_u16(), &self.to_string()))
            .into_response()
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        // A URL can hold a key.
        let error = error.without_url();
        let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source())
            .last()
            .map(ToString::to_string);
        let status = if error.is_timeout() { StatusCode::GATEWAY_TIMEOUT } else { StatusCode::BAD_GATEWAY };
        Self::new(
            status,
            format!("the connection to the provider failed, and no call was released: {}", cause.unwrap_or_default()),
        )
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("nothing can be checked, so the request is refused: {error}"),
        )
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        StoreError::from(error).into()
    }
}

impl From<wherefrom::Error> for Fault {
    fn from(error: wherefrom::Error) -> Self {
        match error {
            wherefrom::Error::Store(error) => error.into(),
            wherefrom::Error::TooLarge(_) => Self::new(StatusCode::PAYLOAD_TOO_LARGE, error.to_string()),
            _ => Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string()),
        }
    }
}
