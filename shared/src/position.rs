//! Places in the purge log.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The random name of one history of the log. It changes whenever commits could have been lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Epoch(pub u64);

impl Epoch {
    /// The epoch of a node that has not reached the log yet. No log uses it.
    pub const NONE: Self = Self(0);
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// A place in one history. Positions of different epochs have no order, so this is not `Ord`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Position {
    pub epoch: Epoch,
    pub seq: u64,
}

impl Position {
    /// Whether every commit up to `other` is also a commit up to here.
    pub fn includes(self, other: Self) -> bool {
        self.is_known() && self.epoch == other.epoch && self.seq >= other.seq
    }

    pub fn is_known(self) -> bool {
        self.epoch != Epoch::NONE
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.epoch, self.seq)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a position; pass a Freshet-Position value unchanged")]
pub struct BadPosition;

impl FromStr for Position {
    type Err = BadPosition;

    fn from_str(token: &str) -> Result<Self, BadPosition> {
        let (epoch, seq) =
            token.split_once('-').filter(|(epoch, _)| epoch.len() == 16).ok_or(BadPosition)?;
        Ok(Self {
            epoch: Epoch(u64::from_str_radix(epoch, 16).map_err(|_| BadPosition)?),
            seq: seq.parse().map_err(|_| BadPosition)?,
        })
    }
}

impl TryFrom<String> for Position {
    type Error = BadPosition;

    fn try_from(token: String) -> Result<Self, BadPosition> {
        token.parse()
    }
}

impl From<Position> for String {
    fn from(position: Position) -> Self {
        position.to_string()
    }
}
