//! When each tag was last purged, in fixed memory.

use crate::tag::TagHash;

const SLOTS_PER_BUCKET: usize = 8;

/// The sequence numbers of a tag's last purges. Zero means never.
#[derive(Clone, Copy, Debug, Default)]
pub struct LastPurge {
    pub hard: u64,
    pub soft: u64,
}

impl LastPurge {
    fn latest(self) -> u64 {
        self.hard.max(self.soft)
    }
}

#[derive(Clone, Copy, Default)]
struct Bucket {
    slots: [(TagHash, LastPurge); SLOTS_PER_BUCKET],
    /// The latest purge that was pushed out. Any tag without a slot may have been purged this late.
    floor: u64,
}

/// A set-associative table. It is exact about recent purges, and a full bucket forgets its oldest
/// by raising its own floor, so a flood of one-off tags costs old entries a miss and nothing more.
pub struct PurgeTable {
    buckets: Box<[Bucket]>,
}

impl PurgeTable {
    pub fn with_capacity(tags: usize) -> Self {
        let buckets = tags.div_ceil(SLOTS_PER_BUCKET).next_power_of_two();
        Self { buckets: vec![Bucket::default(); buckets].into() }
    }

    pub fn clear(&mut self) {
        self.buckets.fill(Bucket::default());
    }

    /// The tag's last purges or, if it has no slot, `Err` with the latest that they can have been.
    pub fn get(&self, tag: TagHash) -> Result<LastPurge, u64> {
        let bucket = &self.buckets[self.index(tag)];
        let slot = bucket.slots.iter().find(|(held, last)| *held == tag && last.latest() > 0);
        slot.map(|(_, last)| *last).ok_or(bucket.floor)
    }

    /// The tag's slot, taken from the bucket's oldest purge if it has none.
    pub fn slot(&mut self, tag: TagHash) -> &mut LastPurge {
        let bucket = &mut self.buckets[self.index(tag)];
        let own = bucket.slots.iter().position(|(held, _)| *held == tag);
        let oldest = || (0..SLOTS_PER_BUCKET).min_by_key(|&at| bucket.slots[at].1.latest());
        let slot = &mut bucket.slots[own.or_else(oldest).unwrap_or(0)];
        if own.is_none() {
            // The newcomer may have been here before, so it inherits what the bucket forgot.
            let inherited = LastPurge { hard: bucket.floor, soft: 0 };
            bucket.floor = bucket.floor.max(slot.1.latest());
            *slot = (tag, inherited);
        }
        &mut slot.1
    }

    fn index(&self, tag: TagHash) -> usize {
        tag.0 as usize & (self.buckets.len() - 1)
    }
}
