//! This node's view of the log, kept current by one task with one connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use anyhow::Context;
use freshet_shared::backlog::Backlog;
use freshet_shared::feed::{Feed, Poll};
use freshet_shared::position::Position;
use freshet_shared::view::View;
use parking_lot::RwLock;
use sqlx::PgConnection;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::sequencer;
use crate::clock;
use crate::database::Database;

/// About 13 MB, and as many tags as the log keeps.
const VIEW_TAGS: usize = 500_000;
/// How soon a commit made elsewhere is noticed.
const TICK: Duration = Duration::from_millis(25);
/// However many callers ask for a round, this bounds what they cost Postgres.
const MIN_ROUND_INTERVAL: Duration = Duration::from_millis(2);
const RETRY_AFTER: Duration = Duration::from_millis(100);
/// After this long, the connection is taken for dead. The time doubles with each failure, so that
/// a long read of the log gets through in the end.
const ROUND_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_ROUND_TIMEOUT: Duration = Duration::from_secs(16);
const FIRST_ROUND_PATIENCE: Duration = Duration::from_secs(60);
const MAX_HOLD: Duration = Duration::from_secs(25);

#[derive(Clone, Copy, Default)]
struct Round {
    number: u64,
    failed: bool,
}

pub struct Log {
    backlog: RwLock<Backlog>,
    rounds_begun: AtomicU64,
    last_round: watch::Sender<Round>,
    position: watch::Sender<Position>,
    hurry: Notify,
    is_stopping: AtomicBool,
}

impl Log {
    pub async fn catch_up_and_follow(database: Database) -> anyhow::Result<Arc<Self>> {
        let log = Arc::new(Self {
            backlog: RwLock::new(Backlog::new(View::new(VIEW_TAGS))),
            rounds_begun: AtomicU64::new(0),
            last_round: watch::Sender::default(),
            position: watch::Sender::default(),
            hurry: Notify::new(),
            is_stopping: AtomicBool::new(false),
        });
        tokio::spawn(Arc::clone(&log).run(database));
        log.sync(FIRST_ROUND_PATIENCE).await.context("cannot read the purge log")?;
        Ok(log)
    }

    pub fn view<R>(&self, look: impl FnOnce(&View) -> R) -> R {
        look(self.backlog.read().view())
    }

    pub fn is_current(&self) -> bool {
        self.view(|view| view.is_current(clock::now()))
    }

    pub fn is_failing(&self) -> bool {
        self.last_round.borrow().failed
    }

    /// Waits for a position that covers every commit made before this call.
    pub async fn sync(&self, patience: Duration) -> Option<Position> {
        // A round that is already running may have taken its snapshot before the caller's commit.
        let begun = self.rounds_begun.load(SeqCst);
        self.hurry.notify_one();
        let mut rounds = self.last_round.subscribe();
        timeout(patience, rounds.wait_for(|round| round.number > begun && !round.failed))
            .await
            .ok()?
            .ok()?;
        Some(self.view(View::position))
    }

    /// Answers a follower, unless this node is itself out of touch with the log.
    pub async fn poll(&self, poll: Poll) -> Option<Feed> {
        // Rounded up, so that the time held is never overstated.
        let arrived = clock::now() + Duration::from_millis(1);
        if poll.sync && !self.is_failing() {
            self.sync(self.view(View::max_lag).min(ROUND_TIMEOUT)).await?;
        } else if poll.sync {
            return None;
        }
        let mut positions = self.position.subscribe();
        let news = positions.wait_for(|_| {
            self.is_stopping.load(SeqCst) || self.backlog.read().has_news(poll.after)
        });
        let _ = timeout(Duration::from_millis(poll.hold_ms).min(MAX_HOLD), news).await;
        self.is_current().then(|| self.backlog.read().feed(poll.after, arrived, clock::now()))
    }

    /// So that a shutdown need not wait for them.
    pub fn stop_holding_polls(&self) {
        self.is_stopping.store(true, SeqCst);
        self.position.send_modify(|_| ());
    }

    async fn run(self: Arc<Self>, database: Database) {
        let mut connection = None;
        let mut limit = ROUND_TIMEOUT;
        loop {
            let begun = Instant::now();
            let number = self.rounds_begun.fetch_add(1, SeqCst) + 1;
            let result = timeout(limit, self.round(&database, connection.take())).await;
            let was_failing = self.is_failing();
            match result.context("Postgres did not answer").flatten() {
                Ok(healthy) => {
                    if was_failing {
                        tracing::info!("following the purge log again");
                    }
                    (connection, limit) = (Some(healthy), ROUND_TIMEOUT);
                    self.last_round.send_replace(Round { number, failed: false });
                    let tick = TICK.min(self.view(View::max_lag) / 10);
                    let _ = timeout(tick, self.hurry.notified()).await;
                    if begun.elapsed() < MIN_ROUND_INTERVAL {
                        sleep_until(begun + MIN_ROUND_INTERVAL).await;
                    }
                }
                Err(error) => {
                    if !was_failing {
                        tracing::warn!("cannot follow the purge log: {error:#}");
                    }
                    if begun.elapsed() >= limit {
                        limit = (limit * 2).min(MAX_ROUND_TIMEOUT);
                    }
                    self.last_round.send_replace(Round { number, failed: true });
                    sleep(RETRY_AFTER).await;
                }
            }
        }
    }

    /// Gives the connection back only if it is still good.
    async fn round(
        &self,
        database: &Database,
        connection: Option<PgConnection>,
    ) -> anyhow::Result<PgConnection> {
        let mut connection = database.reuse(connection).await?;
        let (known, sent) = (self.view(View::position), clock::now());
        let feed = sequencer::advance(&mut connection, known).await?;
        let position = feed.position;
        if known.is_known() && known.epoch != position.epoch {
            tracing::warn!(epoch = %position.epoch, "Postgres restarted or was replaced; every entry is purged");
        }
        self.backlog.write().apply(feed, sent, clock::now());
        anyhow::ensure!(
            self.view(View::position) == position,
            "Postgres went back to an epoch that had ended"
        );
        if position != known {
            self.position.send_replace(position);
        }
        Ok(connection)
    }
}
