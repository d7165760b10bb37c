//! How far a replica is behind, by this node's clock alone. On an idle primary, that is zero.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use freshet_shared::position::Position;

const MAX_AWAITED: usize = 1024;

#[derive(Default)]
pub struct Lag {
    replica: Position,
    /// Positions that the replica has not shown, oldest first, with when each was first seen.
    awaited: VecDeque<(Position, Instant)>,
}

impl Lag {
    pub fn primary_reached(&mut self, position: Position, now: Instant) {
        let newest = self.awaited.back().map_or(self.replica, |&(newest, _)| newest);
        if newest.includes(position) {
            return;
        }
        if self.awaited.len() == MAX_AWAITED {
            // A long lag loses precision, not its beginning.
            self.awaited = self.awaited.iter().copied().step_by(2).collect();
        }
        self.awaited.push_back((position, now));
    }

    /// `position` is of the primary's epoch, which leaves nothing of other epochs to wait for.
    pub fn replica_reached(&mut self, position: Position) {
        self.replica = position;
        self.awaited
            .retain(|(awaited, _)| awaited.epoch == position.epoch && awaited.seq > position.seq);
    }

    pub fn positions(&self) -> u64 {
        self.awaited.back().map_or(0, |(newest, _)| newest.seq.saturating_sub(self.replica.seq))
    }

    pub fn time(&self, now: Instant) -> Duration {
        self.awaited.front().map_or(Duration::ZERO, |&(_, seen)| now - seen)
    }
}

#[cfg(test)]
mod tests {
    use freshet_shared::position::Epoch;

    use super::*;

    fn at(seq: u64) -> Position {
        Position { epoch: Epoch(1), seq }
    }

    #[test]
    fn counts_from_the_oldest_position_that_the_replica_lacks() {
        let (mut lag, start) = (Lag::default(), Instant::now());
        let second = |number| start + Duration::from_secs(number);
        for number in 1..=5 {
            lag.primary_reached(at(number * 10), second(number));
        }
        lag.replica_reached(at(25));
        assert_eq!((lag.positions(), lag.time(second(7)).as_secs()), (25, 4));

        lag.replica_reached(at(50));
        lag.primary_reached(at(50), second(8));
        assert_eq!((lag.positions(), lag.time(second(60)).as_secs()), (0, 0));
    }

    #[test]
    fn a_long_pause_takes_bounded_memory() {
        let (mut lag, start) = (Lag::default(), Instant::now());
        let second = |number| start + Duration::from_secs(number);
        lag.replica_reached(at(0));
        for number in 1..=10_000 {
            lag.primary_reached(at(number), second(number));
        }
        assert!(lag.awaited.len() <= MAX_AWAITED);
        assert_eq!((lag.positions(), lag.time(second(10_001)).as_secs()), (10_000, 10_000));
    }
}
