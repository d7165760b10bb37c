//! The connection to Redis, behind a circuit breaker.
//!
//! The breaker is open exactly while there is no connection. Only a background task reconnects
//! and probes, so no reader ever waits on a Redis that is known to be down.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Context;
use parking_lot::RwLock;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ErrorKind, FromRedisValue, Pipeline, RedisError, ServerErrorKind,
};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

const TIMEOUTS_TO_OPEN: u32 = 3;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
const PROBE_INTERVAL: Duration = Duration::from_millis(500);

/// Redis could not answer. This is never taken for a miss that a lease could settle.
#[derive(Debug)]
pub struct Down;

pub struct Breaker {
    client: Client,
    timeout: Duration,
    connection: RwLock<Option<MultiplexedConnection>>,
    timeouts_in_a_row: AtomicU32,
    opened: Notify,
}

impl Breaker {
    /// Tries to connect once, and goes on trying in the background.
    pub async fn start(client: Client, timeout: Duration) -> Arc<Self> {
        let breaker = Arc::new(Self {
            client,
            timeout,
            connection: RwLock::new(None),
            timeouts_in_a_row: AtomicU32::new(0),
            opened: Notify::new(),
        });
        if let Err(error) = breaker.close().await {
            tracing::warn!("starting without Redis: {error:#}");
            breaker.opened.notify_one();
        }
        tokio::spawn(Arc::clone(&breaker).mend());
        breaker
    }

    pub fn is_open(&self) -> bool {
        self.connection.read().is_none()
    }

    pub async fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, Down> {
        let mut connection = self.connection.read().clone().ok_or(Down)?;
        let Ok(answer) = timeout(self.timeout, commands.query_async(&mut connection)).await else {
            if self.timeouts_in_a_row.fetch_add(1, Relaxed) + 1 >= TIMEOUTS_TO_OPEN {
                self.open("it is not answering");
            }
            return Err(Down);
        };
        self.timeouts_in_a_row.store(0, Relaxed);
        answer.map_err(|error| {
            if needs_new_connection(&error) {
                self.open(&error.to_string());
            }
            Down
        })
    }

    fn open(&self, why: &str) {
        if self.connection.write().take().is_some() {
            tracing::warn!("going on without Redis: {why}");
            self.opened.notify_one();
        }
    }

    async fn close(&self) -> anyhow::Result<()> {
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let connecting = self.client.get_multiplexed_async_connection_with_config(&config);
        let mut connection =
            timeout(CONNECT_TIMEOUT, connecting).await.context("it is not answering")??;
        // A replica refuses this write, and a Redis that is merely full does not.
        let mut probe = redis::pipe();
        let probe = probe.del("freshet:probe").exec_async(&mut connection);
        timeout(self.timeout, probe).await.context("it is not answering")??;
        self.timeouts_in_a_row.store(0, Relaxed);
        *self.connection.write() = Some(connection);
        Ok(())
    }

    async fn mend(self: Arc<Self>) {
        loop {
            self.opened.notified().await;
            while self.is_open() {
                sleep(PROBE_INTERVAL).await;
                if self.close().await.is_ok() {
                    tracing::info!("Redis is back");
                }
            }
        }
    }
}

/// After a failover the old primary is read-only, and only a new connection finds the new one.
fn needs_new_connection(error: &RedisError) -> bool {
    let is_read_only =
        |error: &RedisError| error.kind() == ErrorKind::Server(ServerErrorKind::ReadOnly);
    error.is_unrecoverable_error() || error.is_io_error() || is_read_only(error)
}
