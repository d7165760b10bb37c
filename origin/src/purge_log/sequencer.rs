//! One round against Postgres: give pending purges a position, then read what is new.

use std::time::Duration;

use anyhow::Context;
use freshet_shared::feed::{self, Feed, Purge};
use freshet_shared::position::{Epoch, Position};
use freshet_shared::tag::Tag;
use sqlx::{AssertSqlSafe, PgConnection};

use crate::database::plain;

#[derive(sqlx::FromRow)]
pub struct Head {
    epoch: i64,
    position: i64,
    first_position: i64,
    ended_epochs: Vec<i64>,
    ended_positions: Vec<i64>,
    max_lag_ms: i32,
}

pub(super) fn position(epoch: i64, seq: i64) -> Position {
    Position { epoch: Epoch(epoch.cast_unsigned()), seq: seq.cast_unsigned() }
}

impl Head {
    pub fn position(&self) -> Position {
        position(self.epoch, self.position)
    }

    pub fn max_lag(&self) -> Duration {
        Duration::from_millis(self.max_lag_ms.unsigned_abs().into())
    }
}

/// Gives a position to everything committed before this call. `known` lets Postgres notice that
/// it has lost a position that it once gave out.
pub async fn sequence(connection: &mut PgConnection, known: Position) -> anyhow::Result<Head> {
    let (epoch, seq) = (known.epoch.0.cast_signed(), known.seq.cast_signed());
    let call = format!("SELECT * FROM freshet_log.sequence({epoch}, {seq})");
    let mut rows = plain(connection, AssertSqlSafe(call)).await?;
    rows.pop().context("the sequencer returned no row")
}

/// Everything purged after `known`, complete up to the moment of this call.
pub async fn advance(connection: &mut PgConnection, known: Position) -> anyhow::Result<Feed> {
    let head = sequence(connection, known).await?;
    let after =
        if head.position().includes(known) { known.seq.cast_signed() } else { head.first_position };
    let rows =
        if after < head.position { read_log(connection, &head, after).await? } else { Vec::new() };
    let (from, purges) = feed::ending_at(head.position(), rows);
    let ended = head.ended_epochs.iter().zip(&head.ended_positions);
    Ok(Feed {
        version: feed::VERSION,
        position: head.position(),
        from,
        purges,
        lineage: ended
            .map(|(&epoch, &seq)| position(epoch, seq))
            .filter(|end| end.is_known())
            .collect(),
        max_lag_ms: head.max_lag_ms.unsigned_abs().into(),
        held_ms: 0,
        age_ms: 0,
    })
}

async fn read_log(
    connection: &mut PgConnection,
    head: &Head,
    after: i64,
) -> sqlx::Result<Vec<Purge>> {
    let Head { position, epoch, .. } = head;
    let query = format!(
        "SELECT position, hard, soft FROM freshet_log.log
         WHERE position > {after} AND position <= {position} AND (SELECT epoch FROM freshet_log.head) = {epoch}
         ORDER BY position"
    );
    let rows: Vec<(i64, Vec<String>, Vec<String>)> =
        plain(connection, AssertSqlSafe(query)).await?;
    let tags = |texts: Vec<String>| texts.into_iter().map(Tag::verbatim).collect();
    Ok(rows
        .into_iter()
        .map(|(seq, hard, soft)| Purge {
            seq: seq.cast_unsigned(),
            hard: tags(hard),
            soft: tags(soft),
        })
        .collect())
}
