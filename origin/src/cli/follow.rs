//! `freshet follow`: purges for other caches, delivered at least once.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use freshet_shared::position::Position;
use reqwest::{Client, Url, redirect};
use sqlx::PgConnection;
use tokio::time::{sleep, timeout};

use super::Postgres;
use super::sites::web_url;
use crate::database::Database;
use crate::purge_log::{self, Notice};

const TICK: Duration = Duration::from_millis(50);
const TIMEOUT: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(
    after_help = "With no saved position, or one that the log no longer reaches, the first notice purges everything."
)]
pub struct Follow {
    #[command(flatten)]
    postgres: Postgres,
    /// The file that keeps the last position delivered, to resume from
    #[arg(long, env = "FRESHET_CURSOR", value_name = "FILE")]
    cursor: Option<PathBuf>,
    /// POST each notice here until it gets a 2xx, instead of printing it as a JSON line
    #[arg(long, env = "FRESHET_WEBHOOK", hide_env_values = true, value_name = "URL")]
    webhook: Option<String>,
    /// Sent to the webhook as Authorization: Bearer
    #[arg(
        long,
        env = "FRESHET_WEBHOOK_SECRET",
        hide_env_values = true,
        requires = "webhook",
        value_name = "SECRET"
    )]
    webhook_secret: Option<String>,
}

impl Follow {
    pub async fn run(self) -> Result<()> {
        let webhook =
            self.webhook.map(|url| Webhook::new(&url, self.webhook_secret)).transpose()?;
        let database = self.postgres.database().await?;
        purge_log::ensure_installed(&mut database.connect().await?).await?;
        let mut known = self.cursor.as_deref().map(read_cursor).transpose()?.unwrap_or_default();
        tokio::spawn(purge_log::keep_tidy(database.clone()));
        let mut connection = None;
        loop {
            let (position, notices) =
                retry("read the log", async || news(&database, &mut connection, known).await).await;
            for notice in &notices {
                match &webhook {
                    Some(webhook) => {
                        retry("deliver a purge", async || webhook.post(notice).await).await
                    }
                    None => match writeln!(std::io::stdout(), "{}", serde_json::to_string(notice)?)
                    {
                        Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
                        written => written?,
                    },
                }
            }
            // Only after delivery: a crash in between repeats notices, and never skips one.
            if let Some(path) = self.cursor.as_ref().filter(|_| position != known) {
                save_cursor(path, position)
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
            known = position;
            sleep(TICK).await;
        }
    }
}

/// Keeps the connection only if it worked.
async fn news(
    database: &Database,
    kept: &mut Option<PgConnection>,
    known: Position,
) -> Result<(Position, Vec<Notice>)> {
    let mut connection = database.reuse(kept.take()).await?;
    let feed = timeout(TIMEOUT, purge_log::advance(&mut connection, known)).await??;
    *kept = Some(connection);
    Ok((feed.position, Notice::from_feed(&feed, known)))
}

async fn retry<T>(what: &str, mut attempt: impl AsyncFnMut() -> Result<T>) -> T {
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt().await {
            Ok(done) => return done,
            Err(error) => tracing::warn!("cannot {what}, trying again in {pause:?}: {error:#}"),
        }
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

fn read_cursor(path: &Path) -> Result<Position> {
    match fs::read_to_string(path) {
        Ok(text) if text.trim().is_empty() => Ok(Position::default()),
        Ok(text) => text
            .trim()
            .parse()
            .ok()
            .with_context(|| format!("{} is not a cursor file", path.display())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Position::default()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn save_cursor(path: &Path, position: Position) -> std::io::Result<()> {
    let draft = path.with_added_extension("new");
    fs::write(&draft, format!("{position}\n"))?;
    fs::rename(draft, path)
}

struct Webhook {
    client: Client,
    url: Url,
    secret: Option<String>,
}

impl Webhook {
    fn new(url: &str, secret: Option<String>) -> Result<Self> {
        let url = web_url("--webhook", Some(url))?.context("--webhook is empty")?;
        // A followed redirect would turn the POST into a GET that looks delivered.
        let client =
            Client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT).build()?;
        Ok(Self { client, url, secret })
    }

    async fn post(&self, notice: &Notice) -> Result<()> {
        let request =
            self.secret.iter().fold(self.client.post(self.url.clone()), |request, secret| {
                request.bearer_auth(secret)
            });
        // The URL may hold a secret of its own.
        let status =
            request.json(notice).send().await.map_err(reqwest::Error::without_url)?.status();
        anyhow::ensure!(status.is_success(), "the webhook answered {status}");
        Ok(())
    }
}
