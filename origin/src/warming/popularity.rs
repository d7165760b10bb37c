//! A sample of this node's reads, counted in memory and written behind to Postgres.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use sqlx::{Connection, PgConnection};
use tokio::time::{sleep, timeout};

use super::tally::Tally;
use crate::database::{self, Database};

/// Also the longest that saving can delay a shutdown.
const SAVE_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(serde::Serialize, sqlx::FromRow)]
pub struct Hot {
    target: String,
    /// An estimate, in which a read counts half as much for every six hours.
    reads: f64,
}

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

    fn estimate(&self, sampled: impl Iterator<Item = (String, u32)>) -> (Vec<String>, Vec<i64>) {
        sampled.map(|(target, count)| (target, i64::from(count) * i64::from(self.one_in))).unzip()
    }

    /// The most read targets, by all nodes' saved counts and the ones that this node has yet to save.
    pub async fn ranking(
        &self,
        connection: &mut PgConnection,
        limit: u16,
    ) -> sqlx::Result<Vec<Hot>> {
        let unsaved = self.tally.lock().top(limit.into());
        let (targets, reads) = self.estimate(unsaved.into_iter());
        let query = "
            SELECT target, coalesce(freshet_log.heat(reads, counted_at), 0) + coalesce(more, 0) AS reads
            FROM freshet_log.popularity FULL JOIN unnest($1::text[], $2::bigint[]) AS unsaved (target, more) USING (target)
            ORDER BY 2 DESC, 1 LIMIT $3";
        let query = sqlx::query_as(query).bind(targets).bind(reads).bind(i32::from(limit));
        query.fetch_all(connection).await
    }

    /// Adds the counts so far to the table, in one statement. If that fails they are dropped:
    /// whatever is hot will be counted again.
    pub async fn save(&self) {
        let tally = mem::take(&mut *self.tally.lock());
        let (targets, reads) = self.estimate(tally.into_counts());
        if targets.is_empty() {
            return;
        }
        let saving = timeout(SAVE_TIMEOUT, async {
            let mut connection = self.database.connect().await?;
            let mut transaction = database::begin(&mut connection).await?;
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
        .fetch_all(&mut *database::begin(connection).await?)
        .await
}
