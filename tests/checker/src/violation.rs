//! What the checker reports.

use std::fmt;

use crate::history::{Read, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    BoundedLag,
    ReadYourWrites,
    RefusalIs503,
    PurgeBeatsFill,
    OnlyWrittenValues,
    LostWritesVanish,
    Durability,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub rule: Rule,
    /// `None` for [`Rule::Durability`].
    pub read: Option<Read>,
    /// The write that was missed, or wrongly seen, or lost.
    pub write: Option<Write>,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::BoundedLag => "a read missed a commit older than max_lag, with no valid mark",
            Self::ReadYourWrites => "a read missed the write whose position it presented",
            Self::RefusalIs503 => "a read that presented a position failed, and not with a 503",
            Self::PurgeBeatsFill => "a read missed a write that its node already knew of",
            Self::OnlyWrittenValues => "a read saw a value that had not been written",
            Self::LostWritesVanish => {
                "a read saw a write lost over max_lag ago, with no valid mark"
            }
            Self::Durability => "an acknowledged write is not in the database",
        })
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.rule)?;
        self.read.iter().try_for_each(|read| write!(f, "\n  {read:?}"))?;
        self.write.iter().try_for_each(|write| write!(f, "\n  {write:?}"))
    }
}
