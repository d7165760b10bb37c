//! Housekeeping: trims the log, clears sequenced rows, and reports watches that need mending.

use std::time::Duration;

use sqlx::PgConnection;
use tokio::time::{sleep, timeout};

use super::watch;
use crate::database::{Database, plain};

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
                    .for_each(|fault| tracing::warn!("{fault}"));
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
) -> anyhow::Result<(PgConnection, Vec<String>)> {
    let mut connection = database.reuse(kept).await?;
    while plain::<(bool,)>(&mut connection, "SELECT freshet_log.tidy()").await? == [(true,)] {}
    let faults = watch::faults(&mut connection).await?;
    Ok((connection, faults))
}
