//! The processes of a run, and how each fault is done to them and undone.

use std::slice;
use std::time::Duration;

use freshet_tests::{Node, Proxy, Site, Stack, eventually};
use tokio::time::{sleep, timeout};
use xtask::services::{Origin, Workerd};

use crate::catalog;
use crate::fault::{Break, Fault, Halt, Topology};
use crate::ledger::{Commits, Ledger};
use crate::scale::Scale;
use crate::schedule::{Round, Strike};

pub const ORIGINS: usize = 3;
pub const EDGES: usize = 2;
const CONVERGENCE: Duration = Duration::from_secs(30);

/// Fields are dropped in order: from the edges inward.
pub struct System {
    edges: Vec<Node<Workerd>>,
    origins: Vec<Node<Origin>>,
    edge_links: [Proxy; EDGES],
    postgres_links: [Proxy; ORIGINS],
    redis_link: Proxy,
    scale: Option<Scale>,
    stack: Stack,
}

impl System {
    pub async fn start(topology: Topology) -> Self {
        let stack = catalog::stack();
        let scale = match topology {
            Topology::Plain => None,
            Topology::Scaled => Some(Scale::start(&stack).await),
        };
        let postgres_links = std::array::from_fn(|_| Proxy::to(stack.postgres.spec.port));
        let redis_link = Proxy::to(stack.redis.spec.port);
        // The first has no memory tier, so that what Redis holds is read all the time.
        let origin = |(link, memory_mb): (&Proxy, &str)| {
            stack.origin_with(&[
                ("DATABASE_URL", &stack.database_url_via(link.port)),
                ("REDIS_URL", &format!("redis://127.0.0.1:{}", redis_link.port)),
                ("FRESHET_REDIS_CLUSTER", &scale.as_ref().map(Scale::seeds).unwrap_or_default()),
                ("FRESHET_REPLICA_URLS", &scale.as_ref().map(Scale::replica).unwrap_or_default()),
                ("FRESHET_REDIS_TIMEOUT", "100ms"),
                ("FRESHET_MEMORY_MB", memory_mb),
            ])
        };
        let origins: Vec<_> = postgres_links.iter().zip(["0", "64", "64"]).map(origin).collect();

        // One edge meets nodes that know different things. The other loses all with one node.
        let ports: Vec<u16> = origins.iter().map(|origin| origin.spec.port).collect();
        let edge_links = [Proxy::balancing(&ports), Proxy::to(ports[ORIGINS - 1])];
        let edge = |link: &Proxy| match topology {
            Topology::Plain => stack.edge_with(&link.url(), &[]),
            Topology::Scaled => stack.edge_with_watched_relays(&link.url(), &[]),
        };
        let edges = edge_links.iter().map(edge).collect();
        Self { edges, origins, edge_links, postgres_links, redis_link, scale, stack }
    }

