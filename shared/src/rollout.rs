//! Bringing a tier in gradually: first in shadow, then for a growing share of keys.

use std::borrow::Borrow;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use crate::key::Key;

/// Shadow mode exists to compare, so it audits this often unless told otherwise.
pub const SHADOW_AUDIT_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rollout {
    pub percent: u8,
    pub shadow: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Cached,
    /// The client gets the source's answer, and the cache is read behind it only to be audited.
    Shadow,
    Uncached,
}

impl Treatment {
    /// The `detail` in `Cache-Status`, if the answer does not come from the cache.
    pub fn bypass_detail(self) -> Option<&'static str> {
        match self {
            Self::Cached => None,
            Self::Shadow => Some("shadow"),
            Self::Uncached => Some("rollout"),
        }
    }
}

impl Rollout {
    /// The same on every node, and a key that is in stays in as the percentage grows.
    pub fn treatment<K: Borrow<Key>>(self, key: impl FnOnce() -> K) -> Treatment {
        let is_in = self.percent >= 100
            || xxh3_64(key().borrow().as_str().as_bytes()) % 100 < u64::from(self.percent);
        match (is_in, self.shadow) {
            (true, false) => Treatment::Cached,
            (true, true) => Treatment::Shadow,
            (false, _) => Treatment::Uncached,
        }
    }
}
