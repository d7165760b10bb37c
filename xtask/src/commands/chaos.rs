//! `cargo xtask chaos`.

use anyhow::Result;
use xtask::services::Origin;
use xtask::shell::{CommandExt, command, step};
use xtask::worker;

const ORIGIN_VARIABLE: &str = "FRESHET_TEST_BIN";

#[derive(clap::Args)]
#[command(after_help = "Set FRESHET_TEST_BIN to check that binary instead of a release build.")]
pub struct Chaos {
    /// How long the faults go on; 0 skips them
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(..=60))]
    minutes: u32,
    /// Decides the faults, their order and their lengths
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// `scaled` has a Redis Cluster, a read replica and promotions that lose commits
    #[arg(long, default_value = "plain", value_parser = ["plain", "scaled"])]
    topology: String,
    /// How many writes to read back through another origin afterwards; 0 skips that
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(..=10_000_000))]
    pairs: u32,
}

impl Chaos {
    pub fn run(self) -> Result<()> {
        let Self { minutes, seed, topology, pairs } = self;
        worker::bundle()?;
        let origin = match std::env::var_os(ORIGIN_VARIABLE) {
            Some(given) => std::path::absolute(given)?,
            None => Origin::build_release()?,
        };
        step(format!("Checking the {topology} topology for {minutes} min, with seed {seed}"));
        command("cargo")
            .args(["run", "--release", "--locked", "--package", "freshet-chaos", "--"])
            .args([format!("--minutes={minutes}"), format!("--seed={seed}")])
            .args([format!("--topology={topology}"), format!("--pairs={pairs}")])
            .env(ORIGIN_VARIABLE, origin)
            .run()
    }
}
