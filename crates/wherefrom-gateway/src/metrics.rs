//! What the operator is told: counters for Prometheus, and a line in the log for whatever was stopped.
//!
//! The log names tools, parameters and reasons. Values and texts may be secrets, so they stay in the journal.

use axum::http::StatusCode;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};
use wherefrom::{Decision, Flagged, Inert};
use wherefrom_wire::Api;

use crate::{fault::Fault, telemetry::Span};

type Labelled = Family<Vec<(&'static str, String)>, Counter>;

#[derive(Default)]
pub(crate) struct Metrics {
    registry: Registry,
    /// What begins a line in the log.
    mode: &'static str,
    requests: Labelled,
    calls: Labelled,
    units: Labelled,
    reloads: Labelled,
    images: Counter,
    retries: Counter,
    unchecked: Counter,
    open: Gauge,
}

/// A request that is being served.
pub(crate) struct Open(Gauge);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.dec();
    }
}

impl Metrics {
    pub fn new(shadow: bool) -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("wherefrom"),
            mode: if shadow { "shadow: " } else { "" },
            ..Self::default()
        };
        let registry = &mut metrics.registry;
        registry.register("requests", "Requests, by API and HTTP status", metrics.requests.clone());
        registry.register("calls", "Calls that the model proposed, by decision", metrics.calls.clone());
        registry.register("flagged_units", "Units that the screen flagged, by response", metrics.units.clone());
        registry.register("reloads", "Reloads of the policy, by outcome", metrics.reloads.clone());
        registry.register("inert_images", "Images that were made inert", metrics.images.clone());
        registry.register("retries", "Times that the model was asked again after a denial", metrics.retries.clone());
        registry.register(
            "unchecked",
            "Requests that shadow mode passed and could not check",
            metrics.unchecked.clone(),
        );
        registry.register("open_requests", "Guarded requests that are being served", metrics.open.clone());
        metrics
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }

    pub fn open(&self) -> Open {
        self.open.inc();
        Open(self.open.clone())
    }

    pub fn answered(&self, api: Api, status: StatusCode) {
        self.requests.get_or_create(&vec![("api", api.name().into()), ("status", status.as_str().into())]).inc();
    }

    /// A fault's message can quote the request or the response, so only the gateway's own failures are logged whole.
    pub fn refused(&self, api: Api, fault: &Fault) {
        self.answered(api, fault.status);
        match fault.status.is_server_error() {
            true => log::warn!("{}", Inert(&fault.message)),
            false => log::info!("refused a request with {}", fault.status),
        }
    }

    pub fn decisions(&self, decisions: &[Decision], span: &mut Span) {
        for decision in decisions {
            self.calls.get_or_create(&vec![("decision", decision.verdict.to_string())]).inc();
            span.event("wherefrom.decision", || {
                [("gen_ai.tool.name", decision.tool.clone()), ("wherefrom.decision", decision.verdict.to_string())]
            });
            for finding in decision.objections() {
                let parameter = finding.parameter.as_ref().map(|name| format!(" {}:", Inert(name))).unwrap_or_default();
                log::info!(
                    "{}{} {} ({}):{parameter} {}",
                    self.mode,
                    finding.verdict,
                    Inert(&decision.tool),
                    Inert(&decision.id),
                    Inert(&finding.reason.to_string())
                );
            }
        }
    }

    pub fn flagged(&self, units: &[Flagged], span: &mut Span) {
        for unit in units {
            let response = format!("{:?}", unit.response).to_lowercase();
            log::info!(
                "{}{response} {} by {}: {}",
                self.mode,
                Inert(&unit.path),
                Inert(&unit.writer),
                Inert(&unit.flags.reason)
            );
            span.event("wherefrom.flagged", || {
                [("wherefrom.path", unit.path.clone()), ("wherefrom.response", response.clone())]
            });
            self.units.get_or_create(&vec![("response", response)]).inc();
        }
    }

    pub fn image(&self, decision: &Decision) {
        if let Some(finding) = decision.objections().next() {
            self.images.inc();
            log::info!("made an image inert: {}", Inert(&finding.reason.to_string()));
        }
    }

    pub fn retried(&self) {
        self.retries.inc();
    }

    pub fn unchecked(&self, fault: &Fault) {
        self.unchecked.inc();
        log::warn!("{}passed unchecked what would have got {}", self.mode, fault.status);
    }

    pub fn reloaded(&self, loaded: bool) {
        self.reloads.get_or_create(&vec![("outcome", if loaded { "loaded" } else { "failed" }.into())]).inc();
    }
}
