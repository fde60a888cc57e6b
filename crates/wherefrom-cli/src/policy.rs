//! `wherefrom policy`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clap::Subcommand;

use crate::{Settings, Status, counted};

#[derive(Subcommand)]
pub enum Command {
    /// Check policy files, and audit them for records that an agent could write
    #[command(after_help = "Exit status: 0 if all is well, 1 if the audit warns, 2 on an error.")]
    Check {
        /// The policy's layers, in order
        #[arg(required_unless_present_any = ["policy", "profile"])]
        files: Vec<PathBuf>,
        #[command(flatten)]
        settings: Settings,
    },
}

pub fn run(Command::Check { files, mut settings }: Command) -> anyhow::Result<Status> {
    settings.policy.extend(files);
    let (policy, _) = settings.load()?;
    let warnings = policy.audit();
    for warning in &warnings {
        writeln!(io::stderr(), "{warning}\n")?;
    }
    writeln!(
        io::stdout(),
        "{}, no errors, {}",
        counted(policy.tools().count(), "tool"),
        counted(warnings.len(), "warning")
    )?;
    Ok(if warnings.is_empty() { Status::Clean } else { Status::Found })
}
