//! Starts, reloads and stops the gateway.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use axum::serve::ListenerExt;
use tokio::{net::TcpListener, sync::Semaphore};
use tower_http::decompression::RequestDecompressionLayer;
use wherefrom_store::Journal;

use crate::{Config, Gateway, admin, chain::Meanings, metrics::Metrics, routes, telemetry::Tracer};

const MOST_THREADS: usize = 64;
/// How long open requests get to finish after a signal to stop.
const GRACE: Duration = Duration::from_secs(30);
const CONNECTING: Duration = Duration::from_secs(10);
/// How long a provider may stay silent. The longest that one works on a request is an hour.
const SILENCE: Duration = Duration::from_secs(65 * 60);
const PURGING: Duration = Duration::from_secs(60 * 60);

/// The gateway cannot start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// Others could reach it, and it has no token.
    #[error(
        "{0} is not a loopback address, so set WHEREFROM_TOKEN; clients then send it in the header x-wherefrom-token"
    )]
    NeedsToken(SocketAddr),
    /// An agent could approve its own calls.
    #[error("WHEREFROM_APPROVAL_TOKEN must differ from WHEREFROM_TOKEN, which agents hold")]
    SameTokens,
    /// The address cannot be used.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// The policy or profile is faulty.
    #[error(transparent)]
    Rules(#[from] wherefrom::Error),
    /// The exporter of spans is set up wrongly.
    #[error("cannot send spans: {0}")]
    Telemetry(String),
    /// The system's certificates cannot be used.
    #[error("cannot set up the client for providers")]
    Client(#[from] reqwest::Error),
    /// The system refused.
    #[error(transparent)]
    System(#[from] io::Error),
}

/// Serves until a signal to stop, and then until the open requests have ended.
pub fn serve(config: Config, journal: Arc<dyn Journal>) -> Result<(), StartError> {
    if config.token.is_none() && !config.listen.ip().is_loopback() {
        return Err(StartError::NeedsToken(config.listen));
    }
    if config.token.is_some() && config.token == config.approval_token {
        return Err(StartError::SameTokens);
    }
    // Each stream takes two descriptors. If either of these fails, what is set already stands.
    #[expect(
        deprecated,
        reason = "`ring` lacks post-quantum key exchange, but its successor takes minutes of C to build"
    )]
    let _ = (rlimit::increase_nofile_limit(1 << 16), rustls::crypto::ring::default_provider().install_default());
    let http = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECTING)
        .read_timeout(SILENCE)
        .build()?;
    let gateway = Arc::new(Gateway {
        guard: config.guard(&journal)?.into(),
        metrics: Metrics::new(config.shadow),
        tracer: Tracer::from_environment().map_err(StartError::Telemetry)?,
        meanings: Meanings::new(wherefrom_store::random().map_err(wherefrom::Error::from)?),
        rewrites: crate::link::rewrites(),
        threads: Semaphore::new(MOST_THREADS),
        waiting: Default::default(),
        answered: Default::default(),
        stopping: Default::default(),
        config,
        journal,
        http,
    });
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(listen(gateway.clone()));
    runtime.shutdown_timeout(Duration::from_secs(1));
    gateway.tracer.stop();
    served
}

async fn listen(gateway: Arc<Gateway>) -> Result<(), StartError> {
    let address = gateway.config.listen;
    let listener = TcpListener::bind(address).await.map_err(|error| StartError::Listen(address, error))?;
    let signals = signals(gateway.clone())?;
    log::info!(
        "listening on http://{}{}",
        listener.local_addr()?,
        if gateway.config.shadow { " in shadow mode: nothing is stopped" } else { "" }
    );
    tokio::spawn(purge(gateway.clone()));
    let routes =
        admin::routes().fallback(routes::handle).layer(RequestDecompressionLayer::new().pass_through_unaccepted(true));
    let mut stopping = gateway.stopping.subscribe();
    let server = axum::serve(
        listener.tap_io(|connection| drop(connection.set_nodelay(true))),
        routes.with_state(gateway.clone()),
    );
    let server =
        tokio::spawn(server.with_graceful_shutdown(async move { drop(stopping.changed().await) }).into_future());
    signals.await;
    log::info!("stopping; open requests get {} s to finish", GRACE.as_secs());
    gateway.stopping.send_replace(true);
    drop(tokio::time::timeout(GRACE, server).await);
    Ok(())
}

/// Ends at a signal to stop, and reloads on SIGHUP until then.
#[cfg(unix)]
fn signals(gateway: Arc<Gateway>) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut hangup, mut terminate, mut interrupt) =
        (signal(SignalKind::hangup())?, signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        loop {
            tokio::select! {
                _ = hangup.recv() => drop(gateway.reload().await),
                _ = terminate.recv() => return,
                _ = interrupt.recv() => return,
            }
        }
    })
}

#[cfg(not(unix))]
fn signals(_: Arc<Gateway>) -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

async fn purge(gateway: Arc<Gateway>) {
    let Some(age) = gateway.config.retention else { return };
    loop {
        match gateway.blocking(|| gateway.journal.purge(age)).await {
            Ok(0) => {}
            Ok(count) => log::info!("purged {count} events of idle conversations"),
            Err(error) => log::warn!("idle conversations were not purged: {error}"),
        }
        tokio::time::sleep(age.clamp(Duration::from_secs(1), PURGING)).await;
    }
}
