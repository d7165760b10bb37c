//! `freshet inspect`.

use std::fmt;
use std::time::Duration;

use anyhow::Context;
use humantime::format_duration;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use sqlx::Connection;

use super::Postgres;
use super::output::Output;
use super::sites::{Sites, web_url};
use crate::inspection::{self, Inspection, TagHistory};
use crate::purge_log;

#[derive(clap::Args)]
#[command(after_help = "This is an ordinary read, so a miss fills the caches. \
With DATABASE_URL it also finds each tag's last purge.

Examples:
  freshet inspect https://api.example.com/products/7
  freshet inspect /products/7 -H 'Accept-Language: de'")]
pub struct Inspect {
    /// A URL at the edge or the origin, or a path under EDGE_URL or else ORIGIN_URL
    url: String,
    /// A header to send, for an answer that varies (repeatable)
    #[arg(long = "header", short = 'H', value_name = "NAME: VALUE")]
    headers: Vec<String>,
    #[command(flatten)]
    sites: Sites,
    #[command(flatten)]
    postgres: Postgres,
    #[command(flatten)]
    output: Output,
}

impl Inspect {
    pub async fn run(self) -> anyhow::Result<()> {
        let url = self.target()?;
        let mut request = inspection::request(&inspection::client()?, &url);
        for header in &self.headers {
            let (name, value) = parse_header(header).context("--header must be NAME: VALUE")?;
            request = request.header(name, value);
        }
        let response = (request.send().await.map_err(reqwest::Error::without_url))
            .with_context(|| format!("cannot reach {}", url.origin().ascii_serialization()))?;
        let mut inspection =
            Inspection::of(url.path(), response.status().as_u16(), response.headers());

        // An outage is when this command is needed most, so it goes on without Postgres.
        if self.postgres.url().is_some()
            && let Err(error) = self.add_history(&mut inspection).await
        {
            tracing::warn!("cannot look up the last purges: {error:#}");
        }
        self.output.print(Text(&inspection), &inspection)
    }

    fn target(&self) -> anyhow::Result<Url> {
        if !self.url.starts_with('/') {
            return web_url("what to inspect", Some(&self.url))?.context("the URL is empty");
        }
        let base = self.sites.edge()?.or(self.sites.origin()?);
        let base = base.context("a path needs EDGE_URL or ORIGIN_URL; or give the whole URL")?;
        Ok(format!("{}{}", base.as_str().trim_end_matches('/'), self.url).parse()?)
    }

    async fn add_history(&self, inspection: &mut Inspection) -> anyhow::Result<()> {
        let mut connection = self.postgres.database().await?.connect().await?;
        purge_log::ensure_installed(&mut connection).await?;
        Ok(inspection.add_history(&mut *connection.begin().await?).await?)
    }
}

fn parse_header(text: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':')?;
    name.parse().ok().zip(value.trim().parse().ok())
}

struct Text<'a>(&'a Inspection);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Inspection { status, tier, explanation, tags, has_history, .. } = self.0;
        write!(f, "{}\n\nStatus  {status}\nTier    {tier}", explanation.join("\n"))?;
        if let Some(age) = self.0.age_seconds {
            write!(f, "\nAge     {}", seconds(age))?;
        }
        if let Some(ttl) = self.0.ttl_seconds {
            let side = if ttl < 0 { "overdue" } else { "left" };
            write!(f, "\nLife    {} {side}", seconds(ttl.unsigned_abs()))?;
        }
        if let Some(stamp) = self.0.stamp {
            write!(f, "\nStamp   {stamp}")?;
        }
        let Some(width) = tags.iter().map(|own| own.tag.as_str().len().max(3)).max() else {
            return Ok(());
        };
        write!(f, "\n\n{:width$}  Last purge", "Tag")?;
        for own in tags {
            let last = if *has_history { last_purge(own) } else { "needs DATABASE_URL".into() };
            write!(f, "\n{:width$}  {last}", own.tag.as_str())?;
        }
        Ok(())
    }
}

fn last_purge(own: &TagHistory) -> String {
    let Some(purge) = &own.last_purge else { return "none that the log still holds".into() };
    let mut parts = vec![format!("{} ago", seconds(purge.seconds_ago as u64))];
    parts.push(format!("at {}", purge.position));
    parts.extend(purge.tag.ends_with('*').then(|| format!("by {}", purge.tag.escape_debug())));
    parts.extend(purge.soft.then(|| "soft".into()));
    parts.extend(own.purged_after_stamp.then(|| "AFTER THE STAMP".into()));
    parts.join(", ")
}

fn seconds(count: u64) -> impl fmt::Display {
    format_duration(Duration::from_secs(count))
}
