//! The wire format between an isolate and its relay.

use freshet_shared::feed::{Check, Feed, Vouched};
use freshet_shared::position::Position;
use serde::{Deserialize, Serialize};

use super::need::Need;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    Poll(RelayPoll),
    Check(Check),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RelayPoll {
    pub after: Option<Position>,
    /// How long the relay may hold the poll while it knows no more than the isolate.
    pub hold_ms: u64,
    /// How long ago the isolate's view was complete.
    pub age_ms: u64,
    pub need: Need,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Feed(Feed),
    Vouched(Vouched),
    /// The relay's view does not reach back to the stamp of a check.
    Forgotten,
}
