//! The origin and the edge, as they answer under `/_freshet/`.

use freshet_shared::feed::Feed;
use freshet_shared::header::{HEALTH_PATH, LOG_PATH, SERVICE};
use freshet_shared::position::Epoch;
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, Url};
use serde_json::Value;

use super::Finding;
use crate::inspection::Hop;

/// Well above the largest feed that a newcomer gets.
const MAX_BODY_BYTES: usize = 1 << 20;

pub struct Node {
    pub client: Client,
    /// The variable that named it.
    setting: &'static str,
    base: Url,
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null if the body is not JSON.
    pub json: Value,
}

impl Answer {
    /// The status, and what the problem document adds to it.
    pub fn summary(&self) -> String {
        match self.json["detail"].as_str() {
            Some(detail) => format!("{} ({detail:.300})", self.status),
            None => self.status.to_string(),
        }
    }

    fn is_freshets(&self) -> bool {
        self.json["service"] == SERVICE
    }
}

impl Node {
    pub fn new(client: &Client, setting: &'static str, base: Url) -> Self {
        Self { client: client.clone(), setting, base }
    }

    /// Safe to show: no user and no password.
    pub fn address(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub fn url(&self, path_and_query: &str) -> Url {
        let (path, query) = match path_and_query.split_once('?') {
            Some((path, query)) => (path, Some(query)),
            None => (path_and_query, None),
        };
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path().trim_end_matches('/')));
        url.set_query(query);
        url
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(self.url(path))
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Answer, Finding> {
        let exchange = async {
            let (mut response, mut body) = (request.send().await?, Vec::new());
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            while body.len() < MAX_BODY_BYTES
                && let Some(chunk) = response.chunk().await?
            {
                body.extend(chunk);
            }
            Ok(Answer { status, headers, json: serde_json::from_slice(&body).unwrap_or_default() })
        };
        exchange.await.map_err(|error: reqwest::Error| {
            let error = anyhow::Error::new(error.without_url());
            Finding::failure(
                format!("cannot reach {}: {}", self.address(), error.root_cause()),
                format!("check {}, and that the server is running", self.setting),
            )
        })
    }

    pub async fn feed(&self, secret: &str) -> Result<Feed, Finding> {
        let answer = self.send(self.get(LOG_PATH).bearer_auth(secret)).await?;
        Feed::from_json(&answer.json.to_string()).map_err(|_| {
            Finding::failure(
                format!("{} gave no feed, but a {}", self.address(), answer.summary()),
                "give the worker and every origin node the same log, secrets and release",
            )
        })
    }
}

/// Only a node that passes this, or [`edge`], is ever sent a secret.
pub async fn origin(node: Option<Node>) -> Result<(Node, Finding), Finding> {
    let node = node.ok_or_else(|| Finding::skipped("neither ORIGIN_URL nor LOG_URL is set"))?;
    let address = node.address();
    if !node.send(node.get(HEALTH_PATH)).await?.is_freshets() {
        return Err(Finding::failure(
            format!("{} leads to {address}, which is not `freshet serve`", node.setting),
            "set LOG_URL to the address of `freshet serve`, here and in the worker",
        ));
    }
    let ready = node.send(node.get("/_freshet/ready")).await?;
    if ready.status != 200 {
        return Err(Finding::failure(
            format!("{address} is not ready: {}", ready.summary()),
            "check that node's DATABASE_URL, and read its log",
        ));
    }
    if ready.json["redis_down"] == true {
        let message = format!("{address} is ready, but cannot use its Redis");
        return Ok((
            node,
            Finding::warning(message, "check that node's REDIS_URL, and read its log"),
        ));
    }
    let redis = if ready.json["redis"] == true { "with" } else { "without" };
    Ok((node, Finding::ok(format!("{address} is ready, {redis} Redis"))))
}

pub async fn edge(node: Option<Node>) -> Result<(Node, Finding), Finding> {
    let node = node.ok_or_else(|| Finding::skipped("EDGE_URL is not set"))?;
    let (address, health) = (node.address(), node.send(node.get(HEALTH_PATH)).await?);
    if !Hop::all_in(&health.headers).iter().any(Hop::is_edge) {
        return Err(Finding::failure(
            format!("{address} answered {HEALTH_PATH} without the worker"),
            "check EDGE_URL, and that the worker's route covers every path of that host",
        ));
    }
    if !health.is_freshets() {
        return Err(Finding::failure(
            format!("the worker does not reach `freshet serve`: {}", health.summary()),
            "check the worker's variables, ORIGIN_URL and LOG_URL first, and deploy it again",
        ));
    }
    Ok((node, Finding::ok(format!("the worker at {address} reaches `freshet serve`"))))
}

/// An edge that follows staging's log works perfectly, and never hears of production's commits.
pub async fn same_log(
    database: Option<Epoch>,
    nodes: impl Iterator<Item = &Node>,
    secret: &str,
) -> Result<Finding, Finding> {
    let mut epochs = Vec::from_iter(database.map(|epoch| ("DATABASE_URL", epoch)));
    for node in nodes {
        epochs.push((node.setting, node.feed(secret).await?.position.epoch));
    }
    let [(first, epoch), others @ ..] = &epochs[..] else {
        return Ok(Finding::skipped("nothing to compare"));
    };
    if let Some((other, _)) = others.iter().find(|(_, its)| its != epoch) {
        return Err(Finding::failure(
            format!("{first} and {other} lead to different purge logs"),
            "give every origin node the same database, and the worker one of those nodes",
        ));
    }
    let settings: Vec<&str> = epochs.iter().map(|(setting, _)| *setting).collect();
    Ok(match others {
        [] => Finding::skipped(format!("nothing to compare {first} with")),
        _ => Finding::ok(format!("{} lead to one log", settings.join(", "))),
    })
}
