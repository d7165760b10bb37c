//! Entries in this process, bounded in bytes. A scan does not push out what is read often.

use freshet_shared::key::Key;
use quick_cache::sync::Cache;
use quick_cache::{DefaultHashBuilder, Lifecycle, Weighter};

use super::Cached;
use crate::metrics;

const TYPICAL_ENTRY_BYTES: u64 = 2560;

pub type Memory = Cache<Key, Cached, ByBytes, DefaultHashBuilder, Counted>;

pub fn with_capacity(bytes: u64) -> Memory {
    let expected_entries = (bytes / TYPICAL_ENTRY_BYTES) as usize;
    Cache::with(expected_entries, bytes, ByBytes, DefaultHashBuilder::default(), Counted)
}

#[derive(Clone)]
pub struct ByBytes;

impl Weighter<Key, Cached> for ByBytes {
    fn weight(&self, key: &Key, entry: &Cached) -> u64 {
        key.as_str().len() as u64 + entry.weight()
    }
}

#[derive(Clone)]
pub struct Counted;

impl Lifecycle<Key, Cached> for Counted {
    type RequestState = ();

    fn on_evict(&self, (): &mut (), _: Key, _: Cached) {
        metrics::count(|counts| counts.evictions += 1);
    }
}
