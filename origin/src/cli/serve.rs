//! `freshet serve`: its settings, and the wiring of an origin node.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::http::HeaderValue;
use humantime::parse_duration;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::Postgres;
use crate::cache::{self, Cache, Lifetimes, Loads, Store};
use crate::catalog;
use crate::http::{self, App, Secrets, server};
use crate::purge_log::{self, Log};

const MEBIBYTE: u64 = 1 << 20;
const WRITE_CONNECTIONS: u32 = 16;
const FIRST_ROUND_PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    postgres: Postgres,
    /// The address to serve on
    #[arg(long, env = "FRESHET_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDR")]
    listen: SocketAddr,
    /// The secret for writes, purges and the log; to rotate, give old,new
    #[arg(
        long,
        env = "FRESHET_TOKEN",
        hide_env_values = true,
        required = true,
        value_delimiter = ',',
        value_name = "SECRET"
    )]
    token: Vec<String>,
    /// The edge's secret, which can only read the log and purge URLs; to rotate, give old,new
    #[arg(
        long,
        env = "FRESHET_EDGE_TOKEN",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "SECRET"
    )]
    edge_token: Vec<String>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, env = "FRESHET_TLS_CERT", requires = "tls_key", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The PEM private key of --tls-cert
    #[arg(long, env = "FRESHET_TLS_KEY", requires = "tls_cert", value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// Web origins that browsers may call from, or '*'
    #[arg(long, env = "FRESHET_CORS_ORIGINS", value_delimiter = ',', value_name = "ORIGIN,...")]
    cors_origins: Vec<HeaderValue>,
    #[command(flatten)]
    lifetimes: LifetimeFlags,
    #[command(flatten)]
    tiers: TierFlags,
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
    /// Process memory for entries, in MiB
    #[arg(long, env = "FRESHET_MEMORY_MB", default_value_t = 256, value_name = "N")]
    memory_mb: u32,
    /// The largest answer that is cached, in KiB
    #[arg(long, env = "FRESHET_MAX_VALUE_KB", default_value_t = 2048, value_name = "N")]
    max_value_kb: u32,
    /// Redis, as redis://host or rediss://host; without it, each node caches alone
    #[arg(long, env = "REDIS_URL", hide_env_values = true, value_name = "URL")]
    redis_url: Option<String>,
    /// How long a reader waits for Redis
    #[arg(long, env = "FRESHET_REDIS_TIMEOUT", default_value = "100ms", value_parser = parse_duration, value_name = "DURATION")]
    redis_timeout: Duration,
    /// The most Postgres queries that misses run at once
    #[arg(long, env = "FRESHET_MAX_LOADS", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..), value_name = "N")]
    max_loads: u16,
    /// The most misses that wait for one of those; the rest get a 503
    #[arg(long, env = "FRESHET_MAX_QUEUED_LOADS", default_value_t = 2048, value_name = "N")]
    max_queued_loads: u16,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let secrets = Secrets::new(self.token, self.edge_token)?;
        let tls = self
            .tls_cert
            .zip(self.tls_key)
            .map(|(certificate, key)| server::tls(&certificate, &key))
            .transpose()?;
        let database = self.postgres.database()?;
        let listener = TcpListener::bind(self.listen)
            .await
            .with_context(|| format!("cannot listen on {}", self.listen))?;

        let mut connection = database.connect().await?;
        purge_log::ensure_installed(&mut connection).await?;
        let has_catalog = catalog::is_installed(&mut connection).await?;
        drop(connection);

        let log = Log::follow(database.clone());
        log.sync(FIRST_ROUND_PATIENCE).await.context("cannot read the purge log")?;
        tokio::spawn(purge_log::keep_tidy(database.pool(1)));

        let Self { tiers, lifetimes, .. } = self;
        let store = match tiers.redis_url.filter(|url| has_catalog && !url.is_empty()) {
            Some(url) => {
                Store::connect(redis::Client::open(url).context("REDIS_URL")?, tiers.redis_timeout)
                    .await
            }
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
        };
        let cache = Cache::new(
            Arc::clone(&log),
            store,
            Loads::new(&database, tiers.max_loads, tiers.max_queued_loads),
            settings,
        );
        let app = Box::leak(Box::new(App {
            log,
            cache,
            writers: database.pool(WRITE_CONNECTIONS),
            secrets,
        }));

        let stop = stop_signal()?;
        let what = if has_catalog { "the catalogue and the purge log" } else { "the purge log" };
        tracing::info!("serving {what} on {}", listener.local_addr()?);
        server::serve(listener, tls, http::router(app, has_catalog, self.cors_origins), stop).await;
        Ok(())
    }
}

fn stop_signal() -> anyhow::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("finishing the requests in progress");
    })
}
