//! Faults under load, and what they cost Postgres.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use freshet_tests::*;
use futures_util::future::join_all;
use serde_json::json;

const CAP: (&str, &str) = ("FRESHET_MAX_LOADS", "4");

/// Connections are kept, so this is the most that were ever loading at once.
#[track_caller]
fn assert_under_the_cap(stack: &Stack) {
    let loaders =
        stack.psql("SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT id, sku%'");
    assert!(matches!(loaders.parse(), Ok(1..=4)), "{loaders}");
}

/// The timeout is far longer than any read, so one that waited on Redis would show.
#[tokio::test]
async fn with_redis_frozen_under_load_no_read_fails_or_waits_once_the_breaker_is_open() {
    const REDIS_TIMEOUT: Duration = Duration::from_secs(3);
    const PRODUCTS: i64 = 64;
    let mut stack = Stack::with_products(PRODUCTS as u32);
    let origin =
        stack.origin_with(&[CAP, ("FRESHET_MEMORY_MB", "0"), ("FRESHET_REDIS_TIMEOUT", "3s")]);
    let (is_open, before, after) = (Cell::new(false), RefCell::new(vec![]), RefCell::new(vec![]));

    let reader = async |id| {
        while after.borrow().len() < 500 {
            let (times, began) = (if is_open.get() { &after } else { &before }, Instant::now());
            origin.product(id).await.expect(200);
            times.borrow_mut().push(began.elapsed());
        }
    };
    tokio::join!(join_all((1..=PRODUCTS).map(reader)), async {
        eventually("the load is on", async || before.borrow().len() > 200).await;
        stack.redis.freeze();
        eventually("the breaker has opened", async || {
            origin.get("/_freshet/ready").await.json()["redis"] == false
        })
        .await;
        is_open.set(true);
    });

    let [before, after] = [before, after].map(|times| times.take().into_iter().max().unwrap());
    assert!(before >= REDIS_TIMEOUT && after < REDIS_TIMEOUT, "{before:?}, then {after:?}");
    assert_under_the_cap(&stack);
}

#[tokio::test]
async fn with_the_edge_the_origin_and_redis_all_emptied_postgres_stays_under_its_cap() {
    const PRODUCTS: i64 = 100;
    let stack = Stack::with_products(PRODUCTS as u32);
    let mut origin = stack.origin_with(&[CAP]);
    let mut edge = stack.edge(&origin);
    let crowd = async |edge: &Site| {
        concurrently(200, (0..PRODUCTS * 3).map(|read| edge.product(read % PRODUCTS + 1))).await
    };
    crowd(&edge).await;

    edge.stop();
    std::fs::remove_dir_all(&edge.spec.folder).unwrap();
    origin.restart();
    stack.redis_command::<()>(&["FLUSHALL"]);
    edge.start();
    let queries = stack.product_queries();
    assert!(crowd(&edge).await.iter().all(|answer| answer.status == 200));
    assert_eq!(stack.product_queries() - queries, PRODUCTS.unsigned_abs());
    assert_under_the_cap(&stack);
    eventually("every read is a hit", async || crowd(&edge).await.iter().all(Answer::is_fresh_hit))
        .await;
}

/// `FRESHET_TEST_URLS=1000000` runs it at full size.
#[tokio::test]
async fn any_number_of_urls_under_one_tag_take_bounded_memory_and_one_row_to_purge() {
    let urls: u32 = std::env::var("FRESHET_TEST_URLS").map_or(1600, |urls| urls.parse().unwrap());
    let stack = Stack::with_products(1);
    stack.psql("UPDATE products SET description = repeat('long ', 8000)");
    let mut origin = stack.origin_with(&[("FRESHET_MEMORY_MB", "4")]);
    let url = |number: u32| format!("/products?max_price={}", 100_000_000 + number);

    let mut peaks = Vec::new();
    for half in [0..urls / 2, urls / 2..urls] {
        for start in half.step_by(200) {
            let pages = concurrently(4, (start..start + 200).map(|it| origin.get(&url(it)))).await;
            assert!(pages.iter().all(|page| page.status == 200 && page.body.len() > 40_000));
        }
        peaks.push(origin.peak_megabytes());
    }
    // Keeping the second half would take 32 MB at the least.
    assert!(peaks[1] < peaks[0] + 16, "{peaks:?} MB");

    let samples = [url(0), url(urls / 2), url(urls - 1)];
    for sample in &samples {
        origin.warm(sample).await;
    }
    let (keys, purge) =
        (stack.redis_counter("total_commands_processed"), json!({ "tags": ["product:1"] }));
    let purged = origin.purge(purge).await.expect(200);
    let commands = stack.redis_counter("total_commands_processed") - keys;
    assert!(commands < 20, "the purge took {commands} commands of Redis");
    let last_row = "SELECT hard FROM freshet_log.log ORDER BY position DESC LIMIT 1";
    assert_eq!(stack.psql(last_row), "{product:1}");
    for sample in &samples {
        assert!(!origin.get(sample).after(&purged).await.is_fresh_hit());
    }
}
