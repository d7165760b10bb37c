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

/// A publication of all tables, which takes in the log's too.
pub async fn publication(connection: &mut PgConnection) -> sqlx::Result<Option<Publication>> {
    let query = "SELECT pubname::text FROM pg_publication WHERE puballtables";
    Ok(database::plain(connection, query).await?.pop().map(|(name,)| Publication(name)))
}

#[derive(Debug, thiserror::Error)]
#[error("the publication {0} is for all tables, and a Postgres subscriber stops at the log's")]
pub struct Publication(String);

impl Publication {
    pub const FIX: &str = "publish a list of tables or schemas instead";
}

/// Before a first installation.
pub async fn ensure_unpublished(connection: &mut PgConnection) -> anyhow::Result<()> {
    match publication(connection).await? {
        Some(publication) if !is_installed(connection).await? => anyhow::bail!(
            "{publication}; {}, or if only other tools read it, run `freshet migrate --allow-publication`",
            Publication::FIX
        ),
        _ => Ok(()),
    }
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
