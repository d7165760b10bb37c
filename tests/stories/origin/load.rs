//! What reads cost Postgres, by Postgres's own count.

use freshet_tests::*;
use futures_util::future::join_all;
use serde_json::json;

#[tokio::test]
async fn each_product_is_queried_once_and_a_restart_costs_nothing() {
    let stack = Stack::with_products(1000);
    let mut origin = stack.origin();

    let found = concurrently(64, (0..20_000).map(|read| origin.product(read * 7 % 1000 + 1))).await;
    assert!(found.iter().all(|answer| answer.status == 200));
    assert_eq!(stack.product_queries(), 1000);

    let absent = concurrently(64, (0..5000).map(|read| origin.product(900_000 + read % 200))).await;
    assert!(absent.iter().all(|answer| answer.status == 404));
    assert_eq!(stack.product_queries(), 1200);

    eventually("Redis has every entry", async || stack.redis_entries().len() == 1200).await;
    origin.restart();
    let hits_before = stack.redis_counter("keyspace_hits");
    let again = concurrently(64, (1..=1000).map(|id| origin.product(id))).await;
    assert!(again.iter().all(|answer| answer.outcome() == "hit redis"));
    assert_eq!(
        (stack.product_queries(), stack.redis_counter("keyspace_hits") - hits_before),
        (1200, 1000)
    );
}

#[tokio::test]
async fn a_crowd_on_three_nodes_loads_a_cold_product_once() {
    let stack = Stack::with_products(10);
    let origins = [stack.origin(), stack.origin(), stack.origin()];
    let answers = concurrently(1000, (0..1000).map(|read| origins[read % 3].product(1))).await;
    assert!(answers.iter().all(|answer| answer.status == 200));
    assert_eq!(stack.product_queries(), 1);
}

#[tokio::test]
async fn a_lease_whose_holder_is_stuck_is_not_waited_on_for_ever() {
    let stack = Stack::with_products(10);
    let link = Proxy::to(stack.postgres.spec.port);
    let (stuck, other) = (
        stack.origin_with(&[("DATABASE_URL", &stack.database_url_via(link.port))]),
        stack.origin(),
    );
    let held = link.hold("-000001");
    let _reader = stuck.product(1).begin();
    let _held = held.await;
    assert_eq!(other.product(1).await.outcome(), "uri-miss postgres");
}

#[tokio::test]
async fn past_the_queue_a_miss_gets_a_503_and_hits_go_on() {
    let stack = Stack::with_products(20);
    let origin =
        stack.origin_with(&[("FRESHET_MAX_LOADS", "2"), ("FRESHET_MAX_QUEUED_LOADS", "3")]);
    origin.warm("/products/20").await;
    let mut migration = stack.session().await;
    migration.run("BEGIN; LOCK products").await;

    let readers: Vec<_> = (1..=12).map(|id| origin.product(id).begin()).collect();
    eventually("the overflow is refused", async || {
        readers.iter().filter(|reader| reader.is_finished()).count() == 7
    })
    .await;
    let waiting =
        || stack.psql("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'");
    eventually("two loads are in Postgres", async || waiting() == "2").await;
    assert_eq!(origin.product(20).await.outcome(), "hit memory");
    migration.run("COMMIT").await;

    let answers: Vec<Answer> = join_all(readers).await.into_iter().map(Result::unwrap).collect();
    assert_eq!(answers.iter().filter(|answer| answer.status == 200).count(), 5);
    assert_eq!(
        answers
            .iter()
            .filter(|answer| answer.status == 503 && answer.header("retry-after") == "1")
            .count(),
        7
    );
}

#[tokio::test]
async fn a_write_leaves_its_product_cached_for_every_node() {
    let stack = Stack::with_products(10);
    let (writer, other) = (stack.origin(), stack.origin());
    let write = writer.patch(1, json!({ "price": 111 })).await;
    eventually("Redis has the product", async || stack.redis_entries().len() == 1).await;

    let read = other.product(1).after(&write).await;
    assert_eq!((read.outcome().as_str(), &read.body), ("hit redis", &write.body));
    assert_eq!(writer.product(1).await.outcome(), "hit memory");
}

