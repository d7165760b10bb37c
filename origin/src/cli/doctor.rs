//! `freshet doctor`.

use std::fmt;

use clap::builder::styling::AnsiColor;
use serde_json::json;

use super::output::Output;
use super::redis_flags::RedisFlags;
use super::sites::{Sites, web_url};
use super::{Postgres, given};
use crate::doctor::{self, Checked, Deployment, Findings, Level};

#[derive(clap::Args)]
#[command(
    after_help = "It checks whatever it is given the address of, and changes nothing but the \
canary's entries. It exits with 1 if a check fails; a warning leaves the code at 0.

Examples:
  freshet doctor --edge-url https://api.example.com
  freshet doctor --log-url https://freshet.example.com --canary /articles"
)]
pub struct Doctor {
    #[command(flatten)]
    sites: Sites,
    /// `freshet serve`, if the origin is your own API
    #[arg(long, env = "LOG_URL", hide_env_values = true, value_name = "URL")]
    log_url: Option<String>,
    /// A cached path to purge through the edge [default: /categories, or / with --log-url]
    #[arg(long, env = "FRESHET_CANARY", value_parser = parse_path, value_name = "PATH")]
    canary: Option<String>,
    #[command(flatten)]
    postgres: Postgres,
    #[command(flatten)]
    redis: RedisFlags,
    /// The secret for writes and purges
    #[arg(
        long,
        env = "FRESHET_TOKEN",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "SECRET"
    )]
    token: Vec<String>,
    /// The edge's secret
    #[arg(
        long,
        env = "FRESHET_EDGE_TOKEN",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "SECRET"
    )]
    edge_token: Vec<String>,
    #[command(flatten)]
    output: Output,
}

impl Doctor {
    pub async fn run(self) -> anyhow::Result<()> {
        let deployment = Deployment {
            database_url: self.postgres.url().map(Into::into),
            redis: self.redis.servers(),
            origin_url: self.sites.origin()?,
            log_url: web_url("LOG_URL", self.log_url.as_deref())?,
            edge_url: self.sites.edge()?,
            tokens: given(&self.token).map(Into::into).collect(),
            edge_tokens: given(&self.edge_token).map(Into::into).collect(),
            canary: self.canary,
        };
        let findings = doctor::examine(&deployment).await?;
        anyhow::ensure!(
            findings.count(Level::Skipped) < findings.0.len(),
            "nothing to check: set DATABASE_URL, REDIS_URL, ORIGIN_URL or EDGE_URL"
        );
        let healthy = findings.count(Level::Failure) == 0;
        self.output
            .print(Text(&findings), json!({ "healthy": healthy, "findings": findings.0 }))?;
        anyhow::ensure!(healthy, "the deployment is not healthy");
        Ok(())
    }
}

fn parse_path(text: &str) -> Result<String, &'static str> {
    text.starts_with('/').then(|| text.into()).ok_or("it must be a path, such as /articles")
}

struct Text<'a>(&'a Findings);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Checked { check, finding } in &self.0.0 {
            let (word, colour) = match finding.level {
                Level::Ok => ("ok", AnsiColor::Green),
                Level::Skipped => ("skip", AnsiColor::BrightBlack),
                Level::Warning => ("warn", AnsiColor::Yellow),
                Level::Failure => ("FAIL", AnsiColor::Red),
            };
            let style = colour.on_default().bold();
            writeln!(f, "{style}{word:4}{style:#}  {check:8}  {}", finding.message)?;
            if let Some(fix) = &finding.fix {
                writeln!(f, "{:16}Fix: {fix}", "")?;
            }
        }
        let [ok, skipped, warnings, failures] =
            [Level::Ok, Level::Skipped, Level::Warning, Level::Failure].map(|of| self.0.count(of));
        write!(f, "\n{ok} passed, {skipped} skipped, {warnings} warned, {failures} failed")
    }
}
