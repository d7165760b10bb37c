//! A whole deployment on one thread and in virtual time, replayable from a seed.
//!
//! Every decision about what may be served is made by the product's own code: the read path,
//! views, backlogs and stored records of `freshet_shared`, and the edge's polling and storage
//! policy. This crate supplies what the real nodes get from tokio, workerd, Redis and Postgres,
//! and `freshet_checker` judges what the clients saw.

mod catalog;
mod clients;
mod counters;
mod edge;
mod entry;
mod faults;
mod ledger;
mod network;
mod node;
mod origin;
mod postgres;
mod random;
mod runtime;
mod scenario;
mod signal;
mod store;
mod world;

use std::time::Duration;

use freshet_checker::{History, Violation};

pub use counters::{Counters, Event, Layer, Service};
pub use scenario::{Backend, Faults, Latencies, Scenario, Topology, Workload};

#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    pub history: History,
    pub violations: Vec<Violation>,
    /// Reads that failed or never ended although nothing was wrong. Zero in a run with faults.
    pub starved_reads: u64,
    pub counters: Counters,
}

impl Report {
    pub fn is_clean(&self) -> bool {
        self.violations.is_empty() && self.starved_reads == 0
    }

    /// The time within which this share of the reads ended, not counting the client's own trip.
    pub fn read_latency(&self, quantile: f64) -> Option<Duration> {
        let mut latencies: Vec<_> =
            self.history.reads().iter().map(|read| read.ended - read.started).collect();
        let rank = (latencies.len().checked_sub(1)? as f64 * quantile).round() as usize;
        Some(*latencies.select_nth_unstable(rank).1)
    }
}

pub fn simulate(scenario: &Scenario) -> Report {
    fastrand::seed(scenario.seed);
    let deployment = world::Deployment::start(scenario);
    clients::start(&deployment);
    faults::start(&deployment);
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
    }
}
