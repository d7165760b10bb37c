//! What a node's metrics say about what happened to it.

use freshet_tests::*;
use serde_json::json;

fn reads(tier: &str, outcome: &str) -> String {
    format!("freshet_reads_total{{tier=\"{tier}\",outcome=\"{outcome}\"}}")
}

#[tokio::test]
async fn each_read_is_counted_once_by_how_it_ended() {
    let stack = Stack::with_products(5);
    let (first, second) = (stack.origin(), stack.origin());
    for _ in 0..3 {
        first.product(1).await.expect(200);
    }
    first.product(1).bearer(TOKEN).await.expect(200);
    first.product(1).header("freshet-min-position", "nonsense").await.expect(400);
    first.purge(json!({ "tags": ["product:1"], "soft": true })).await.expect(200);
    assert_eq!(first.product(1).await.outcome(), "stale memory");

    for (outcome, count) in [("miss", 1), ("memory", 2), ("bypass", 1), ("error", 1), ("stale", 1)]
    {
        assert_eq!(first.metric(&reads("origin", outcome)).await, f64::from(count), "{outcome}");
    }
    assert_eq!(first.metric(r#"freshet_read_seconds_count{tier="origin"}"#).await, 6.0);
    assert_eq!(first.metric(r#"freshet_entries{tier="origin"}"#).await, 1.0);

    first.warm("/products/2").await;
    eventually("Redis has both", async || stack.redis_entries().len() == 2).await;
    second.product(2).await;
    assert_eq!(second.metric(&reads("origin", "store")).await, 1.0);
}

#[tokio::test]
async fn an_edges_counts_ride_on_its_polls_by_way_of_a_relay_or_not() {
    let stack = Stack::with_products(5);
    for relays in ["on", "off"] {
        let origin = stack.origin();
        let edge = stack.edge_with(&origin.url, &[("RELAYS", relays)]);
        for id in 1..=3 {
            edge.product(id).await.expect(200);
        }
        eventually("the edge's hits are reported", async || {
            edge.product(1).await.expect(200);
            origin.metric(&reads("edge", "memory")).await >= 5.0
        })
        .await;
        assert_eq!(origin.metric(&reads("edge", "miss")).await, 3.0, "relays {relays}");
        assert_eq!(origin.metric(r#"freshet_entries{tier="edge"}"#).await, 3.0);
    }
}

#[tokio::test]
async fn a_crawl_shows_as_evictions_and_adds_no_series() {
    let stack = Stack::with_products(900);
    let origin = stack.origin_with(&[("FRESHET_MEMORY_MB", "1")]);
    let scrape = async || origin.get("/_freshet/metrics").bearer(TOKEN).await.expect(200);
    let before = scrape().await.text().lines().count();

    concurrently(1, (1..=3).map(|price| origin.patch(1, json!({ "price": price })))).await;
    concurrently(8, (1..=900).map(|id| origin.product(id))).await;
    let entries = origin.metric(r#"freshet_entries{tier="origin"}"#).await;
    assert_eq!(origin.metric(r#"freshet_evictions_total{tier="origin"}"#).await, 900.0 - entries);
    assert!((1.0..=1_048_576.0).contains(&origin.metric(r#"freshet_bytes{tier="origin"}"#).await));
    assert!(entries < 900.0);
    assert_eq!(scrape().await.text().lines().count(), before);
    origin.get("/_freshet/metrics").bearer(EDGE_TOKEN).await.expect(403);
}

#[tokio::test]
async fn outages_of_redis_and_postgres_show() {
    let mut stack = Stack::with_products(5);
    let origin = stack.origin();
    assert_eq!(origin.metric("freshet_redis_breaker_open").await, 0.0);

    stack.redis.crash();
    origin.product(1).await.expect(200);
    assert_eq!(origin.metric("freshet_redis_breaker_open").await, 1.0);
    assert!(origin.metric("freshet_redis_errors_total").await >= 1.0);

    stack.postgres.crash();
    eventually("the lag is over the bound", async || {
        origin.metric("freshet_log_lag_seconds").await > 1.0
    })
    .await;
}

#[tokio::test]
async fn changes_that_wait_for_a_position_show_as_a_backlog() {
    let stack = Stack::with_products(5);
    let (origin, mut blocker) = (stack.origin(), stack.session().await);
    blocker.run("SELECT pg_advisory_lock(hashtextextended('freshet_log.sequence', 0))").await;
    stack.psql("UPDATE products SET stock = stock + 1");
    eventually("it shows", async || origin.metric("freshet_log_pending").await == 5.0).await;
    drop(blocker);
    eventually("it is gone", async || origin.metric("freshet_log_pending").await == 0.0).await;
}
