//! Finds or installs the tools, builds the worker, and runs Freshet's parts as local processes.
//! The `xtask` commands and the system tests both stand on this.

pub mod bench;
pub mod chaos;
pub mod process;
pub mod services;
pub mod shell;
pub mod tools;
pub mod worker;

use std::path::Path;

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lives inside the workspace")
}

pub fn random_secret() -> anyhow::Result<String> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}
