//! Housekeeping: trims the log, clears sequenced rows, and reports watches that need mending.

use std::time::Duration;

use sqlx::PgConnection;
use tokio::time::{sleep, timeout};

use super::watch;
use crate::database::{Database, plain};
use crate::metrics;

const INTERVAL: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(60);

pub async fn keep_tidy(database: Database) {
    let (mut connection, mut reported) = (None, Vec::new());
    loop {
        sleep(INTERVAL).await;
        match timeout(TIMEOUT, tidy(&database, connection.take()))
            .await
            .unwrap_or_else(|late| Err(late.into()))
        {
            Ok((healthy, faults)) => {
                faults
                    .iter()
                    .filter(|fault| !reported.contains(*fault))
                    .for_each(|fault| tracing::warn!(target: "freshet::audit", "{fault}"));
                (connection, reported) = (Some(healthy), faults);
            }
            // The follower reports an outage; saying it here too would only be noise.
            Err(error) => tracing::debug!("cannot tidy the purge log: {error:#}"),
        }
    }
}

async fn tidy(
    database: &Database,
    kept: Option<PgConnection>,
) -> anyhow::Result<(PgConnection, Vec<watch::Fault>)> {
    let mut connection = database.reuse(kept).await?;
    while plain::<(bool,)>(&mut connection, "SELECT freshet_log.tidy()").await? == [(true,)] {}
    let faults = watch::faults(&mut connection).await?;
    let backlog = plain::<(i64,)>(&mut connection, include_str!("sql/backlog.sql")).await?;
    metrics::note(|events| {
        events.watch_faults = faults.len();
        events.pending_purges = backlog.first().map_or(0, |(rows,)| rows.unsigned_abs());
    });
    Ok((connection, faults))
}
