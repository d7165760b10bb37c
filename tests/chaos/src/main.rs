//! The long runs. `cargo xtask chaos` builds what they need and passes its flags on.

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use freshet_chaos::{Run, write_then_read};
use xtask::chaos::Options;

/// A million in ten minutes. A run that checks fewer says too little, and fails.
const CHECKED_PER_MINUTE: u64 = 100_000;
const READS_PER_SECOND: u32 = 5000;

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Options { minutes, seed, topology, pairs } = Flags::parse().options;
    // Ctrl-C ends the servers. This process must outlive them, to thaw any that is frozen.
    xtask::process::catch_interrupts().unwrap();
    let mut has_passed = true;
    if minutes > 0 {
        let duration = Duration::from_secs(60) * minutes;
        let run = Run { topology, seed, duration, reads_per_second: READS_PER_SECOND };
        let (mut report, enough) = (run.check().await, CHECKED_PER_MINUTE * u64::from(minutes));
        if report.checked < enough {
            report.problems.push(format!("fewer than {enough} reads were checked"));
        }
        println!("\n{report}");
        has_passed &= report.is_clean();
    }
    if pairs > 0 {
        eprintln!("\nWriting and reading back {pairs} times, across three origins");
        let pairs = write_then_read(pairs).await;
        println!("{pairs}");
        has_passed &= pairs.stale == 0 && pairs.refused == 0;
    }
    if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
