//! What clients see when something behind the edge is down.

use freshet_tests::*;
use serde_json::json;

#[tokio::test]
async fn with_the_origin_stopped_cached_products_are_served_and_marked() {
    let stack = Stack::with_products(10);
    let mut origin = stack.origin();
    let edge = stack.edge(&origin);
    let cached = edge.warm("/products/1").await;
    edge.warm("/products/2").await;
    edge.patch(2, json!({ "price": 222 })).await.expect(200);

    origin.stop();
    past_the_bound().await;
    let during = edge.product(1).await;
    assert_eq!((during.outcome().as_str(), &during.body), ("stale unverified", &cached.body));
    // Purged before the outage, and never cached.
    edge.product(2).await.expect(502);
    edge.product(3).await.expect(502);

    stack.psql("UPDATE products SET price = 111 WHERE id = 1");
    origin.start();
    assert_eq!(edge.warm("/products/1").await.price(), 111);
}

#[tokio::test]
async fn a_frozen_origin_is_an_outage_too_and_the_window_has_an_end() {
    let stack = Stack::with_products(10);
    let mut origin = stack.origin_with(&[("FRESHET_STALE_IF_ERROR", "8s")]);
    let edge = stack.edge_with(&origin.url, &[("ORIGIN_TIMEOUT", "2s")]);
    edge.warm("/products/1").await;

    origin.freeze();
    past_the_bound().await;
    assert_eq!(edge.product(1).await.outcome(), "stale unverified");
    eventually("the window has closed", async || edge.product(1).await.status == 504).await;
}

#[tokio::test]
async fn with_only_the_log_down_reads_go_to_the_origin() {
    let stack = Stack::with_products(10);
    let (origin, mut log) = (stack.origin(), stack.origin());
    let edge = stack.edge_over(&origin, &log, &[]);
    edge.warm("/products/1").await;

    log.stop();
    let write = origin.patch(1, json!({ "price": 111 })).await;
    past_the_bound().await;
    let during = edge.product(1).await;
    assert_eq!((during.outcome().as_str(), during.price()), ("refill origin", 111));
    assert_eq!(edge.product(1).after(&write).await.expect(503).header("retry-after"), "1");
}

#[tokio::test]
async fn an_isolate_that_starts_in_an_outage_does_not_raise_a_deleted_product() {
    let stack = Stack::with_products(10);
    let mut origin = stack.origin();
    let mut edge = stack.edge(&origin);
    edge.warm("/products/1").await;
    until_stored(&edge, 1).await;
    edge.stop();

    origin.write("DELETE", "/products/1", json!(null)).await.expect(204);
    origin.stop();
    // Until then, the segment that the last isolate left is rightly trusted.
    past_the_bound().await;
    edge.start();
    edge.product(1).await.expect(502);

    origin.start();
    assert_eq!(edge.warm("/products/1").await.status, 404);
}

#[tokio::test]
async fn both_tiers_ride_out_a_postgres_restart_and_positions_survive_it() {
    let mut stack = Stack::with_products(10);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    let write = edge.patch(1, json!({ "price": 111 })).await;
    edge.warm("/products/1").await;

    stack.postgres.stop();
    past_the_bound().await;
    for site in [&*origin, &*edge] {
        let during = site.product(1).await;
        assert!(
            during.cache_status().contains("detail=unverified") && during.price() == 111,
            "{during:?}"
        );
    }
    origin.get("/_freshet/ready").await.expect(503);

    stack.postgres.start();
    stack.psql("UPDATE products SET stock = 77 WHERE id = 1");
    eventually("the change shows", async || edge.warm("/products/1").await.json()["stock"] == 77)
        .await;
    assert_eq!(edge.product(1).after(&write).await.price(), 111);
    edge.patch(1, json!({ "price": 222 })).await.expect(200);
}