#[tokio::test]
async fn lifetimes_are_jittered_and_short_for_not_founds() {
    let stack = Stack::with_products(50);
    let origin = stack.origin();
    let ttl = |answer: &Answer| {
        answer.header("cdn-cache-control").split([',', '=']).nth(2).unwrap().parse::<u32>().unwrap()
    };
    let mut ttls: Vec<u32> =
        concurrently(8, (1..=50).map(|id| origin.product(id))).await.iter().map(ttl).collect();
    ttls.sort_unstable();
    ttls.dedup();
    assert!(ttls.len() > 40 && ttls.iter().all(|ttl| (77_760..=86_400).contains(ttl)), "{ttls:?}");
    assert!((54..=60).contains(&ttl(&origin.product(51).await.expect(404))));

    eventually("Redis has every entry", async || stack.redis_entries().len() == 51).await;
    assert!(
        stack.redis_entries().iter().all(|name| stack.redis_command::<i64>(&["TTL", name]) > 3600)
    );

    let created = origin
        .write("POST", "/products", json!({ "sku": "NEW", "name": "New", "price": 5 }))
        .await
        .expect(201);
    assert_eq!(origin.product(51).after(&created).await.price(), 5);
}

#[tokio::test]
async fn memory_is_bounded_and_an_oversized_value_is_served_but_not_kept() {
    let stack = Stack::with_products(200);
    stack.psql("UPDATE products SET description = repeat('long ', CASE id WHEN 1 THEN 20000 ELSE 2000 END)");
    let origin = stack.origin_with(&[("FRESHET_MEMORY_MB", "1"), ("FRESHET_MAX_VALUE_KB", "64")]);
    for _ in 0..2 {
        assert_eq!(origin.product(1).await.expect(200).outcome(), "uri-miss too-large");
    }

    concurrently(8, (2..=200).map(|id| origin.product(id))).await;
    eventually("Redis has the rest", async || stack.redis_entries().len() == 199).await;
    let again = concurrently(1, (2..=200).map(|id| origin.product(id))).await;
    assert!(again.iter().all(Answer::is_fresh_hit));
    assert!(again.iter().filter(|answer| answer.outcome() == "hit memory").count() < 100);
}

#[tokio::test]
async fn flushing_every_tier_under_load_keeps_postgres_under_its_cap() {
    let stack = Stack::with_products(300);
    let origin = stack.origin_with(&[("FRESHET_MAX_LOADS", "4")]);
    let read_all = || concurrently(300, (1..=300).map(|id| origin.product(id)));
    read_all().await;

    for _ in 0..3 {
        stack.redis_command::<()>(&["FLUSHALL"]);
        let (during, purge) =
            tokio::join!(read_all(), origin.purge(json!({ "all": true })).into_future());
        assert!(during.iter().chain([&purge]).all(|answer| answer.status == 200));
    }
    read_all().await;
    assert!(read_all().await.iter().all(Answer::is_fresh_hit));
    // Connections are kept, so this is the most that were ever in use at once.
    let loaders =
        stack.psql("SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT id, sku%'");
    assert!(matches!(loaders.parse(), Ok(1..=4)), "{loaders}");
}

#[tokio::test]
async fn a_connection_that_goes_silent_in_a_query_gives_up_its_place() {
    let stack = Stack::with_products(2);
    let database = Proxy::to(stack.postgres.spec.port);
    let url = stack.database_url_via(database.port);
    let origin = stack.origin_with(&[("DATABASE_URL", &url), ("FRESHET_MAX_LOADS", "1")]);
    let held = database.hold(&stack.psql("SELECT sku FROM products WHERE id = 1"));
    let stuck = origin.product(1).begin();
    let _never_answered = held.await;
    stuck.await.unwrap().expect(503);
    origin.product(2).await.expect(200);
}
