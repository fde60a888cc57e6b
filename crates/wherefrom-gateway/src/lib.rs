//! The gateway of wherefrom: a reverse proxy for LLM APIs that screens what the model reads and judges what it calls.
//!
//! It keeps nothing but the journal, so a replica can be killed at any time and any other can take the next turn.

mod admin;
mod chain;
mod client;
mod config;
mod exchange;
mod fault;
mod held;
mod link;
mod metrics;
mod queue;
mod relay;
mod routes;
mod server;
mod shadow;
mod telemetry;
mod thread;
mod upstream;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, PoisonError, RwLock},
};

use tokio::sync::{Notify, Semaphore, watch};
use wherefrom::Guard;
use wherefrom_core::ledger::Key;
use wherefrom_store::Journal;

pub use self::{
    config::{Asking, Config, Rules},
    server::{StartError, serve},
};

/// The longest request or response, after decompression.
pub const MAX_BODY_BYTES: usize = 64 << 20;

/// What all requests share.
struct Gateway {
    config: Config,
    guard: RwLock<Guard>,
    journal: Arc<dyn Journal>,
    http: reqwest::Client,
    metrics: metrics::Metrics,
    tracer: telemetry::Tracer,
    meanings: chain::Meanings,
    rewrites: link::Rewrites,
    /// Bounds the threads that wait for the journal or a model.
    threads: Semaphore,
    /// The turns that a request to this replica waits on in the queue.
    waiting: Mutex<HashSet<Key>>,
    answered: Notify,
    stopping: watch::Sender<bool>,
}

impl Gateway {
    /// Runs work that waits for the journal or a model.
    async fn blocking<T>(&self, work: impl FnOnce() -> T) -> T {
        let _permit = self.threads.acquire().await;
        tokio::task::block_in_place(work)
    }

    fn guard(&self, caller: &str) -> Guard {
        self.guard.read().unwrap_or_else(PoisonError::into_inner).for_caller(caller)
    }

    /// Loads the policy and profile again. If they are faulty, the old ones stay in force.
    async fn reload(&self) -> Result<(), wherefrom::Error> {
        let loaded = self.blocking(|| self.config.guard(&self.journal)).await;
        self.metrics.reloaded(loaded.is_ok());
        let guard = loaded.inspect_err(|error| {
            log::error!("the policy was not reloaded, and the old one stays in force:\n{error}")
        })?;
        *self.guard.write().unwrap_or_else(PoisonError::into_inner) = guard;
        log::info!("reloaded the policy and the profile");
        Ok(())
    }
}
