//! The purge log: its schema, the triggers that feed it, and this node's follower.

mod follower;
pub mod history;
mod notice;
mod sequencer;
mod standby;
mod upkeep;
pub mod watch;

use std::time::Duration;

use anyhow::Context;
use freshet_shared::tag::Tag;
use freshet_shared::time::millis;
use sqlx::PgConnection;

pub use follower::Log;
pub use notice::Notice;
pub use sequencer::{advance, sequence};
pub use standby::replayed;
pub use upkeep::keep_tidy;

use crate::database;

const MIGRATIONS: &[(&str, &str)] = &[
    ("log", include_str!("sql/1_log.sql")),
    ("watch", include_str!("sql/2_watch.sql")),
    ("popularity", include_str!("sql/3_popularity.sql")),
];

pub async fn install(connection: &mut PgConnection) -> anyhow::Result<()> {
    // Not `freshet`: a role of that name would find it first on its search path, and create tables there.
    database::migrate(connection, "freshet_log", MIGRATIONS).await
}

/// A publication of all tables takes in the log's too, and its subscribers stop at the first row of
/// a table that they lack.
pub async fn ensure_unpublished(connection: &mut PgConnection) -> anyhow::Result<()> {
    let query = "SELECT pubname::text FROM pg_publication
                 WHERE puballtables AND to_regclass('freshet_log.head') IS NULL";
    if let Some((name,)) = database::plain::<(String,)>(connection, query).await?.pop() {
        anyhow::bail!(
            "the publication {name} is for all tables, so a subscriber without Freshet's tables would stop; \
             run `freshet migrate` on each Postgres subscriber first, then `freshet migrate --allow-publication` here"
        );
    }
    Ok(())
}

pub async fn is_installed(connection: &mut PgConnection) -> sqlx::Result<bool> {
    Ok(database::plain::<(bool,)>(connection, "SELECT to_regclass('freshet_log.head') IS NOT NULL")
        .await?
        == [(true,)])
}

pub async fn ensure_installed(connection: &mut PgConnection) -> anyhow::Result<()> {
    anyhow::ensure!(
        is_installed(connection).await?,
        "this database has no purge log; run `freshet migrate`"
    );
    Ok(())
}

/// Removes every trigger and the log. The watched tables and their rows stay.
pub async fn uninstall(connection: &mut PgConnection) -> anyhow::Result<()> {
    let script = "SET LOCAL lock_timeout = '1s'; SET LOCAL client_min_messages = warning; DROP SCHEMA freshet_log CASCADE";
    sqlx::raw_sql(script).execute(connection).await.map_err(watch::explain)?;
    Ok(())
}

pub async fn set_max_lag(connection: &mut PgConnection, max_lag: Duration) -> anyhow::Result<()> {
    let update = sqlx::query("UPDATE freshet_log.head SET max_lag_ms = $1")
        .bind(i64::try_from(millis(max_lag))?);
    update.execute(connection).await.context("--max-lag must be between 100ms and 1h")?;
    Ok(())
}

/// Queues a purge. The next round of the sequencer gives it a position.
pub async fn purge(connection: &mut PgConnection, tags: &[Tag], soft: bool) -> sqlx::Result<()> {
    let tags: Vec<&str> = tags.iter().map(Tag::as_str).collect();
    sqlx::query("SELECT freshet_log.purge($1, $2)")
        .bind(tags)
        .bind(soft)
        .execute(connection)
        .await?;
    Ok(())
}
