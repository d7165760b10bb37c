//! Miss, hit, write, fresh read.

use std::time::Instant;

use freshet_tests::*;
use serde_json::json;
use xtask::process::free_port;

#[tokio::test]
async fn under_wrangler_dev_a_write_shows_at_once_and_psql_within_the_bound() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let (port, secret, state) = (free_port(), stack.scratch("env"), stack.scratch("state"));
    std::fs::write(&secret, format!("FRESHET_EDGE_TOKEN={EDGE_TOKEN}")).unwrap();
    let arguments =
        ["--env-file", secret.to_str().unwrap(), "--persist-to", state.to_str().unwrap()];
    let _wrangler = xtask::services::wrangler_dev(
        port,
        &origin.url,
        &arguments,
        &stack.scratch("wrangler.log"),
    )
    .unwrap();
    let edge = Site::new(xtask::services::http_url(port));

    let miss = edge.product(1).await;
    assert!(miss.cache_status().starts_with("freshet-origin; fwd=uri-miss"), "{miss:?}");
    assert_eq!(miss.outcome(), "uri-miss origin");
    let hit = edge.product(1).await;
    assert!(hit.cache_status().starts_with("freshet-edge; hit"), "{hit:?}");
    assert_eq!(hit.body, miss.body);

    let write = origin.patch(1, json!({ "price": 111 })).await;
    assert_eq!(edge.product(1).after(&write).await.price(), 111);
    edge.patch(1, json!({ "price": 222 })).await.expect(200);
    assert_eq!(edge.product(1).await.price(), 222);

    stack.psql("UPDATE products SET price = 333 WHERE id = 1");
    past_the_bound().await;
    assert_eq!(edge.product(1).await.price(), 333);
}

#[tokio::test]
async fn a_new_isolate_finds_entries_in_the_cache_api() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let mut edge = stack.edge(&origin);
    let first = edge.warm("/products/1").await;
    edge.warm("/products/2").await;
    until_stored(&edge, 2).await;

    edge.stop();
    origin.patch(2, json!({ "price": 222 })).await.expect(200);
    // Any sooner, and the new isolate may start from the segment that the old one shared.
    past_the_bound().await;
    edge.start();

    let recalled = edge.product(1).await;
    assert_eq!((recalled.outcome().as_str(), &recalled.body), ("hit cache-api", &first.body));
    assert_eq!(recalled.header("cache-control"), "no-cache");
    assert_eq!(edge.product(1).await.outcome(), "hit memory");
    assert_eq!(edge.product(2).await.price(), 222);
}

#[tokio::test]
async fn validators_head_and_age_are_answered_from_the_entry() {
    let stack = Stack::with_products(10);
    stack.psql("UPDATE products SET modified_second = 1700000000");
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    eventually("the origin's entry has aged", async || {
        origin.product(1).await.header("age").parse::<u32>().unwrap() >= 2
    })
    .await;

    let full = edge.warm("/products/1").await;
    assert!(full.header("age").parse::<u32>().unwrap() >= 2, "{full:?}");
    assert_eq!(full.header("cdn-cache-control"), "");
    let weakened = format!("\"other\", W/{}", full.header("etag").trim_start_matches("W/"));
    for (name, value) in
        [("if-none-match", weakened.as_str()), ("if-modified-since", full.header("last-modified"))]
    {
        let unchanged = edge.product(1).header(name, value).await.expect(304);
        assert!(unchanged.is_fresh_hit() && unchanged.body.is_empty(), "{unchanged:?}");
    }
    let head = edge.call("HEAD", "/products/1").await.expect(200);
    assert_eq!(head.header("content-length"), full.body.len().to_string());
    assert_eq!(stack.product_queries(), 1);

    let write = origin.patch(1, json!({ "price": 1 })).await;
    edge.product(1).after(&write).header("if-none-match", full.header("etag")).await.expect(200);
}

#[tokio::test]
async fn waiting_everywhere_returns_when_no_edge_has_the_old_value() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let (near, far) = (stack.edge(&origin), stack.edge(&origin));
    far.warm("/products/1").await;

    let began = Instant::now();
    near.patch(1, json!({ "price": 5 })).header("freshet-wait", "everywhere").await.expect(200);
    assert!(began.elapsed() >= MAX_LAG);
    assert_eq!(far.product(1).await.price(), 5);
    near.patch(1, json!({ "price": 6 })).header("freshet-wait", "soon").await.expect(400);
}

#[tokio::test]
async fn a_cold_crowd_costs_one_query_and_one_fetch() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let edge = stack.edge(&origin);

    let answers = concurrently(1000, (0..1000).map(|_| edge.product(1))).await;
    assert!(answers.iter().all(|answer| answer.status == 200 && answer.body == answers[0].body));
    let fetched = answers.iter().filter(|answer| {
        answer.cache_status().ends_with("origin") && !answer.cache_status().contains("collapsed")
    });
    assert_eq!((fetched.count(), stack.product_queries()), (1, 1));
}

#[tokio::test]
async fn an_expired_entry_is_answered_at_once_while_one_refresh_runs() {
    let stack = Stack::with_products(10);
    let database = Proxy::to(stack.postgres.spec.port);
    let origin = stack.origin_with(&[
        ("FRESHET_TTL", "3s"),
        ("DATABASE_URL", &stack.database_url_via(database.port)),
    ]);
    let edge = stack.edge(&origin);

    for (id, site) in [(1, &*origin), (2, &*edge)] {
        // The origin's entry is the older, so that the edge's refresh finds it expired too.
        let sku = origin.product(id).await.json()["sku"].as_str().unwrap().to_owned();
        site.product(id).await.expect(200);
        let before = stack.product_queries();
        let refresh = database.hold(&sku);
        eventually("the entry has expired", async || {
            site.product(id).await.outcome() == "stale memory"
        })
        .await;
        let refresh = refresh.await;

        let answers = concurrently(50, (0..200).map(|_| site.product(id))).await;
        assert!(
            answers.iter().all(|answer| answer.status == 200 && answer.outcome() == "stale memory")
        );
        assert_eq!(stack.product_queries(), before + 1);
        drop(refresh);
        site.warm(&format!("/products/{id}")).await;
    }
}

#[tokio::test]
async fn polls_grow_with_time_and_a_lone_read_starts_none() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let log = Mock::relaying(&origin);
    let edge = stack.edge_over(&origin, &log, &[]);

    edge.product(1).await.expect(200);
    past_the_bound().await;
    assert_eq!(log.calls(), 1);

    let began = Instant::now();
    let answers = concurrently(8, (0..3000).map(|_| edge.product(1))).await;
    assert!(answers.iter().all(|answer| answer.outcome() == "hit memory"));
    // A relay polls four times in each `max_lag`.
    assert!(
        log.calls() as f64 <= 5.0 + 5.0 * began.elapsed().as_secs_f64(),
        "{} polls",
        log.calls()
    );
}

#[tokio::test]
async fn memory_is_bounded_and_the_cache_api_takes_the_overflow() {
    let stack = Stack::with_products(40);
    stack.psql("UPDATE products SET description = repeat('long ', 20000)");
    let origin = stack.origin();
    let edge = stack.edge_with(&origin.url, &[("MEMORY_MB", "1")]);
    concurrently(1, (1..=40).map(|id| edge.product(id))).await;
    until_stored(&edge, 40).await;

    let again = concurrently(1, (1..=40).map(|id| edge.product(id))).await;
    assert!(again.iter().all(Answer::is_fresh_hit));
    assert!(again.iter().filter(|answer| answer.outcome() == "hit memory").count() <= 10);
}
