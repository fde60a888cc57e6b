//! Where the journal is.

use std::{env, path::PathBuf, sync::Arc};

use anyhow::{Context, ensure};
use clap::Args;
use wherefrom_store::{Journal, Sqlite};

#[derive(Args)]
pub struct Store {
    /// The folder of the journal [default: ~/.wherefrom]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Keep the journal in PostgreSQL, which replicas can share: postgres://…
    #[arg(long, value_name = "URL", env = "WHEREFROM_STORE", hide_env_values = true)]
    store: Option<String>,
}

impl Store {
    /// Opens the journal, and makes it if there is none.
    pub fn open(&self) -> anyhow::Result<Arc<dyn Journal>> {
        match &self.store {
            Some(url) => postgres(url),
            None => Ok(Arc::new(Sqlite::open(&self.folder()?)?)),
        }
    }

    /// Opens a journal that a gateway has made.
    pub fn existing(&self) -> anyhow::Result<Arc<dyn Journal>> {
        if self.store.is_none() {
            let folder = self.folder()?;
            ensure!(
                folder.join(Sqlite::FILE).exists(),
                "there is no journal in {}; give the --state or --store of the gateway",
                folder.display()
            );
        }
        self.open()
    }

    fn folder(&self) -> anyhow::Result<PathBuf> {
        self.state
            .clone()
            .or_else(|| Some(env::home_dir()?.join(".wherefrom")))
            .context("there is no home folder, so give --state")
    }
}

#[cfg(feature = "postgres")]
fn postgres(url: &str) -> anyhow::Result<Arc<dyn Journal>> {
    ensure!(
        url.starts_with("postgres://") || url.starts_with("postgresql://"),
        "--store takes a postgres:// URL; for a folder, use --state"
    );
    Ok(Arc::new(wherefrom_store::Postgres::connect(url)?))
}

#[cfg(not(feature = "postgres"))]
fn postgres(_: &str) -> anyhow::Result<Arc<dyn Journal>> {
    anyhow::bail!("this build lacks the `postgres` feature")
}