    /// The origins, then the edges.
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.origins.iter().map(|node| &**node).chain(self.edges.iter().map(|node| &**node))
    }

    pub fn database_url(&self) -> String {
        self.stack.database_url()
    }

    pub async fn endure(&mut self, Round { mut strikes, hold, rest }: Round, ledger: &Ledger) {
        sleep(rest).await;
        strikes.sort_unstable();
        // From the outside in, while what lies further in can still show that a part is in use.
        for &strike in strikes.iter().rev() {
            self.strike(strike, ledger).await;
            ledger.struck(strike.fault);
        }
        sleep(hold).await;
        for &strike in &strikes {
            self.mend(strike).await;
            ledger.mended(strike.fault);
        }
    }

    async fn strike(&mut self, strike: Strike, ledger: &Ledger) {
        let (origin, edge) = (strike.victim(ORIGINS), strike.victim(EDGES));
        match strike.fault {
            Fault::Postgres(halt) => halt.strike(&mut self.stack.postgres),
            Fault::Redis(halt) => {
                // If killed, it comes back with entries that have been purged since.
                self.stack.redis_command::<()>(&["SAVE"]);
                halt.strike(&mut self.stack.redis);
            }
            Fault::Origin(halt) => {
                halt.strike(&mut self.origins[origin]);
                (halt == Halt::Killed).then(|| ledger.node_died(origin));
            }
            Fault::Edge(halt) => {
                halt.strike(&mut self.edges[edge]);
                (halt == Halt::Killed).then(|| ledger.node_died(ORIGINS + edge));
            }
            Fault::PostgresLinks(how)
            | Fault::OriginLink(how)
            | Fault::RedisLinks(how)
            | Fault::EdgeLink(how) => self.links(strike).iter().for_each(|link| how.strike(link)),
            Fault::RelaysRestarted => upset_relays(&self.edges[edge], "restart").await,
            Fault::Relays(Break::Cut) => upset_relays(&self.edges[edge], "break").await,
            Fault::Relays(Break::Silenced) => upset_relays(&self.edges[edge], "hang").await,
            Fault::Shard(_) | Fault::Replica(_) | Fault::ReplicaPaused | Fault::Promotion => {
                self.scale.as_mut().unwrap().strike(strike, &mut self.stack, ledger).await;
            }
        }
    }

    async fn mend(&mut self, strike: Strike) {
        let (origin, edge) = (strike.victim(ORIGINS), strike.victim(EDGES));
        match strike.fault {
            Fault::Postgres(halt) => halt.mend(&mut self.stack.postgres),
            Fault::Redis(halt) => halt.mend(&mut self.stack.redis),
            Fault::Origin(halt) => halt.mend(&mut self.origins[origin]),
            Fault::Edge(halt) => halt.mend(&mut self.edges[edge]),
            Fault::PostgresLinks(_)
            | Fault::OriginLink(_)
            | Fault::RedisLinks(_)
            | Fault::EdgeLink(_) => self.links(strike).iter().for_each(Proxy::restore),
            Fault::RelaysRestarted | Fault::Relays(_) => self.edges[edge].relays("mend").await,
            Fault::Shard(_) | Fault::Replica(_) | Fault::ReplicaPaused | Fault::Promotion => {
                self.scale.as_mut().unwrap().mend(strike, &self.stack).await;
            }
        }
    }

    fn links(&self, strike: Strike) -> &[Proxy] {
        match strike.fault {
            Fault::PostgresLinks(_) => &self.postgres_links,
            Fault::OriginLink(_) => slice::from_ref(&self.postgres_links[strike.victim(ORIGINS)]),
            Fault::RedisLinks(_) => slice::from_ref(&self.redis_link),
            Fault::EdgeLink(_) => slice::from_ref(&self.edge_links[strike.victim(EDGES)]),
            _ => &[],
        }
    }

    /// The nodes that have panicked, or ended with no fault to end them.
    pub fn casualties(&mut self) -> Vec<String> {
        fn casualty<Spec>(node: &mut Node<Spec>) -> Option<String> {
            (node.process().has_exited() || node.log().contains("panicked")).then(|| {
                format!("{} broke down:\n{}", node.url.clone(), node.process().last_output())
            })
        }
        let origins = self.origins.iter_mut().filter_map(casualty);
        origins.chain(self.edges.iter_mut().filter_map(casualty)).collect()
    }

    /// The nodes that, with all faults mended, do not come to serve the database's values as hits.
    pub async fn stragglers(&self) -> Vec<String> {
        let mut stragglers = Vec::new();
        for site in self.sites() {
            if timeout(CONVERGENCE, self.converge(site)).await.is_err() {
                stragglers.push(format!("{} did not recover", site.url));
            }
        }
        stragglers
    }

    async fn converge(&self, site: &Site) {
        for (product, version) in (1..).zip(catalog::versions(&self.stack.postgres)) {
            while !site.product(product as i64).try_send().await.is_ok_and(|answer| {
                answer.is_fresh_hit() && catalog::version_in(&answer, product) == Some(version)
            }) {
                sleep(Duration::from_millis(5)).await;
            }
        }
    }

    pub fn commits(&self) -> Commits<'_> {
        let deposed = self.scale.as_ref().map_or(&[][..], Scale::deposed);
        Commits { kept: catalog::journal(&self.stack.postgres), deposed }
    }

    /// Since each origin last started.
    pub async fn replica_loads(&self) -> u64 {
        let mut loads = 0.0;
        for origin in &self.origins {
            if origin.get("/_freshet/health").try_send().await.is_ok() {
                loads += origin.metric(r#"freshet_loads_total{server="replica"}"#).await;
            }
        }
        loads as u64
    }
}

/// An isolate shuns a relay that has failed for a while, so this waits until it is asked again.
async fn upset_relays(edge: &Site, command: &str) {
    let asked = async || edge.relay_questions("kind").await.len();
    let before = asked().await;
    eventually("the relay is in use", async || asked().await > before + 1).await;
    edge.relays(command).await;
}
