//! Connections for callers that block, each use with a deadline.
//!
//! The blocking `postgres` crate cannot give up on a frozen server, and panics if it is dropped in a task. So its
//! asynchronous half runs here on a thread of its own, which also notices at once when an idle connection closes.

use std::{
    collections::hash_map::Entry,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use foldhash::HashMap;
use tokio::{
    runtime::{self, Handle, Runtime},
    sync::Semaphore,
    task::{AbortHandle, coop},
    time::timeout,
};
use tokio_postgres::{Client, Config, Row, Statement, types::ToSql};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::StoreError;

const MOST_CONNECTIONS: usize = 16;
/// For the wait for a connection, its making and its use together. The server gives up a little sooner.
const DEADLINE: Duration = Duration::from_secs(5);
/// Every statement has an index to use, whatever the tables held when it was planned. An approval that was
/// acknowledged must be on disk, whatever the server's default.
const SESSION: &str = "
    SET search_path = wherefrom;
    SET statement_timeout = '4s';
    SET idle_in_transaction_session_timeout = '4s';
    SET default_transaction_isolation = 'read committed';
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Pool {
    config: Config,
    tls: MakeRustlsConnect,
    permits: Semaphore,
    idle: Mutex<Vec<Connection>>,
    handle: Handle,
    runtime: Option<Runtime>,
}

pub(super) struct Connection {
    pub client: Client,
    statements: HashMap<&'static str, Statement>,
    driver: AbortHandle,
}

impl Pool {
    pub fn new(config: Config, tls: MakeRustlsConnect) -> std::io::Result<Self> {
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).thread_name("journal").enable_all().build()?;
        let (permits, handle) = (Semaphore::new(MOST_CONNECTIONS), runtime.handle().clone());
        Ok(Self { config, tls, permits, idle: Mutex::default(), handle, runtime: Some(runtime) })
    }

    /// Runs one statement, in one round trip once its connection has prepared it.
    pub fn query(&self, sql: &'static str, parameters: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>, StoreError> {
        self.with(async |connection| {
            let statement = match connection.statements.entry(sql) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(connection.client.prepare(sql).await?),
            };
            Ok(connection.client.query(statement, parameters).await?)
        })
    }

    /// Lends a connection, and closes it if the work fails. Nothing is tried twice: a write may have happened.
    pub fn with<T>(&self, work: impl AsyncFnOnce(&mut Connection) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let _entered = self.handle.enter();
        let attempt = async {
            let _permit = self.permits.acquire().await;
            let open = std::iter::from_fn(|| self.idle().pop()).find(|idle| !idle.client.is_closed());
            let mut connection = match open {
                Some(connection) => connection,
                None => self.connect().await?,
            };
            let value = work(&mut connection).await?;
            self.idle().push(connection);
            Ok(value)
        };
        pollster::block_on(coop::unconstrained(timeout(DEADLINE, attempt))).unwrap_or_else(|_| {
            // If the server has moved, each of the others would cost a caller the same wait.
            self.idle().clear();
            Err(StoreError::Database(format!("PostgreSQL did not answer within {} seconds", DEADLINE.as_secs())))
        })
    }

    async fn connect(&self) -> Result<Connection, StoreError> {
        let (client, driver) = self.config.connect(self.tls.clone()).await?;
        let driver = self.handle.spawn(driver).abort_handle();
        let connection = Connection { client, statements: HashMap::default(), driver };
        connection.client.batch_execute(SESSION).await?;
        Ok(connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A plain drop waits for the thread, which panics inside a task.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // It would wait for a frozen server's answers for ever.
        self.driver.abort();
    }
}
