//! The connection to Redis, behind a circuit breaker.
//!
//! The breaker is open exactly while there is no connection. Only a background task reconnects
//! and probes, so no reader ever waits on a Redis that is known to be down. A cluster has one
//! breaker, and counts as down while any of its shards is.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Context;
use freshet_shared::audit::Sampler;
use parking_lot::RwLock;
use redis::{ErrorKind, RedisError, RedisResult, ServerErrorKind};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::connection::{Connection, Servers};
use crate::{clock, metrics};

const TIMEOUTS_TO_OPEN: u32 = 3;
const REFUSAL_LOG_INTERVAL: Duration = Duration::from_secs(60);
const PROBE_INTERVAL: Duration = Duration::from_millis(500);

/// Redis could not answer. This is never taken for a miss that a lease could settle.
#[derive(Debug)]
pub struct Down;

pub struct Breaker {
    servers: Servers,
    timeout: Duration,
    connection: RwLock<Option<Connection>>,
    timeouts_in_a_row: AtomicU32,
    trouble: Notify,
    was_refused: AtomicBool,
    refusals: Sampler,
}

impl Breaker {
    /// Tries to connect once, and goes on trying in the background.
    pub async fn start(servers: Servers, timeout: Duration) -> Arc<Self> {
        let breaker = Arc::new(Self {
            servers,
            timeout,
            connection: RwLock::new(None),
            timeouts_in_a_row: AtomicU32::new(0),
            trouble: Notify::new(),
            was_refused: AtomicBool::new(false),
            refusals: Sampler::new(REFUSAL_LOG_INTERVAL, clock::now()),
        });
        if let Err(error) = breaker.close().await {
            tracing::warn!("starting without Redis: {error:#}");
            breaker.trouble.notify_one();
        }
        tokio::spawn(Arc::clone(&breaker).mend());
        breaker
    }

    pub fn is_open(&self) -> bool {
        self.connection.read().is_none()
    }

    pub fn was_refused(&self) -> bool {
        self.was_refused.load(Relaxed)
    }

    pub async fn call<T, F>(&self, ask: impl FnOnce(Connection) -> F) -> Result<T, Down>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let connection = self.connection.read().clone().ok_or(Down)?;
        let Ok(answer) = timeout(self.timeout, ask(connection)).await else {
            metrics::note(|events| events.redis_errors += 1);
            if self.timeouts_in_a_row.fetch_add(1, Relaxed) + 1 >= TIMEOUTS_TO_OPEN {
                self.open("it is not answering");
            }
            self.trouble.notify_one();
            return Err(Down);
        };
        self.timeouts_in_a_row.store(0, Relaxed);
        answer.map_err(|error| {
            metrics::note(|events| events.redis_errors += 1);
            if needs_new_connection(&error) {
                self.open(&error.to_string());
            } else if !self.was_refused.swap(true, Relaxed) || self.refusals.picks(clock::now()) {
                tracing::warn!("Redis refused a command: {error}");
            }
            Down
        })
    }

    fn open(&self, why: &str) {
        if self.connection.write().take().is_some() {
            tracing::warn!("going on without Redis: {why}");
            self.trouble.notify_one();
        }
    }

    async fn close(&self) -> anyhow::Result<()> {
        let connection = self.servers.connect().await?;
        self.probe(connection.clone()).await?;
        self.timeouts_in_a_row.store(0, Relaxed);
        *self.connection.write() = Some(connection);
        Ok(())
    }

    async fn probe(&self, connection: Connection) -> anyhow::Result<()> {
        Ok(timeout(self.timeout, connection.probe()).await.context("it is not answering")??)
    }

    async fn mend(self: Arc<Self>) {
        loop {
            self.trouble.notified().await;
            // One silent shard may never time out three times in a row, as the others answer between.
            let suspect = self.connection.read().clone();
            if let Some(connection) = suspect
                && let Err(error) = self.probe(connection).await
            {
                self.open(&format!("{error:#}"));
            }
            while self.is_open() {
                sleep(PROBE_INTERVAL).await;
                if self.close().await.is_ok() {
                    tracing::info!("Redis is back");
                }
            }
        }
    }
}

/// After a failover the old primary is gone or read-only, and only a new connection is sure to
/// find the new one.
fn needs_new_connection(error: &RedisError) -> bool {
    use ServerErrorKind::{ClusterDown, Moved, ReadOnly};
    let is_failing_over = matches!(error.kind(), ErrorKind::Server(ReadOnly | ClusterDown | Moved));
    error.is_unrecoverable_error() || error.is_io_error() || is_failing_over
}
