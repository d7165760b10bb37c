//! Whether a stored answer may be served: purges first, then age.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::position::{Epoch, Position};
use crate::tag::TagSet;
use crate::time::Moment;
use crate::view::{Purged, Stamp, View};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lifetime {
    pub ttl: Duration,
    pub stale_while_revalidate: Duration,
    pub stale_if_error: Duration,
}

impl Lifetime {
    /// How long an entry can be of any use.
    pub fn total(self) -> Duration {
        self.ttl.saturating_add(self.stale_while_revalidate.max(self.stale_if_error))
    }

    /// Takes up to a tenth off the TTL, so that entries filled together do not expire together.
    /// `random` is uniform in `0..1`.
    #[must_use]
    pub fn jittered(self, random: f64) -> Self {
        let seconds = self.ttl.as_secs();
        Self { ttl: Duration::from_secs(seconds - (seconds as f64 * 0.1 * random) as u64), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Fresh,
    /// Expired or soft-purged.
    Stale {
        since: Moment,
    },
    /// Never to be served, even on error.
    Purged,
}

/// All that decides whether an entry may be served. Its stamp moves forward with each check that
/// it passes, which keeps the next check short and the entry above the view's floor.
#[derive(Debug, Serialize, Deserialize)]
pub struct Validity {
    epoch: Epoch,
    seq: AtomicU64,
    /// When the entry was last known not to be purged.
    good_at: AtomicU64,
    pub tags: TagSet,
    /// When the value was read from its source, however many tiers ago.
    pub born_at: Moment,
    pub lifetime: Lifetime,
    /// What a fill costs. Dearer entries refresh earlier; zero turns early refresh off.
    pub fill_time: Duration,
}

impl Validity {
    pub fn new(stamp: Stamp, tags: TagSet, born_at: Moment, lifetime: Lifetime) -> Self {
        Self {
            epoch: stamp.position.epoch,
            seq: stamp.position.seq.into(),
            good_at: stamp.complete_at.0.into(),
            tags,
            born_at,
            lifetime,
            fill_time: Duration::ZERO,
        }
    }

    pub fn stamp(&self) -> Position {
        Position { epoch: self.epoch, seq: self.seq.load(Relaxed) }
    }

    pub fn expires_at(&self) -> Moment {
        self.born_at + self.lifetime.ttl
    }

    /// How much longer a store should keep the entry.
    pub fn useful_for(&self, now: Moment) -> Duration {
        (self.born_at + self.lifetime.total()).since(now)
    }

    /// Records that the entry is good for a later stamp.
    pub fn advance(&self, stamp: Stamp) {
        // Reading first keeps the cores that serve a hot entry from fighting over its cache line.
        let raise = |value: &AtomicU64, to: u64| {
            if value.load(Relaxed) < to {
                value.fetch_max(to, Relaxed);
            }
        };
        if stamp.position.epoch == self.epoch {
            raise(&self.seq, stamp.position.seq);
            raise(&self.good_at, stamp.complete_at.0);
        }
    }

    /// Checks the entry against the view, and advances its stamp if it passes.
    pub fn check(&self, view: &View) -> Purged {
        let purged = view.purged_since(self.stamp(), &self.tags);
        if purged == Purged::No {
            self.advance(view.stamp());
        }
        purged
    }

    /// The entry's standing for a read that needs every commit up to `need`. Purges after that do
    /// not count against a stamp that has reached it: otherwise the readers of a product that
    /// changes faster than it loads would never be served.
    pub fn standing(&self, view: &View, need: Position, now: Moment) -> Standing {
        let expires_at = self.expires_at();
        match self.check(view) {
            purged if purged == Purged::No || self.stamp().includes(need) => {
                if self.is_before(expires_at, now) {
                    Standing::Fresh
                } else {
                    Standing::Stale { since: expires_at }
                }
            }
            // The view has the purge's position but not its time, so count from the earliest it can have been.
            Purged::Soft => {
                Standing::Stale { since: expires_at.min(Moment(self.good_at.load(Relaxed))) }
            }
            _ => Standing::Purged,
        }
    }

    /// Whether an entry that has been stale `since` then is within `stale-while-revalidate`.
    pub fn may_be_served_stale(&self, since: Moment, now: Moment) -> bool {
        self.is_before(since + self.lifetime.stale_while_revalidate, now)
    }

    /// A read may have begun before the entry was born. With no lifetime, it has ended even so.
    fn is_before(&self, end: Moment, now: Moment) -> bool {
        now.max(self.born_at) < end
    }

    /// Whether this read should refresh the entry before it expires (the XFetch rule): unlikely
    /// until a few fill times are left, then nearly certain. `random` is uniform in `0..1`.
    pub fn is_due_early(&self, now: Moment, random: impl FnOnce() -> f64) -> bool {
        let left = self.expires_at().since(now);
        // Further out the chance is below one in a billion, and not worth a random number.
        left < self.fill_time.saturating_mul(21)
            && left.as_secs_f64() < self.fill_time.as_secs_f64() * -random().ln()
    }
}
