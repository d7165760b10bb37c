//! The manual and what users install.

mod configuration;
mod dist;
mod quick_start;

use std::path::PathBuf;

use xtask::root;

fn page(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// The debug build. A release build would take longer than all the tests together.
fn built_freshet() -> PathBuf {
    xtask::worker::target_folder().join("debug/freshet")
}
