//! The `wherefrom` command.

mod approve;
mod policy;
mod replay;
mod serve;
mod store;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{Args, Parser, Subcommand};
use wherefrom::{Guard, Policy, Profile};

/// A provenance firewall for AI agents
#[derive(Parser)]
#[command(name = "wherefrom", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show what would have been allowed, asked and denied in recorded conversations
    Replay(replay::Options),
    /// Run the gateway: a reverse proxy for LLM APIs
    Serve(Box<serve::Options>),
    /// List the questions that wait in a gateway's queue, or answer one
    Approve(approve::Options),
    /// Work with policies
    #[command(subcommand)]
    Policy(policy::Command),
}

/// The settings that every way in takes.
#[derive(Args)]
struct Settings {
    /// A policy file; repeat it to add layers. Tools that none lists get inferred rules
    #[arg(long, value_name = "FILE")]
    policy: Vec<PathBuf>,
    /// The user's own addresses, resources and contacts
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

impl Settings {
    fn load(&self) -> Result<(Policy, Profile), wherefrom::Error> {
        Ok((Policy::load(&self.policy)?, self.profile.as_ref().map(Profile::load).transpose()?.unwrap_or_default()))
    }

    fn guard(&self) -> Result<Guard, wherefrom::Error> {
        self.load().and_then(|(policy, profile)| Guard::new(policy, profile))
    }
}

/// How a command ended, from best to worst. The numbers are the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Clean = 0,
    Found = 1,
    Failed = 2,
}

fn main() -> ExitCode {
    env_logger::Builder::new()
        .filter_module("wherefrom", log::LevelFilter::Info)
        .parse_env("WHEREFROM_LOG")
        .format_target(false)
        .init();
    let outcome = match Cli::parse().command {
        Command::Replay(options) => replay::run(&options),
        Command::Serve(options) => serve::run(*options),
        Command::Approve(options) => approve::run(&options),
        Command::Policy(command) => policy::run(command),
    };
    let status = outcome.unwrap_or_else(|error| {
        let closed = error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        let rendered = matches!(error.downcast_ref(), Some(wherefrom::Error::Invalid(_)));
        if !closed {
            // If standard error is gone too, the exit status is all that is left to say it.
            let _ = writeln!(io::stderr(), "{}{error:#}", if rendered { "" } else { "error: " });
        }
        Status::Failed
    });
    ExitCode::from(status as u8)
}

/// "1 call", "2 calls".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
