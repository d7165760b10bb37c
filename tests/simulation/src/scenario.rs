//! Everything that decides a run.

use std::time::Duration;

use freshet_checker::Limits;
use freshet_shared::freshness::Lifetime;

use crate::random::{chance, pick};

#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub seed: u64,
    /// How long clients and faults keep coming.
    pub duration: Duration,
    pub max_lag: Duration,
    /// In whole seconds, as headers carry it.
    pub lifetime: Lifetime,
    pub topology: Topology,
    pub latencies: Latencies,
    pub workload: Workload,
    pub faults: Faults,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Topology {
    pub origins: usize,
    pub data_centres: usize,
    pub isolates_per_centre: usize,
    pub backend: Backend,
    pub origin_view_tags: usize,
    pub edge_view_tags: usize,
    /// How often an idle origin node runs the sequencer.
    pub origin_tick: Duration,
}

/// Whom the edge fetches from. It follows the log through Freshet's origin nodes either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Freshet,
    /// Reads the primary, and vouches for no stamp.
    ThirdParty,
}

/// Typical times one way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Latencies {
    pub edge_to_origin: Duration,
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
    /// The most by which two nodes' clocks differ.
    pub clock_skew: Duration,
}

impl Scenario {
    /// Mostly small runs, since a race needs few actors and many tries.
    pub fn from_seed(seed: u64) -> Self {
        // Not the run's own stream, which starts from `seed`.
        fastrand::seed(!seed);
        let scale = if chance(0.003) { 6 } else { 1 };
        let max_lag = *pick(&[400, 1000].map(Duration::from_millis));
        let per_lag = |counts: &[f64]| pick(counts) / max_lag.as_secs_f64();
        let part_of_lag = |divisors: &[u32]| max_lag / *pick(divisors);
        let seconds = |choices: &[u64]| Duration::from_secs(*pick(choices));
        let faults = Faults {
            incidents_per_second: per_lag(&[0.3, 1.0, 2.0]),
            lost_messages: *pick(&[0.0, 0.0, 0.01, 0.05]),
            stalls: *pick(&[0.0, 0.02, 0.1]),
            dropped_puts: *pick(&[0.0, 0.3]),
            clock_skew: seconds(&[0, 0, 300]),
        };
        Self {
            seed,
            duration: max_lag * fastrand::u32(3..=6),
            max_lag,
            lifetime: Lifetime {
                ttl: seconds(&[2, 86_400, 86_400]),
                stale_while_revalidate: seconds(&[0, 2, 3600]),
                stale_if_error: seconds(&[0, 2, 3600, 3600]),
            },
            topology: Topology {
                origins: fastrand::usize(1..=3),
                data_centres: fastrand::usize(1..=2 * scale),
                isolates_per_centre: fastrand::usize(1..=2 + scale),
                backend: if chance(0.3) { Backend::ThirdParty } else { Backend::Freshet },
                origin_view_tags: *pick(&[8, 128]),
                edge_view_tags: *pick(&[8, 8, 32]),
                origin_tick: part_of_lag(&[3, 5]),
            },
            latencies: Latencies {
                edge_to_origin: part_of_lag(&[12, 40, 200]),
                cache_api: part_of_lag(&[50, 500]),
                redis: part_of_lag(&[100, 1000]),
                sequencer: part_of_lag(&[100, 1000]),
                query: part_of_lag(&[10, 30, 300]),
            },
            workload: Workload {
                items: fastrand::usize(1..=4 * scale),
                lists: fastrand::usize(1..=2),
                reads_per_second: per_lag(&[4.0, 8.0, 18.0]) * (scale * scale) as f64,
                writes_per_second: per_lag(&[0.5, 1.5, 4.0]),
                direct_reads: *pick(&[0.1, 0.4]),
                read_back: *pick(&[0.2, 0.7]),
                soft_purges: *pick(&[0.0, 0.2, 0.7]),
                wide_purges: *pick(&[0.0, 0.15]),
                unrelated_tags: *pick(&[0, 3, 10]),
            },
            faults: if chance(0.1) { Faults::default() } else { faults },
        }
    }

    /// An entry in Redis or the Cache API is dated by the clock of the node that stored it, so a
    /// node whose clock is behind stretches the stale windows. `max_lag` gets no such allowance.
    pub(crate) fn limits(&self) -> Limits {
        Limits {
            max_lag: self.max_lag,
            stale_while_revalidate: self.lifetime.stale_while_revalidate + self.faults.clock_skew,
            stale_if_error: self.lifetime.stale_if_error + self.faults.clock_skew,
        }
    }
}
