//! Pooled connections that also work behind PgBouncer in transaction mode.
//!
//! Not sqlx's pool: it tests every connection that comes back, which costs a miss a second round
//! trip, and it waits for that test without limit, so a silent server keeps its slots for good.

use std::time::Duration;

use deadpool::managed::{self, Metrics, PoolError, QueueMode, RecycleError, RecycleResult};
use sqlx::{ConnectOptions, Connection, PgConnection};
use tokio::time::timeout;

use super::lease::Lease;
use super::{CONNECT_TIMEOUT, Database};

/// Postgres ends a statement that takes longer, so one that was given up on cannot pile up there.
pub const STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);
const LIMIT_STATEMENTS: &str = "SET statement_timeout = '10s'";
/// Behind a pooler, only a transaction keeps one server from a statement's parse to its execution.
const BEGIN_READ: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '10s'";
/// The last limit ends the transaction of a node that freezes while it holds a row.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '30s'; \
    SET LOCAL lock_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '10s'";

/// A connection in steady use is not worth a round trip to test.
const TEST_AFTER_IDLE: Duration = Duration::from_millis(100);
const TEST_TIMEOUT: Duration = Duration::from_secs(1);
/// So that connections follow a name that has moved.
const MAX_AGE: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub struct Pool(managed::Pool<Database>);

impl Pool {
    /// It connects when first used.
    pub(super) fn new(database: &Database, connections: usize) -> Self {
        let builder = managed::Pool::builder(database.clone()).queue_mode(QueueMode::Lifo);
        Self(builder.max_size(connections).build().expect("only timeouts need a runtime"))
    }

    pub async fn reader(&self) -> sqlx::Result<Lease> {
        let lease = self.lease().await?;
        if self.0.manager().is_behind_pooler { lease.begin(BEGIN_READ).await } else { Ok(lease) }
    }

    pub async fn writer(&self) -> sqlx::Result<Lease> {
        self.lease().await?.begin(BEGIN_WRITE).await
    }

    pub fn busy_and_idle(&self) -> (usize, usize) {
        let status = self.0.status();
        (status.size.saturating_sub(status.available), status.available)
    }

    async fn lease(&self) -> sqlx::Result<Lease> {
        match timeout(CONNECT_TIMEOUT, self.0.get()).await {
            Ok(Ok(connection)) => Ok(Lease::new(connection)),
            Ok(Err(PoolError::Backend(error))) => Err(error),
            _ => Err(sqlx::Error::PoolTimedOut),
        }
    }
}

impl managed::Manager for Database {
    type Type = PgConnection;
    type Error = sqlx::Error;

    async fn create(&self) -> sqlx::Result<PgConnection> {
        let mut connection = self.options.connect().await?;
        if !self.is_behind_pooler {
            sqlx::raw_sql(LIMIT_STATEMENTS).execute(&mut connection).await?;
        }
        Ok(connection)
    }

    async fn recycle(
        &self,
        connection: &mut PgConnection,
        metrics: &Metrics,
    ) -> RecycleResult<sqlx::Error> {
        if metrics.age() > MAX_AGE {
            return Err(RecycleError::message("it is old"));
        }
        if metrics.last_used() > TEST_AFTER_IDLE {
            let answer = timeout(TEST_TIMEOUT, connection.ping()).await;
            answer.map_err(|_| RecycleError::message("it is silent"))??;
        }
        Ok(())
    }
}
