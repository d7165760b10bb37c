//! Nodes learn what is read most, and a cold cache fills that first.

use std::time::{Duration, Instant};

use freshet_tests::*;
use xtask::services::Origin;

const COUNT_EVERY_READ: (&str, &str) = ("FRESHET_POPULARITY_SAMPLE", "1");
const WARM: (&str, &str) = ("FRESHET_WARM_ENTRIES", "1000");
const COUNTS: &str =
    "SELECT target, round(reads) FROM freshet_log.popularity ORDER BY reads DESC, target";

/// The lower the id, the hotter the product.
fn make_popular(stack: &Stack, products: u32) {
    stack.psql(&format!(
        "INSERT INTO freshet_log.popularity
         SELECT '/products/' || id, 1e6 / id, now() FROM generate_series(1, {products}) id"
    ));
}

async fn until_warm(origin: &Node<Origin>, entries: u32) {
    let line = format!("warmed {entries} entries; 0 failed");
    eventually("warming has finished", async || origin.log().contains(&line)).await;
}

#[tokio::test]
async fn the_counts_of_all_nodes_are_written_behind() {
    let stack = Stack::with_products(10);
    let mut leaving = stack.origin_with(&[COUNT_EVERY_READ]);
    concurrently(4, (0..20).map(|_| leaving.product(2))).await;
    leaving.get("/products?limit=5&utm_source=mail").await.expect(200);
    leaving.product(404).await.expect(404);
    leaving.product(3).bearer(TOKEN).await.expect(200);
    assert_eq!(stack.psql(COUNTS), "");
    leaving.stop();
    assert_eq!(stack.psql(COUNTS), "/products/2|20\n/products?sort=id&limit=5|1");
    assert_eq!(stack.statements("SELECT freshet_log.count_reads%"), 1);

    let staying = stack.origin_with(&[COUNT_EVERY_READ, ("FRESHET_POPULARITY_INTERVAL", "100ms")]);
    concurrently(4, (0..5).map(|_| staying.product(2))).await;
    eventually("the counts add up", async || stack.psql(COUNTS).starts_with("/products/2|25\n"))
        .await;
}

#[test]
fn old_counts_fade_and_the_coldest_are_forgotten() {
    let stack = Stack::with_log();
    make_popular(&stack, 50_000);
    stack.psql(
        "INSERT INTO freshet_log.popularity VALUES
         ('/faded', 4000, now() - interval '12 hours'), ('/ancient', 1e9, now() - interval '5 years')",
    );
    stack.psql("SELECT freshet_log.count_reads('{/faded}', '{1}')");
    let kept = "SELECT target, round(reads) FROM freshet_log.popularity
                WHERE target IN ('/ancient', '/faded', '/products/49999', '/products/50000') ORDER BY 1";
    assert_eq!(stack.psql(kept), "/faded|1001\n/products/49999|20");
    assert_eq!(stack.psql("SELECT count(*) FROM freshet_log.popularity"), "50000");
}

#[tokio::test]
async fn the_command_fills_redis_with_the_hottest_at_a_capped_rate() {
    let stack = Stack::with_products(50);
    make_popular(&stack, 50);
    let began = Instant::now();
    let said = stack.freshet(&["warm", "--warm-entries", "21", "--warm-rate", "20"]);
    assert!(began.elapsed() >= Duration::from_secs(1));
    assert_eq!((said.as_str(), stack.redis_entries().len()), ("Warmed 21 entries.", 21));

    let origin = stack.origin();
    assert_eq!(origin.product(21).await.outcome(), "hit redis");
    assert_eq!(origin.product(22).await.outcome(), "uri-miss postgres");
    assert!(stack.freshet_fails(&["warm", "--redis-url", ""]).contains("no Redis to warm"));
}

#[test]
fn the_command_gives_up_on_a_postgres_that_keeps_failing() {
    let stack = Stack::with_products(50);
    make_popular(&stack, 50);
    stack.psql("ALTER TABLE products RENAME description TO blurb");
    let complaint = stack.freshet_fails(&["warm", "--warm-entries", "50"]);
    assert!(complaint.contains("warmed 0 entries, and could not load 10"), "{complaint}");
}

#[tokio::test]
async fn a_new_node_warms_from_redis_before_it_asks_postgres() {
    let stack = Stack::with_products(100);
    make_popular(&stack, 100);
    let first = stack.origin_with(&[WARM]);
    until_warm(&first, 100).await;
    eventually("Redis has every product", async || stack.redis_entries().len() == 100).await;
    assert_eq!(stack.product_queries(), 100);

    let second = stack.origin_with(&[WARM]);
    until_warm(&second, 100).await;
    assert_eq!(second.product(100).await.outcome(), "hit memory");
    assert_eq!(stack.product_queries(), 100);
}

#[tokio::test]
async fn stuck_warming_delays_neither_readiness_nor_readers() {
    let stack = Stack::with_products(10);
    stack.psql(
        "INSERT INTO freshet_log.popularity
         SELECT '/products/' || id || '/reviews', 1, now() FROM generate_series(1, 10) id",
    );
    let mut migration = stack.session().await;
    migration.run("BEGIN; LOCK reviews").await;

    let origin = stack.origin_with(&[WARM, ("FRESHET_MAX_LOADS", "2")]);
    let waiting =
        "SELECT count(*) FROM pg_locks WHERE relation = 'reviews'::regclass AND NOT granted";
    eventually("warming is stuck", async || stack.psql(waiting) == "1").await;
    for id in 1..=10 {
        origin.product(id).await.expect(200);
    }
    assert_eq!(stack.psql(waiting), "1");

    migration.run("COMMIT").await;
    until_warm(&origin, 10).await;
    assert_eq!(origin.get("/products/4/reviews").await.outcome(), "hit memory");
}

#[test]
fn the_command_fails_if_redis_takes_nothing() {
    let stack = Stack::with_products(3);
    make_popular(&stack, 3);
    stack.redis_command::<()>(&["CONFIG", "SET", "maxmemory-policy", "noeviction"]);
    stack.redis_command::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    let complaint = stack.freshet_fails(&["warm", "--warm-entries", "3"]);
    assert!(complaint.contains("refused to store") && complaint.contains("OOM"), "{complaint}");
}

#[tokio::test]
async fn a_node_with_its_cache_off_fills_nothing() {
    let stack = Stack::with_products(3);
    make_popular(&stack, 3);
    let origin = stack.origin_with(&[WARM, ("FRESHET_CACHE_PERCENT", "0")]);
    until_warm(&origin, 0).await;
    origin.patch(1, serde_json::json!({ "price": 1 })).await.expect(200);
    assert_eq!(origin.metric(r#"freshet_entries{tier="origin"}"#).await, 0.0);
}
