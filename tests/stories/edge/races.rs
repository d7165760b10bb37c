//! A fill and a write, in the worst order.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use freshet_tests::*;
use futures_util::future::join_all;
use serde_json::json;

/// Holds a fill that has read the old price, writes a new one, and lets the fill land.
async fn hold_a_fill_across_a_write(site: &Site, writer: &Site, link: &Proxy, id: i64, price: i64) {
    let held = link.hold(&format!("-{id:06}"));
    let first_reader = site.product(id).begin();
    let held = held.await;

    let write = writer.patch(id, json!({ "price": price })).await;
    // This read shows that the node knows of the write. The next has to join the old fill.
    site.product(10).after(&write).await.expect(200);
    let later_reader = site.product(id).begin();
    site.product(10).await.expect(200);
    drop(held);

    assert_ne!(first_reader.await.unwrap().price(), price, "the fill had read the old price");
    assert_eq!(later_reader.await.unwrap().price(), price);
    assert_eq!(site.product(id).await.price(), price);
}

#[tokio::test]
async fn a_fill_held_between_edge_and_origin_does_not_bring_the_old_value_back() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let link = Proxy::to(origin.spec.port);
    let mut edge = stack.edge_with(&link.url(), &[("LOG_URL", &origin.url)]);
    hold_a_fill_across_a_write(&edge, &origin, &link, 1, 111).await;

    edge.warm("/products/2").await;
    origin
        .purge(json!({ "tags": ["product:2"], "soft": true }))
        .header("freshet-wait", "everywhere")
        .await
        .expect(200);
    // This time the fill that is held is a refresh behind a stale hit.
    hold_a_fill_across_a_write(&edge, &origin, &link, 2, 222).await;

    past_the_bound().await;
    edge.restart();
    assert_eq!((edge.product(1).await.price(), edge.product(2).await.price()), (111, 222));
}

#[tokio::test]
async fn a_fill_held_between_origin_and_postgres_does_not_bring_the_old_value_back() {
    let stack = Stack::with_products(10);
    let link = Proxy::to(stack.postgres.spec.port);
    let mut origin = stack.origin_with(&[("DATABASE_URL", &stack.database_url_via(link.port))]);
    let writer = stack.origin_with(&[("REDIS_URL", "")]);
    hold_a_fill_across_a_write(&origin, &writer, &link, 1, 111).await;

    origin.warm("/products/2").await;
    origin.purge(json!({ "tags": ["product:2"], "soft": true })).await.expect(200);
    hold_a_fill_across_a_write(&origin, &writer, &link, 2, 222).await;

    origin.restart();
    assert_eq!((origin.product(1).await.price(), origin.product(2).await.price()), (111, 222));
}

#[tokio::test]
async fn an_edge_that_hears_of_a_purge_before_its_origin_node_never_keeps_the_old_value() {
    let stack = Stack::with_products(10);
    let link = Proxy::to(stack.postgres.spec.port);
    let behind = stack.origin_with(&[("DATABASE_URL", &stack.database_url_via(link.port))]);
    let ahead = stack.origin_with(&[("REDIS_URL", "")]);
    let edge = stack.edge_over(&behind, &ahead, &[]);
    edge.warm("/products/1").await;

    let news = link.hold("product:1");
    let write = ahead.patch(1, json!({ "price": 111 })).await;
    let news = news.await;
    edge.product(1).after(&write).await.expect(503);
    drop(news);

    assert_eq!(edge.warm("/products/1").await.price(), 111);
}

#[tokio::test]
async fn the_rest_finish_when_the_first_reader_of_a_slow_miss_hangs_up() {
    let stack = Stack::with_products(10);
    let link = Proxy::to(stack.postgres.spec.port);
    let origin = stack.origin_with(&[("DATABASE_URL", &stack.database_url_via(link.port))]);
    let edge = stack.edge(&origin);

    for (id, site) in [(1, &*origin), (2, &*edge)] {
        let held = link.hold(&format!("-{id:06}"));
        let first = site.product(id).begin();
        let held = held.await;
        let rest: Vec<_> = (0..49).map(|_| site.product(id).begin()).collect();
        first.abort();
        site.get("/categories").await.expect(200);
        drop(held);

        assert!(join_all(rest).await.into_iter().all(|answer| answer.unwrap().status == 200));
        assert_eq!(site.product(id).await.outcome(), "hit memory");
        assert_eq!(stack.product_queries(), id.unsigned_abs());
    }
}

#[tokio::test]
async fn in_a_flash_sale_no_reader_starves_and_queries_stay_within_the_writes() {
    const WRITES: i64 = 1500;
    let stack = Stack::with_products(10);
    stack.psql("UPDATE products SET price = 0 WHERE id = 1");
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    let (mut session, sold_out, reads) =
        (stack.session().await, AtomicBool::new(false), AtomicI64::new(0));

    let writer = tokio::task::spawn_blocking(move || {
        tokio::runtime::Handle::current().block_on(async {
            let mut pace = tokio::time::interval(Duration::from_millis(2));
            let began = Instant::now();
            for _ in 0..WRITES {
                pace.tick().await;
                session.run("UPDATE products SET price = price + 1 WHERE id = 1").await;
            }
            WRITES as f64 / began.elapsed().as_secs_f64()
        })
    });
    let reader = async |site: &Site| {
        let (mut last_price, mut slowest) = (0, Duration::ZERO);
        while !sold_out.load(SeqCst) {
            let began = Instant::now();
            let price = site.product(1).await.expect(200).price();
            assert!(price >= last_price, "went back from {last_price} to {price}");
            (last_price, slowest) = (price, slowest.max(began.elapsed()));
            reads.fetch_add(1, SeqCst);
        }
        slowest
    };
    let readers =
        join_all((0..100).map(|number| reader(if number % 2 == 0 { &edge } else { &origin })));
    let (slowest, rate) = tokio::join!(readers, async {
        let rate = writer.await.unwrap();
        sold_out.store(true, SeqCst);
        rate
    });

    let (queries, slowest) = (stack.product_queries(), slowest.into_iter().max().unwrap());
    println!(
        "{rate:.0} writes a second, {reads:?} reads, {queries} queries, slowest read {slowest:?}"
    );
    assert!(queries <= WRITES.unsigned_abs() && reads.load(SeqCst) > 100, "{queries} queries");
    past_the_bound().await;
    assert_eq!(edge.product(1).await.price(), WRITES);
}
