//! A follower that others follow: it keeps recent purges to pass on.

use std::collections::VecDeque;

use crate::feed::{self, Feed, Purge};
use crate::position::Position;
use crate::time::{Moment, millis};
use crate::view::View;

/// The most tags in one feed, which an isolate must parse within its CPU limit. The sequencer
/// keeps one position within it.
pub const MAX_FEED_TAGS: usize = 20_000;
/// How much history a new follower gets, so that it can judge recently stored entries by itself.
const NEWCOMER_TAGS: usize = 500;

pub struct Backlog {
    view: View,
    /// Every purge after `from`, in order.
    recent: VecDeque<Purge>,
    from: u64,
    tags: usize,
}

impl Backlog {
    pub fn new(view: View) -> Self {
        Self { view, recent: VecDeque::new(), from: 0, tags: 0 }
    }

    pub fn view(&self) -> &View {
        &self.view
    }

    /// The purges that are still held, oldest first.
    pub fn recent(&self) -> impl DoubleEndedIterator<Item = &Purge> {
        self.recent.iter()
    }

    pub fn notice_clock(&mut self, now: Moment) {
        self.view.notice_clock(now);
    }

    pub fn apply(&mut self, feed: Feed, sent: Moment, received: Moment) {
        let before = self.view.position();
        self.view.notice_clock(received);
        if !self.view.apply(&feed, sent, received) {
            return;
        }
        let continues = before.includes(Position { seq: feed.from, ..feed.position });
        if !continues {
            self.recent.clear();
            (self.from, self.tags) = (feed.from, 0);
        }
        for purge in feed.purges.into_iter().filter(|purge| !continues || purge.seq > before.seq) {
            self.tags += purge.size();
            self.recent.push_back(purge);
        }
        while self.tags > MAX_FEED_TAGS
            && let Some(oldest) = self.recent.pop_front()
        {
            self.tags -= oldest.size();
            self.from = oldest.seq;
        }
    }

    /// Whether a follower at `after` would learn of a new position from this node.
    pub fn has_news(&self, after: Option<Position>) -> bool {
        after.is_none_or(|after| !after.includes(self.view.position()))
    }

    /// The answer, as of `now`, to a poll that arrived at `arrived`.
    pub fn feed(&self, after: Option<Position>, arrived: Moment, now: Moment) -> Feed {
        let position = self.view.position();
        let from =
            match after.filter(|after| after.epoch == position.epoch && after.seq >= self.from) {
                Some(after) => after.seq.min(position.seq),
                None => self.start_for_newcomer(),
            };
        let first = self.recent.partition_point(|purge| purge.seq <= from);
        Feed {
            version: feed::VERSION,
            position,
            from,
            purges: self.recent.range(first..).cloned().collect(),
            lineage: self.view.lineage().to_vec(),
            max_lag_ms: millis(self.view.log_max_lag()),
            held_ms: millis(now.since(arrived)),
            // One more, because clocks round down.
            age_ms: millis(now.since(self.view.stamp().complete_at)) + 1,
        }
    }

    fn start_for_newcomer(&self) -> u64 {
        let mut tags = 0;
        let overflowing = self.recent.iter().rev().find(|purge| {
            tags += purge.size();
            tags > NEWCOMER_TAGS
        });
        overflowing.map_or(self.from, |purge| purge.seq)
    }
}
