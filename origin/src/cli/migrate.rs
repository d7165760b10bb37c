//! `freshet migrate` and `freshet uninstall`.

use std::time::Duration;

use serde_json::json;
use sqlx::PgConnection;

use super::Postgres;
use super::output::Output;
use crate::purge_log::watch::{self, Rule};
use crate::{catalog, purge_log};

#[derive(clap::Args)]
#[command(after_help = "It is safe to run again, and while nodes are serving.")]
pub struct Migrate {
    #[command(flatten)]
    postgres: Postgres,
    /// Also create the products and reviews tables
    #[arg(long, env = "FRESHET_CATALOG")]
    catalog: bool,
    /// Set how far behind a commit any cache may be [default for a new log: 1s]
    #[arg(long, env = "FRESHET_MAX_LAG", value_parser = humantime::parse_duration, value_name = "DURATION")]
    max_lag: Option<Duration>,
    #[command(flatten)]
    output: Output,
}

impl Migrate {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut connection = self.postgres.connect().await?;
        if self.catalog {
            catalog::ensure_ours_or_absent(&mut connection).await?;
        }
        purge_log::install(&mut connection).await?;
        if let Some(max_lag) = self.max_lag {
            purge_log::set_max_lag(&mut connection, max_lag).await?;
        }
        if self.catalog {
            catalog::install(&mut connection).await?;
            watch_catalog(&mut connection).await?;
        }
        let what =
            if self.catalog { "The purge log and the catalogue are" } else { "The purge log is" };
        let json = json!({ "log": true, "catalog": self.catalog });
        self.output.print(format!("{what} up to date."), json)
    }
}

async fn watch_catalog(connection: &mut PgConnection) -> anyhow::Result<()> {
    let dependencies = catalog::tags::dependencies();
    for table in ["products", "reviews"] {
        let rules =
            dependencies.iter().filter(|dependency| dependency.table == table).map(|dependency| {
                Rule {
                    tag: dependency.tag.clone(),
                    columns: dependency.columns.iter().map(ToString::to_string).collect(),
                    soft_columns: Vec::new(),
                }
            });
        watch::watch(connection, table, &rules.collect::<Vec<_>>()).await?;
    }
    Ok(())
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
