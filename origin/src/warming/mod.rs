//! Cold starts: learning what is read most, and filling that first.
//!
//! An entry is named here by its *target*, a path and query, since a key cannot be loaded from.

mod popularity;
mod tally;

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::Context;
use tokio::time::{MissedTickBehavior, interval};

pub use popularity::Popularity;

use crate::cache::Cache;
use crate::database::Database;

/// A Postgres that fails this often has better things to do.
const MAX_FAILURES: u32 = 10;

#[derive(Clone, Copy)]
pub struct Plan {
    pub entries: u32,
    pub per_second: NonZeroU32,
}

#[derive(Default)]
pub struct Report {
    pub warmed: u32,
    pub failed: u32,
}

/// Fills the hottest targets, in order. One at a time, and only while the cache has loads to
/// spare, so that readers come first. `fill` says whether it worked, or gives `None` for a target
/// that it does not know.
pub async fn warm<F: Future<Output = Option<bool>>>(
    database: &Database,
    cache: &Cache,
    plan: Plan,
    fill: impl Fn(String) -> F,
) -> anyhow::Result<Report> {
    let targets = popularity::hottest(&mut database.connect().await?, plan.entries)
        .await
        .context("cannot read what is popular; has `freshet migrate` been run?")?;
    let pause = Duration::from_secs(1) / plan.per_second.get();
    let mut turns = interval(pause.max(Duration::from_micros(1)));
    turns.set_missed_tick_behavior(MissedTickBehavior::Delay);

    let mut report = Report::default();
    for target in targets {
        turns.tick().await;
        while cache.is_busy() {
            turns.tick().await;
        }
        match fill(target).await {
            Some(true) => report.warmed += 1,
            Some(false) => report.failed += 1,
            None => {}
        }
        if report.failed == MAX_FAILURES {
            break;
        }
    }
    Ok(report)
}
