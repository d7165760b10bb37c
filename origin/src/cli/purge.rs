//! `freshet purge`. It writes to the log itself, so it works while no origin runs.

use freshet_shared::position::Position;
use freshet_shared::purge_request::PurgeRequest;
use serde_json::json;

use super::Postgres;
use super::output::Output;
use crate::purge_log;

#[derive(clap::Args)]
#[command(after_help = "Prints the purge's position, for Freshet-Min-Position.

Examples:
  freshet purge --tag product:7 --url /categories
  freshet purge --tag 'product:*' --soft")]
pub struct Purge {
    #[command(flatten)]
    postgres: Postgres,
    /// A tag, or a family such as 'product:*' (repeatable)
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// A URL or path, under every host and query string (repeatable)
    #[arg(long = "url", value_name = "URL")]
    urls: Vec<String>,
    /// Everything
    #[arg(long)]
    all: bool,
    /// Let caches serve the old value, marked stale, while they refresh it
    #[arg(long)]
    soft: bool,
    /// Return only when no cache anywhere can serve the old value as fresh
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    output: Output,
}

impl Purge {
    pub async fn run(self) -> anyhow::Result<()> {
        let tags =
            PurgeRequest { tags: self.tags, urls: self.urls, all: self.all, soft: self.soft }
                .to_tags()?;
        let mut connection = self.postgres.connect().await?;
        purge_log::ensure_installed(&mut connection).await?;
        purge_log::purge(&mut connection, &tags, self.soft).await?;
        let head = purge_log::sequence(&mut connection, Position::default()).await?;
        if self.wait {
            tokio::time::sleep(head.max_lag()).await;
        }
        self.output.print(head.position(), json!({ "position": head.position() }))
    }
}
