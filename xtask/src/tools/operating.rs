//! The programs that test the console and the alert rules. Conda-forge has neither.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::{install, node};

/// Node, with `CHROMIUM` naming a browser for Playwright to drive.
pub fn node_with_chromium() -> Result<Command> {
    let mut node = node("node")?;
    // Not `chromium-browser`, which on Ubuntu may be a stub that asks for a snap.
    match ["chromium", "google-chrome"].into_iter().find_map(|name| which::which(name).ok()) {
        Some(installed) => node.env("CHROMIUM", installed),
        None => {
            let folder = install::debian("chromium")?;
            let libraries = folder.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH));
            let folders = [libraries.join("pulseaudio"), libraries];
            node.env("CHROMIUM", folder.join("usr/lib/chromium/chromium"))
                .env("LD_LIBRARY_PATH", std::env::join_paths(folders)?)
        }
    };
    Ok(node)
}

pub fn promtool() -> Result<PathBuf> {
    which::which("promtool")
        .or_else(|_| Ok(install::debian("prometheus")?.join("usr/bin/promtool")))
}
