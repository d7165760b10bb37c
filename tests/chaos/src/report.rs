//! What a run found.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use freshet_checker::{Answer, Read, Violation};

use crate::fault::Fault;

const FINDINGS_SHOWN: usize = 10;

#[derive(Default)]
pub struct Report {
    pub duration: Duration,
    /// Reads that returned a product.
    pub checked: u64,
    /// Those of them that presented a position.
    pub presented: u64,
    /// Those of them that missed a commit, unmarked. A bound of zero would convict them.
    pub lagging: usize,
    pub unanswered: u64,
    pub slowest: Duration,
    pub outcomes: BTreeMap<String, u64>,
    pub faults: BTreeMap<Fault, Toll>,
    pub replica_loads: u64,

    pub acknowledged: usize,
    pub lost_in_promotions: usize,
    pub doubtful: usize,
    pub doubtful_but_committed: usize,

    pub violations: Vec<Violation>,
    /// What is wrong besides a broken promise.
    pub problems: Vec<String>,
}

/// One kind of fault, and the reads that ended while it lasted.
#[derive(Default)]
pub struct Toll {
    pub times: u32,
    pub checked: u64,
    pub refused: u64,
}

impl Report {
    pub fn is_clean(&self) -> bool {
        self.violations.is_empty() && self.problems.is_empty()
    }

    pub(crate) fn count(&mut self, read: &Read, outcome: String, during: &BTreeSet<Fault>) {
        let is_served = matches!(read.answer, Answer::Version(_));
        self.checked += u64::from(is_served);
        self.presented += u64::from(is_served && read.presented.is_some());
        self.slowest = self.slowest.max(read.ended - read.started);
        *self.outcomes.entry(outcome).or_default() += 1;
        for &fault in during {
            let toll = self.faults.entry(fault).or_default();
            *if is_served { &mut toll.checked } else { &mut toll.refused } += 1;
        }
        if !matches!(read.answer, Answer::Version(_) | Answer::Error(502..=504)) {
            self.problems.push(format!("neither a product nor an outage: {read:?}"));
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<42}{:>10}", "Outcome", "Reads")?;
        for (outcome, reads) in &self.outcomes {
            writeln!(f, "{outcome:<42}{reads:>10}")?;
        }
        writeln!(f, "{:<42}{:>10}\n", "no answer", self.unanswered)?;

        writeln!(f, "{:<42}{:>10}{:>10}{:>10}", "Fault", "Times", "Checked", "Refused")?;
        for (fault, Toll { times, checked, refused }) in &self.faults {
            writeln!(f, "{fault:<42}{times:>10}{checked:>10}{refused:>10}")?;
        }

        let Self { checked, presented, lagging, slowest, replica_loads, .. } = self;
        let Self { acknowledged, lost_in_promotions, doubtful, doubtful_but_committed, .. } = self;
        writeln!(
            f,
            "\n{checked} reads checked in {:.0?}: {presented} presented a position, and {lagging} \
             lagged a commit. The slowest took {slowest:.1?}.\n\
             {acknowledged} writes acknowledged, of which promotions lost {lost_in_promotions}. \
             {doubtful} were not, of which {doubtful_but_committed} committed.",
            self.duration
        )?;
        if *replica_loads > 0 {
            writeln!(f, "The replica answered at least {replica_loads} misses.")?;
        }

        let violations = self.violations.iter().take(FINDINGS_SHOWN).map(ToString::to_string);
        for finding in violations.chain(self.problems.iter().take(FINDINGS_SHOWN).cloned()) {
            writeln!(f, "\n{finding}")?;
        }
        write!(
            f,
            "{} broken promises, {} other problems.",
            self.violations.len(),
            self.problems.len()
        )
    }
}
