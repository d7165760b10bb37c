//! Housekeeping: trims the log, clears sequenced rows, and reports watches that need mending.

use std::time::Duration;

use sqlx::PgPool;

use super::watch;

const INTERVAL: Duration = Duration::from_secs(2);

pub async fn keep_tidy(pool: PgPool) {
    let mut reported = Vec::new();
    loop {
        tokio::time::sleep(INTERVAL).await;
        match tidy(&pool).await {
            Ok(faults) => {
                faults
                    .iter()
                    .filter(|fault| !reported.contains(*fault))
                    .for_each(|fault| tracing::warn!("{fault}"));
                reported = faults;
            }
            // The follower reports an outage; saying it here too would only be noise.
            Err(error) => tracing::debug!("cannot tidy the purge log: {error}"),
        }
    }
}

async fn tidy(pool: &PgPool) -> sqlx::Result<Vec<String>> {
    let mut connection = pool.acquire().await?;
    while sqlx::query_scalar("SELECT freshet_log.tidy()").fetch_one(&mut *connection).await? {}
    watch::faults(&mut connection).await
}
