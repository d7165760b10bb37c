//! The background check of one replica, so that no reader has to find out that it is down.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use freshet_shared::position::Position;
use freshet_shared::view::View;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::lag::Lag;
use crate::database::{Database, Pool};
use crate::metrics;
use crate::purge_log::{self, Log};

const CHECK_INTERVAL: Duration = Duration::from_millis(100);
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// A replica that passed its last check.
pub struct Health {
    pub pool: Pool,
    position: Position,
    is_keeping_up: bool,
}

impl Health {
    /// Whether it is worth asking. On a busy log every check is soon out of date, so a replica
    /// that keeps up gets the benefit of the doubt.
    pub fn may_have(&self, need: Position) -> bool {
        self.position.includes(need) || (self.is_keeping_up && self.position.epoch == need.epoch)
    }
}

pub struct Monitor {
    database: Database,
    log: Arc<Log>,
    connections: u16,
    check_timeout: Duration,
    lag: Lag,
    news: watch::Sender<Option<Health>>,
}

impl Monitor {
    pub fn start(
        database: Database,
        log: &Arc<Log>,
        connections: u16,
        check_timeout: Duration,
    ) -> watch::Receiver<Option<Health>> {
        let (news, receiver) = watch::channel(None);
        let (log, lag) = (Arc::clone(log), Lag::default());
        tokio::spawn(Self { database, log, connections, check_timeout, lag, news }.run());
        receiver
    }

    async fn run(mut self) {
        self.publish(None);
        let mut is_first_try = true;
        loop {
            let Err(error) = self.check_until_failure().await;
            if is_first_try || self.is_up() {
                tracing::warn!("passing over the replica {}: {error:#}", self.database.address());
            }
            is_first_try = false;
            self.lag.primary_reached(self.log.view(View::position), Instant::now());
            self.publish(None);
            sleep(RETRY_AFTER).await;
        }
    }

    async fn check_until_failure(&mut self) -> anyhow::Result<Infallible> {
        let mut connection = self.database.connect().await?;
        // A new pool each time, since the last one's connections may hang on a server that is gone.
        let pool = self.database.pool(self.connections.into());
        loop {
            let primary = self.log.view(View::position);
            self.lag.primary_reached(primary, Instant::now());
            let position = timeout(self.check_timeout, purge_log::replayed(&mut connection))
                .await
                .context("it is not answering")??
                .context("it is not a standby")?;
            anyhow::ensure!(position.epoch == primary.epoch, "it is not on the primary's epoch");

            if !self.is_up() {
                tracing::info!("loading from the replica {}", self.database.address());
            }
            self.lag.replica_reached(position);
            let is_keeping_up = self.lag.time(Instant::now()) < CHECK_INTERVAL;
            self.publish(Some(Health { pool: pool.clone(), position, is_keeping_up }));
            sleep(CHECK_INTERVAL).await;
        }
    }

    fn is_up(&self) -> bool {
        self.news.borrow().is_some()
    }

    fn publish(&self, health: Option<Health>) {
        self.news.send_replace(health);
        let (lag_positions, lag) = (self.lag.positions(), self.lag.time(Instant::now()));
        let replica = metrics::Replica { is_up: self.is_up(), lag_positions, lag };
        metrics::note(|events| _ = events.replicas.insert(self.database.address(), replica));
    }
}
