//! `cargo xtask simulate`.

use anyhow::Result;
use xtask::shell::{CommandExt, command, step};

#[derive(clap::Args)]
pub struct Simulate {
    /// How many seeds to run
    #[arg(long, default_value_t = 1_000_000)]
    seeds: u64,
    /// The seed to start from
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many threads to use [default: one for each core]
    #[arg(long)]
    jobs: Option<usize>,
}

impl Simulate {
    pub fn run(self) -> Result<()> {
        step(format!("Simulating {} seeds", self.seeds));
        command("cargo")
            .args(["run", "--release", "--locked", "--package", "freshet-simulation", "--"])
            .args([format!("--seeds={}", self.seeds), format!("--first={}", self.first)])
            .args(self.jobs.map(|jobs| format!("--jobs={jobs}")))
            .run()
    }
}
