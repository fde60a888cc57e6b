//! OpenTelemetry: one span for each guarded request, sent over OTLP if its standard variables name an endpoint.

#![cfg_attr(not(feature = "opentelemetry"), expect(unused_variables, reason = "without the feature a span is nothing"))]

use axum::http::{HeaderMap, StatusCode};
#[cfg(feature = "opentelemetry")]
use opentelemetry::{
    KeyValue,
    propagation::TextMapPropagator,
    trace::{Span as _, SpanKind, Status, TraceContextExt, Tracer as _, TracerProvider},
};
#[cfg(feature = "opentelemetry")]
use opentelemetry_sdk::{Resource, propagation::TraceContextPropagator, trace};
use wherefrom_wire::Api;

#[derive(Default)]
pub(crate) struct Tracer(#[cfg(feature = "opentelemetry")] Option<trace::SdkTracerProvider>);

#[derive(Default)]
pub(crate) struct Span(#[cfg(feature = "opentelemetry")] Option<trace::Span>);

impl Tracer {
    /// Call it outside the runtime.
    pub fn from_environment() -> Result<Self, String> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        if !is_set("OTEL_EXPORTER_OTLP_ENDPOINT") && !is_set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
            return Ok(Self::default());
        }
        #[cfg(feature = "opentelemetry")]
        {
            let exporter =
                opentelemetry_otlp::SpanExporter::builder().with_http().build().map_err(|error| error.to_string())?;
            let resource = if is_set("OTEL_SERVICE_NAME") {
                Resource::builder()
            } else {
                Resource::builder().with_service_name("wherefrom")
            };
            Ok(Self(Some(
                trace::SdkTracerProvider::builder()
                    .with_resource(resource.build())
                    .with_batch_exporter(exporter)
                    .build(),
            )))
        }
        #[cfg(not(feature = "opentelemetry"))]
        Err("this build lacks the `opentelemetry` feature".into())
    }

    /// Starts a span below the one in the headers, and makes it the provider's parent.
    pub fn start(&self, api: Api, headers: &mut HeaderMap) -> Span {
        #[cfg(feature = "opentelemetry")]
        if let Some(provider) = &self.0 {
            let header = |name: &str| Some((name.to_owned(), headers.get(name)?.to_str().ok()?.to_owned()));
            let mut carried: std::collections::HashMap<_, _> =
                ["traceparent", "tracestate"].into_iter().filter_map(header).collect();
            let (tracer, propagator) = (provider.tracer("wherefrom"), TraceContextPropagator::new());
            let parent = propagator.extract(&carried);
            let span = tracer
                .span_builder(format!("wherefrom {}", api.name()))
                .with_kind(SpanKind::Server)
                .start_with_context(&tracer, &parent);
            propagator.inject_context(&parent.with_remote_span_context(span.span_context().clone()), &mut carried);
            headers.extend(carried.get("traceparent").and_then(|own| {
                Some((axum::http::HeaderName::from_static("traceparent"), own.parse::<axum::http::HeaderValue>().ok()?))
            }));
            return Span(Some(span));
        }
        Span::default()
    }

    /// Sends the last spans. Call it outside the runtime.
    pub fn stop(&self) {
        #[cfg(feature = "opentelemetry")]
        if let Some(Err(error)) = self.0.as_ref().map(trace::SdkTracerProvider::shutdown) {
            log::warn!("the last spans were not sent: {error}");
        }
    }
}

impl Span {
    pub fn model(&mut self, name: impl FnOnce() -> String) {
        #[cfg(feature = "opentelemetry")]
        if let Some(span) = &mut self.0 {
            span.set_attribute(KeyValue::new("gen_ai.request.model", name()));
        }
    }

    pub fn event(&mut self, name: &'static str, attributes: impl FnOnce() -> [(&'static str, String); 2]) {
        #[cfg(feature = "opentelemetry")]
        if let Some(span) = &mut self.0 {
            span.add_event(name, attributes().map(|(key, value)| KeyValue::new(key, value)).into());
        }
    }

    pub fn end(self, status: StatusCode) {
        #[cfg(feature = "opentelemetry")]
        if let Some(mut span) = self.0 {
            span.set_attribute(KeyValue::new("http.response.status_code", i64::from(status.as_u16())));
            span.set_status(if status.is_server_error() { Status::error("") } else { Status::Unset });
        }
    }
}
