//! Redis is disposable: whatever happens to it costs only misses.

use freshet_tests::*;
use serde_json::json;

/// With no memory tier, so that every read meets Redis.
const REDIS_ONLY: (&str, &str) = ("FRESHET_MEMORY_MB", "0");
const DEFAULT_TIMEOUT: (&str, &str) = ("FRESHET_REDIS_TIMEOUT", "100ms");

async fn writes_and_reads_are_right(origin: &Site, price: i64) {
    for id in 1..=10 {
        origin.patch(id, json!({ "price": price + id })).await.expect(200);
    }
    let answers = concurrently(10, (1..=10).map(|id| origin.product(id))).await;
    assert_eq!(
        answers.iter().map(Answer::price).collect::<Vec<_>>(),
        (1..=10).map(|id| price + id).collect::<Vec<_>>()
    );
}

async fn caching_resumes(origin: &Site) {
    eventually("Redis serves again", async || origin.product(1).await.outcome() == "hit redis")
        .await;
}

#[tokio::test]
async fn stopped_or_down_from_the_start() {
    let mut stack = Stack::with_products(10);
    let mut origin = stack.origin_with(&[REDIS_ONLY]);
    caching_resumes(&origin).await;

    stack.redis.stop();
    writes_and_reads_are_right(&origin, 100).await;
    origin.restart();
    writes_and_reads_are_right(&origin, 200).await;

    stack.redis.start();
    caching_resumes(&origin).await;
}

#[tokio::test]
async fn frozen_under_load_it_fails_no_read_and_is_no_longer_asked() {
    let mut stack = Stack::with_products(200);
    let origin = stack.origin_with(&[REDIS_ONLY, DEFAULT_TIMEOUT, ("FRESHET_MAX_LOADS", "4")]);
    let load = || concurrently(100, (0..1000).map(|read| origin.product(read % 200 + 1)));
    load().await;

    stack.redis_command::<()>(&["CONFIG", "RESETSTAT"]);
    stack.redis.freeze();
    assert!(load().await.iter().all(|answer| answer.status == 200));
    assert_eq!(origin.get("/_freshet/ready").await.json()["redis"], false);
    assert!(load().await.iter().all(|answer| answer.status == 200));
    writes_and_reads_are_right(&origin, 100).await;
    let loaders = stack
        .psql("SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT id, sku%status = %'");
    assert!(matches!(loaders.parse(), Ok(1..=4)), "{loaders}");

    // On waking, Redis runs all that it was sent: at most the reads in flight as it froze.
    stack.redis.thaw();
    let asked = stack.redis_counter("keyspace_hits") + stack.redis_counter("keyspace_misses");
    assert!(asked <= 210, "{asked} of 2000 reads went to a frozen Redis");
    caching_resumes(&origin).await;
    assert_eq!(origin.product(2).await.price(), 102);
}

#[tokio::test]
async fn restored_from_an_old_snapshot() {
    let mut stack = Stack::with_products(10);
    let mut origin = stack.origin_with(&[REDIS_ONLY]);
    writes_and_reads_are_right(&origin, 100).await;
    eventually("Redis has the old prices", async || stack.redis_entries().len() == 10).await;
    stack.redis_command::<()>(&["SAVE"]);
    writes_and_reads_are_right(&origin, 200).await;

    stack.redis.crash();
    stack.redis.start();
    origin.restart();
    assert_eq!(stack.redis_entries().len(), 10);
    for id in 1..=10 {
        assert_eq!(origin.product(id).await.price(), 200 + id);
    }
    caching_resumes(&origin).await;
}

#[tokio::test]
async fn demoted_to_a_replica() {
    let stack = Stack::with_products(10);
    let origin = stack.origin_with(&[REDIS_ONLY]);
    caching_resumes(&origin).await;

    stack.redis_command::<()>(&[
        "REPLICAOF",
        "127.0.0.1",
        &xtask::process::free_port().to_string(),
    ]);
    writes_and_reads_are_right(&origin, 100).await;
    eventually("the breaker has opened", async || {
        origin.get("/_freshet/ready").await.json()["redis"] == false
    })
    .await;

    stack.redis_command::<()>(&["REPLICAOF", "NO", "ONE"]);
    caching_resumes(&origin).await;
    assert_eq!(origin.product(1).await.price(), 101);
}

#[tokio::test]
async fn keys_deleted_damaged_evicted_or_refused() {
    let stack = Stack::with_products(10);
    let origin = stack.origin_with(&[REDIS_ONLY]);
    writes_and_reads_are_right(&origin, 100).await;
    eventually("Redis has every product", async || stack.redis_entries().len() == 10).await;

    let damages: [&[&str]; 4] =
        [&["DEL"], &["SET", "not a record"], &["APPEND", "more"], &["SETRANGE", "0", "\u{7f}"]];
    for (name, damage) in stack.redis_entries().iter().zip(damages.iter().cycle()) {
        stack.redis_command::<()>(&[&[damage[0], name], &damage[1..]].concat());
        for id in 1..=10 {
            assert_eq!(origin.product(id).await.price(), 100 + id);
        }
    }

    for (policy, price) in [("noeviction", 200), ("allkeys-lru", 300)] {
        stack.redis_command::<()>(&["CONFIG", "SET", "maxmemory-policy", policy, "maxmemory", "1"]);
        writes_and_reads_are_right(&origin, price).await;
    }
    stack.redis_command::<()>(&["CONFIG", "SET", "maxmemory", "0"]);
    caching_resumes(&origin).await;
}
