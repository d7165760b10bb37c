//! `freshet serve`: its settings, and the wiring of an origin node.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::http::HeaderValue;
use clap::builder::BoolishValueParser;
use futures_util::FutureExt;
use humantime::parse_duration;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::cache_flags::CacheFlags;
use super::warm::WarmingFlags;
use super::{Postgres, given};
use crate::http::{self, App, Front, Secrets, server};
use crate::purge_log::{self, Log};
use crate::warming::Popularity;
use crate::{catalog, catalog_rules, logging};

const WRITE_CONNECTIONS: usize = 16;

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
    /// Log every request, not only those that fail
    #[arg(long, env = "FRESHET_LOG_REQUESTS", value_parser = BoolishValueParser::new())]
    log_requests: bool,
    /// How log lines are written [default: text on a terminal, else json]
    #[arg(long, env = "FRESHET_LOG_FORMAT", value_name = "FORMAT")]
    log_format: Option<logging::Format>,
    #[command(flatten)]
    cache: CacheFlags,
    #[command(flatten)]
    warming: WarmingFlags,
    /// Count one read in this many to learn what to warm; 0 counts none
    #[arg(
        long,
        env = "FRESHET_POPULARITY_SAMPLE",
        default_value_t = 16,
        value_name = "N",
        help_heading = "Warming"
    )]
    popularity_sample: u32,
    /// How often those counts are written to Postgres
    #[arg(long, env = "FRESHET_POPULARITY_INTERVAL", default_value = "30s", value_parser = parse_interval, value_name = "DURATION", help_heading = "Warming")]
    popularity_interval: Duration,
}

impl Serve {
    pub fn log_format(&self) -> logging::Format {
        self.log_format.unwrap_or_else(logging::Format::for_a_server)
    }

    pub async fn run(mut self) -> anyhow::Result<()> {
        let secrets = Secrets::new(self.token, given(&self.edge_token).map(Into::into).collect())?;
        let tls = self
            .tls_cert
            .zip(self.tls_key)
            .map(|(certificate, key)| server::tls(&certificate, &key))
            .transpose()?;
        let database = self.postgres.database().await?;
        let listener = TcpListener::bind(self.listen)
            .await
            .with_context(|| format!("cannot listen on {}", self.listen))?;

        let mut connection = database.connect().await?;
        purge_log::ensure_installed(&mut connection).await?;
        catalog_rules::ensure_installed(&mut connection).await?;
        let has_catalog = catalog::is_installed(&mut connection).await?;
        drop(connection);

        let log = Log::catch_up_and_follow(database.clone()).await?;
        tokio::spawn(purge_log::keep_tidy(database.clone()));

        if !has_catalog {
            self.cache.forget_servers();
        }
        let cache = self.cache.build(&database, &log).await?;
        if has_catalog {
            self.warming.warm_in_background(database.clone(), Arc::clone(&cache));
        }
        let app: &App = Box::leak(Box::new(App {
            log,
            cache,
            writers: database.pool(WRITE_CONNECTIONS),
            secrets,
            popularity: Popularity::start(
                database,
                self.popularity_sample,
                self.popularity_interval,
            ),
        }));

        let stop = stop_signal()?.map(|()| app.log.stop_holding_polls());
        let what = if has_catalog { "the catalogue and the purge log" } else { "the purge log" };
        tracing::info!("serving {what} on {}", listener.local_addr()?);
        let front = Front::new(app, has_catalog, self.log_requests);
        server::serve(listener, tls, http::service(front, self.cors_origins), stop).await;
        app.popularity.save().await;
        Ok(())
    }
}

fn parse_interval(text: &str) -> anyhow::Result<Duration> {
    Some(parse_duration(text)?).filter(|every| !every.is_zero()).context("it must be above zero")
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
