//! `wherefrom serve`.

use std::{
    env,
    net::{SocketAddr, ToSocketAddrs},
    time::Duration,
};

use anyhow::bail;
use clap::Args;
use url::Url;
use wherefrom_gateway::{Asking, Config};
use wherefrom_wire::Api;

use crate::{Settings, Status, store::Store};

#[derive(Args)]
#[command(after_help = "\
Environment:
  WHEREFROM_TOKEN           What clients must send as x-wherefrom-token; needed on any address but loopback
  WHEREFROM_APPROVAL_TOKEN  The bearer token of the approval API, which is off without it

SIGHUP reloads the policy and the profile.")]
pub struct Options {
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8484", value_parser = address)]
    listen: SocketAddr,
    /// The provider of all APIs: an origin, to which each request's path is added
    #[arg(long, value_name = "URL", value_parser = web_url)]
    upstream: Option<Url>,
    /// The provider of Chat Completions
    #[arg(long, value_name = "URL", value_parser = web_url)]
    chat_upstream: Option<Url>,
    /// The provider of Responses
    #[arg(long, value_name = "URL", value_parser = web_url)]
    responses_upstream: Option<Url>,
    /// The provider of Messages
    #[arg(long, value_name = "URL", value_parser = web_url)]
    messages_upstream: Option<Url>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    store: Store,
    /// Who decides when the gate asks: the user in the `chat`, a person at the `queue`, or nobody (`deny`)
    #[arg(long, value_name = "WHO", default_value = "chat")]
    ask: Asking,
    /// How long a request waits in the queue before its question counts as refused
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = humantime::parse_duration)]
    ask_timeout: Duration,
    /// Where each queued question is posted
    #[arg(long, value_name = "URL", env = "WHEREFROM_WEBHOOK", hide_env_values = true, value_parser = web_url)]
    webhook: Option<Url>,
    /// How often the model is asked again in one request after all of its calls were stopped
    #[arg(long, value_name = "N", default_value_t = 3)]
    retries: usize,
    /// Delete conversations that have been idle for this long, such as 30d [default: keep them]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    retention: Option<Duration>,
    /// Record what would have happened, and change nothing
    #[arg(long)]
    shadow: bool,
    /// Judge calls only, and show results as they came
    #[arg(long)]
    no_screen: bool,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let whole = text.trim_start_matches(':').parse::<u16>().map_or(text.into(), |port| format!("127.0.0.1:{port}"));
    whole.to_socket_addrs().ok().and_then(Iterator::min).ok_or("write a host and a port, such as 127.0.0.1:8484".into())
}

fn web_url(text: &str) -> Result<Url, String> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("write a URL that starts with https:// or http://".into())
}

pub fn run(options: Options) -> anyhow::Result<Status> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    limit_arenas();
    let own = [
        (Api::Chat, options.chat_upstream),
        (Api::Responses, options.responses_upstream),
        (Api::Messages, options.messages_upstream),
    ];
    let upstreams: Vec<_> =
        own.into_iter().filter_map(|(api, url)| Some((api, url.or(options.upstream.clone())?))).collect();
    if upstreams.is_empty() {
        bail!("name the provider, as in `--upstream https://api.openai.com`");
    }
    let token = |name| env::var(name).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    let rules =
        move || options.settings.guard().map(|guard| if options.no_screen { guard.without_screen() } else { guard });
    // A broken policy is reported before a journal is made.
    rules()?;
    let config = Config {
        listen: options.listen,
        upstreams,
        rules: Box::new(rules),
        asking: options.ask,
        patience: options.ask_timeout,
        webhook: options.webhook,
        retries: options.retries,
        shadow: options.shadow,
        retention: options.retention,
        token: token("WHEREFROM_TOKEN"),
        approval_token: token("WHEREFROM_APPROVAL_TOKEN"),
    };
    wherefrom_gateway::serve(config, options.store.open()?)?;
    Ok(Status::Clean)
}

/// glibc keeps freed memory in up to eight arenas a core. Streams move between threads, so each arena would in time
/// grow to hold them all. Safe code can set the limit only for a new program, so this process starts itself again.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn limit_arenas() {
    use std::{os::unix::process::CommandExt, process::Command};
    const LIMIT: &str = "MALLOC_ARENA_MAX";
    if let (None, Ok(program)) = (env::var_os(LIMIT), env::current_exe()) {
        let arenas = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        let error = Command::new(program).args(env::args_os().skip(1)).env(LIMIT, arenas.to_string()).exec();
        log::warn!("{LIMIT} could not be set, so the gateway may keep more memory than it needs: {error}");
    }
}
