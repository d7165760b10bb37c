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
    /// Run whole sites on 300 data centres instead, and hold them to their targets
    #[arg(long)]
    scale: bool,
}

impl Simulate {
    pub fn run(self) -> Result<()> {
        let subject =
            if self.scale { "whole sites".into() } else { format!("{} seeds", self.seeds) };
        step(format!("Simulating {subject}"));
        command("cargo")
            .args(["run", "--release", "--locked", "--package", "freshet-simulation", "--"])
            .args([format!("--seeds={}", self.seeds), format!("--first={}", self.first)])
            .args(self.jobs.map(|jobs| format!("--jobs={jobs}")))
            .args(self.scale.then_some("--scale"))
            .run()
    }
}
