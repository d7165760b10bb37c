//! A Redis Cluster is as disposable as one Redis, and as quick to read a batch from.

use freshet_tests::*;
use serde_json::json;

const PRODUCTS: i64 = 30;

/// With no memory tier, so that every read meets the cluster.
fn origin_on(stack: &Stack, cluster: &Cluster, timeout: &str) -> Node<xtask::services::Origin> {
    stack.origin_with(&[
        ("FRESHET_REDIS_CLUSTER", &cluster.seeds()),
        ("FRESHET_MEMORY_MB", "0"),
        ("FRESHET_REDIS_TIMEOUT", timeout),
    ])
}

async fn writes_and_reads_are_right(origin: &Site, price: i64) {
    for id in 1..=PRODUCTS {
        origin.patch(id, json!({ "price": price + id })).await.expect(200);
        assert_eq!(origin.product(id).await.price(), price + id);
    }
}

async fn every_shard_serves(origin: &Site) {
    eventually("every product comes from Redis", async || {
        let answers = concurrently(4, (1..=PRODUCTS).map(|id| origin.product(id))).await;
        answers.iter().all(|answer| answer.outcome() == "hit redis")
    })
    .await;
}

#[tokio::test]
async fn a_batch_is_pipelined_to_each_shard() {
    let stack = Stack::with_products(200);
    let cluster = stack.redis_cluster().await;
    let origin = origin_on(&stack, &cluster, "2s");
    let ids: Vec<String> = (1..=200).map(|id| id.to_string()).collect();
    let batch = format!("/products?ids={}", ids.join(","));
    let primaries = &cluster.nodes[..3];

    let loaded = origin.get(&batch).await;
    eventually("the shards share the products", async || {
        primaries.iter().map(|node| node.entries().len()).sum::<usize>() == 200
    })
    .await;
    assert!(primaries.iter().all(|node| node.entries().len() > 40));
    assert_eq!(stack.redis_entries().len(), 0, "the cluster takes the place of REDIS_URL");

    let socket_reads = || -> u64 {
        primaries.iter().map(|node| node.info::<u64>("total_reads_processed").unwrap()).sum()
    };
    // A client that waited for each answer would always need 200.
    eventually("200 keys take under 100 reads from the shards' sockets", async || {
        let before = socket_reads();
        let recalled = origin.get(&batch).await;
        assert_eq!((recalled.outcome().as_str(), &recalled.body), ("hit redis", &loaded.body));
        socket_reads() - before < 100
    })
    .await;
    assert_eq!(loaded.ids(), (1..=200).collect::<Vec<_>>());
    assert_eq!(stack.product_queries(), 1);
}

#[tokio::test]
async fn a_crashed_primary_costs_misses_until_its_replica_takes_over() {
    let stack = Stack::with_products(PRODUCTS as u32);
    let mut cluster = stack.redis_cluster().await;
    let mut origin = origin_on(&stack, &cluster, "2s");
    every_shard_serves(&origin).await;

    cluster.nodes[0].crash();
    writes_and_reads_are_right(&origin, 100).await;
    cluster.until_replaced(0).await;
    every_shard_serves(&origin).await;
    assert_eq!(origin.product(7).await.price(), 107);

    // The first seed is the node that is gone.
    origin.restart();
    every_shard_serves(&origin).await;

    cluster.nodes[0].start();
    cluster.until_whole().await;
    assert_eq!(cluster.crash_primary(0).await, 3);
    writes_and_reads_are_right(&origin, 200).await;
    every_shard_serves(&origin).await;
}

#[tokio::test]
async fn a_frozen_primary_opens_the_breaker_and_is_left_behind() {
    let stack = Stack::with_products(PRODUCTS as u32);
    let mut cluster = stack.redis_cluster().await;
    let origin = origin_on(&stack, &cluster, "100ms");
    every_shard_serves(&origin).await;

    cluster.nodes[1].freeze();
    writes_and_reads_are_right(&origin, 100).await;
    cluster.until_replaced(1).await;
    every_shard_serves(&origin).await;
    assert!(origin.log().contains("going on without Redis"), "{}", origin.log());

    cluster.nodes[1].thaw();
    writes_and_reads_are_right(&origin, 200).await;
    every_shard_serves(&origin).await;
}

#[test]
fn bad_seeds_are_refused_without_repeating_a_password() {
    let stack = Stack::with_products(0);
    let port = stack.redis.spec.port;
    for seeds in [
        format!("http://:hunter2@127.0.0.1:{port}"),
        format!("redis://:hunter2@127.0.0.1:{port},redis://:hunter3@127.0.0.1:{port}"),
    ] {
        let complaint = stack.freshet_fails(&["warm", "--redis-cluster", &seeds]);
        assert!(complaint.contains("FRESHET_REDIS_CLUSTER"), "{complaint}");
        assert!(!complaint.contains("hunter"), "{complaint}");
    }
}
