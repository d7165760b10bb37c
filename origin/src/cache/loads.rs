//! What misses ask of Postgres: which server answers, with what stamp, and how many at once.

use std::time::Duration;

use freshet_shared::read::Want;
use freshet_shared::time::Moment;
use freshet_shared::view::{Stamp, View};
use sqlx::PgConnection;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::replicas::Replicas;
use crate::clock;
use crate::database::{Database, Lease, Pool, STATEMENT_TIMEOUT};
use crate::metrics;
use crate::purge_log::Log;

const QUEUE_TIMEOUT: Duration = Duration::from_secs(5);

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

/// A read that can be run on one server and, failing that, on another.
pub trait Query: Sync {
    type Rows: Send;

    fn run(
        &self,
        connection: &mut PgConnection,
    ) -> impl Future<Output = sqlx::Result<Self::Rows>> + Send;
}

pub struct Loaded<T> {
    pub rows: T,
    pub stamp: Stamp,
    pub began: Moment,
}

/// One cap covers the primary and the replicas together. Each server's pool is that size too,
/// since a query that its reader gave up on still holds its connection.
pub struct Loads {
    primary: Pool,
    replicas: Replicas,
    max_running: usize,
    max_queued: usize,
    running: Semaphore,
    running_or_queued: Semaphore,
}

type Slot<'a> = [SemaphorePermit<'a>; 2];

impl Loads {
    pub fn new(primary: &Database, replicas: Replicas, max_running: u16, max_queued: u16) -> Self {
        Self {
            primary: primary.pool(max_running.into()),
            replicas,
            max_running: max_running.into(),
            max_queued: max_queued.into(),
            running: Semaphore::new(max_running.into()),
            running_or_queued: Semaphore::new(usize::from(max_running) + usize::from(max_queued)),
        }
    }

    /// Runs the query of a fill that began with the view at `need`.
    pub(super) async fn run<Q: Query>(
        &self,
        query: &Q,
        log: &Log,
        want: Want,
        need: Stamp,
    ) -> Result<Loaded<Q::Rows>, Unavailable> {
        let _slot = self.slot().await?;
        let began = clock::now();
        // A replica is only known to be as recent as `need`. That must be within the bound even if
        // whoever started the fill is content, since a reader with no current view may have joined.
        let may_use_replica =
            want != Want::Source && began < need.complete_at + log.view(View::max_lag);
        if may_use_replica
            && let Some((rows, position)) = self.replicas.load(query, need.position).await
        {
            metrics::note(|events| events.replica_loads += 1);
            return Ok(Loaded { rows, stamp: Stamp { position, ..need }, began });
        }

        let mut connection = self.primary.reader().await?;
        // Later than the fill's stamp, and still before the read.
        let (stamp, began) = (log.view(View::stamp), clock::now());
        let rows = in_time(query.run(&mut connection)).await?;
        connection.release();
        metrics::note(|events| events.primary_loads += 1);
        Ok(Loaded { rows, stamp, began })
    }

    /// A connection to the primary.
    pub(super) async fn admit(&self) -> Result<Admitted<'_>, Unavailable> {
        let _slot = self.slot().await?;
        Ok(Admitted { connection: self.primary.reader().await?, _slot })
    }

    pub fn pool(&self) -> &Pool {
        &self.primary
    }

    pub fn queued(&self) -> usize {
        (self.max_queued + self.running.available_permits())
            .saturating_sub(self.running_or_queued.available_permits())
    }

    pub(super) fn is_half_full(&self) -> bool {
        self.running.available_permits() * 2 <= self.max_running
    }

    async fn slot(&self) -> Result<Slot<'_>, Unavailable> {
        let queued = self.running_or_queued.try_acquire().map_err(|_| Unavailable::Overloaded)?;
        let running = timeout(QUEUE_TIMEOUT, self.running.acquire()).await;
        Ok([queued, running.ok().and_then(Result::ok).ok_or(Unavailable::TimedOut)?])
    }
}

pub struct Admitted<'a> {
    connection: Lease,
    _slot: Slot<'a>,
}

impl Admitted<'_> {
    pub fn connection(&mut self) -> &mut PgConnection {
        &mut self.connection
    }
}

pub async fn in_time<T>(query: impl Future<Output = sqlx::Result<T>>) -> Result<T, Unavailable> {
    Ok(timeout(STATEMENT_TIMEOUT, query).await.map_err(|_| Unavailable::TimedOut)??)
}
