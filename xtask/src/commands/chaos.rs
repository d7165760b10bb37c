//! `cargo xtask chaos`.

use std::env;
use std::path::Path;

use anyhow::Result;
use xtask::services::Origin;
use xtask::shell::{CommandExt, command, step};
use xtask::worker;

const ORIGIN_VARIABLE: &str = "FRESHET_TEST_BIN";

/// Hands the options, which have been checked, on to the checker.
pub fn run() -> Result<()> {
    worker::bundle()?;
    let origin = Origin::given_or_built(env::var_os(ORIGIN_VARIABLE).as_ref().map(Path::new))?;
    step("Checking the promises under faults");
    command("cargo")
        .args(["run", "--release", "--locked", "--package", "freshet-chaos", "--"])
        .args(env::args_os().skip(2))
        .env(ORIGIN_VARIABLE, origin)
        .run()
}
