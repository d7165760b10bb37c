//! Loads from streaming replicas. A replica can only spare the primary a query: whenever there is
//! doubt about one, the answer here is `None`.

mod lag;
mod monitor;

use std::sync::Arc;
use std::time::Duration;

use freshet_shared::position::Position;
use tokio::sync::watch;
use tokio::time::sleep;

use super::loads::Query;
use crate::database::{Database, Pool};
use crate::metrics;
use crate::purge_log::{self, Log};
use monitor::{Health, Monitor};

/// Bounds the wait on a replica that passes its checks while a query is stuck, as behind a lock
/// that paused replay will not release.
const QUERY_PATIENCE: Duration = Duration::from_secs(2);

/// The latest news of each replica, which is `None` while it is down.
pub struct Replicas(Vec<watch::Receiver<Option<Health>>>);

impl Replicas {
    /// Returns at once. Each replica is down until it has passed a check.
    pub fn monitor(
        databases: Vec<Database>,
        log: &Arc<Log>,
        connections: u16,
        check_timeout: Duration,
    ) -> Self {
        let start = |database| Monitor::start(database, log, connections, check_timeout);
        Self(databases.into_iter().map(start).collect())
    }

    /// The answer of one replica that has reached `need`, and the position that it is good for.
    pub(super) async fn load<Q: Query>(
        &self,
        query: &Q,
        need: Position,
    ) -> Option<(Q::Rows, Position)> {
        let (pool, mut health) = self.choose(need)?;
        let reason = tokio::select! {
            attempt = load_from(&pool, query, need) => match attempt {
                Ok(Some(loaded)) => return Some(loaded),
                Ok(None) => "behind",
                Err(error) => {
                    tracing::warn!("a load from a replica failed: {error}");
                    "error"
                }
            },
            _ = health.wait_for(Option::is_none) => "down",
            () = sleep(QUERY_PATIENCE) => "timeout",
        };
        metrics::note(|events| *events.replica_fallbacks.entry(reason).or_default() += 1);
        None
    }

    fn choose(&self, need: Position) -> Option<(Pool, watch::Receiver<Option<Health>>)> {
        let candidates = self.0.iter().filter_map(|news| {
            let pool = news.borrow().as_ref().filter(|health| health.may_have(need))?.pool.clone();
            Some((pool, news.clone()))
        });
        fastrand::choice(candidates.collect::<Vec<_>>())
    }
}

async fn load_from<Q: Query>(
    pool: &Pool,
    query: &Q,
    need: Position,
) -> sqlx::Result<Option<(Q::Rows, Position)>> {
    let mut connection = pool.reader().await?;
    // Before the rows and on their connection. Replay only moves forward, so the rows hold every
    // commit up to this position, and any commit that they lack is purged after it.
    let replayed = purge_log::replayed(&mut connection).await?;
    // An ended epoch will not do, however far it got: its last commits may be the ones that were lost.
    let Some(position) = replayed.filter(|position| position.includes(need)) else {
        return Ok(None);
    };
    let rows = query.run(&mut connection).await?;
    connection.release();
    Ok(Some((rows, position)))
}
