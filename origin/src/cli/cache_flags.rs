//! The cache's settings, which `serve` and `warm` share, and the cache that they describe.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use freshet_shared::rollout::{Rollout, SHADOW_AUDIT_INTERVAL};
use humantime::parse_duration;

use super::given;
use super::redis_flags::RedisFlags;
use crate::cache::{self, Cache, Lifetimes, Loads, Replicas, Store};
use crate::database::Database;
use crate::purge_log::Log;

const MEBIBYTE: u64 = 1 << 20;
const AUDIT_INTERVAL: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct CacheFlags {
    #[command(flatten)]
    lifetimes: LifetimeFlags,
    #[command(flatten)]
    tiers: TierFlags,
    #[command(flatten)]
    rollout: RolloutFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Audit and rollout")]
struct RolloutFlags {
    /// How often a hit is compared with Postgres; 0 never [default: 10s, or 100ms with --shadow]
    #[arg(long, env = "FRESHET_AUDIT_INTERVAL", value_parser = parse_duration, value_name = "DURATION")]
    audit_interval: Option<Duration>,
    /// Answer every read from Postgres, and keep the cache only to audit it
    #[arg(long, env = "FRESHET_SHADOW", value_parser = BoolishValueParser::new())]
    shadow: bool,
    /// The share of URLs that are cached; 0 switches this node's cache off
    #[arg(long, env = "FRESHET_CACHE_PERCENT", default_value_t = 100, value_parser = clap::value_parser!(u8).range(..=100), value_name = "N")]
    cache_percent: u8,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Lifetimes")]
struct LifetimeFlags {
    /// How long a product is cached if nothing purges it
    #[arg(long, env = "FRESHET_TTL", default_value = "1day", value_parser = parse_duration, value_name = "DURATION")]
    ttl: Duration,
    /// The same for lists, searches, reviews and categories
    #[arg(long, env = "FRESHET_LIST_TTL", default_value = "1day", value_parser = parse_duration, value_name = "DURATION")]
    list_ttl: Duration,
    /// The same for a 404
    #[arg(long, env = "FRESHET_NOT_FOUND_TTL", default_value = "60s", value_parser = parse_duration, value_name = "DURATION")]
    not_found_ttl: Duration,
    /// How long an expired or soft-purged entry is served while it refreshes
    #[arg(long, env = "FRESHET_STALE_WHILE_REVALIDATE", default_value = "1h", value_parser = parse_duration, value_name = "DURATION")]
    stale_while_revalidate: Duration,
    /// How long entries are served, marked unverified, during an outage
    #[arg(long, env = "FRESHET_STALE_IF_ERROR", default_value = "1h", value_parser = parse_duration, value_name = "DURATION")]
    stale_if_error: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tiers")]
struct TierFlags {
    /// Process memory for entries, in MiB; 0 leaves them to Redis
    #[arg(long, env = "FRESHET_MEMORY_MB", default_value_t = 256, value_name = "N")]
    memory_mb: u32,
    /// The largest answer that is cached, in KiB
    #[arg(long, env = "FRESHET_MAX_VALUE_KB", default_value_t = 2048, value_name = "N")]
    max_value_kb: u32,
    #[command(flatten)]
    redis: RedisFlags,
    /// How long a reader waits for Redis
    #[arg(long, env = "FRESHET_REDIS_TIMEOUT", default_value = "100ms", value_parser = parse_duration, value_name = "DURATION")]
    redis_timeout: Duration,
    /// Streaming replicas of the primary, for misses to read from
    #[arg(
        long,
        env = "FRESHET_REPLICA_URLS",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "URL,..."
    )]
    replica_urls: Vec<String>,
    /// How long a replica may take over a health check before it counts as down
    #[arg(long, env = "FRESHET_REPLICA_TIMEOUT", default_value = "250ms", value_parser = parse_duration, value_name = "DURATION")]
    replica_timeout: Duration,
    /// The most Postgres queries that misses run at once, on all servers together
    #[arg(long, env = "FRESHET_MAX_LOADS", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..), value_name = "N")]
    max_loads: u16,
    /// The most misses that wait for one of those; the rest get a 503
    #[arg(long, env = "FRESHET_MAX_QUEUED_LOADS", default_value_t = 2048, value_name = "N")]
    max_queued_loads: u16,
}

impl CacheFlags {
    /// For a node that serves only the log, and so has no use for Redis or replicas.
    pub fn forget_servers(&mut self) {
        self.tiers.redis = RedisFlags::default();
        self.tiers.replica_urls.clear();
    }

    pub async fn build(self, primary: &Database, log: &Arc<Log>) -> anyhow::Result<Arc<Cache>> {
        let Self { tiers, lifetimes, rollout } = self;
        let usual_interval = if rollout.shadow { SHADOW_AUDIT_INTERVAL } else { AUDIT_INTERVAL };
        let replicas = Replicas::monitor(
            tiers.replicas(primary)?,
            log,
            tiers.max_loads,
            tiers.replica_timeout,
        );
        let loads = Loads::new(primary, replicas, tiers.max_loads, tiers.max_queued_loads);
        let store = match tiers.redis.servers()? {
            Some(servers) => Store::connect(servers, tiers.redis_timeout).await,
            None => Store::default(),
        };
        let settings = cache::Settings {
            memory_bytes: u64::from(tiers.memory_mb) * MEBIBYTE,
            max_value_bytes: tiers.max_value_kb as usize * 1024,
            lifetimes: Lifetimes {
                item_ttl: lifetimes.ttl,
                list_ttl: lifetimes.list_ttl,
                not_found_ttl: lifetimes.not_found_ttl,
                stale_while_revalidate: lifetimes.stale_while_revalidate,
                stale_if_error: lifetimes.stale_if_error,
            },
            rollout: Rollout { percent: rollout.cache_percent, shadow: rollout.shadow },
            audit_interval: rollout.audit_interval.unwrap_or(usual_interval),
        };
        Ok(Cache::new(Arc::clone(log), store, loads, settings))
    }
}

impl TierFlags {
    fn replicas(&self, primary: &Database) -> anyhow::Result<Vec<Database>> {
        let replicas: anyhow::Result<_> =
            given(&self.replica_urls).map(|url| primary.replica(url)).collect();
        replicas.context("FRESHET_REPLICA_URLS")
    }
}
