//! Pinned installs into a cache folder that checkouts share.

use std::env;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use nix::unistd::Uid;

use crate::shell::{CommandExt, command, once, step};

/// Root's cache is outside its home, which the user that runs Postgres could not enter.
pub fn cache() -> Result<PathBuf> {
    if let Some(folder) = env::var_os("FRESHET_TOOLS") {
        return Ok(folder.into());
    }
    let base = match env::var_os("XDG_CACHE_HOME") {
        _ if Uid::effective().is_root() => PathBuf::from("/var/cache"),
        Some(folder) => folder.into(),
        None => env::home_dir().context("set HOME or FRESHET_TOOLS")?.join(".cache"),
    };
    Ok(base.join("freshet"))
}

/// Installs packages from conda-forge, and returns their `bin`. `by_hand` is the other way to get them.
pub fn conda(packages: &[&str], by_hand: &str) -> Result<PathBuf> {
    let (folder, wanted) = (cache()?.join(packages[0].replace('=', "-")), packages.join(" "));
    once(&folder.with_added_extension("done"), &wanted, || {
        let installer =
            ["micromamba", "mamba", "conda"].into_iter().find_map(|name| which::which(name).ok());
        let installer = installer.with_context(|| {
            format!("{wanted} is missing. Either run `{by_hand}`, or install micromamba and this command will fetch it")
        })?;
        step(format!("Installing {wanted} into {}", folder.display()));
        let _ = fs::remove_dir_all(&folder);
        let mut create = command(installer);
        create.args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ]);
        create
            .arg(&folder)
            .args(packages)
            .run()
            .with_context(|| format!("cannot install {wanted}; instead, run `{by_hand}`"))
    })?;
    Ok(folder.join("bin"))
}

pub fn cargo(package: &str, version: &str, program: &str) -> Result<PathBuf> {
    let folder = cache()?.join(format!("{package}-{version}"));
    once(&folder.with_added_extension("done"), version, || {
        step(format!(
            "Building {package} {version} into {} (about two minutes, once)",
            folder.display()
        ));
        let mut install = command("cargo");
        install.args([
            "install",
            package,
            "--version",
            version,
            "--bin",
            program,
            "--locked",
            "--force",
            "--debug",
            "--root",
        ]);
        install.arg(&folder).env("CARGO_PROFILE_DEV_DEBUG", "false").run()
    })?;
    Ok(folder.join("bin"))
}
