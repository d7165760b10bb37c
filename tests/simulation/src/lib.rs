//! A whole deployment on one thread and in virtual time, replayable from a seed.
//!
//! Every decision about what may be served is made by the product's own code: the read path,
//! views, backlogs and stored records of `freshet_shared`, and the edge's polling, relay and
//! storage policy. This crate supplies what the real nodes get from tokio, workerd, Redis and Postgres,
//! and `freshet_checker` judges what the clients saw.

mod catalog;
mod clients;
mod counters;
mod edge;
mod entry;
mod faults;
mod ledger;
mod meter;
mod network;
mod node;
mod origin;
mod postgres;
mod random;
mod runtime;
pub mod scale;
mod scenario;
mod seeded;
mod signal;
mod store;
mod world;

use std::time::Duration;

use freshet_checker::{History, Violation};

pub use counters::{Counters, Event, Layer, Service};
pub use scenario::{
    Backend, Faults, Latencies, Region, RelaySettings, Scenario, Topology, Workload,
};

#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    pub history: History,
    pub violations: Vec<Violation>,
    /// Reads that failed or never ended although nothing was wrong. Zero in a run with faults.
    pub starved_reads: u64,
    pub counters: Counters,
    /// Those from the scenario's `metered_from` to its end.
    pub metered: Counters,
}

impl Report {
    pub fn is_clean(&self) -> bool {
        self.violations.is_empty() && self.starved_reads == 0
    }

    /// The time within which this share of the reads ended, not counting the client's own trip.
    pub fn read_latency(&self, share: f64) -> Option<Duration> {
        quantile(self.history.reads().iter().map(|read| read.ended - read.started), share)
    }
}

fn quantile(times: impl Iterator<Item = Duration>, share: f64) -> Option<Duration> {
    let mut times: Vec<_> = times.collect();
    let rank = (times.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*times.select_nth_unstable(rank).1)
}

pub fn simulate(scenario: &Scenario) -> Report {
    fastrand::seed(scenario.seed);
    let deployment = world::Deployment::start(scenario);
    clients::start(&deployment);
    faults::start(&deployment);
    if let Some(from) = scenario.metered_from {
        meter::start(&deployment, from);
    }
    // The clients stop first, so that their last reads can end.
    runtime::run_for(scenario.duration + scenario.max_lag * 2);

    let world = &deployment.world;
    let history = world.ledger.take().close(world.postgres.borrow().catalog());
    let counters = world.counters.take();
    let unserved = counters[Event::ReadSent] - counters[Event::ReadServed];
    Report {
        violations: history.check(scenario.limits()),
        history,
        starved_reads: if scenario.faults == Faults::default() { unserved } else { 0 },
        counters,
        metered: world.metered.take(),
    }
}
