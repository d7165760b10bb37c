//! `cargo xtask edge`.

use std::fs::File;
use std::io;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xtask::process::{self, ensure_free};
use xtask::services::Workerd;
use xtask::shell::step;

use super::dev::State;

#[derive(clap::Args)]
pub struct Edge {
    /// The base URL of the API to cache
    #[arg(long, value_name = "URL")]
    origin: String,
    /// The port to serve on
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..), value_name = "N")]
    port: u16,
    /// A worker variable, on top of those in wrangler.toml (repeatable)
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    variables: Vec<(String, String)>,
    #[command(flatten)]
    state: State,
}

fn variable(text: &str) -> Result<(String, String)> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .context("expected NAME=VALUE")
}

impl Edge {
    pub fn run(self) -> Result<()> {
        ensure_free(self.port, "this edge")?;
        let stack = self.state.published()?;
        let of_stack = |name: &str| {
            stack.get(name).cloned().with_context(|| format!("the dev stack has no {name}"))
        };
        let folder = tempfile::tempdir()?;
        let edge = Workerd::edge(folder.path(), self.port)?
            .with("ORIGIN_URL", self.origin.as_str())
            .with("LOG_URL", of_stack("ORIGIN_URL")?)
            .with("FRESHET_EDGE_TOKEN", of_stack("FRESHET_EDGE_TOKEN")?);
        let edge =
            self.variables.into_iter().fold(edge, |edge, (name, value)| edge.with(&name, value));

        process::catch_interrupts()?;
        let log = folder.path().join("edge.log");
        let mut workerd = edge.start(&log)?;
        step(format!("Ready: {} caches {}. Ctrl-C stops it.", edge.url(), self.origin));
        let mut output = File::open(log)?;
        while !process::is_interrupted() && !workerd.has_exited() {
            io::copy(&mut output, &mut io::stderr())?;
            sleep(Duration::from_millis(100));
        }
        ensure!(process::is_interrupted(), "workerd stopped:\n{}", workerd.last_output());
        Ok(())
    }
}
