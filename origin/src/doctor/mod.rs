//! Checks a deployment from Postgres outward. All that it changes is one URL's entries.

mod canary;
mod finding;
mod nodes;
mod postgres;
mod redis;
mod secrets;

use reqwest::Url;

pub use finding::{Checked, Finding, Findings, Level};

use crate::cache::Servers;
use crate::inspection;
use nodes::Node;

/// Where the parts are. Any may be unknown.
pub struct Deployment {
    pub database_url: Option<String>,
    pub redis: anyhow::Result<Option<Servers>>,
    pub origin_url: Option<Url>,
    pub log_url: Option<Url>,
    pub edge_url: Option<Url>,
    pub tokens: Vec<String>,
    pub edge_tokens: Vec<String>,
    /// A path that the edge caches.
    pub canary: Option<String>,
}

pub async fn examine(deployment: &Deployment) -> anyhow::Result<Findings> {
    let (client, mut findings) = (inspection::client()?, Findings::default());
    let node = |setting, url: &Option<Url>| Some(Node::new(&client, setting, url.clone()?));

    let mut database = findings.require("postgres", postgres::connect(deployment).await);
    findings.add("triggers", postgres::triggers(database.as_mut()).await);
    findings.add("redis", redis::check(deployment).await);

    let origin =
        node("LOG_URL", &deployment.log_url).or_else(|| node("ORIGIN_URL", &deployment.origin_url));
    let origin = findings.require("origin", nodes::origin(origin).await);
    let edge = findings.require("edge", nodes::edge(node("EDGE_URL", &deployment.edge_url)).await);

    // The edge passes these calls on, so it will do where the origin is out of reach.
    let (access, about_secrets) =
        secrets::check(origin.as_ref().or(edge.as_ref()), deployment).await;
    findings.add("secrets", about_secrets);

    if let Some(secret) = access {
        let epoch = database.map(|database| database.epoch);
        let same = nodes::same_log(epoch, origin.iter().chain(&edge), secret).await;
        findings.add("log", [same.unwrap_or_else(|failure| failure)]);
    }
    findings.add("canary", [canary::check(edge.as_ref(), access, deployment).await]);
    Ok(findings)
}
