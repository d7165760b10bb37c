//! The promises, one function each. A function gives the write that convicts the read, if any.

use std::time::Duration;

use crate::history::{Answer, History, Limits, Read, Recorded, Time, Version};
use crate::knowledge::Knowledge;
use crate::marks::Marks;
use crate::timeline::Timeline;
use crate::violation::{Rule, Violation};

impl History {
    /// Every broken promise, in the order in which the reads were recorded. It costs a sort, and
    /// for each read a few binary searches and a step over each lost write next in line.
    pub fn check(&self, limits: Limits) -> Vec<Violation> {
        let judge = Judge {
            history: self,
            limits,
            timeline: Timeline::new(&self.writes),
            knowledge: Knowledge::new(self),
        };
        let mut violations = Vec::new();
        for read in &self.reads {
            judge.read(read, |rule, recorded| {
                let write = recorded.map(|recorded| recorded.write);
                violations.push(Violation { rule, read: Some(read.clone()), write });
            });
        }
        violations.extend(self.writes.iter().filter(|write| self.has_vanished(write)).map(
            |recorded| Violation {
                rule: Rule::Durability,
                read: None,
                write: Some(recorded.write),
            },
        ));
        violations
    }

    fn has_vanished(&self, Recorded { write, lost_at, is_missing }: &Recorded) -> bool {
        let is_ahead = self.final_versions.get(&write.key).is_some_and(|&at| at < write.version);
        (*is_missing || is_ahead) && write.acknowledged && lost_at.is_none()
    }
}

struct Judge<'a> {
    history: &'a History,
    limits: Limits,
    timeline: Timeline,
    knowledge: Knowledge,
}

impl Judge<'_> {
    fn read(&self, read: &Read, mut report: impl FnMut(Rule, Option<&Recorded>)) {
        let seen = match read.answer {
            Answer::Version(seen) => seen,
            Answer::Error(status) => {
                if let Some(presented) = read.presented.filter(|_| status != 503) {
                    report(Rule::RefusalIs503, Some(self.history.recorded(presented)));
                }
                return;
            }
        };
        let source = self.timeline.find(read.key, seen);
        if seen != 0 && source.is_none_or(|source| read.ended < source.write.sent) {
            report(Rule::OnlyWrittenValues, source);
        }
        let verdicts = [
            (Rule::BoundedLag, self.bounded_lag(read, seen)),
            (Rule::ReadYourWrites, self.read_your_writes(read, seen)),
            (Rule::PurgeBeatsFill, self.purge_beats_fill(read, seen)),
            (Rule::LostWritesVanish, source.filter(|source| self.outlived_its_loss(read, source))),
        ];
        for (rule, write) in verdicts.into_iter().filter(|(_, write)| write.is_some()) {
            report(rule, write);
        }
    }

    fn bounded_lag(&self, read: &Read, seen: Version) -> Option<&Recorded> {
        let missed_for = |missed: &Recorded| age(read, missed.write.committed_by);
        let is_overdue = |missed: &&Recorded| missed_for(missed) > self.limits.max_lag;
        let oldest = self.timeline.first_missed(read, seen).filter(is_overdue)?;
        if self.outage_excuses(read, missed_for(oldest)) {
            return None;
        }
        let is_revalidating = Marks::parse(&read.cache_status).stale
            && missed_for(oldest) <= self.limits.stale_while_revalidate;
        let hard = self.timeline.first_missed_hard(read, seen).filter(is_overdue);
        hard.or((!is_revalidating).then_some(oldest))
    }

    fn read_your_writes(&self, read: &Read, seen: Version) -> Option<&Recorded> {
        let own = self.history.recorded(read.presented?);
        (own.write.key == read.key && seen < own.write.version && own.binds(read)).then_some(own)
    }

    /// No mark excuses this. A node that knows of a write knows of those before it, so a hard
    /// purge counts even if the write that the node is known to have reached was soft.
    fn purge_beats_fill(&self, read: &Read, seen: Version) -> Option<&Recorded> {
        let missed = self.timeline.first_missed_hard(read, seen)?;
        (missed.write.version <= self.knowledge.before(read)).then_some(missed)
    }

    fn outlived_its_loss(&self, read: &Read, source: &Recorded) -> bool {
        let lost_for = age(read, source.lost_at);
        lost_for > self.limits.max_lag && !self.outage_excuses(read, lost_for)
    }

    /// The window opens at the view's last complete moment, which is before any change it lacks.
    fn outage_excuses(&self, read: &Read, wrong_for: Duration) -> bool {
        wrong_for <= self.limits.stale_if_error && Marks::parse(&read.cache_status).unverified
    }
}

/// How long before the read's start something happened, or zero if it had not.
fn age(read: &Read, event: Option<Time>) -> Duration {
    event.map_or(Duration::ZERO, |at| read.started.saturating_sub(at))
}
