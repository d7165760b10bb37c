//! The auditor: reads a hit again from the tier behind, and tells a missed purge from a write that
//! merely happened in between.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::read::{Entry, Tier};
use crate::time::Moment;
use crate::view::{Purged, View};

/// An answer that holds the time of day, to the second, has changed by then.
const SECOND_READ_AFTER: Duration = Duration::from_millis(1100);
/// The first catch-up that an audit joins may have begun too early.
const CATCH_UPS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Match,
    /// The source has changed, and the log holds no purge for it.
    Mismatch,
    Inconclusive,
}

impl Verdict {
    pub const LABELS: [&str; 3] = ["match", "mismatch", "inconclusive"];
}

#[allow(async_fn_in_trait, reason = "the origin's futures are Send and the edge's cannot be")]
pub trait Audited: Tier {
    /// Equal for two answers exactly when a client would get the same from both.
    type Content: PartialEq;

    async fn content(&self, entry: &Self::Entry) -> Option<Self::Content>;
    /// What the source answers now. It must be no older than the view.
    async fn reread(&self) -> Option<Self::Content>;
    async fn sleep(&self, time: Duration);
}

pub async fn audit<T: Audited>(tier: &T, entry: &T::Entry) -> Verdict {
    let (Some(served), Some(first)) = (tier.content(entry).await, tier.reread().await) else {
        return Verdict::Inconclusive;
    };
    if first == served {
        return Verdict::Match;
    }

    // Whatever commit that read saw was made by now. A purge by the application may trail it.
    let purged_by = tier.now() + tier.view(View::max_lag);
    tier.sleep(tier.view(View::max_lag).max(SECOND_READ_AFTER)).await;
    // A source that never says the same thing twice cannot be audited.
    if tier.reread().await != Some(first) {
        return Verdict::Inconclusive;
    }
    for _ in 0..CATCH_UPS {
        tier.catch_up(true).await;
        if tier.view(|view| view.stamp().complete_at >= purged_by) {
            return match tier.view(|view| entry.validity().check(view)) {
                Purged::No => Verdict::Mismatch,
                _ => Verdict::Inconclusive,
            };
        }
        tier.sleep(tier.view(View::max_lag) / 2).await;
    }
    Verdict::Inconclusive
}

/// Picks the first hit after each interval, so that audits cost the same at any traffic, and
/// entries are audited in proportion to how often they are served.
pub struct Sampler {
    every: Duration,
    due_at: AtomicU64,
}

impl Sampler {
    /// An interval of zero picks none.
    pub fn new(every: Duration, now: Moment) -> Self {
        let due_at = if every.is_zero() { u64::MAX } else { (now + every).0 };
        Self { every, due_at: due_at.into() }
    }

    pub fn picks(&self, now: Moment) -> bool {
        let due_at = self.due_at.load(Relaxed);
        now.0 >= due_at
            && self.due_at.compare_exchange(due_at, (now + self.every).0, Relaxed, Relaxed).is_ok()
    }
}
