//! The worker's size, and memory under more reads than the caches have room for.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use xtask::process::free_port;
use xtask::services::Workerd;
use xtask::shell::CommandExt;
use xtask::tools::node;
use xtask::worker;

use crate::load::{UNTIL_DONE, drive};
use crate::peers::ANY;
use crate::reads::{Order, Reads};
use crate::report::{Table, grouped, judged};
use crate::shop::{self, Shop};
use crate::usage::Usage;
use crate::workload::{Targets, Workload};

/// Miniflare's Cache API runs in workerd's process, and would be counted as the isolate's memory.
pub const NO_CACHE_API: [(&str, &str); 1] = [("CACHE_API", "off")];
const SOAK_MINUTES: u32 = 10;

pub async fn size(shop: &Shop) -> Result<Table> {
    let mut table = Table::new(["", "Measured", "At most"]);
    let mut bundle = GzEncoder::new(Vec::new(), Compression::default());
    for module in worker::modules(&worker::bundle()?)? {
        bundle.write_all(&std::fs::read(module)?)?;
    }
    let kibibytes = bundle.finish()?.len() as f64 / 1024.0;
    table.row([
        "The bundle, gzipped",
        &judged(format!("{kibibytes:.0} KiB"), kibibytes <= 300.0),
        "300 KiB",
    ]);

    let origin = shop::origin(shop, &[]);
    for (name, workload, reads) in
        [("600-byte", Workload::Small, 40_000), ("100 KB", Workload::Large, 3000)]
    {
        let (spec, port) = (shop.default_edge_spec(&origin.url), free_port());
        let edge =
            shop.workerd(Workerd { inspector_port: Some(port), ..spec.with("CACHE_API", "off") });
        let mut reads = Reads::new(Targets { shop, workload }, Order::Once(0..reads), ANY);
        drive(edge.spec.port, &mut reads, UNTIL_DONE).await?;
        let bytes = node("node")?.args(["tests/bench/heap.js", &port.to_string()]).read()?;
        let megabytes = bytes.parse::<f64>()? / 1e6;
        let measured = judged(format!("{megabytes:.0} MB"), megabytes <= 64.0);
        table.row([format!("An isolate full of {name} entries"), measured, "64 MB".into()]);
    }
    Ok(table)
}

/// Both tiers at once, each read evenly over ten times the entries that it holds, with writes.
pub async fn soak(shop: &Shop) -> Result<Table> {
    let (mut origin, behind) = (shop::origin(shop, &[]), shop::origin(shop, &[]));
    let mut edge = shop::edge(shop, &behind, &NO_CACHE_API);
    let tiers = [
        (origin.spec.port, Usage::of(origin.process()), "freshet-origin; hit; ", shop.products),
        (edge.spec.port, Usage::of(edge.process()), "freshet-edge; hit", shop.products / 10),
    ];
    let targets = Targets { shop, workload: Workload::Small };
    let mut tiers = tiers.map(|(port, usage, marker, spread)| {
        (port, usage, Reads::new(targets, Order::Uniform(spread), marker))
    });
    let columns =
        ["Origin reads", "Origin entries", "Origin MB", "Edge reads", "Edge entries", "workerd MB"];
    let mut table = Table::new(["Minute"].into_iter().chain(columns));
    let mut random = fastrand::Rng::with_seed(1);
    for minute in 1..=SOAK_MINUTES {
        let [at_origin, at_edge] =
            tiers.each_mut().map(|(port, _, reads)| drive(*port, reads, Duration::from_secs(60)));
        let writing = async {
            loop {
                let (id, stock) = (random.i64(1..=shop.products as i64), random.u16(..));
                behind.patch(id, json!({ "stock": stock })).await.expect(200);
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let runs = tokio::select! {
            runs = async { tokio::try_join!(at_origin, at_edge) } => runs?,
            never = writing => never,
        };
        let figures = [
            minute.into(),
            runs.0.latencies.len() as f64,
            origin.metric(r#"freshet_entries{tier="origin"}"#).await,
            tiers[0].1.resident_megabytes(),
            runs.1.latencies.len() as f64,
            behind.metric(r#"freshet_entries{tier="edge"}"#).await,
            tiers[1].1.resident_megabytes(),
        ];
        table.row(figures.map(grouped));
    }
    Ok(table)
}
