//! Every key's writes in version order, for asking what a read saw and what it missed.

use crate::history::{Key, Read, Recorded, Time, Version};

/// Each list is sorted by key and version.
pub struct Timeline {
    sent: Vec<Recorded>,
    committed: Vec<Recorded>,
    hard: Vec<Recorded>,
}

impl Timeline {
    pub fn new(writes: &[Recorded]) -> Self {
        let mut sent = writes.to_vec();
        sent.sort_unstable_by_key(place);

        let mut committed = sent.clone();
        committed.retain(|recorded| recorded.write.committed_by.is_some());
        // However late its own acknowledgement, a write committed before its successors did.
        for of_key in committed.chunk_by_mut(|a, b| a.write.key == b.write.key) {
            let mut earliest = Some(Time::MAX);
            for Recorded { write, .. } in of_key.iter_mut().rev() {
                earliest = earliest.min(write.committed_by);
                write.committed_by = earliest;
            }
        }

        let hard = committed.iter().filter(|recorded| !recorded.write.soft).copied().collect();
        Self { sent, committed, hard }
    }

    pub fn find(&self, key: Key, version: Version) -> Option<&Recorded> {
        let index = self.sent.binary_search_by_key(&(key, version), place).ok()?;
        Some(&self.sent[index])
    }

    /// The oldest commit that a read which saw `seen` did not.
    pub fn first_missed(&self, read: &Read, seen: Version) -> Option<&Recorded> {
        first_after(&self.committed, read, seen)
    }

    /// The same, of the commits whose purge was hard.
    pub fn first_missed_hard(&self, read: &Read, seen: Version) -> Option<&Recorded> {
        first_after(&self.hard, read, seen)
    }
}

fn place(recorded: &Recorded) -> (Key, Version) {
    (recorded.write.key, recorded.write.version)
}

fn first_after<'a>(writes: &'a [Recorded], read: &Read, seen: Version) -> Option<&'a Recorded> {
    let start = writes.partition_point(|recorded| place(recorded) <= (read.key, seen));
    writes[start..]
        .iter()
        .take_while(|recorded| recorded.write.key == read.key)
        .find(|recorded| recorded.binds(read))
}
