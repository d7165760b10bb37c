//! `cargo xtask`: everything that a developer runs.

mod commands;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Run Postgres, Redis, the origin and `wrangler dev` until Ctrl-C
    Dev(commands::dev::Dev),
    /// Run formatting, lints and every test
    Test(commands::test::Test),
    /// Check the promises in a simulation with faults, over many seeds
    Simulate(commands::simulate::Simulate),
    /// Check that the simulation catches bugs planted in a copy of the source
    Mutants(commands::mutants::Mutants),
    /// Check the promises on real processes while each part is killed, frozen and cut off
    Chaos(xtask::chaos::Options),
    /// Measure Freshet beside its peers
    Bench(xtask::bench::Options),
    /// Build the release archive: the binary, and a worker that deploys with wrangler alone
    Dist(commands::dist::Dist),
    /// Run one more edge on workerd, following the dev stack's log
    Edge(commands::edge::Edge),
    /// Build the worker into edge/build, as wrangler does by itself
    Worker {
        /// Also bundle it into a folder that deploys with wrangler alone
        #[arg(long)]
        bundle: bool,
    },
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Dev(dev) => dev.run(),
        Task::Test(test) => test.run(),
        Task::Simulate(simulate) => simulate.run(),
        Task::Mutants(mutants) => mutants.run(),
        Task::Chaos(_) => commands::chaos::run(),
        Task::Bench(_) => commands::bench::run(),
        Task::Dist(dist) => dist.run(),
        Task::Edge(edge) => edge.run(),
        Task::Worker { bundle: false } => xtask::worker::compile(),
        Task::Worker { bundle: true } => xtask::worker::bundle().map(drop),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
