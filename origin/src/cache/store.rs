//! Entries and leases in Redis. Nothing here is needed for a right answer.

use std::sync::Arc;
use std::time::Duration;

use freshet_shared::read::Entry;
use freshet_shared::time::millis;
use tokio::sync::RwLock;
use tokio::time::{Instant, sleep};

use super::Cached;
use super::breaker::{Breaker, Down};
use super::connection::Servers;
use crate::clock;

/// How long one node may keep the others from loading a key, and so the longest that they wait.
const LEASE: Duration = Duration::from_secs(2);
/// Redis refuses an expiry that would overflow its clock.
const LONGEST_EXPIRY: Duration = Duration::from_hours(365 * 24);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// With no Redis configured, a store that is always down.
#[derive(Clone, Default)]
pub struct Store {
    breaker: Option<Arc<Breaker>>,
    /// Shared by the puts in progress, so that `finish` can wait for them.
    puts: Arc<RwLock<()>>,
}

pub enum Turn {
    /// This node loads.
    Ours,
    /// Another node has loaded.
    Taken(Cached),
}

impl Store {
    pub async fn connect(servers: Servers, timeout: Duration) -> Self {
        Self { breaker: Some(Breaker::start(servers, timeout).await), ..Self::default() }
    }

    pub(super) fn is_up(&self) -> bool {
        self.breaker().is_ok()
    }

    pub(super) fn is_configured(&self) -> bool {
        self.breaker.is_some()
    }

    fn breaker(&self) -> Result<&Arc<Breaker>, Down> {
        self.breaker.as_ref().filter(|breaker| !breaker.is_open()).ok_or(Down)
    }

    /// The entries under these names, in one round trip to each shard.
    pub(super) async fn get(&self, names: &[String]) -> Result<Vec<Option<Cached>>, Down> {
        let records = self.breaker()?.call(|redis| redis.get(names)).await?;
        Ok(records.into_iter().map(|record| Cached::from_record(record?)).collect())
    }

    /// Waits for the lease on a name, or for its holder to store an entry that `will_do`.
    pub(super) async fn wait_turn(
        &self,
        name: &str,
        will_do: impl Fn(&Cached) -> bool,
    ) -> Result<Turn, Down> {
        // Reading after asking closes the gap in which a holder stores and lets go.
        let mut attempt = redis::pipe();
        attempt
            .cmd("SET")
            .arg(lease(name))
            .arg(1)
            .arg("NX")
            .arg("PX")
            .arg(millis(LEASE))
            .cmd("MGET")
            .arg(name);
        let (give_up_at, mut pause) = (Instant::now() + LEASE, FIRST_PAUSE);
        loop {
            let (leased, (record,)): (bool, (Option<Vec<u8>>,)) =
                self.breaker()?.call(|redis| redis.run(&attempt)).await?;
            match record.and_then(Cached::from_record).filter(&will_do) {
                Some(entry) => {
                    if leased {
                        self.put(name, None);
                    }
                    return Ok(Turn::Taken(entry));
                }
                None if leased || Instant::now() >= give_up_at => return Ok(Turn::Ours),
                None => sleep(pause).await,
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// Stores the entry, if there is one, and lets go of its lease. Nobody waits for either.
    pub(super) fn put(&self, name: &str, entry: Option<&Cached>) {
        let Ok(breaker) = self.breaker().cloned() else { return };
        let mut commands = redis::pipe();
        if let Some(entry) = entry {
            commands.pset_ex(
                name,
                &entry.record[..],
                millis(entry.validity().useful_for(clock::now()).min(LONGEST_EXPIRY)).max(1),
            );
        }
        commands.del(lease(name));
        let in_progress = Arc::clone(&self.puts).try_read_owned();
        tokio::spawn(async move {
            let _in_progress = in_progress;
            breaker.call(|redis| redis.run::<()>(&commands)).await
        });
    }

    /// Waits for the puts made so far, and says whether Redis has refused nothing.
    pub(super) async fn finish(&self) -> bool {
        drop(self.puts.write().await);
        !self.breaker.as_ref().is_some_and(|breaker| breaker.was_refused())
    }
}

fn lease(name: &str) -> String {
    format!("{name}:lease")
}
