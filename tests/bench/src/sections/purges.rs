//! How long a change takes to show.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use freshet_tests::{Site, concurrently};
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::load::Timings;
use crate::report::{Table, grouped, judged};
use crate::shop::{self, PAGE_SIZE, Shop};

const PRODUCTS: u32 = 50_000;
const LONE_COMMITS: i64 = 200;
const REPRICINGS: i64 = 5;
const PURGES: usize = 200;
const READ_INTERVAL: Duration = Duration::from_millis(1);

/// From a commit in SQL until the edge serves it to a steady reader.
pub async fn lag() -> Result<Table> {
    let stack = shop::durable(PRODUCTS);
    let origin = shop::origin(&stack, &[]);
    let mut table = Table::new(["Commit", "Relays", "p50 ms", "p99 ms", "Target"]);
    let (mut session, mut random, mut price) = (stack.session().await, Rng::with_seed(1), 0);
    for (name, rows, commits, relays, [p50_goal, p99_goal]) in [
        ("One row", 1, LONE_COMMITS, "on", [75.0, 250.0]),
        ("One row", 1, LONE_COMMITS, "off", [75.0, 250.0]),
        ("50,000 rows in one statement", PRODUCTS, REPRICINGS, "on", [1000.0, 1000.0]),
    ] {
        let edge = shop::edge(&stack, &origin, &[("RELAYS", relays)]);
        edge.warm("/products/1").await;
        let mut lags = Vec::new();
        for _ in 0..commits {
            // Commits come at no fixed phase of any timer, and too far apart to share a poll.
            let pause = Duration::from_millis(random.u64(100..200));
            let _ = timeout(pause, until_price(&edge, -1)).await;
            price += 1;
            let commit = async {
                session
                    .run(&format!("UPDATE products SET price = {price} WHERE id <= {rows}"))
                    .await;
                Instant::now()
            };
            let (committed, seen) = tokio::join!(commit, until_price(&edge, price));
            lags.push(seen.saturating_duration_since(committed));
        }
        let lags = Timings::from_iter(lags);
        let cell = |percent, goal| {
            let millis = lags.percentile_millis(percent);
            judged(format!("{millis:.0}"), millis <= goal)
        };
        let goals = format!("{p50_goal} and {p99_goal}");
        table.row([name.into(), relays.into(), cell(50, p50_goal), cell(99, p99_goal), goals]);
    }
    Ok(table)
}

async fn until_price(edge: &Site, price: i64) -> Instant {
    while edge.product(1).await.price() != price {
        sleep(READ_INTERVAL).await;
    }
    Instant::now()
}

/// A purge of `product:*` and the read after it, with few entries under that tag and with many.
pub async fn by_size(shop: &Shop) -> Result<Table> {
    let mut table = Table::new(["Entries", "p50 ms", "p99 ms", "Times the first", "Target"]);
    let mut first = None;
    for count in [10, shop.products] {
        let origin = shop::origin(shop, &[("FRESHET_MEMORY_MB", "8192"), ("REDIS_URL", "")]);
        let ids: Vec<String> = (1..=count).map(|id| id.to_string()).collect();
        for batches in ids.chunks(100 * PAGE_SIZE as usize) {
            let batches = batches.chunks(PAGE_SIZE as usize);
            let read =
                |ids: &[String]| origin.get(&format!("/products?limit=250&ids={}", ids.join(",")));
            concurrently(4, batches.map(read)).await;
        }
        let entries = origin.metric(r#"freshet_entries{tier="origin"}"#).await;
        ensure!(entries >= count as f64, "the origin holds only {entries} of {count} entries");

        let mut times = Vec::new();
        for _ in 0..PURGES {
            let began = Instant::now();
            origin.purge(json!({ "tags": ["product:*"] })).await.expect(200);
            ensure!(!origin.product(1).await.is_fresh_hit(), "the purge left an entry");
            times.push(began.elapsed());
        }
        let times = Timings::from_iter(times);
        let [p50, p99] = [50, 99].map(|percent| times.percentile_millis(percent));
        let ratio = p50 / *first.get_or_insert(p50);
        let verdict = [judged(format!("{ratio:.2}"), ratio <= 2.0), "at most 2".into()];
        let figures = [grouped(count as f64), format!("{p50:.2}"), format!("{p99:.2}")];
        table.row(figures.into_iter().chain(verdict));
    }
    Ok(table)
}
