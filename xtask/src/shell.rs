//! Commands that run to their end.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Tells the user what is happening.
pub fn step(what: impl AsRef<str>) {
    eprintln!("==> {}", what.as_ref());
}

/// A command that runs in the checkout.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(crate::root()).stdin(Stdio::null());
    // `cargo run` describes xtask in these, and a nested cargo would rebuild because of them.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            command.env_remove(name);
        }
    }
    command
}

pub trait CommandExt {
    /// Runs with its output shown.
    fn run(&mut self) -> Result<()>;
    /// Runs quietly, and returns what it printed.
    fn read(&mut self) -> Result<String>;
    fn path_first(&mut self, folders: &[&Path]) -> Result<&mut Self>;
}

impl CommandExt for Command {
    fn run(&mut self) -> Result<()> {
        let status = self
            .status()
            .with_context(|| format!("cannot run {}", self.get_program().display()))?;
        ensure!(status.success(), "`{}` failed", spelled(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self
            .output()
            .with_context(|| format!("cannot run {}", self.get_program().display()))?;
        let [printed, complaints] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(output.status.success(), "`{}` failed:\n{printed}{complaints}", spelled(self));
        Ok(printed.trim().to_owned())
    }

    fn path_first(&mut self, folders: &[&Path]) -> Result<&mut Self> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(
            folders.iter().map(|folder| folder.to_path_buf()).chain(env::split_paths(&inherited)),
        )?;
        Ok(self.env("PATH", path))
    }
}

/// The command without its environment, which may hold secrets.
fn spelled(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}

/// Runs `make` unless it has already succeeded for these `inputs`. Other processes wait their turn.
pub fn once(marker: &Path, inputs: &str, make: impl FnOnce() -> Result<()>) -> Result<()> {
    fs::create_dir_all(marker.parent().context("a marker needs a folder")?)?;
    let lock = File::create(marker.with_added_extension("lock"))?;
    lock.lock()?;
    if fs::read_to_string(marker).ok().as_deref() != Some(inputs) {
        fs::write(marker, "")?;
        make()?;
        fs::write(marker, inputs)?;
    }
    Ok(())
}

/// Writes a file that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
    let draft = path.with_added_extension("new");
    File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&draft)?
        .write_all(text.as_bytes())?;
    Ok(fs::rename(draft, path)?)
}
