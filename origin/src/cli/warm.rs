//! `freshet warm`, and the same warming in a node that has just started.

use std::num::NonZeroU32;
use std::sync::Arc;

use serde_json::json;

use super::Postgres;
use super::cache_flags::CacheFlags;
use super::output::Output;
use crate::cache::Cache;
use crate::database::Database;
use crate::purge_log::{self, Log};
use crate::warming::{self, Plan, Report};
use crate::{catalog, catalog_rules, http};

#[derive(clap::Args)]
#[command(after_help = "Give it the same Redis and lifetimes as `freshet serve`.")]
pub struct Warm {
    #[command(flatten)]
    postgres: Postgres,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    cache: CacheFlags,
    #[command(flatten)]
    warming: WarmingFlags,
}

impl Warm {
    pub async fn run(self) -> anyhow::Result<()> {
        let database = self.postgres.database().await?;
        let mut connection = database.connect().await?;
        purge_log::ensure_installed(&mut connection).await?;
        catalog::ensure_installed(&mut connection).await?;
        catalog_rules::ensure_installed(&mut connection).await?;
        drop(connection);

        let log = Log::catch_up_and_follow(database.clone()).await?;
        let cache = self.cache.build(&database, &log).await?;
        anyhow::ensure!(
            cache.has_redis(),
            "there is no Redis to warm: check REDIS_URL or FRESHET_REDIS_CLUSTER"
        );
        let Report { warmed, failed } = self.warming.warm(&database, &cache).await?;
        anyhow::ensure!(cache.finish_storing().await, "Redis refused to store entries");
        anyhow::ensure!(cache.has_redis(), "Redis stopped answering");
        anyhow::ensure!(failed == 0, "warmed {warmed} entries, and could not load {failed}");
        self.output.print(format!("Warmed {warmed} entries."), json!({ "warmed": warmed }))
    }
}

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Warming")]
pub struct WarmingFlags {
    /// How many of the most read entries to fill; 0 switches warming off
    #[arg(long, env = "FRESHET_WARM_ENTRIES", default_value_t = 10_000, value_name = "N")]
    warm_entries: u32,
    /// The most entries that warming fills in a second
    #[arg(long, env = "FRESHET_WARM_RATE", default_value = "200", value_name = "N")]
    warm_rate: NonZeroU32,
}

impl WarmingFlags {
    pub fn warm_in_background(self, database: Database, cache: Arc<Cache>) {
        if self.warm_entries == 0 {
            return;
        }
        tokio::spawn(async move {
            match self.warm(&database, &cache).await {
                Ok(Report { warmed, failed }) => {
                    tracing::info!("warmed {warmed} entries; {failed} failed");
                }
                Err(error) => tracing::warn!("starting cold: {error:#}"),
            }
        });
    }

    async fn warm(self, database: &Database, cache: &Arc<Cache>) -> anyhow::Result<Report> {
        let plan = Plan { entries: self.warm_entries, per_second: self.warm_rate };
        warming::warm(database, cache, plan, |target| http::fill(cache, target)).await
    }
}
