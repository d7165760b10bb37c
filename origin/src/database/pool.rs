//! Pooled connections that also work behind PgBouncer in transaction mode.
//!
//! Not sqlx's pool: it tests every connection that comes back, which costs a miss a second round
//! trip, and it waits for that test without limit, so a silent server keeps its slots for good.

use std::time::Duration;

use deadpool::managed::{
    self, Metrics, PoolError, QueueMode, RecycleError, RecycleResult, WeakPool,
};
use sqlx::{ConnectOptions, Connection, PgConnection};
use tokio::time::{sleep, timeout};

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
const MAX_IDLE: Duration = Duration::from_secs(120);
/// So that connections follow a name that has moved.
const MAX_AGE: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub struct Pool(managed::Pool<Database>);

impl Pool {
    /// It connects when first used.
    pub(super) fn new(database: &Database, connections: usize) -> Self {
        let builder = managed::Pool::builder(database.clone()).queue_mode(QueueMode::Lifo);
        let pool = builder.max_size(connections).build().expect("only timeouts need a runtime");
        tokio::spawn(close_idle(pool.weak()));
        Self(pool)
    }

    pub async fn reader(&self) -> sqlx::Result<Lease> {
        self.lease(self.0.manager().is_behind_pooler.then_some(BEGIN_READ)).await
    }

    pub async fn writer(&self) -> sqlx::Result<Lease> {
        self.lease(Some(BEGIN_WRITE)).await
    }

    pub fn busy_and_idle(&self) -> (usize, usize) {
        let status = self.0.status();
        (status.size.saturating_sub(status.available), status.available)
    }

    /// The limit covers `begin`, since that is where a pooler makes its clients wait.
    async fn lease(&self, begin: Option<&'static str>) -> sqlx::Result<Lease> {
        let leasing = async {
            let lease = Lease::new(self.0.get().await.map_err(|error| match error {
                PoolError::Backend(error) => error,
                _ => sqlx::Error::PoolClosed,
            })?);
            match begin {
                Some(statement) => lease.begin(statement).await,
                None => Ok(lease),
            }
        };
        timeout(CONNECT_TIMEOUT, leasing).await.unwrap_or(Err(sqlx::Error::PoolTimedOut))
    }
}

async fn close_idle(pool: WeakPool<Database>) {
    loop {
        sleep(MAX_IDLE).await;
        let Some(pool) = pool.upgrade() else { return };
        pool.retain(|_, metrics| metrics.last_used() < MAX_IDLE);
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
