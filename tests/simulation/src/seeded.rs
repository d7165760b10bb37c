//! The scenario that a seed stands for.

use std::time::Duration;

use freshet_shared::freshness::Lifetime;

use crate::random::{chance, pick};
use crate::scenario::{
    Backend, Faults, Latencies, Region, RelaySettings, Scenario, Topology, Workload,
};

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
        let edge_to_origin = part_of_lag(&[12, 40, 200]);
        let region = Region {
            data_centres: fastrand::usize(1..=2 * scale),
            location_hint: "anywhere",
            edge_to_origin,
            edge_to_relay: part_of_lag(&[30, 200]),
            relay_to_origin: edge_to_origin,
        };
        let relays = RelaySettings {
            shards: *pick(&[1, 1, 2]),
            awake: part_of_lag(&[1, 3]),
            view_tags: *pick(&[8, 64]),
        };
        Self {
            seed,
            metered_from: None,
            regions: vec![region],
            duration: max_lag * fastrand::u32(3..=6),
            max_lag,
            lifetime: Lifetime {
                ttl: seconds(&[2, 86_400, 86_400]),
                stale_while_revalidate: seconds(&[0, 2, 3600]),
                stale_if_error: seconds(&[0, 2, 3600, 3600]),
            },
            topology: Topology {
                origins: fastrand::usize(1..=3),
                isolates_per_centre: fastrand::usize(1..=2 + scale),
                backend: if chance(0.3) { Backend::ThirdParty } else { Backend::Freshet },
                origin_view_tags: *pick(&[8, 128]),
                edge_view_tags: *pick(&[8, 8, 32]),
                origin_tick: part_of_lag(&[3, 5]),
                relays: chance(0.4).then_some(relays),
                clock_margin: chance(0.4).then(|| part_of_lag(&[4, 20])),
            },
            latencies: Latencies {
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
                popular_writes: 1.0,
                direct_reads: *pick(&[0.1, 0.4]),
                read_back: *pick(&[0.2, 0.7]),
                soft_purges: *pick(&[0.0, 0.2, 0.7]),
                wide_purges: *pick(&[0.0, 0.15]),
                unrelated_tags: *pick(&[0, 3, 10]),
            },
            faults: if chance(0.1) { Faults::default() } else { faults },
        }
    }
}
