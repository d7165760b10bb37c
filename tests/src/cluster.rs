//! A Redis Cluster of three shards, each a primary and a replica.

use xtask::process::free_port;
use xtask::services::Redis;

use crate::{Node, Stack, eventually};

const SHARDS: usize = 3;
const SLOTS: usize = 16_384;
const SETTINGS: [(&str, &str); 5] = [
    ("--cluster-enabled", "yes"),
    ("--cluster-node-timeout", "1000"),
    // However long a replica has been cut off, it may take over.
    ("--cluster-replica-validity-factor", "0"),
    ("--repl-diskless-sync-delay", "0"),
    ("--repl-ping-replica-period", "1"),
];

pub struct Cluster {
    /// Shard `n` is nodes `n` and `n + 3`. The first three start as primaries.
    pub nodes: Vec<Node<Redis>>,
}

impl Stack {
    pub async fn redis_cluster(&self) -> Cluster {
        let bus_ports: Vec<String> = (0..SHARDS * 2).map(|_| free_port().to_string()).collect();
        let launch = |bus_port: &String| {
            let mut spec = Redis::new(&self.scratch("cluster"), free_port()).unwrap();
            for (name, value) in SETTINGS.into_iter().chain([("--cluster-port", &**bus_port)]) {
                spec.arguments.extend([name.into(), value.into()]);
            }
            self.launch_redis(spec)
        };
        let cluster = Cluster { nodes: bus_ports.iter().map(launch).collect() };
        cluster.form(&bus_ports).await;
        cluster
    }
}

impl Cluster {
    /// The value for `FRESHET_REDIS_CLUSTER`.
    pub fn seeds(&self) -> String {
        self.nodes.iter().map(|node| node.spec.url()).collect::<Vec<_>>().join(",")
    }

    /// Crashes a shard's primary and waits for the failover. Returns the crashed node's index.
    pub async fn crash_primary(&mut self, shard: usize) -> usize {
        let primary = self.primary(shard);
        self.nodes[primary].crash();
        self.until_replaced(primary).await;
        primary
    }

    /// The index of a shard's primary. Both of the shard's nodes must be running.
    pub fn primary(&self, shard: usize) -> usize {
        if self.nodes[shard].is_primary() { shard } else { partner(shard) }
    }

    /// Waits until the partner of a crashed or frozen primary has taken over.
    pub async fn until_replaced(&self, primary: usize) {
        let heir = &self.nodes[partner(primary)];
        eventually("the replica has taken over", async || heir.is_primary() && heir.is_serving())
            .await;
    }

    /// Waits until every shard could fail over, as after starting or thawing a node.
    pub async fn until_whole(&self) {
        let is_whole = |node: &Node<Redis>| {
            let members: String = node.command(&["CLUSTER", "NODES"]);
            let link = node.info("master_link_status");
            node.is_serving()
                && members.matches("slave").count() == SHARDS
                && !members.contains("fail")
                && link.is_none_or(|link: String| link == "up")
        };
        eventually("the cluster is whole", async || self.nodes.iter().all(is_whole)).await;
    }

    async fn form(&self, bus_ports: &[String]) {
        for (index, node) in self.nodes.iter().enumerate() {
            node.command::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &(index + 1).to_string()]);
            if index < SHARDS {
                let slots = [index * SLOTS / SHARDS, (index + 1) * SLOTS / SHARDS - 1];
                let [first, last] = slots.map(|slot| slot.to_string());
                node.command::<()>(&["CLUSTER", "ADDSLOTSRANGE", &first, &last]);
            }
            for (earlier, bus_port) in self.nodes[..index].iter().zip(bus_ports) {
                let port = earlier.spec.port.to_string();
                node.command::<()>(&["CLUSTER", "MEET", "127.0.0.1", &port, bus_port]);
            }
        }
        for (primary, replica) in self.nodes.iter().zip(&self.nodes[SHARDS..]) {
            let id: String = primary.command(&["CLUSTER", "MYID"]);
            eventually("the replica has met its primary", async || {
                replica.command::<String>(&["CLUSTER", "NODES"]).contains(&id)
            })
            .await;
            replica.command::<()>(&["CLUSTER", "REPLICATE", &id]);
        }
        self.until_whole().await;
    }
}

fn partner(node: usize) -> usize {
    (node + SHARDS) % (SHARDS * 2)
}

impl Node<Redis> {
    fn is_primary(&self) -> bool {
        self.info::<String>("role").as_deref() == Some("master")
    }

    fn is_serving(&self) -> bool {
        self.command::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok")
    }
}
