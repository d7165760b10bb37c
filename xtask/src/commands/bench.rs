//! `cargo xtask bench`.

use anyhow::{Result, ensure};
use xtask::services::Origin;
use xtask::shell::{CommandExt, command, step};
use xtask::worker;

/// Hands the options, which have been checked, on to the benchmark.
pub fn run() -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "the benchmark reads CPU time and memory from Linux's /proc"
    );
    worker::bundle()?;
    let origin = Origin::build_release()?;
    step("Building the benchmark");
    command("cargo")
        .args(["run", "--release", "--locked", "--package", "freshet-bench", "--", "run"])
        .args(std::env::args_os().skip(2))
        .env("FRESHET_TEST_BIN", origin)
        .run()
}
