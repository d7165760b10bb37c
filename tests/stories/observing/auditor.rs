//! The auditor reports a change that nothing purged, and only that.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use freshet_tests::*;
use serde_json::json;

const OFTEN: (&str, &str) = ("FRESHET_AUDIT_INTERVAL", "5ms");
const OFTEN_AT_THE_EDGE: (&str, &str) = ("AUDIT_INTERVAL", "5ms");

async fn audits(origin: &Site, tier: &str, result: &str) -> f64 {
    origin.metric(&format!("freshet_audits_total{{tier=\"{tier}\",result=\"{result}\"}}")).await
}

/// Reads until the auditor has come to this result.
pub async fn read_until(site: &Site, path: &str, origin: &Site, tier: &str, result: &str) {
    eventually(&format!("an audit at the {tier} says {result}"), async || {
        site.get(path).await.expect(200);
        audits(origin, tier, result).await > 0.0
    })
    .await;
}

#[tokio::test]
async fn concurrent_writes_raise_no_alarm() {
    let stack = Stack::with_products(5);
    let origin = stack.origin_with(&[OFTEN]);
    let edge = stack.edge_with(&origin.url, &[OFTEN_AT_THE_EDGE]);
    let (mut session, mut price) = (stack.session().await, 100);
    eventually("both tiers have caught writes in flight, and seen matches", async || {
        price += 1;
        session.run(&format!("UPDATE products SET price = {price} WHERE id = 1")).await;
        for path in ["/products/1", "/products?ids=2,3", "/products?ids=1,2", "/categories"] {
            edge.get(path).await.expect(200);
            origin.get(path).await.expect(200);
        }
        origin.patch(1, json!({ "stock": price })).await.expect(200);
        let mut has_both = true;
        for tier in ["origin", "edge"] {
            has_both &= audits(&origin, tier, "match").await >= 10.0;
            has_both &= audits(&origin, tier, "inconclusive").await >= 3.0;
        }
        has_both
    })
    .await;
    assert_eq!(audits(&origin, "origin", "mismatch").await, 0.0);
    assert_eq!(audits(&origin, "edge", "mismatch").await, 0.0);
    assert_eq!(origin.metric("freshet_watch_faults").await, 0.0);
}

#[tokio::test]
async fn a_disabled_trigger_is_reported_before_it_can_do_harm() {
    let stack = Stack::with_products(5);
    let origin = stack.origin_with(&[OFTEN]);
    origin.warm("/products/1").await;
    stack.psql("ALTER TABLE products DISABLE TRIGGER freshet_purge");
    stack.psql("UPDATE products SET price = 1 WHERE id = 1");

    eventually("it is logged", async || origin.log().contains("freshet::audit")).await;
    assert!(origin.log().contains("products is missing or disabled"));
    assert_eq!(origin.metric("freshet_watch_faults").await, 1.0);
    assert_eq!(origin.product(1).await.price(), 1);
}

#[tokio::test]
async fn a_trigger_that_fires_but_purges_nothing_shows_as_a_mismatch() {
    let stack = Stack::with_products(5);
    let origin = stack.origin_with(&[OFTEN]);
    stack.psql("CREATE RULE swallow AS ON INSERT TO freshet_log.pending DO INSTEAD NOTHING");
    origin.warm("/products/1").await;
    stack.psql("UPDATE products SET price = 1 WHERE id = 1");

    read_until(&origin, "/products/1", &origin, "origin", "mismatch").await;
    eventually("the log names it", async || origin.log().contains(r#""url":"/products/1""#)).await;
}

#[tokio::test]
async fn the_edge_audits_any_api_and_tells_a_missed_purge_from_an_answer_that_always_differs() {
    let stack = Stack::with_log();
    let (log, has_changed) = (stack.origin(), Arc::new(AtomicBool::new(false)));
    let change = Arc::clone(&has_changed);
    let api = Mock::new(move |seen| {
        let body = match seen.path.as_str() {
            "/counter" => seen.number.to_string(),
            _ => has_changed.load(SeqCst).to_string(),
        };
        reply(200, &[("cache-control", "max-age=86400")], body)
    });
    let edge = stack.edge_over(&api, &log, &[OFTEN_AT_THE_EDGE]);

    read_until(&edge, "/counter", &log, "edge", "inconclusive").await;
    read_until(&edge, "/article", &log, "edge", "match").await;
    assert_eq!(audits(&log, "edge", "mismatch").await, 0.0);

    change.store(true, SeqCst);
    read_until(&edge, "/article", &log, "edge", "mismatch").await;
}
