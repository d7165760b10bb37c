//! The wire format between a follower and its upstream.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::position::Position;
use crate::tag::{Tag, TagSet};
use crate::time::Moment;

/// Raised when a follower would misread the feed. Added fields do not raise it.
pub const VERSION: u32 = 1;

/// A follower's question: what was purged after this position?
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Poll {
    pub after: Option<Position>,
    /// How long the upstream may hold the poll while it has no news.
    pub hold_ms: u64,
    /// The answer must cover every commit made before the poll arrived.
    pub sync: bool,
}

impl Poll {
    pub fn to_query(self) -> String {
        let after = self.after.map(|after| format!("&after={after}")).unwrap_or_default();
        format!("hold_ms={}&sync={}{after}", self.hold_ms, self.sync)
    }
}

/// The tags purged at one position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Purge {
    pub seq: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hard: Vec<Tag>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub soft: Vec<Tag>,
}

impl Purge {
    /// Its tags, and one more for each 128 bytes of them, so that a limit on this bounds both.
    pub fn size(&self) -> usize {
        let bytes: usize = self.hard.iter().chain(&self.soft).map(|tag| tag.as_str().len()).sum();
        self.hard.len() + self.soft.len() + bytes / 128
    }
}

/// A feed's `from` and `purges`, out of the log's rows as they were read some time after `head`.
///
/// The log has no gaps, so whatever comes before the first row has been trimmed. Rows that stop
/// short of `head` come from a replica promoted between the two reads, which a pooler hides. They
/// would pass for "nothing else was purged", so all of them count as trimmed.
pub fn ending_at(head: Position, rows: Vec<Purge>) -> (u64, Vec<Purge>) {
    match rows.first().zip(rows.last()) {
        Some((first, last)) if last.seq == head.seq => (first.seq - 1, rows),
        _ => (head.seq, Vec::new()),
    }
}

/// The answer to a poll.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feed {
    pub version: u32,
    pub position: Position,
    /// `purges` holds every purge after this number, up to `position`, in order.
    pub from: u64,
    pub purges: Vec<Purge>,
    /// Where earlier epochs ended, as far as this history has their commits.
    pub lineage: Vec<Position>,
    pub max_lag_ms: u64,
    /// At least this long passed between the poll's arrival and the answer.
    pub held_ms: u64,
    /// At the answer, the upstream's view had been complete at most this long ago.
    pub age_ms: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum BadFeed {
    #[error("the feed has version {0}, and this build reads version {VERSION}")]
    Version(u32),
    #[error("the answer is not a feed: {0}")]
    Malformed(#[from] serde_json::Error),
}

impl Feed {
    pub fn from_json(json: &str) -> Result<Self, BadFeed> {
        let feed: Self = serde_json::from_str(json)?;
        if feed.version == VERSION { Ok(feed) } else { Err(BadFeed::Version(feed.version)) }
    }

    /// A moment before which every commit is in this answer, by the clock of whoever polled.
    pub fn complete_at(&self, sent: Moment, received: Moment) -> Moment {
        // Counting from the send makes time on the wire count as age, with no second clock involved.
        let answered = received.min(sent + Duration::from_millis(self.held_ms));
        answered - Duration::from_millis(self.age_ms)
    }
}

/// A question for a node with a longer memory: were these tags purged after this stamp?
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Check {
    pub version: u32,
    pub stamp: Position,
    pub tags: TagSet,
}

/// The answer to a check: the later stamp that the entry is good for, if there is one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Vouched {
    pub stamp: Option<Position>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::position::Epoch;

    #[test]
    fn rows_that_stop_short_of_the_head_count_as_trimmed() {
        let head = Position { epoch: Epoch(1), seq: 6 };
        let row = |seq| Purge { seq, hard: vec![Tag::everything()], soft: Vec::new() };
        assert_eq!(ending_at(head, vec![row(5), row(6)]), (4, vec![row(5), row(6)]));
        assert_eq!(ending_at(head, vec![row(4), row(5)]), (6, vec![]));
        assert_eq!(ending_at(head, vec![]), (6, vec![]));
    }
}
