//! `ORIGIN_LAG`: an origin that reads from replicas, or has a cache of its own, may still give the
//! old value for a while after a purge.

use std::collections::VecDeque;
use std::time::Duration;

use freshet_shared::position::Position;
use freshet_shared::tag::TagSet;
use freshet_shared::time::Moment;
use freshet_shared::view::{Purged, View};

pub struct Settling {
    lag: Duration,
    /// When the view reached each recent position, which is no earlier than its commits.
    reached: VecDeque<(Moment, Position)>,
}

impl Settling {
    pub fn new(lag: Duration) -> Self {
        Self { lag, reached: VecDeque::new() }
    }

    pub fn on_position(&mut self, position: Position, now: Moment) {
        if self.lag.is_zero() || self.reached.back().is_some_and(|(_, last)| *last == position) {
            return;
        }
        self.reached.retain(|(_, held)| held.epoch == position.epoch);
        self.reached.push_back((now, position));
        // Of the positions that have settled, only the last says anything.
        while self.reached.get(1).is_some_and(|(reached_at, _)| *reached_at + self.lag <= now) {
            self.reached.pop_front();
        }
    }

    /// From when the origin's answers are sure to reflect every purge of these tags so far.
    pub fn of_tags(&self, view: &View, tags: &TagSet) -> Moment {
        self.first_without(|position| view.purged_since(position, tags) != Purged::No)
    }

    /// From when they are sure to reflect this position.
    pub fn of_position(&self, wanted: Position) -> Moment {
        self.first_without(|position| position.epoch == wanted.epoch && !position.includes(wanted))
    }

    fn first_without(&self, is_too_early: impl Fn(Position) -> bool) -> Moment {
        let first = self.reached.partition_point(|&(_, position)| is_too_early(position));
        self.reached.get(first).map_or(Moment::default(), |(reached_at, _)| *reached_at + self.lag)
    }
}
