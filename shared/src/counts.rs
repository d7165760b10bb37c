//! What a tier has done, in a fixed set of numbers that add up across threads, isolates and relays.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;
use std::time::Duration;

use crate::audit::Verdict;
use crate::cache_status::{Outcome, Place};

/// The upper bounds of the latency histogram. One more bucket holds the rest.
pub const LATENCY_BOUNDS_MICROS: [u64; 10] =
    [100, 250, 1000, 2500, 10_000, 25_000, 100_000, 250_000, 1_000_000, 5_000_000];

/// How a read ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Memory,
    Store,
    Stale,
    Unverified,
    Miss,
    Collapsed,
    Bypass,
    Error,
}

impl Ending {
    pub const LABELS: [&str; 8] =
        ["memory", "store", "stale", "unverified", "miss", "collapsed", "bypass", "error"];
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Hit(Place::Memory) => Self::Memory,
            Outcome::Hit(_) => Self::Store,
            Outcome::Stale { .. } => Self::Stale,
            Outcome::Unverified { .. } => Self::Unverified,
            Outcome::Forwarded { collapsed: false, .. } => Self::Miss,
            Outcome::Forwarded { collapsed: true, .. } => Self::Collapsed,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// In the order of [`Ending::LABELS`].
    pub reads: [u64; Ending::LABELS.len()],
    pub latency_buckets: [u64; LATENCY_BOUNDS_MICROS.len() + 1],
    pub latency_micros: u64,
    /// In the order of [`Verdict::LABELS`].
    pub audits: [u64; Verdict::LABELS.len()],
    pub evictions: u64,
    /// How many memories `entries` and `bytes` are the sums of.
    pub memories: u64,
    pub entries: u64,
    pub bytes: u64,
}

impl Counts {
    pub fn read(&mut self, ending: Ending, took: Duration) {
        let micros = u64::try_from(took.as_micros()).unwrap_or(u64::MAX);
        let bucket = LATENCY_BOUNDS_MICROS.iter().take_while(|bound| micros > **bound).count();
        self.reads[ending as usize] += 1;
        self.latency_buckets[bucket] += 1;
        self.latency_micros = self.latency_micros.saturating_add(micros);
    }

    pub fn audit(&mut self, verdict: Verdict) {
        self.audits[verdict as usize] += 1;
    }

    pub fn set_memory(&mut self, entries: usize, bytes: u64) {
        (self.memories, self.entries, self.bytes) = (1, entries as u64, bytes);
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, other: &Self) {
        for (own, others) in self.numbers().zip(other.clone().numbers()) {
            *own = own.saturating_add(*others);
        }
    }

    /// The order on the wire. New numbers go last, so that edge and origin can differ in version.
    fn numbers(&mut self) -> impl Iterator<Item = &mut u64> {
        let Self {
            reads,
            latency_buckets,
            latency_micros,
            audits,
            evictions,
            memories,
            entries,
            bytes,
        } = self;
        let lists = reads.iter_mut().chain(latency_buckets).chain(audits);
        lists.chain([latency_micros, evictions, memories, entries, bytes])
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers: Vec<String> =
            self.clone().numbers().map(|number| number.to_string()).collect();
        f.write_str(&numbers.join("."))
    }
}

impl FromStr for Counts {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let mut counts = Self::default();
        for (number, digits) in counts.numbers().zip(text.split('.')) {
            *number = digits.parse()?;
        }
        Ok(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_cross_the_wire_and_add_up() {
        let mut counts = Counts::default();
        counts.read(Ending::Memory, Duration::from_micros(100));
        counts.read(Ending::Error, Duration::from_secs(9));
        counts.audit(Verdict::Mismatch);
        counts.set_memory(3, 4000);

        let mut sum: Counts = format!("{counts}.77").parse().unwrap();
        sum.add(&counts);
        assert_eq!(sum.reads, [2, 0, 0, 0, 0, 0, 0, 2]);
        assert_eq!(sum.latency_buckets, [2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2]);
        assert_eq!((sum.audits, sum.memories, sum.bytes), ([0, 2, 0], 2, 8000));
        assert!("1.x".parse::<Counts>().is_err());
    }
}
