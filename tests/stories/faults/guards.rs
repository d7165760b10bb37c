//! Secrets, certificates, request headers and upgrades.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use freshet_tests::*;
use serde_json::json;

#[tokio::test]
async fn the_edges_secret_is_rotated_and_an_edge_left_behind_serves_nothing_old() {
    const NEW: &str = "the-new-edge-secret";
    let stack = Stack::with_products(1);
    let mut origin = stack.origin_with(&[("FRESHET_EDGE_TOKEN", &format!("{EDGE_TOKEN},{NEW}"))]);
    let (old, new) =
        (stack.edge(&origin), stack.edge_with(&origin.url, &[("FRESHET_EDGE_TOKEN", NEW)]));
    let write = origin.patch(1, json!({ "price": 111 })).await;
    for edge in [&old, &new] {
        assert_eq!(edge.product(1).after(&write).await.price(), 111);
        edge.warm("/products/1").await;
    }

    origin.spec.variables.insert("FRESHET_EDGE_TOKEN".into(), NEW.into());
    origin.restart();
    origin.patch(1, json!({ "price": 222 })).await.expect(200);
    past_the_bound().await;
    assert_eq!(new.warm("/products/1").await.price(), 222);
    let left_behind = old.product(1).await;
    assert_eq!((left_behind.price(), left_behind.is_fresh_hit()), (222, false));
}

#[tokio::test]
async fn a_secret_that_is_nearly_right_is_refused_like_any_other() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    let refusal =
        async |secret: &str| origin.get("/_freshet/log").bearer(secret).await.expect(401).body;
    let usual = refusal("nothing-like-it").await;
    for place in 1..TOKEN.len() {
        let (start, rest) = TOKEN.split_at(place);
        for secret in [start, &format!("{start}#{}", &rest[1..]), &format!("{TOKEN}{start}")] {
            assert_eq!(refusal(secret).await, usual);
        }
    }
}

#[tokio::test]
async fn no_request_header_gets_past_the_origins_cache() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    let cached = origin.warm("/products/1").await;
    for (name, value) in [
        ("cache-control", "no-cache, no-store, max-age=0"),
        ("pragma", "no-cache"),
        ("cookie", "session=1"),
        ("host", "other.example"),
        ("x-http-method-override", "DELETE"),
        ("freshet-stamp", "0000000000000001-1"),
    ] {
        let answer = origin.product(1).header(name, value).await;
        assert!(answer.is_fresh_hit() && answer.body == cached.body, "{name}: {answer:?}");
    }
    origin.product(1).bearer("not-one-of-the-secrets").await.expect(401);
    assert_eq!(stack.product_queries(), 1);
}

#[tokio::test]
async fn postgres_and_redis_are_not_used_under_a_certificate_that_is_not_trusted() {
    let mut stack = Stack::with_products(1);
    let (served, other) = (stack.certificate(), stack.certificate());
    stack.require_postgres_tls(&served);
    let redis_url = stack.offer_redis_tls(&served);

    let complaint =
        stack.freshet_fails(&["migrate", "--database-url", &stack.database_url_trusting(&other)]);
    assert!(complaint.contains("certificate"), "{complaint}");

    for (trusted, has_redis) in [(&other, false), (&served, true)] {
        let origin = stack.origin_with(&[
            ("DATABASE_URL", &stack.database_url_trusting(&served)),
            ("REDIS_URL", &redis_url),
            ("SSL_CERT_FILE", &trusted.file),
        ]);
        origin.product(1).await.expect(200);
        assert_eq!(origin.get("/_freshet/ready").await.json()["redis"], has_redis);
    }
}

#[tokio::test]
async fn a_warm_edge_outlives_an_added_field_and_serves_nothing_old_under_a_new_version() {
    const FEEDS: [&str; 3] = [r#""version":1"#, r#""version":1,"added":[1]"#, r#""version":2"#];
    let stack = Stack::with_products(1);
    let (origin, release) = (stack.origin(), Arc::new(AtomicU8::new(0)));
    let running = Arc::clone(&release);
    let log = Mock::rewriting(&origin, move |feed| {
        feed.replace(FEEDS[0], FEEDS[usize::from(running.load(SeqCst))])
    });
    let edge = stack.edge_over(&origin, &log, &[]);
    edge.warm("/products/1").await;

    release.store(1, SeqCst);
    let write = origin.patch(1, json!({ "price": 111 })).await;
    assert_eq!(edge.product(1).after(&write).await.price(), 111);
    edge.warm("/products/1").await;

    release.store(2, SeqCst);
    origin.patch(1, json!({ "price": 222 })).await.expect(200);
    past_the_bound().await;
    for _ in 0..2 {
        let answer = edge.product(1).await;
        assert_eq!((answer.price(), answer.is_fresh_hit()), (222, false));
    }
}
