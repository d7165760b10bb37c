//! Each way that a read can be answered, beside its peers, under each workload.

use anyhow::Result;
use freshet_tests::Node;
use serde_json::json;
use xtask::bench::{Options, name_of};
use xtask::services::{Origin, Workerd};

use crate::chart;
use crate::contest::{Figures, Side, Standing, Way, hold};
use crate::peers::{self, ANY, HIT, MISS, proxies, services};
use crate::report::{Table, at_least};
use crate::shop::{self, Shop};
use crate::workload::{Targets, Workload};

const IN_MEMORY: &str = "detail=memory";
/// For a peer that is there to explain a gap.
const NO_TARGET: f64 = 0.0;
const CACHE_API_WORKER: &str = "JavaScript, Cache API";

pub async fn edge(options: &Options, shop: &Shop) -> Result<Table> {
    let mut results = Results::new(options);
    for workload in options.workloads() {
        let (targets, origin) = (Targets { shop, workload }, shop::origin(shop, &[]));
        let worker = |file| peers::worker(shop, &origin, file);

        if options.includes("Hit in memory") {
            let (mut edge, constant) = (shop::edge(shop, &origin, &[]), worker("constant.js")?);
            let (cache_api, tag_check) = (worker("cache-api.js")?, worker("tag-check.js")?);
            let map = worker("map.js")?;
            let peers = [
                (constant.side("JavaScript, a constant", ANY).into_floor(), 0.85),
                (map.side("JavaScript, a Map", ANY), NO_TARGET),
                (cache_api.side(CACHE_API_WORKER, HIT), 5.0),
                (tag_check.side("JavaScript, Cache API and tag check", HIT), 7.0),
            ];
            let own = edge_side(&mut edge, "freshet-edge; hit");
            results.add("Hit in memory", targets, Way::Hits, own, &peers, async || ()).await?;
        }
        let bypass = [("ROUTES", r#"[{"path": "/*", "bypass": true}]"#)];
        for (path, variables, marker, way, file, target) in [
            (
                "Hit in the Cache API",
                &[("MEMORY_MB", "0")][..],
                "detail=cache-api",
                Way::Hits,
                "cache-api.js",
                0.9,
            ),
            ("Miss", &[], "freshet-edge; fwd=uri-miss", Way::UnseenUrls, "cache-api.js", 0.85),
            ("Pass-through", &bypass, "freshet-edge; fwd=bypass", Way::Hits, "pass.js", 0.85),
        ] {
            if options.includes(path) {
                let (mut edge, peer) = (shop::edge(shop, &origin, variables), worker(file)?);
                let name = if file == "pass.js" { "JavaScript, fetch" } else { CACHE_API_WORKER };
                let side = peer.side(name, if marker.contains("fwd") { MISS } else { HIT });
                let own = edge_side(&mut edge, marker);
                results.add(path, targets, way, own, &[(side, target)], async || ()).await?;
            }
        }
    }
    results.finish("edge")
}

pub async fn origin(options: &Options, shop: &Shop) -> Result<Table> {
    let mut results = Results::new(options);
    for workload in options.workloads() {
        let targets = Targets { shop, workload };
        if options.includes("Hit in memory") {
            let (mut origin, behind) = (shop::origin(shop, &[]), shop::origin(shop, &[]));
            let varnish = proxies::varnish(shop, behind.spec.port)?;
            let nginx = proxies::nginx(shop, behind.spec.port)?;
            let constant = services::constant(shop, &behind)?;
            let peers = [
                (varnish.side("Varnish", HIT), 2.0),
                (nginx.side("nginx", HIT), 1.4),
                (constant.side("axum, a constant", ANY).into_floor(), 0.9),
            ];
            let own = origin_side(&mut origin, IN_MEMORY);
            results.add("Hit in memory", targets, Way::Hits, own, &peers, async || ()).await?;
        }
        if options.includes("Hit in Redis") {
            let mut origin = shop::origin(shop, &[("FRESHET_MEMORY_MB", "0")]);
            let textbook = services::textbook(shop)?;
            let peers = [(textbook.side("axum, cache-aside", HIT), 1.0)];
            let own = origin_side(&mut origin, "detail=redis");
            results.add("Hit in Redis", targets, Way::Hits, own, &peers, async || ()).await?;
        }
        let misses = [("Miss", &[][..]), ("Miss, with no Redis", &[("REDIS_URL", "")])];
        for (path, variables) in misses.into_iter().filter(|(path, _)| options.includes(path)) {
            let (mut origin, uncached) = (shop::origin(shop, variables), services::uncached(shop)?);
            let peers = [(uncached.side("axum, no cache", ANY), 0.8)];
            let own = origin_side(&mut origin, "freshet-origin; fwd");
            let forget = async || {
                origin.purge(json!({ "all": true })).await.expect(200);
                shop.redis_command::<()>(&["FLUSHALL"]);
            };
            results.add(path, targets, Way::EachTargetOnce, own, &peers, forget).await?;
        }
    }
    results.finish("origin")
}

fn edge_side(edge: &mut Node<Workerd>, marker: &'static str) -> Side {
    Side::new("Freshet", edge.spec.port, edge.process(), marker)
}

fn origin_side(origin: &mut Node<Origin>, marker: &'static str) -> Side {
    Side::new("Freshet", origin.spec.port, origin.process(), marker)
}

struct Results<'a> {
    options: &'a Options,
    table: Table,
    charted: Vec<(&'static str, Vec<Figures>)>,
}

impl<'a> Results<'a> {
    fn new(options: &'a Options) -> Self {
        let columns = ["Workload", "Path"].into_iter().chain(Figures::COLUMNS);
        let table = Table::new(columns.chain(["On the path", "Freshet is", "Target"]));
        Self { options, table, charted: Vec::new() }
    }

    /// Measures Freshet beside peers, each with the least ratio that Freshet should reach.
    async fn add(
        &mut self,
        path: &'static str,
        targets: Targets<'_>,
        way: Way,
        freshet: Side,
        peers: &[(Side, f64)],
        forget: impl AsyncFn(),
    ) -> Result<()> {
        let (sides, goals): (Vec<_>, Vec<_>) = peers.iter().cloned().unzip();
        let sides = [vec![freshet], sides].concat();
        let standings = hold(self.options, targets, way, &sides, forget).await?;
        let goals = [None].into_iter().chain(goals.into_iter().map(Some));
        for (Standing { figures, percent_on_path, lead }, goal) in standings.iter().zip(goals) {
            let (heading, verdict) = match goal {
                None => ([name_of(&targets.workload), path.to_owned()], Default::default()),
                Some(NO_TARGET) => (Default::default(), [format!("{lead:.2}"), String::new()]),
                Some(goal) => (Default::default(), [at_least(*lead, goal), goal.to_string()]),
            };
            let measured = figures.cells().into_iter().chain([format!("{percent_on_path:.0}%")]);
            self.table.row(heading.into_iter().chain(measured).chain(verdict));
        }
        if targets.workload == Workload::Small {
            self.charted.push((path, standings.iter().map(|standing| standing.figures).collect()));
        }
        Ok(())
    }

    fn finish(self, tier: &str) -> Result<Table> {
        if self.options.publish {
            let path = xtask::root().join(format!("docs/benchmarks-{tier}.svg"));
            std::fs::write(path, chart::bars(&self.charted))?;
        }
        Ok(self.table)
    }
}
