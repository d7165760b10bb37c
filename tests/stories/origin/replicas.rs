//! Replicas take misses off the primary, and never make an answer older.

use freshet_tests::*;
use serde_json::json;
use xtask::services::{Origin, Postgres};

const FROM_REPLICA: &str = r#"freshet_loads_total{server="replica"}"#;
const FROM_PRIMARY: &str = r#"freshet_loads_total{server="primary"}"#;
/// Nothing is kept, so that every read is a load.
const UNCACHED: [(&str, &str); 2] = [("FRESHET_MEMORY_MB", "0"), ("REDIS_URL", "")];

async fn origin_on(stack: &Stack, replica: &Node<Postgres>, more: &[(&str, &str)]) -> Node<Origin> {
    let url = replica.database_url();
    let own = [("FRESHET_REPLICA_URLS", url.as_str()), ("FRESHET_REPLICA_TIMEOUT", "1s")];
    let origin = stack.origin_with(&[&own, more].concat());
    until_up(&origin, replica, true).await;
    origin
}

async fn gauge(origin: &Site, replica: &Node<Postgres>, name: &str) -> f64 {
    let port = replica.spec.port;
    origin.metric(&format!(r#"freshet_replica_{name}{{replica="127.0.0.1:{port}"}}"#)).await
}

async fn until_up(origin: &Site, replica: &Node<Postgres>, is_up: bool) {
    let expected = f64::from(u8::from(is_up));
    eventually("the check has noticed", async || gauge(origin, replica, "up").await == expected)
        .await;
}

/// The price of product 1, once a replica is what gives it.
async fn price_from_replica(origin: &Site) -> i64 {
    let mut price = 0;
    eventually("a replica answers", async || {
        let before = origin.metric(FROM_REPLICA).await;
        price = origin.product(1).await.price();
        origin.metric(FROM_REPLICA).await > before
    })
    .await;
    price
}

#[tokio::test]
async fn misses_go_to_the_replica_and_staff_to_the_primary() {
    let stack = Stack::with_products(10);
    let replica = stack.replica();
    let origin = origin_on(&stack, &replica, &[]).await;
    stack.until_replayed(&replica).await;

    origin.product(1).await.expect(200);
    assert_eq!(origin.get("/products?ids=1,2,3").await.ids(), [1, 2, 3]);
    assert_eq!(origin.product(3).await.outcome(), "hit memory");
    assert_eq!((origin.metric(FROM_REPLICA).await, origin.metric(FROM_PRIMARY).await), (2.0, 0.0));
    assert_eq!(stack.product_queries(), 0);

    origin.product(1).bearer(TOKEN).await.expect(200);
    assert_eq!(stack.product_queries(), 1);

    // What came from the replica is purged like anything else.
    stack.psql("UPDATE products SET price = 103 WHERE id = 3");
    past_the_bound().await;
    assert_eq!(origin.product(3).await.price(), 103);

    origin.get("/_freshet/metrics").await.expect(401);
    origin.get("/_freshet/metrics").bearer(EDGE_TOKEN).await.expect(403);
    let metrics = origin.get("/_freshet/metrics").bearer(TOKEN).await;
    assert!(!format!("{}{}", metrics.text(), origin.log()).contains(&replica.spec.password));
}

#[tokio::test]
async fn a_paused_replica_is_passed_over_and_its_lag_shows() {
    let stack = Stack::with_products(10);
    let replica = stack.replica();
    let origin = origin_on(&stack, &replica, &UNCACHED).await;
    price_from_replica(&origin).await;

    replica.pause_replay().await;
    for price in 101..=103 {
        let write = origin.patch(1, json!({ "price": price })).await;
        assert_eq!(origin.product(1).after(&write).await.price(), price);
        assert_eq!(origin.get("/products?ids=1").await.json()["items"][0]["price"], price);
    }
    eventually("the lag shows", async || {
        gauge(&origin, &replica, "lag_seconds").await > 0.5
            && gauge(&origin, &replica, "lag_positions").await == 3.0
    })
    .await;

    replica.resume_replay();
    assert_eq!(price_from_replica(&origin).await, 103);
    assert_eq!(gauge(&origin, &replica, "lag_positions").await, 0.0);
    assert_eq!(gauge(&origin, &replica, "lag_seconds").await, 0.0);
}

#[tokio::test]
async fn a_frozen_crashed_or_failing_replica_fails_no_read() {
    let stack = Stack::with_products(10);
    let mut replica = stack.replica();
    let origin = origin_on(&stack, &replica, &UNCACHED).await;
    let price = price_from_replica(&origin).await;
    let fallbacks = async |reason| {
        origin.metric(&format!(r#"freshet_replica_fallbacks_total{{reason="{reason}"}}"#)).await
    };

    replica.freeze();
    for _ in 0..10 {
        assert_eq!(origin.product(1).await.price(), price);
    }
    assert!(fallbacks("down").await + fallbacks("timeout").await <= 1.0, "only the first may wait");
    replica.thaw();
    price_from_replica(&origin).await;

    replica.crash();
    assert_eq!(origin.product(1).await.price(), price);
    until_up(&origin, &replica, false).await;
    replica.start();
    price_from_replica(&origin).await;

    // The replica passes its checks, but has replayed a lock and not its release.
    let mut migration = stack.session().await;
    migration.run("BEGIN; LOCK products; SELECT pg_switch_wal()").await;
    stack.until_replayed(&replica).await;
    replica.pause_replay().await;
    migration.run("COMMIT").await;
    let before = fallbacks("timeout").await;
    assert_eq!(origin.product(1).await.price(), price);
    assert_eq!(fallbacks("timeout").await, before + 1.0);
}

#[tokio::test]
async fn one_cap_covers_the_primary_and_the_replica() {
    let stack = Stack::with_products(10);
    let replica = stack.replica();
    let proxy = Proxy::to(replica.spec.port);
    let url = stack.database_url_via(proxy.port);
    let origin = stack.origin_with(&[
        ("FRESHET_REPLICA_URLS", &url),
        ("FRESHET_REPLICA_TIMEOUT", "5s"),
        ("FRESHET_MAX_LOADS", "1"),
        ("FRESHET_MAX_QUEUED_LOADS", "0"),
        UNCACHED[0],
        UNCACHED[1],
    ]);
    price_from_replica(&origin).await;

    let held = proxy.hold(&stack.psql("SELECT sku FROM products WHERE id = 2"));
    let slow = origin.product(2).begin();
    let held = held.await;
    origin.product(3).bearer(TOKEN).await.expect(503);
    drop(held);
    slow.await.unwrap().expect(200);
}

#[tokio::test]
async fn a_replica_that_has_the_commits_a_promotion_lost_is_not_believed() {
    let mut stack = Stack::with_products(10);
    let (mut heir, diverged) = (stack.replica(), stack.replica());
    let origin = origin_on(&stack, &diverged, &UNCACHED).await;
    origin.patch(1, json!({ "price": 100 })).await.expect(200);
    stack.until_replayed(&heir).await;
    heir.stop_streaming().await;
    for price in 201..=205 {
        origin.patch(1, json!({ "price": price })).await.expect(200);
    }
    assert_eq!(price_from_replica(&origin).await, 205);

    diverged.stop_streaming().await;
    stack.postgres.crash();
    heir.promote();
    heir.spec.port = stack.postgres.spec.port;
    heir.restart();
    until_up(&origin, &diverged, false).await;
    assert_eq!(origin.product(1).await.price(), 100);
}

#[tokio::test]
async fn a_replica_promoted_beside_the_primary_is_not_believed() {
    let stack = Stack::with_products(10);
    let replica = stack.replica();
    let origin = origin_on(&stack, &replica, &UNCACHED).await;
    let price = price_from_replica(&origin).await;

    replica.promote();
    replica.psql("UPDATE products SET price = price + 1 WHERE id = 1");
    assert_eq!(origin.product(1).await.price(), price);
    until_up(&origin, &replica, false).await;
}
