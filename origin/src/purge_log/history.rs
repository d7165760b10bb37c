//! The log as people read it: what was purged, and when.

use freshet_shared::position::Position;
use serde::Serialize;
use sqlx::PgConnection;

use super::sequencer::position;

/// The last time that one tag was purged.
#[derive(Clone, Serialize)]
pub struct LastPurge {
    /// As the log spells it.
    pub tag: String,
    pub position: Position,
    pub soft: bool,
    pub seconds_ago: f64,
}

/// Those of `tags` that the log still holds a purge of. An epoch begins by purging everything, so
/// earlier ones have nothing to add.
pub async fn last_purges(
    connection: &mut PgConnection,
    tags: &[String],
) -> sqlx::Result<Vec<LastPurge>> {
    let query = "
        SELECT DISTINCT ON (tag) tag, epoch, position, is_soft, date_part('epoch', clock_timestamp() - at)
        FROM freshet_log.head, freshet_log.log,
            LATERAL (SELECT unnest(hard), false UNION ALL SELECT unnest(soft), true) AS purged (tag, is_soft)
        WHERE position >= first_position AND tag IN (SELECT unnest($1::text[]))
        ORDER BY tag, position DESC, is_soft";
    let rows = sqlx::query_as(query).bind(tags).fetch_all(connection).await?;
    let purge = |(tag, epoch, seq, soft, seconds_ago)| LastPurge {
        tag,
        position: position(epoch, seq),
        soft,
        seconds_ago,
    };
    Ok(rows.into_iter().map(purge).collect())
}

/// One position of the log, with the first few of its tags.
#[derive(Serialize, sqlx::FromRow)]
pub struct Summary {
    seq: i64,
    seconds_ago: f64,
    hard: Vec<String>,
    soft: Vec<String>,
    tag_count: i32,
}

/// Newest first.
pub async fn latest(
    connection: &mut PgConnection,
    positions: i32,
    tags_each: i32,
) -> sqlx::Result<Vec<Summary>> {
    let query = "
        SELECT position AS seq, date_part('epoch', clock_timestamp() - at) AS seconds_ago,
            hard[:$2] AS hard, soft[:$2] AS soft, cardinality(hard) + cardinality(soft) AS tag_count
        FROM freshet_log.log ORDER BY position DESC LIMIT $1";
    sqlx::query_as(query).bind(positions).bind(tags_each).fetch_all(connection).await
}
