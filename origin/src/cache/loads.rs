//! The cap on what misses can ask of Postgres.

use std::time::Duration;

use sqlx::pool::PoolConnection;
use sqlx::{PgConnection, PgPool, Postgres};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::database::Database;

const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("too many reads are waiting for the database")]
    Overloaded,
    #[error("the database did not answer in time")]
    TimedOut,
    #[error("the database could not be read")]
    Failed,
}

impl From<sqlx::Error> for Unavailable {
    fn from(error: sqlx::Error) -> Self {
        tracing::warn!("a load failed: {error}");
        if matches!(error, sqlx::Error::PoolTimedOut) { Self::TimedOut } else { Self::Failed }
    }
}

/// The pool's size is the cap: a query that its reader gave up on still holds its connection.
pub struct Loads {
    pool: PgPool,
    running_or_queued: Semaphore,
}

impl Loads {
    pub fn new(database: &Database, max_running: u16, max_queued: u16) -> Self {
        Self {
            pool: database.pool(max_running.into()),
            running_or_queued: Semaphore::new(usize::from(max_running) + usize::from(max_queued)),
        }
    }

    pub(super) async fn admit(&self) -> Result<Admitted<'_>, Unavailable> {
        let _place = self.running_or_queued.try_acquire().map_err(|_| Unavailable::Overloaded)?;
        Ok(Admitted { connection: self.pool.acquire().await?, _place })
    }
}

pub struct Admitted<'a> {
    connection: PoolConnection<Postgres>,
    _place: SemaphorePermit<'a>,
}

impl Admitted<'_> {
    pub fn connection(&mut self) -> &mut PgConnection {
        &mut self.connection
    }
}

pub async fn in_time<T>(query: impl Future<Output = sqlx::Result<T>>) -> Result<T, Unavailable> {
    Ok(timeout(LOAD_TIMEOUT, query).await.map_err(|_| Unavailable::TimedOut)??)
}
