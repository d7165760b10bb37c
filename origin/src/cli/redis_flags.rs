//! Where Redis is.

use anyhow::Context;

use super::given;
use crate::cache::Servers;

#[derive(clap::Args, Default)]
pub struct RedisFlags {
    /// Redis or Valkey, as redis://host, rediss://host or valkey://host; without it, each node caches alone
    #[arg(long, env = "REDIS_URL", hide_env_values = true, value_name = "URL")]
    redis_url: Option<String>,
    /// Some nodes of a Redis Cluster, to use instead of --redis-url
    #[arg(
        long,
        env = "FRESHET_REDIS_CLUSTER",
        hide_env_values = true,
        value_delimiter = ',',
        value_name = "URL,..."
    )]
    redis_cluster: Vec<String>,
}

impl RedisFlags {
    pub fn servers(&self) -> anyhow::Result<Option<Servers>> {
        let seeds: Vec<&str> = given(&self.redis_cluster).collect();
        if !seeds.is_empty() {
            return Servers::cluster(&seeds).map(Some).context("FRESHET_REDIS_CLUSTER");
        }
        let url = given(self.redis_url.as_slice()).next();
        url.map(Servers::single).transpose().context("REDIS_URL")
    }
}
