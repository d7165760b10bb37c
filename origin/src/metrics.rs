//! Every metric that a node reports. Labels come from settings and enums, never from requests.

use std::time::Duration;

use metrics::{counter, describe_counter, describe_gauge, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

const LOADS: &str = "freshet_loads_total";
const REPLICA_FALLBACKS: &str = "freshet_replica_fallbacks_total";
const REPLICA_UP: &str = "freshet_replica_up";
const REPLICA_LAG_POSITIONS: &str = "freshet_replica_lag_positions";
const REPLICA_LAG_SECONDS: &str = "freshet_replica_lag_seconds";

/// Starts recording. In a process that never calls this, the functions below do nothing.
pub fn install() -> anyhow::Result<PrometheusHandle> {
    let handle = PrometheusBuilder::new().install_recorder()?;
    describe_counter!(LOADS, "Misses that Postgres answered, by the server that did");
    describe_counter!(REPLICA_FALLBACKS, "Misses that tried a replica and went on to the primary");
    describe_gauge!(REPLICA_UP, "Whether the replica answers, as a standby on the current epoch");
    describe_gauge!(REPLICA_LAG_POSITIONS, "Positions of the log that the replica has not shown");
    describe_gauge!(REPLICA_LAG_SECONDS, "How long this node has known the oldest of those");
    for server in [Server::Primary, Server::Replica] {
        counter!(LOADS, "server" => server.label()).increment(0);
    }
    Ok(handle)
}

#[derive(Clone, Copy)]
pub enum Server {
    Primary,
    Replica,
}

impl Server {
    fn label(self) -> &'static str {
        match self {
            Self::Primary => "primary",
            Self::Replica => "replica",
        }
    }
}

pub fn count_load(server: Server) {
    counter!(LOADS, "server" => server.label()).increment(1);
}

pub fn count_replica_fallback(reason: &'static str) {
    counter!(REPLICA_FALLBACKS, "reason" => reason).increment(1);
}

pub fn report_replica(address: &str, is_up: bool, lag_positions: u64, lag: Duration) {
    let labels = [("replica", address.to_owned())];
    gauge!(REPLICA_UP, &labels).set(u8::from(is_up));
    gauge!(REPLICA_LAG_POSITIONS, &labels).set(lag_positions as f64);
    gauge!(REPLICA_LAG_SECONDS, &labels).set(lag);
}
