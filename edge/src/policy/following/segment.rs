//! The recent end of the log, as one isolate leaves it for the others in its data centre.
//!
//! This is the one place where two machines' clocks are compared, so a segment counts as older
//! than it says by the margin within which they are taken to agree.

use std::time::Duration;

use freshet_shared::feed::{self, Feed};
use freshet_shared::position::Position;
use freshet_shared::time::Moment;
use serde::{Deserialize, Serialize};

/// What a segment keeps of earlier ones. Every neighbour parses it ten times a second.
const MAX_TAGS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    /// Its `held_ms` and `age_ms` are zero: `complete_at` stands for them.
    pub feed: Feed,
    /// By the writer's clock.
    complete_at: Moment,
    /// The writer, if it means to go on polling.
    pub leader: Option<u32>,
}

impl Segment {
    pub fn new(feed: Feed, sent: Moment, received: Moment) -> Self {
        let complete_at = feed.complete_at(sent, received);
        Self { feed: Feed { held_ms: 0, age_ms: 0, ..feed }, complete_at, leader: None }
    }

    pub fn from_json(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().filter(Self::is_whole)
    }

    /// The log has no gaps, so neither may a segment.
    fn is_whole(&self) -> bool {
        let Feed { version, from, position, purges, .. } = &self.feed;
        let seqs = purges.iter().map(|purge| purge.seq);
        *version == feed::VERSION
            && from <= &position.seq
            && seqs.eq((*from..position.seq).map(|seq| seq + 1))
    }

    /// Reaches further back with the purges of the segment that this one replaces.
    #[must_use]
    pub fn after(mut self, earlier: &Self) -> Self {
        let feed = &mut self.feed;
        if earlier.feed.position.includes(Position { seq: feed.from, ..feed.position }) {
            let mut tags: usize = feed.purges.iter().map(|purge| purge.size()).sum();
            let older = earlier.feed.purges.iter().rev().skip_while(|purge| purge.seq > feed.from);
            let fitting = older.take_while(|purge| {
                tags += purge.size();
                tags <= MAX_TAGS
            });
            let kept: Vec<_> = fitting.cloned().collect();
            feed.from = kept.last().map_or(feed.from, |oldest| oldest.seq.saturating_sub(1));
            feed.purges.splice(..0, kept.into_iter().rev());
        }
        self
    }

    /// When the segment was surely complete by the reader's clock. `None` if it is from the future.
    pub fn complete_at(&self, now: Moment, margin: Duration) -> Option<Moment> {
        Some(self.complete_at - margin).filter(|&moment| moment <= now)
    }

    /// Whether a view at `position` can take this in and forget nothing.
    pub fn continues(&self, position: Position) -> bool {
        !position.is_known()
            || position.includes(Position { seq: self.feed.from, ..self.feed.position })
    }
}
