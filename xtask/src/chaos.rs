//! What to check under faults. `cargo xtask chaos` and the program that it builds both parse this.

use clap::{ValueEnum, value_parser};

#[derive(clap::Args)]
#[command(after_help = "Set FRESHET_TEST_BIN to check that binary instead of a release build.")]
pub struct Options {
    /// How long the faults go on; 0 skips them
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(..=60))]
    pub minutes: u32,
    /// Decides the faults, their order and their lengths
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Which servers run
    #[arg(long, default_value = "plain")]
    pub topology: Topology,
    /// How many writes to read back through another origin afterwards; 0 skips that
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u32).range(..=10_000_000))]
    pub pairs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Topology {
    /// Two edges and three origins, on one Postgres and one Redis
    Plain,
    /// The same with a Redis Cluster, a read replica and promotions that lose commits
    Scaled,
}
