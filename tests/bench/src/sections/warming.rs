//! The hit ratio of each tier's memory: as it warms, and after a scan of all that it cannot hold.

use anyhow::Result;

use super::memory::NO_CACHE_API;
use crate::load::{UNTIL_DONE, drive};
use crate::reads::{Order, Reads};
use crate::report::{Table, grouped};
use crate::shop::{self, Shop};
use crate::workload::{Targets, Workload};

pub async fn run(shop: &Shop) -> Result<Table> {
    let mut table = Table::new(["Tier", "Reads", "Hits in memory"]);
    let (origin, behind) = (shop::origin(shop, &[]), shop::origin(shop, &[]));
    let edge = shop::edge(shop, &behind, &NO_CACHE_API);
    for (tier, port, marker, stages, scan) in [
        (
            "Origin",
            origin.spec.port,
            "detail=memory",
            &[1000, 10_000, 100_000, 1_000_000][..],
            300_000,
        ),
        ("Edge", edge.spec.port, "freshet-edge; hit", &[1000, 10_000, 100_000], 40_000),
    ] {
        let targets = Targets { shop, workload: Workload::Zipf };
        let mut reads = Reads::new(targets, Order::Popular, marker);
        let mut share = async |order| {
            reads.order = order;
            drive(port, &mut reads, UNTIL_DONE).await?;
            anyhow::Ok(format!("{:.1}%", reads.take_share()))
        };
        let mut done = 0;
        for &stage in stages {
            let name = format!("Zipf, up to read {}", grouped(stage as f64));
            table.row([tier.to_owned(), name, share(Order::PopularFor(stage - done)).await?]);
            done = stage;
        }
        share(Order::Once(shop.products - scan.min(shop.products / 2)..shop.products)).await?;
        let name =
            format!("The 1,000 most read, once each, after a scan of {}", grouped(scan as f64));
        table.row([tier.to_owned(), name, share(Order::Once(0..1000)).await?]);
    }
    Ok(table)
}
