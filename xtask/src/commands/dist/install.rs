//! `cargo install`, as a user runs it, except that the checkout's compiled dependencies are reused.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xtask::shell::{CommandExt, command, step};
use xtask::{root, worker};

use super::{CRATES, VERSION, unpack};

pub fn from_git(folder: &Path) -> Result<PathBuf> {
    let commit = command("git").args(["rev-parse", "HEAD"]).read()?;
    step(format!("Installing commit {commit:.7} from a git URL"));
    let url = format!("file://{}", root().display());
    install(&["--git", &url, "--rev", &commit, "freshet"], folder, "from-git")
}

pub fn from_crates(crates: &[PathBuf], folder: &Path) -> Result<PathBuf> {
    step("Installing from the packaged crates");
    crates.iter().try_for_each(|file| unpack(file, folder))?;
    let arguments = [
        &format!("--path=freshet-{VERSION}"),
        // Stands in for the registry, which need not have this version yet.
        &format!("--config=patch.crates-io.freshet-shared.path='freshet-shared-{VERSION}'"),
        // A package leaves the workspace's profile behind, and with it the compiled dependencies.
        "--config=profile.release.lto='thin'",
    ];
    install(&arguments, folder, "from-crates")
}

fn install(source: &[&str], folder: &Path, name: &str) -> Result<PathBuf> {
    let mut install = command("cargo");
    install.current_dir(folder).args(["install", "--locked"]).args(source);
    install.arg("--root").arg(folder.join(name));
    install.arg("--target-dir").arg(worker::target_folder());
    forget_own_builds()?;
    install.run().and(forget_own_builds())?;
    Ok(folder.join(name).join("bin/freshet"))
}

/// In one target folder, cargo takes the checkout's build of these crates for a clone's, and the
/// other way round. An install would then compile nothing, and prove nothing.
fn forget_own_builds() -> Result<()> {
    let packages = CRATES.map(|name| format!("--package={name}"));
    command("cargo").args(["clean", "--quiet", "--release"]).args(packages).run()
}
