//! `freshet migrate` and `freshet uninstall`.

use std::time::Duration;

use clap::builder::BoolishValueParser;
use serde_json::json;

use super::Postgres;
use super::output::Output;
use crate::{catalog, catalog_rules, purge_log};

#[derive(clap::Args)]
#[command(after_help = "It is safe to run again, and while nodes are serving.")]
pub struct Migrate {
    #[command(flatten)]
    postgres: Postgres,
    /// Also create the products and reviews tables
    #[arg(long, env = "FRESHET_CATALOG", value_parser = BoolishValueParser::new())]
    catalog: bool,
    /// Set how far behind a commit any cache may be [default for a new log: 1s]
    #[arg(long, env = "FRESHET_MAX_LAG", value_parser = humantime::parse_duration, value_name = "DURATION")]
    max_lag: Option<Duration>,
    /// Install the log although a publication of all tables will take it in
    #[arg(long, env = "FRESHET_ALLOW_PUBLICATION", value_parser = BoolishValueParser::new())]
    allow_publication: bool,
    #[command(flatten)]
    output: Output,
}

impl Migrate {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut connection = self.postgres.connect().await?;
        if self.catalog {
            catalog::ensure_ours_or_absent(&mut connection).await?;
        }
        if !self.allow_publication {
            purge_log::ensure_unpublished(&mut connection).await?;
        }
        purge_log::install(&mut connection).await?;
        if let Some(max_lag) = self.max_lag {
            purge_log::set_max_lag(&mut connection, max_lag).await?;
        }
        if self.catalog {
            catalog::install(&mut connection).await?;
            catalog_rules::install(&mut connection).await?;
        }
        let what =
            if self.catalog { "The purge log and the catalogue are" } else { "The purge log is" };
        let json = json!({ "log": true, "catalog": self.catalog });
        self.output.print(format!("{what} up to date."), json)
    }
}

#[derive(clap::Args)]
pub struct Uninstall {
    #[command(flatten)]
    postgres: Postgres,
    #[command(flatten)]
    output: Output,
}

impl Uninstall {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut connection = self.postgres.connect().await?;
        if !purge_log::is_installed(&mut connection).await? {
            return self
                .output
                .print("This database has no purge log.", json!({ "removed": false }));
        }
        purge_log::uninstall(&mut connection).await?;
        self.output.print("Removed the purge log and its triggers.", json!({ "removed": true }))
    }
}
