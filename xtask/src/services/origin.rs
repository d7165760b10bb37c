//! The `freshet` binary.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::http_url;
use crate::process::{Process, accepts_connections, answers};
use crate::shell::{CommandExt, command, step};
use crate::worker::target_folder;

#[derive(Clone)]
pub struct Origin {
    pub program: PathBuf,
    pub port: u16,
    pub variables: BTreeMap<String, String>,
}

impl Origin {
    pub fn build_release() -> Result<PathBuf> {
        step("Building the origin");
        command("cargo").args(["build", "--release", "--locked", "--package", "freshet"]).run()?;
        Ok(target_folder().join("release/freshet"))
    }

    pub fn given_or_built(program: Option<&Path>) -> Result<PathBuf> {
        program.map_or_else(Self::build_release, |program| {
            program.canonicalize().with_context(|| format!("cannot find {}", program.display()))
        })
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn url(&self) -> String {
        http_url(self.port)
    }

    /// `freshet` with these arguments, and with no setting but this value's own.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut freshet = command(&self.program);
        for (name, _) in std::env::vars_os() {
            if name
                .to_str()
                .is_some_and(|name| name.starts_with("FRESHET_") || name.ends_with("_URL"))
            {
                freshet.env_remove(name);
            }
        }
        freshet.envs(&self.variables).args(arguments);
        freshet
    }

    pub fn start(&self, log: &Path) -> Result<Process> {
        self.start_in(crate::root(), log)
    }

    pub fn start_in(&self, folder: &Path, log: &Path) -> Result<Process> {
        let has_tls = self.variables.contains_key("FRESHET_TLS_CERT");
        let is_ready = || {
            if has_tls {
                accepts_connections(self.port)
            } else {
                answers(&format!("{}/_freshet/ready", self.url()))
            }
        };
        Process::start(
            "the origin",
            self.command(&["serve", "--listen", &format!("127.0.0.1:{}", self.port)])
                .current_dir(folder),
            log,
            is_ready,
        )
    }
}
