//! Runs a range of seeds, and prints the first that fails.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use clap::Parser;
use freshet_simulation::{Counters, Scenario, scale, simulate};

const VIOLATIONS_SHOWN: usize = 10;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// How many seeds to run
    #[arg(long, default_value_t = 10_000)]
    seeds: u64,
    /// The seed to start from
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many threads to use [default: one for each core]
    #[arg(long)]
    jobs: Option<NonZeroUsize>,
    /// Run whole sites on 300 data centres instead, and hold them to their targets
    #[arg(long)]
    scale: bool,
}

fn main() -> ExitCode {
    let Options { seeds, first, jobs, scale } = Options::parse();
    if scale {
        return if scale::report() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let (began, end) = (Instant::now(), first.saturating_add(seeds));

    // A failure lowers the limit. Earlier seeds still run, so the result is the same for any `jobs`.
    let limit = AtomicU64::new(end);
    let work = |job| {
        let mut counters = Counters::default();
        let own_seeds = (first..end).skip(job).step_by(jobs);
        for seed in own_seeds.take_while(|&seed| seed < limit.load(Relaxed)) {
            let report = simulate(&Scenario::from_seed(seed));
            if !report.is_clean() {
                limit.fetch_min(seed, Relaxed);
            }
            counters += report.counters;
        }
        counters
    };
    let mut total = Counters::default();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|job| scope.spawn(move || work(job))).collect();
        workers.into_iter().for_each(|worker| total += worker.join().expect("a run panicked"));
    });

    if limit.load(Relaxed) < end {
        explain(limit.into_inner());
        return ExitCode::FAILURE;
    }
    total.iter().for_each(|(event, count)| println!("{count:>12} {event:?}"));
    let seconds = began.elapsed().as_secs_f64();
    println!("{seeds} seeds passed in {seconds:.1} s, {:.0} a second", seeds as f64 / seconds);
    ExitCode::SUCCESS
}

/// `cargo xtask mutants` reads the first line and those that start with `violation:`.
fn explain(seed: u64) {
    let scenario = Scenario::from_seed(seed);
    let report = simulate(&scenario);
    println!("seed {seed} failed\n{scenario:?}");
    for violation in report.violations.iter().take(VIOLATIONS_SHOWN) {
        println!("violation: {violation}");
    }
    println!("{} violations, {} starved reads", report.violations.len(), report.starved_reads);
    println!("replay it with `cargo xtask simulate --first {seed} --seeds 1`");
}
