//! What a node counts as it runs. Labels come from settings and enums, never from requests.

mod exposition;
mod report;

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use freshet_shared::counts::Counts;
use parking_lot::Mutex;
use thread_local::ThreadLocal;

pub use exposition::CONTENT_TYPE;
pub use report::render;

/// Each thread has its own, on its own cache lines, so that hits share no counter.
#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<Counts>);

static SHARDS: ThreadLocal<Shard> = ThreadLocal::new();
static EVENTS: LazyLock<Mutex<Events>> = LazyLock::new(Mutex::default);

/// Everything that is rarer than a hit.
#[derive(Clone, Default)]
pub struct Events {
    pub primary_loads: u64,
    pub replica_loads: u64,
    pub replica_fallbacks: BTreeMap<&'static str, u64>,
    pub replicas: BTreeMap<String, Replica>,
    pub redis_errors: u64,
    pub pending_purges: u64,
    pub watch_faults: usize,
    edge_polls: u64,
    edge: Counts,
}

#[derive(Clone)]
pub struct Replica {
    pub is_up: bool,
    pub lag_positions: u64,
    pub lag: Duration,
}

pub fn count(change: impl FnOnce(&mut Counts)) {
    change(&mut SHARDS.get_or_default().0.lock());
}

pub fn note(change: impl FnOnce(&mut Events)) {
    change(&mut EVENTS.lock());
}

impl Events {
    pub fn edge_polled(&mut self, counts: &Counts) {
        self.edge_polls += 1;
        if counts.memories > 0 {
            // Sizes are not totals: the newest report replaces the last.
            (self.edge.memories, self.edge.entries, self.edge.bytes) = (0, 0, 0);
        }
        self.edge.add(counts);
    }
}

fn origin_counts() -> Counts {
    let mut sum = Counts::default();
    SHARDS.iter().for_each(|shard| sum.add(&shard.0.lock()));
    sum
}
