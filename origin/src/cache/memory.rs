//! Entries in this process, bounded in bytes. A scan does not push out what is read often.

use freshet_shared::key::Key;
use quick_cache::sync::Cache;
use quick_cache::{DefaultHashBuilder, Lifecycle, Weighter};

use super::Cached;
use crate::metrics;

const TYPICAL_ENTRY_BYTES: u64 = 2560;

pub type Memory = Cache<Key, Cached, ByBytes, DefaultHashBuilder, Collected>;

pub fn with_capacity(bytes: u64) -> Memory {
    let expected_entries = (bytes / TYPICAL_ENTRY_BYTES) as usize;
    Cache::with(expected_entries, bytes, ByBytes, DefaultHashBuilder::default(), Collected)
}

pub fn insert(memory: &Memory, key: &Key, entry: &Cached) {
    let mut removed = Vec::new();
    memory.insert_with_lifecycle(key.clone(), entry.clone(), &mut removed);
    // The entry that this one replaces was not pushed out for room.
    let evicted = removed.iter().filter(|(other, _)| other != key).count();
    metrics::count(|counts| counts.evictions += evicted as u64);
}

#[derive(Clone)]
pub struct ByBytes;

impl Weighter<Key, Cached> for ByBytes {
    fn weight(&self, key: &Key, entry: &Cached) -> u64 {
        key.as_str().len() as u64 + entry.weight()
    }
}

#[derive(Clone)]
pub struct Collected;

impl Lifecycle<Key, Cached> for Collected {
    type RequestState = Vec<(Key, Cached)>;

    fn on_evict(&self, removed: &mut Self::RequestState, key: Key, entry: Cached) {
        removed.push((key, entry));
    }
}
