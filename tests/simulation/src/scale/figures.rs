//! What one site's run comes to.

use std::time::Duration;

use freshet_checker::Read;

use crate::{Event, Scenario, quantile, simulate};

const DAY: f64 = 86_400.0;
const MONTH: f64 = 30.0 * DAY;
/// Every object is billed for 128 MB, whatever it uses.
const RELAY_GB: f64 = 0.128;

/// Rates are for one second, after the warm-up.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub keeps_promises: bool,
    pub reads: f64,
    /// Of reads, those that the edge answered from memory or the Cache API.
    pub hit_ratio: f64,
    pub median_hit: Duration,
    pub p99_hit: Duration,
    /// The round trip from the median data centre.
    pub trip_to_origin: Duration,
    pub origin_fetches: f64,
    pub database_loads: f64,
    /// Polls and checks.
    pub origin_log_requests: f64,
    pub relay_requests: f64,
    pub relays_awake: f64,
}

impl Figures {
    pub fn of(scenario: &Scenario) -> Self {
        let (report, from) = (simulate(scenario), scenario.metered_from.unwrap_or_default());
        let rate = |event| report.metered[event] as f64 / (scenario.duration - from).as_secs_f64();
        let reads = || report.history.reads().iter().filter(|read| read.started >= from);
        let is_hit = |read: &&Read| read.cache_status.starts_with("freshet-edge; hit");
        let hits = || reads().filter(is_hit).map(|read| read.ended - read.started);
        let trips =
            scenario.regions.iter().flat_map(|it| vec![it.edge_to_origin * 2; it.data_centres]);
        Self {
            keeps_promises: report.is_clean(),
            reads: rate(Event::ReadSent),
            hit_ratio: hits().count() as f64 / reads().count() as f64,
            median_hit: quantile(hits(), 0.5).unwrap_or(Duration::MAX),
            p99_hit: quantile(hits(), 0.99).unwrap_or(Duration::MAX),
            trip_to_origin: quantile(trips, 0.5).unwrap_or_default(),
            origin_fetches: rate(Event::OriginFetch),
            database_loads: rate(Event::DatabaseLoad),
            origin_log_requests: rate(Event::OriginPoll) + rate(Event::OriginCheck),
            relay_requests: rate(Event::RelayRequest),
            relays_awake: rate(Event::RelayAwakeSecond),
        }
    }

    pub fn relay_requests_per_read(&self) -> f64 {
        self.relay_requests / self.reads
    }

    /// A month on the paid plan, without CPU time.
    pub fn worker_dollars(&self) -> f64 {
        5.0 + beyond(self.reads, 10e6) * 0.30
    }

    pub fn relay_dollars(&self) -> f64 {
        beyond(self.relay_requests, 1e6) * 0.15 + beyond(self.relays_awake * RELAY_GB, 400e3) * 12.5
    }
}

/// The millions by which a month at this rate exceeds what the plan includes.
fn beyond(per_second: f64, included: f64) -> f64 {
    (per_second * MONTH - included).max(0.0) / 1e6
}
