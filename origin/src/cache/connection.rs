//! One Redis or a Redis Cluster, behind the same few calls. Valkey speaks the same protocol.

use std::time::Duration;

use anyhow::Context;
use futures_util::future::try_join_all;
use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::{AsyncConnectionConfig, Client, FromRedisValue, Pipeline, RedisResult};
use tokio::time::timeout;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Enough to follow a slot that is moving. Waiting out a failover is the breaker's job.
const CLUSTER_RETRIES: u32 = 3;
const LONGEST_RETRY_WAIT_MS: u64 = 10;
/// Enough names that some land on every shard of a cluster.
const CLUSTER_PROBES: usize = 128;

pub enum Servers {
    Single(Box<Client>),
    Cluster(Box<ClusterClient>),
}

impl Servers {
    pub fn single(url: &str) -> RedisResult<Self> {
        Ok(Self::Single(Client::open(url)?.into()))
    }

    /// Any one seed that answers leads to the rest of the cluster.
    pub fn cluster(seeds: &[&str]) -> RedisResult<Self> {
        let builder = ClusterClient::builder(seeds.iter().copied())
            .connection_timeout(CONNECT_TIMEOUT)
            .retries(CLUSTER_RETRIES)
            .min_retry_wait(1)
            .max_retry_wait(LONGEST_RETRY_WAIT_MS);
        Ok(Self::Cluster(builder.build()?.into()))
    }

    pub(super) async fn connect(&self) -> anyhow::Result<Connection> {
        let connected = match self {
            Self::Single(client) => {
                let config = AsyncConnectionConfig::new()
                    .set_connection_timeout(None)
                    .set_response_timeout(None);
                let connecting = client.get_multiplexed_async_connection_with_config(&config);
                timeout(CONNECT_TIMEOUT, connecting).await.map(|made| made.map(Connection::Single))
            }
            Self::Cluster(client) => {
                // A silent node is waited for twice: as a seed, and as a member.
                let connecting = timeout(CONNECT_TIMEOUT * 3, client.get_async_connection());
                connecting.await.map(|made| made.map(Connection::Cluster))
            }
        };
        Ok(connected.context("it is not answering")??)
    }
}

#[derive(Clone)]
pub enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Connection {
    /// Runs commands whose keys share a slot.
    pub async fn run<T: FromRedisValue>(self, commands: &Pipeline) -> RedisResult<T> {
        match self {
            Self::Single(mut server) => commands.query_async(&mut server).await,
            Self::Cluster(mut cluster) => commands.query_async(&mut cluster).await,
        }
    }

    /// The values of names from any slots, in one round trip to each shard.
    pub async fn get(self, names: &[String]) -> RedisResult<Vec<Option<Vec<u8>>>> {
        match self {
            Self::Single(mut server) => {
                redis::cmd("MGET").arg(names).query_async(&mut server).await
            }
            // Not MGET: the client would split it, leave out a shard that it has no connection to,
            // and lose track of which value is whose.
            Self::Cluster(cluster) => for_each(&cluster, "GET", names).await,
        }
    }

    /// Succeeds if every shard takes writes. A replica refuses this one, and a Redis that is merely
    /// full does not.
    pub async fn probe(self) -> RedisResult<()> {
        match self {
            Self::Single(mut server) => {
                redis::cmd("DEL").arg("freshet:probe").exec_async(&mut server).await
            }
            Self::Cluster(cluster) => {
                let names: Vec<String> =
                    (0..CLUSTER_PROBES).map(|number| format!("freshet:probe:{number}")).collect();
                for_each::<()>(&cluster, "DEL", &names).await.map(drop)
            }
        }
    }
}

/// Sends every command before awaiting any answer, so each shard's connection pipelines its share.
async fn for_each<T: FromRedisValue>(
    cluster: &ClusterConnection,
    command: &str,
    names: &[String],
) -> RedisResult<Vec<T>> {
    try_join_all(names.iter().map(|name| {
        let mut cluster = cluster.clone();
        async move { redis::cmd(command).arg(name).query_async(&mut cluster).await }
    }))
    .await
}
