//! How often things happened: what a run cost, and the proof that it exercised anything.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Index};

use freshet_shared::cache_status::{Outcome, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    ReadSent,
    ReadServed,
    /// By a tier, to a client or to the tier in front of it.
    Served(Layer, Service),
    /// An isolate had a fresh entry in memory, but had to ask the log before it could serve it.
    HitWaited,
    /// By an isolate or a relay.
    OriginPoll,
    OriginCheck,
    RelayRequest,
    RelayFailure,
    /// Only in a run that is metered.
    RelayAwakeSecond,
    SegmentRead,
    OriginFetch,
    DatabaseLoad,
    Vouch,
    EpochChange,
    LostWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Edge,
    Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    MemoryHit,
    StoreHit,
    Stale,
    Unverified,
    Forwarded,
    Collapsed,
}

impl From<Outcome> for Service {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Hit(Place::Memory) => Self::MemoryHit,
            Outcome::Hit(_) => Self::StoreHit,
            Outcome::Stale { .. } => Self::Stale,
            Outcome::Unverified { .. } => Self::Unverified,
            Outcome::Forwarded { collapsed: false, .. } => Self::Forwarded,
            Outcome::Forwarded { collapsed: true, .. } => Self::Collapsed,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters(BTreeMap<Event, u64>);

impl Counters {
    pub(crate) fn count(&mut self, event: Event) {
        *self.0.entry(event).or_default() += 1;
    }

    pub(crate) fn since(&self, earlier: &Self) -> Self {
        Self(self.iter().map(|(event, count)| (event, count - earlier[event])).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (Event, u64)> {
        self.0.iter().map(|(&event, &count)| (event, count))
    }
}

impl Index<Event> for Counters {
    type Output = u64;

    fn index(&self, event: Event) -> &u64 {
        self.0.get(&event).unwrap_or(&0)
    }
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        other.iter().for_each(|(event, count)| *self.0.entry(event).or_default() += count);
    }
}
