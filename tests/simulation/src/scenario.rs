//! Everything that decides a run.

use std::time::Duration;

use freshet_checker::Limits;
use freshet_shared::freshness::Lifetime;

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub seed: u64,
    /// How long clients and faults keep coming.
    pub duration: Duration,
    /// When to start counting what the run costs, if at all.
    pub metered_from: Option<Duration>,
    pub max_lag: Duration,
    /// In whole seconds, as headers carry it.
    pub lifetime: Lifetime,
    pub regions: Vec<Region>,
    pub topology: Topology,
    pub latencies: Latencies,
    pub workload: Workload,
    pub faults: Faults,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Topology {
    pub origins: usize,
    pub isolates_per_centre: usize,
    pub backend: Backend,
    pub origin_view_tags: usize,
    pub edge_view_tags: usize,
    /// How often an idle origin node runs the sequencer.
    pub origin_tick: Duration,
    pub relays: Option<RelaySettings>,
    /// How far the clocks of one data centre differ. `None` if its isolates share no segments.
    pub clock_margin: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RelaySettings {
    pub shards: usize,
    pub awake: Duration,
    pub view_tags: usize,
}

/// Whom the edge fetches from. It follows the log through Freshet's origin nodes either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Freshet,
    /// Reads the primary, and vouches for no stamp.
    ThirdParty,
}

/// Data centres that are near each other, with typical times one way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub data_centres: usize,
    /// Regions with the same hint share their relays.
    pub location_hint: &'static str,
    pub edge_to_origin: Duration,
    pub edge_to_relay: Duration,
    pub relay_to_origin: Duration,
}

/// Typical times one way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latencies {
    pub cache_api: Duration,
    pub redis: Duration,
    pub sequencer: Duration,
    pub query: Duration,
}

/// What has no unit is a share of the reads or writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Workload {
    pub items: usize,
    pub lists: usize,
    pub reads_per_second: f64,
    pub writes_per_second: f64,
    /// Writes that favour the items which reads do. The others are spread evenly.
    pub popular_writes: f64,
    /// Reads that go straight to an origin node.
    pub direct_reads: f64,
    /// Writes whose client reads them back with their position. The others are plain SQL.
    pub read_back: f64,
    pub soft_purges: f64,
    /// Purges of a family or of everything.
    pub wide_purges: f64,
    /// The most tags that a write purges beside its own, which crowd others out of the views.
    pub unrelated_tags: usize,
}

/// The default is none at all, and then every read must be served.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Faults {
    /// Crashes, freezes, partitions, evictions, trims and failovers.
    pub incidents_per_second: f64,
    pub lost_messages: f64,
    /// Messages and transactions that are held up.
    pub stalls: f64,
    pub dropped_puts: f64,
    /// The most by which two nodes' clocks differ, apart from the topology's `clock_margin`.
    pub clock_skew: Duration,
}

impl Scenario {
    pub fn data_centres(&self) -> usize {
        self.regions.iter().map(|region| region.data_centres).sum()
    }

    /// An entry in Redis or the Cache API is dated by the clock of the node that stored it, so a
    /// node whose clock is behind stretches the stale windows. `max_lag` gets no such allowance.
    pub(crate) fn limits(&self) -> Limits {
        let skew = self.faults.clock_skew + self.topology.clock_margin.unwrap_or_default();
        Limits {
            max_lag: self.max_lag,
            stale_while_revalidate: self.lifetime.stale_while_revalidate + skew,
            stale_if_error: self.lifetime.stale_if_error + skew,
        }
    }
}
