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

/// Unpacks a Debian package, and what it needs that the system lacks, without installing either.
pub fn debian(package: &str) -> Result<PathBuf> {
    let folder = cache()?.join(format!("debian-{package}"));
    once(&folder.with_added_extension("done"), package, || {
        let by_hand = || {
            format!(
                "{package} is missing; run `sudo apt install {package}`, or `brew install {package}`"
            )
        };
        which::which("apt-get").with_context(by_hand)?;
        step(format!("Unpacking {package} into {}", folder.display()));
        let scratch = tempfile::tempdir()?;
        let [lists, archives] = ["lists", "archives"].map(|name| scratch.path().join(name));
        [&lists, &archives]
            .into_iter()
            .try_for_each(|folder| fs::create_dir_all(folder.join("partial")))?;
        let apt = || {
            let mut apt = command("apt-get");
            apt.args([
                "--quiet",
                "--yes",
                "-oDebug::NoLocking=1",
                "-oDir::Cache::pkgcache=",
                "-oDir::Cache::srcpkgcache=",
            ]);
            apt.arg(format!("-oDir::State::Lists={}", lists.display()))
                .arg(format!("-oDir::Cache::Archives={}", archives.display()));
            apt
        };
        // An unrelated source that is down fails this, and matters only if the next step fails too.
        let _ = apt().arg("update").read();
        apt()
            .args(["install", "--download-only", "--no-install-recommends", package])
            .read()
            .with_context(by_hand)?;
        let is_package =
            |file: &PathBuf| file.extension().is_some_and(|extension| extension == "deb");
        for file in crate::worker::files_under(&archives)?.into_iter().filter(is_package) {
            command("dpkg").arg("--extract").arg(file).arg(&folder).read()?;
        }
        Ok(())
    })?;
    Ok(folder)
}
