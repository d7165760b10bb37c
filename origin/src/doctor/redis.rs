//! Whether Redis will go on taking entries once it is full.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use redis::InfoDict;
use tokio::time::timeout;

use super::{Deployment, Finding};
use crate::cache::Servers;

const TIMEOUT: Duration = Duration::from_secs(5);
const SET_POLICY: &str = "set `maxmemory-policy allkeys-lru` in Redis's configuration";

pub async fn check(deployment: &Deployment) -> Vec<Finding> {
    let servers = match &deployment.redis {
        Ok(Some(servers)) => servers,
        Ok(None) => return vec![Finding::skipped("REDIS_URL is not set")],
        Err(error) => return vec![Finding::failure(format!("{error:#}"), "give a redis:// URL")],
    };
    let asking = timeout(TIMEOUT, info(servers));
    match asking.await.context("it is not answering").flatten() {
        Ok(servers) => servers.iter().map(|(address, info)| judge(address, info)).collect(),
        Err(error) => vec![Finding::failure(
            format!("cannot reach Redis: {error}"),
            "check REDIS_URL or FRESHET_REDIS_CLUSTER, and that Redis is running",
        )],
    }
}

/// Each primary's INFO, by its address. Hosted services often forbid CONFIG, and never this.
async fn info(servers: &Servers) -> anyhow::Result<BTreeMap<String, InfoDict>> {
    let info = redis::cmd("INFO");
    Ok(match servers {
        Servers::Single(client) => {
            let mut server = client.get_multiplexed_async_connection().await?;
            let address = client.get_connection_info().addr().to_string();
            BTreeMap::from([(address, info.query_async(&mut server).await?)])
        }
        Servers::Cluster(client) => {
            info.query_async(&mut client.get_async_connection().await?).await?
        }
    })
}

fn judge(address: &str, info: &InfoDict) -> Finding {
    if info.get::<String>("role").is_some_and(|role| role != "master") {
        let message = format!("{address} is a replica, which takes no entries");
        return Finding::failure(message, "point REDIS_URL at the primary");
    }
    let policy: String = info.get("maxmemory_policy").unwrap_or_default();
    match (policy.as_str(), info.get::<u64>("maxmemory")) {
        ("noeviction", _) => Finding::failure(
            format!("{address} has the eviction policy noeviction, so once full it stores nothing"),
            format!("{SET_POLICY}, with a `maxmemory`"),
        ),
        ("", _) | (_, None) => {
            Finding::warning(format!("{address} does not show its eviction policy"), SET_POLICY)
        }
        (_, Some(0)) => Finding::warning(
            format!("{address} has no memory limit, so it never evicts"),
            "set `maxmemory` to about three quarters of the memory that Redis may have",
        ),
        // Every entry has an expiry, so the volatile policies are as good as the others.
        (_, Some(bytes)) if policy.ends_with("-lru") || policy.ends_with("-lfu") => {
            Finding::ok(format!("{address} evicts by {policy} at {} MiB", bytes >> 20))
        }
        _ => Finding::warning(
            format!("{address} has the eviction policy {policy}, which drops hot entries too"),
            SET_POLICY,
        ),
    }
}
