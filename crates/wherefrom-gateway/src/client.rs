//! The way back to the client: one whole response, or one stream.

use std::convert::Infallible;

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use tokio::sync::{mpsc, oneshot};
use wherefrom_wire::{Api, Writer};

use crate::fault::Fault;

/// How many chunks may wait for a slow client before the provider is made to wait too.
const BUFFERED: usize = 8;

pub(crate) struct Client {
    api: Api,
    head: Option<oneshot::Sender<(StatusCode, HeaderMap, Option<Bytes>)>>,
    body: mpsc::Sender<Bytes>,
    /// The headers for the response, once it starts.
    pub headers: HeaderMap,
    pub status: StatusCode,
    pub writer: Writer,
}

impl Client {
    /// Runs `work` until it ends or the client goes away, and returns the response that it starts.
    pub async fn serve<F: Future<Output = ()> + Send + 'static>(api: Api, work: impl FnOnce(Self) -> F) -> Response {
        let ((head, started), (body, mut chunks)) = (oneshot::channel(), mpsc::channel(BUFFERED));
        let watched = body.clone();
        let work = work(Self {
            api,
            head: Some(head),
            body,
            headers: HeaderMap::new(),
            status: StatusCode::OK,
            writer: Writer::new(api),
        });
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = work => {}
                () = watched.closed() => {}
            }
        });
        match started.await {
            Ok((status, headers, Some(whole))) => (status, headers, Body::from(whole)).into_response(),
            Ok((status, headers, None)) => {
                let chunks = futures_util::stream::poll_fn(move |context| {
                    chunks.poll_recv(context).map(|chunk| chunk.map(Ok::<_, Infallible>))
                });
                (status, headers, Body::from_stream(chunks)).into_response()
            }
            Err(_) => Fault::new(StatusCode::INTERNAL_SERVER_ERROR, "the request could not be checked").response(api),
        }
    }

    /// Whether a stream has begun, so that only events can follow.
    pub fn is_streaming(&self) -> bool {
        self.head.is_none()
    }

    pub fn whole(&mut self, body: impl Into<Bytes>) {
        self.start("application/json", Some(body.into()));
    }

    pub fn start_stream(&mut self) {
        self.start("text/event-stream", None);
    }

    fn start(&mut self, content_type: &'static str, body: Option<Bytes>) {
        if let Some(head) = self.head.take() {
            self.headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
            // If the client has gone, the work is about to be dropped.
            let _ = head.send((self.status, std::mem::take(&mut self.headers), body));
        }
    }

    pub async fn send(&mut self, chunk: Bytes) {
        self.start_stream();
        if !chunk.is_empty() {
            let _ = self.body.send(chunk).await;
        }
    }

    /// Sends what the writer has written.
    pub async fn flush(&mut self) {
        let written = self.writer.take();
        self.send(written.into()).await;
    }

    pub async fn keep_alive(&mut self) {
        self.writer.keep_alive();
        self.flush().await;
    }

    pub async fn fail(&mut self, fault: &Fault) {
        self.status = fault.status;
        if self.is_streaming() {
            self.writer.fail(fault.status.as_u16(), &fault.to_string());
            self.flush().await;
        } else {
            self.headers.remove(header::CONTENT_TYPE);
            self.headers.remove(header::CONTENT_ENCODING);
            self.whole(self.api.error(fault.status.as_u16(), &fault.to_string()));
        }
    }
}
