//! Checks Freshet's promises on real processes.
//!
//! `traffic` reads and writes through every node of a `system`, while a `schedule` breaks its
//! parts. A `ledger` records what the clients saw, and the checker judges it.

mod catalog;
mod fault;
mod ledger;
mod pairs;
mod report;
mod scale;
mod schedule;
mod system;
mod traffic;

use std::sync::Arc;
use std::time::Duration;

pub use fault::{Fault, Topology, faults_of};
pub use pairs::{Pairs, write_then_read};
pub use report::Report;

use ledger::Ledger;
use schedule::Schedule;
use system::System;
use traffic::Traffic;

#[derive(Clone, Copy)]
pub struct Run {
    pub topology: Topology,
    /// Decides the faults, their order and their lengths. The processes' timing is their own.
    pub seed: u64,
    /// The run goes on past this until each fault has struck once.
    pub duration: Duration,
    /// At most, over all nodes.
    pub reads_per_second: u32,
}

impl Run {
    /// Needs a multi-threaded runtime: the traffic must go on while this waits for a process.
    pub async fn check(self) -> Report {
        let mut system = System::start(self.topology).await;
        let ledger = Arc::new(Ledger::new());
        let traffic = Traffic::start(&system, &ledger, self);

        let mut schedule = Schedule::new(self.topology, self.seed);
        let mut problems = Vec::new();
        while problems.is_empty() && (ledger.now() < self.duration || !schedule.has_dealt_all()) {
            system.endure(schedule.next_round(), &ledger).await;
            problems = system.casualties();
        }
        traffic.stop().await;

        problems.extend(system.stragglers().await);
        let mut report = ledger.close(&system.commits());
        report.problems.extend(problems);
        report.replica_loads = system.replica_loads().await;
        report
    }
}
