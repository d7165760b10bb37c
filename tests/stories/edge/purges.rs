//! Purges asked for by name.

use freshet_tests::*;
use serde_json::json;

#[tokio::test]
async fn a_hard_purge_reaches_both_tiers_and_only_what_it_names() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    let purges = [
        (json!({ "tags": ["product:1"] }), true),
        (json!({ "urls": ["https://shop.example/products/1?utm=x"] }), true),
        (json!({ "tags": ["product:*"] }), false),
        (json!({ "all": true }), false),
    ];
    for (purge, spares_the_other) in purges {
        edge.warm("/products/1").await;
        edge.warm("/products/2").await;
        let purged = edge.purge(purge.clone()).await.expect(200);

        let after = edge.product(1).after(&purged).await;
        assert!(
            after.cache_status().starts_with("freshet-origin; fwd=stale"),
            "{purge}: {after:?}"
        );
        assert_eq!(
            edge.product(2).after(&purged).await.is_fresh_hit(),
            spares_the_other,
            "{purge}"
        );
    }
}

#[tokio::test]
async fn a_soft_purge_serves_stale_once_and_the_outer_tier_never_keeps_that_as_fresh() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let (warm, cold) = (stack.edge(&origin), stack.edge(&origin));
    let old = warm.warm("/products/1").await.price();
    // A change that no trigger reports, so that only the soft purge can reveal it.
    stack.psql("BEGIN; UPDATE products SET price = 7 WHERE id = 1; DELETE FROM freshet_log.pending; COMMIT");
    stack.freshet(&["purge", "--tag", "product:1", "--soft", "--wait"]);

    // The origin holds the old value too, and must not pass it to an edge that would keep it.
    let through_cold = cold.product(1).await;
    assert_eq!((through_cold.price(), through_cold.header("age")), (7, "0"));

    let stale = warm.product(1).await;
    assert_eq!((stale.outcome().as_str(), stale.price()), ("stale memory", old));
    assert_ne!(stale.header("age"), "0");
    assert_eq!(warm.warm("/products/1").await.price(), 7);
}

#[tokio::test]
async fn each_secret_can_do_only_its_own_part() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    let purge =
        |body: serde_json::Value| edge.call("POST", "/_freshet/purge").body(body.to_string());

    for call in [
        edge.call("DELETE", "/products/1"),
        purge(json!({ "all": true })),
        edge.get("/_freshet/log"),
    ] {
        let refusal = call.await.expect(401);
        assert_eq!(refusal.header("content-type"), "application/problem+json");
    }
    edge.call("DELETE", "/products/1").bearer("not-the-right-secret").await.expect(401);
    edge.call("DELETE", "/products/1").bearer(EDGE_TOKEN).await.expect(403);
    purge(json!({ "all": true })).bearer(EDGE_TOKEN).await.expect(403);
    purge(json!({ "tags": ["product:1"] })).bearer(EDGE_TOKEN).await.expect(403);
    purge(json!({ "urls": ["/products/1"] })).bearer(EDGE_TOKEN).await.expect(200);
    for bad in [json!({}), json!({ "tags": [""] }), json!({ "urls": ["products"] })] {
        purge(bad).bearer(TOKEN).await.expect(422);
    }
    edge.product(1).await.expect(200);
}
