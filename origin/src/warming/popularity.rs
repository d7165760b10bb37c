//! A sample of this node's reads, counted in memory and written behind to Postgres.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use sqlx::{Connection, PgConnection};
use tokio::time::{sleep, timeout};

use super::tally::Tally;
use crate::database::Database;

/// Also the longest that saving can delay a shutdown.
const SAVE_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Popularity {
    /// One read in this many is counted. Zero counts none.
    one_in: u32,
    tally: Mutex<Tally>,
    database: Database,
}

impl Popularity {
    pub fn start(database: Database, one_in: u32, save_every: Duration) -> Arc<Self> {
        let popularity = Arc::new(Self { one_in, tally: Mutex::default(), database });
        let saver = Arc::clone(&popularity);
        tokio::spawn(async move {
            loop {
                sleep(save_every).await;
                saver.save().await;
            }
        });
        popularity
    }

    /// Whether to `count` this read. For the rest, a thread-local random number is the whole cost.
    pub fn samples(&self) -> bool {
        self.one_in > 0 && fastrand::u32(..self.one_in) == 0
    }

    pub fn count(&self, target: String) {
        self.tally.lock().add(target);
    }

    /// Adds the counts so far to the table, in one statement. If that fails they are dropped:
    /// whatever is hot will be counted again.
    pub async fn save(&self) {
        let tally = mem::take(&mut *self.tally.lock());
        let scaled = |(target, count)| (target, i64::from(count) * i64::from(self.one_in));
        let (targets, reads): (Vec<String>, Vec<i64>) = tally.into_counts().map(scaled).unzip();
        if targets.is_empty() {
            return;
        }
        let saving = timeout(SAVE_TIMEOUT, async {
            let mut connection = self.database.connect().await?;
            let mut transaction = connection.begin().await?;
            let call = sqlx::query("SELECT freshet_log.count_reads($1, $2)");
            call.bind(targets).bind(reads).execute(&mut *transaction).await?;
            transaction.commit().await?;
            anyhow::Ok(connection.close().await?)
        });
        if let Err(error) = saving.await.context("Postgres did not answer").flatten() {
            tracing::warn!("cannot save what is popular: {error:#}");
        }
    }
}

/// The targets that all nodes together have lately served most, hottest first.
pub async fn hottest(connection: &mut PgConnection, limit: u32) -> sqlx::Result<Vec<String>> {
    let query = "SELECT target FROM freshet_log.popularity
                 ORDER BY freshet_log.heat(reads, counted_at) DESC, target LIMIT $1";
    sqlx::query_scalar(query)
        .bind(i64::from(limit))
        .fetch_all(&mut *connection.begin().await?)
        .await
}
