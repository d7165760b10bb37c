//! The follower: what one node knows of the log, and how recently it knew all of it.

use std::time::Duration;

use crate::feed::{self, Check, Feed, Vouched};
use crate::position::Position;
use crate::purge_table::{LastPurge, PurgeTable};
use crate::tag::{Tag, TagSet};
use crate::time::Moment;

/// What happened to an entry's tags after its stamp, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purged {
    No,
    Soft,
    /// The view does not reach back that far. As bad as `Hard` until someone vouches for the entry.
    Unknown,
    Hard,
}

/// A position, and a moment before which every commit is at or below that position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    pub position: Position,
    pub complete_at: Moment,
}

pub struct View {
    head: Stamp,
    /// Purges up to this number were never seen.
    floor: u64,
    lineage: Vec<Position>,
    /// When the view moved to its epoch.
    entered_at: Moment,
    log_max_lag: Duration,
    own_max_lag: Duration,
    everything: LastPurge,
    purges: PurgeTable,
}

impl View {
    /// A view that knows nothing yet, with room for about `tags` purged tags.
    pub fn new(tags: usize) -> Self {
        Self {
            head: Stamp::default(),
            floor: 0,
            lineage: Vec::new(),
            entered_at: Moment::default(),
            log_max_lag: Duration::ZERO,
            own_max_lag: Duration::MAX,
            everything: LastPurge::default(),
            purges: PurgeTable::with_capacity(tags),
        }
    }

    /// A follower may hold itself to a tighter bound than the log's, never a looser one.
    #[must_use]
    pub fn with_max_lag(self, own_max_lag: Duration) -> Self {
        Self { own_max_lag, ..self }
    }

    pub fn position(&self) -> Position {
        self.head.position
    }

    /// The stamp for a fill that has not read anything yet.
    pub fn stamp(&self) -> Stamp {
        self.head
    }

    pub fn max_lag(&self) -> Duration {
        self.log_max_lag.min(self.own_max_lag)
    }

    /// The bound that this view would keep once it had taken in the feed.
    pub fn max_lag_under(&self, feed: &Feed) -> Duration {
        Duration::from_millis(feed.max_lag_ms).min(self.own_max_lag)
    }

    /// The bound that every follower of this log keeps.
    pub fn log_max_lag(&self) -> Duration {
        self.log_max_lag
    }

    pub fn lineage(&self) -> &[Position] {
        &self.lineage
    }

    /// Whether the view has every commit made more than `max_lag` before `moment`.
    pub fn is_current(&self, moment: Moment) -> bool {
        moment < self.head.complete_at + self.max_lag()
    }

    /// Whether the commits up to `position` are in this view, which they can be across a restart
    /// of Postgres.
    pub fn includes(&self, position: Position) -> bool {
        self.position().includes(position) || self.lineage.iter().any(|end| end.includes(position))
    }

    /// Stops trusting the view's age if the clock has been set back past it.
    pub fn notice_clock(&mut self, now: Moment) {
        self.entered_at = self.entered_at.min(now);
        if now + self.max_lag() / 4 < self.head.complete_at {
            self.head.complete_at = Moment::default();
        }
    }

    /// Takes in the answer to a poll that was sent and answered at these moments. Answers may come
    /// late, twice or out of order. Returns false if this one belongs to a history left behind.
    pub fn apply(&mut self, feed: &Feed, sent: Moment, received: Moment) -> bool {
        let complete_at = feed.complete_at(sent, received);

        let epoch = feed.position.epoch;
        if epoch != self.position().epoch {
            let has_ended = self.lineage.iter().any(|end| end.epoch == epoch);
            // `complete_at` is only a lower bound, so a slow answer from a new epoch can look older
            // than one from the epoch before. Going back would forget purges that the view knew.
            let is_later = complete_at >= self.entered_at
                || feed.lineage.iter().any(|end| end.epoch == self.position().epoch);
            if !is_later
                || complete_at < self.head.complete_at
                || (has_ended && self.is_current(received))
            {
                return false;
            }
            self.entered_at = received;
            self.head.position = Position { epoch, seq: 0 };
            self.floor = 0;
            self.lineage.clone_from(&feed.lineage);
            self.everything = LastPurge::default();
            self.purges.clear();
        }

        let known = self.position().seq;
        if feed.from > known {
            self.floor = feed.from;
        }
        for purge in feed.purges.iter().filter(|purge| purge.seq > known) {
            purge.hard.iter().for_each(|tag| self.last_purge(tag).hard = purge.seq);
            purge.soft.iter().for_each(|tag| self.last_purge(tag).soft = purge.seq);
        }
        self.head.position.seq = known.max(feed.position.seq);
        if complete_at >= self.head.complete_at {
            self.head.complete_at = complete_at;
            self.log_max_lag = Duration::from_millis(feed.max_lag_ms);
        }
        true
    }

    fn last_purge(&mut self, tag: &Tag) -> &mut LastPurge {
        if tag.is_everything() { &mut self.everything } else { self.purges.slot(tag.hash()) }
    }

    /// The worst that happened to any of `tags` between `stamp` and the view's position.
    pub fn purged_since(&self, stamp: Position, tags: &TagSet) -> Purged {
        if stamp.includes(self.position()) {
            return Purged::No;
        }
        if !self.position().includes(stamp) {
            return Purged::Hard;
        }
        let judge = |last: Result<LastPurge, u64>| match last {
            Ok(last) if last.hard > stamp.seq => Purged::Hard,
            Ok(last) if last.soft > stamp.seq => Purged::Soft,
            Err(floor) if floor > stamp.seq => Purged::Unknown,
            _ => Purged::No,
        };
        let of_all_tags = judge(Ok(self.everything)).max(judge(Err(self.floor)));
        tags.hashes().iter().map(|&tag| judge(self.purges.get(tag))).fold(of_all_tags, Purged::max)
    }

    /// Answers a follower whose own view does not reach back to an entry's stamp.
    pub fn vouch(&self, check: &Check) -> Vouched {
        let is_good = check.version == feed::VERSION
            && self.purged_since(check.stamp, &check.tags) == Purged::No;
        Vouched { stamp: is_good.then(|| self.position()) }
    }
}
