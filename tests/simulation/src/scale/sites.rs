//! Sites of three sizes, on a network the size of Cloudflare's.

use std::time::Duration;

use freshet_edge::policy::settings::{DEFAULT_CLOCK_MARGIN, DEFAULT_RELAY_AWAKE};
use freshet_shared::freshness::Lifetime;

use crate::scenario::{
    Backend, Faults, Latencies, Region, RelaySettings, Scenario, Topology, Workload,
};

/// The location hint, the data centres, and assumed round trips in milliseconds: to an origin in
/// eastern North America, to the relay, and from there to the origin.
const REGIONS: [(&str, usize, [u64; 3]); 10] = [
    ("enam", 35, [25, 20, 15]),
    ("wnam", 20, [70, 25, 65]),
    ("weur", 40, [85, 15, 80]),
    ("eeur", 25, [120, 20, 110]),
    ("apac-ne", 35, [180, 35, 160]),
    ("apac-se", 35, [240, 50, 220]),
    ("oc", 15, [220, 25, 210]),
    // South America, the Middle East and Africa, where no Durable Objects run.
    ("enam", 45, [130, 120, 15]),
    ("eeur", 20, [180, 70, 110]),
    ("weur", 30, [220, 140, 80]),
];
const REGIONS_WITH_RELAYS: usize = 7;

fn region((location_hint, data_centres, trips): (&'static str, usize, [u64; 3])) -> Region {
    let [to_origin, to_relay, onward] = trips;
    let one_way = |round_trip| Duration::from_millis(round_trip) / 2;
    Region {
        data_centres,
        location_hint,
        edge_to_origin: one_way(to_origin),
        edge_to_relay: one_way(to_relay),
        relay_to_origin: one_way(onward),
    }
}

impl Scenario {
    /// One read a minute in each data centre, nearly always on an isolate that has never run.
    pub fn quiet_site() -> Self {
        let mut site = Self::site(5.0, 0.1, Duration::from_secs(2 * 3600));
        (site.workload.items, site.workload.lists) = (500, 25);
        site.topology.edge_view_tags = 1024;
        site
    }

    pub fn medium_site() -> Self {
        let mut site = Self::site(1000.0, 10.0, Duration::from_secs(400));
        site.topology.isolates_per_centre = 4;
        site
    }

    pub fn very_large_site(reads_per_second: f64) -> Self {
        let mut site = Self::site(reads_per_second, 1000.0, Duration::from_secs(8));
        site.topology.relays = site.topology.relays.map(|it| RelaySettings { shards: 2, ..it });
        site
    }

    /// Every isolate follows the origin by itself.
    #[must_use]
    pub fn without_relays_or_segments(mut self) -> Self {
        (self.topology.relays, self.topology.clock_margin) = (None, None);
        self
    }

    /// Only the data centres that have a relay in their own region.
    #[must_use]
    pub fn near_relays(self) -> Self {
        self.resized(|regions| regions.truncate(REGIONS_WITH_RELAYS))
    }

    #[must_use]
    pub fn with_one_centre_in(self, every: usize) -> Self {
        self.resized(|regions| {
            regions.iter_mut().for_each(|it| it.data_centres = it.data_centres.div_ceil(every));
        })
    }

    /// Each data centre that is left keeps the traffic that it had.
    fn resized(mut self, resize: impl FnOnce(&mut Vec<Region>)) -> Self {
        let before = self.data_centres() as f64;
        resize(&mut self.regions);
        self.workload.reads_per_second *= self.data_centres() as f64 / before;
        self
    }

    fn site(reads_per_second: f64, writes_per_second: f64, duration: Duration) -> Self {
        let (ms, hour) = (Duration::from_millis, Duration::from_secs(3600));
        Self {
            seed: 1,
            duration,
            metered_from: Some(duration / 2),
            max_lag: Duration::from_secs(1),
            lifetime: Lifetime {
                ttl: hour * 24,
                stale_while_revalidate: hour,
                stale_if_error: hour,
            },
            regions: REGIONS.map(region).into(),
            topology: Topology {
                origins: 3,
                isolates_per_centre: 34,
                backend: Backend::Freshet,
                origin_view_tags: 500_000,
                // A quarter of the real size, which would take 8 GB. It still holds every tag.
                edge_view_tags: 8192,
                origin_tick: ms(25),
                relays: Some(RelaySettings {
                    shards: 1,
                    awake: DEFAULT_RELAY_AWAKE,
                    view_tags: 32_768,
                }),
                clock_margin: Some(DEFAULT_CLOCK_MARGIN),
            },
            latencies: Latencies {
                cache_api: ms(1),
                redis: ms(1) / 4,
                sequencer: ms(1),
                query: ms(2),
            },
            workload: Workload {
                items: 4000,
                lists: 200,
                reads_per_second,
                writes_per_second,
                popular_writes: 0.01,
                direct_reads: 0.0,
                read_back: 0.0,
                soft_purges: 0.0,
                wide_purges: 0.0,
                unrelated_tags: 0,
            },
            faults: Faults::default(),
        }
    }
}
