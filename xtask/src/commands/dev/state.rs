//! The folder in which a dev stack keeps its data, secrets and logs.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xtask::shell::{CommandExt, write_private};
use xtask::{random_secret, root, tools};

#[derive(clap::Args)]
pub struct State {
    /// The dev stack's data, secrets and logs; a relative path starts at the checkout
    #[arg(long, env = "FRESHET_DEV_STATE", default_value = ".dev", value_name = "FOLDER")]
    state: PathBuf,
}

impl State {
    pub fn path(&self, name: &str) -> PathBuf {
        root().join(self.as_given(name))
    }

    pub fn as_given(&self, name: &str) -> PathBuf {
        self.state.join(name)
    }

    /// Clears what the last run left, and keeps other stacks out until the lock is dropped.
    pub fn claim(&self) -> Result<File> {
        let folder = root().join(&self.state);
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let lock = File::create(self.path("lock"))?;
        lock.try_lock()
            .ok()
            .with_context(|| format!("another dev stack is using {}", folder.display()))?;
        self.withdraw();
        let _ = fs::remove_dir_all(self.path("logs"));
        fs::create_dir(self.path("logs"))?;
        Ok(lock)
    }

    /// Made on the first run, and kept.
    pub fn secret(&self, name: &str) -> Result<String> {
        let path = self.path(name);
        if !path.exists() {
            write_private(&path, &random_secret()?)?;
        }
        Ok(fs::read_to_string(path)?)
    }

    /// Root's folders may be closed to the user that runs Postgres. Then this links to one that is not.
    pub fn postgres_folder(&self) -> Result<PathBuf> {
        let link = self.path("postgres");
        let mut enter = tools::as_postgres_user(Path::new("/bin/sh"))?;
        enter.args(["-c", r#"cd "$0""#]).arg(self.path(""));
        if !link.is_symlink() && !link.exists() && enter.read().is_err() {
            symlink(tools::cache()?.join("data").join(&random_secret()?[..12]), &link)?;
        }
        Ok(fs::read_link(&link).unwrap_or(link))
    }

    /// Puts the edge's secret in a file beside the folder. By default that is `.dev.vars`, where
    /// `npx wrangler dev` finds it by itself too.
    pub fn share_with_wrangler(&self, edge_token: &str) -> Result<PathBuf> {
        let path = root().join(&self.state).with_added_extension("vars");
        let earlier = fs::read_to_string(&path).unwrap_or_default();
        let others: String = earlier
            .lines()
            .filter(|line| !line.starts_with("FRESHET_EDGE_TOKEN"))
            .map(|line| format!("{line}\n"))
            .collect();
        write_private(&path, &format!("{others}FRESHET_EDGE_TOKEN={edge_token}\n"))?;
        Ok(path)
    }

    /// Writes `env`, which exists exactly while the stack is ready.
    pub fn publish(&self, variables: &[(&str, String)]) -> Result<()> {
        let line = |(name, value): &(&str, String)| {
            // Only a path can need quotes, and other readers than a shell prefer none.
            if value.contains(|c: char| !c.is_alphanumeric() && !"/:@._-".contains(c)) {
                format!("{name}='{}'\n", value.replace('\'', r"'\''"))
            } else {
                format!("{name}={value}\n")
            }
        };
        write_private(&self.path("env"), &variables.iter().map(line).collect::<String>())
    }

    pub fn withdraw(&self) {
        let _ = fs::remove_file(self.path("env"));
    }

    /// The variables of the stack that is running.
    pub fn published(&self) -> Result<BTreeMap<String, String>> {
        let text = fs::read_to_string(self.path("env"))
            .ok()
            .context("the dev stack is not running; start `cargo xtask dev` first")?;
        Ok(text
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect())
    }
}
