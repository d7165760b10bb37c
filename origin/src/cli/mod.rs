//! The command line. Every setting is a flag and an environment variable.

mod cache_flags;
mod completions;
mod doctor;
mod export;
mod follow;
mod import;
mod inspect;
mod migrate;
mod output;
mod purge;
mod redis_flags;
mod seed;
mod serve;
mod sites;
mod warm;
mod watch;

use anyhow::Context;
use sqlx::PgConnection;

use crate::database::Database;

const AFTER_HELP: &str =
    "Every setting is a flag and an environment variable; see `freshet COMMAND --help`.

Exit codes:
  0  Done
  1  The command failed, or `doctor` found a failure
  2  The command line is wrong";

#[derive(clap::Parser)]
#[command(name = "freshet", version, about, after_help = AFTER_HELP, max_term_width = 100)]
pub enum Command {
    /// Serve the purge log and, if it is installed, the cached catalogue
    Serve(Box<serve::Serve>),
    /// Install or upgrade the purge log, and the catalogue if asked
    Migrate(migrate::Migrate),
    /// Fill an empty catalogue with demo products and reviews
    Seed(seed::Seed),
    /// Create and update products, by SKU, from CSV or JSON Lines
    Import(import::Import),
    /// Write every product as CSV or JSON Lines
    Export(export::Export),
    /// Purge tags, URLs or everything from every cache
    Purge(purge::Purge),
    /// Explain an answer: its tier, age, stamp and tags, and each tag's last purge
    Inspect(inspect::Inspect),
    /// Check a deployment from end to end, and say how to fix what is wrong
    Doctor(Box<doctor::Doctor>),
    /// Fill Redis with the entries that are read most
    Warm(Box<warm::Warm>),
    /// Make a table's changes purge tags
    Watch(watch::Watch),
    /// Remove a table's purge trigger
    Unwatch(watch::Unwatch),
    /// Stream purges as JSON lines or to a webhook, for other caches
    Follow(follow::Follow),
    /// Remove the purge log and every trigger; your tables and their rows stay
    Uninstall(migrate::Uninstall),
    /// Print a shell's completion script
    Completions(completions::Completions),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Serve(command) => command.run().await,
            Self::Migrate(command) => command.run().await,
            Self::Seed(command) => command.run().await,
            Self::Import(command) => command.run().await,
            Self::Export(command) => command.run().await,
            Self::Purge(command) => command.run().await,
            Self::Inspect(command) => command.run().await,
            Self::Doctor(command) => command.run().await,
            Self::Warm(command) => command.run().await,
            Self::Watch(command) => command.run().await,
            Self::Unwatch(command) => command.run().await,
            Self::Follow(command) => command.run().await,
            Self::Uninstall(command) => command.run().await,
            Self::Completions(command) => command.run(),
        }
    }
}

#[derive(clap::Args)]
struct Postgres {
    /// The primary Postgres, as postgres://user:password@host/database
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
}

impl Postgres {
    fn url(&self) -> Option<&str> {
        self.database_url.as_deref().filter(|url| !url.is_empty())
    }

    async fn database(&self) -> anyhow::Result<Database> {
        let url = self.url().context("no database: set DATABASE_URL or pass --database-url")?;
        Database::open(url).await
    }

    async fn connect(&self) -> anyhow::Result<PgConnection> {
        let database = self.database().await?;
        anyhow::ensure!(
            !database.is_behind_pooler(),
            "DATABASE_URL leads to a transaction pooler; this command needs Postgres itself, or session pooling"
        );
        database.connect().await
    }
}

/// A variable that is set to nothing counts as unset.
fn given(values: &[String]) -> impl Iterator<Item = &str> {
    values.iter().map(|value| value.trim()).filter(|value| !value.is_empty())
}
