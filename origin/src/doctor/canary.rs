//! The whole promise on one URL: the edge caches it, and a purge through the edge ends that entry.

use std::time::Duration;

use freshet_shared::header::{MIN_POSITION, PURGE_PATH};
use freshet_shared::position::Position;
use freshet_shared::purge_request::PurgeRequest;
use reqwest::{RequestBuilder, Url};
use tokio::time::{Instant, sleep};

use super::nodes::Node;
use super::{Deployment, Finding};
use crate::inspection::{self, Hop, Inspection};

const PAUSE: Duration = Duration::from_millis(100);
/// Enough to meet the same isolate twice, or for one to find another's entry.
const READS_FOR_A_HIT: usize = 30;
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const REMOVE_THE_CACHE: &str = "switch off whatever caches in front of the worker, such as Workers \
                                Cache, a CDN or a proxy: it does not hear purges";
const CHOOSE_A_PATH: &str = "pass --canary with a path that the edge caches";

struct Canary<'a> {
    edge: &'a Node,
    url: Url,
}

pub async fn check(edge: Option<&Node>, secret: Option<&str>, deployment: &Deployment) -> Finding {
    let Some((edge, secret)) = edge.zip(secret) else {
        return Finding::skipped("needs the edge, and a secret that works");
    };
    let usual = if deployment.log_url.is_some() { "/" } else { "/categories" };
    let canary = Canary { edge, url: edge.url(deployment.canary.as_deref().unwrap_or(usual)) };
    let outcome = async {
        canary.ensure_cacheable().await?;
        canary.ensure_the_worker_answers().await?;
        canary.until_hit().await?;
        canary.purge(secret).await
    };
    outcome.await.unwrap_or_else(|finding| finding)
}

impl Canary<'_> {
    fn request(&self) -> RequestBuilder {
        inspection::request(&self.edge.client, &self.url)
    }

    async fn read(&self) -> Result<Inspection, Finding> {
        let answer = self.edge.send(self.request()).await?;
        Ok(Inspection::of(self.url.path(), answer.status, &answer.headers))
    }

    async fn ensure_cacheable(&self) -> Result<(), Finding> {
        let (path, read) = (self.url.path(), self.read().await?);
        let story = read.explanation.join(" ");
        match read.edge() {
            _ if read.status >= 500 => Err(Finding::failure(
                format!("{path} answered {} through the edge. {story}", read.status),
                "check the worker's ORIGIN_URL, and that the origin is running",
            )),
            None => Err(Finding::failure(
                format!("{path} did not come from the worker. {story}"),
                format!("let the worker's route cover this path, and {REMOVE_THE_CACHE}"),
            )),
            Some(Hop { ttl: None, .. }) => Err(Finding::warning(
                format!("{path} is not cached, so no purge was tried. {story}"),
                CHOOSE_A_PATH,
            )),
            Some(_) => Ok(()),
        }
    }

    /// The worker refuses a malformed position. A cache in front knows nothing of positions, and
    /// gives itself away by answering, whatever headers it adds or leaves out.
    async fn ensure_the_worker_answers(&self) -> Result<(), Finding> {
        // Some caches store only what is asked for twice.
        self.read().await?;
        match self.edge.send(self.request().header(MIN_POSITION, "doctor")).await?.status {
            400 => Ok(()),
            _ => Err(Finding::failure(
                format!("another cache answered {} in front of the worker", self.url.path()),
                REMOVE_THE_CACHE,
            )),
        }
    }

    async fn until_hit(&self) -> Result<(), Finding> {
        for _ in 0..READS_FOR_A_HIT {
            if self.read().await?.edge().is_some_and(|edge| edge.hit && !edge.is_stale()) {
                return Ok(());
            }
            sleep(PAUSE).await;
        }
        Err(Finding::failure(
            format!(
                "the edge stores {} but never has a fresh hit: it cannot read the log, or the \
                 entry ends as soon as it is stored",
                self.url.path()
            ),
            "mend any trigger named above; otherwise run `npx wrangler secret put \
             FRESHET_EDGE_TOKEN` with the value that `freshet serve` has",
        ))
    }

    /// Other readers may fill the entry again first, so what counts is its stamp, not a miss.
    async fn purge(&self, secret: &str) -> Result<Finding, Finding> {
        let path = self.url.path();
        let max_lag = Duration::from_millis(self.edge.feed(secret).await?.max_lag_ms);
        let sent = Instant::now();
        let position = self.send_purge(secret).await?;
        let (logged, patience) = (Instant::now(), max_lag.min(LONGEST_WAIT));
        loop {
            let is_last_chance = logged.elapsed() > patience;
            if self.read().await?.stamp.is_some_and(|stamp| stamp.includes(position)) {
                let took = sent.elapsed().as_millis();
                return Ok(Finding::ok(format!(
                    "{path} was a hit at the edge, and was filled anew {took} ms after its purge"
                )));
            }
            if is_last_chance {
                return Err(Finding::failure(
                    format!("{path} was still the old entry {patience:?} after its purge"),
                    format!(
                        "check that the origin follows the worker's log, and {REMOVE_THE_CACHE}"
                    ),
                ));
            }
            sleep(PAUSE).await;
        }
    }

    async fn send_purge(&self, secret: &str) -> Result<Position, Finding> {
        let purge = PurgeRequest { urls: vec![self.url.path().into()], ..PurgeRequest::default() };
        let request = self.edge.client.post(self.edge.url(PURGE_PATH));
        let answer = self.edge.send(request.bearer_auth(secret).json(&purge)).await?;
        let position = answer.json["position"].as_str().and_then(|text| text.parse().ok());
        position.ok_or_else(|| {
            Finding::failure(
                format!("a purge through the edge answered {}", answer.summary()),
                format!("let POST {PURGE_PATH} reach the worker, and read the origin's log"),
            )
        })
    }
}
