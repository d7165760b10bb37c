//! Shadow mode, the share of URLs that are cached, and switching tiers off.

use freshet_tests::*;

use super::auditor::read_until;

#[tokio::test]
async fn shadow_mode_finds_a_missed_purge_that_no_client_is_served() {
    let stack = Stack::with_products(5);
    let origin = stack.serve(stack.default_origin_spec().with("FRESHET_SHADOW", "true"));
    let edge = stack.workerd(stack.default_edge_spec(&origin.url).with("SHADOW", "on"));
    stack.psql("CREATE RULE swallow AS ON INSERT TO freshet_log.pending DO INSTEAD NOTHING");
    for tier in ["origin", "edge"] {
        read_until(&edge, "/products/1", &origin, tier, "match").await;
    }

    stack.psql("UPDATE products SET price = 1 WHERE id = 1");
    for tier in ["origin", "edge"] {
        read_until(&edge, "/products/1", &origin, tier, "mismatch").await;
    }
    for site in [&*origin, &*edge] {
        let answer = site.product(1).await;
        assert_eq!((answer.price(), answer.outcome().as_str()), (1, "bypass shadow"));
    }
}

#[tokio::test]
async fn a_larger_share_keeps_the_urls_of_a_smaller_one() {
    let stack = Stack::with_products(200);
    let cached = async |site: &Site| {
        let answers = concurrently(8, (1..=200).map(|id| site.product(id))).await;
        let is_cached = |answer: &&Answer| answer.outcome() != "bypass rollout";
        answers
            .iter()
            .filter(is_cached)
            .map(|answer| answer.json()["id"].clone())
            .collect::<Vec<_>>()
    };
    let [few, most] =
        ["20", "80"].map(|share| stack.origin_with(&[("FRESHET_CACHE_PERCENT", share)]));
    let edge = stack.edge_with(&few.url, &[("CACHE_PERCENT", "50")]);

    let (in_few, in_most, at_the_edge) =
        (cached(&few).await, cached(&most).await, cached(&edge).await);
    assert!((20..60).contains(&in_few.len()) && (140..180).contains(&in_most.len()));
    assert!(in_few.iter().all(|id| in_most.contains(id)));
    assert!((50..150).contains(&at_the_edge.len()));
}

#[tokio::test]
async fn with_any_one_tier_off_the_others_keep_reads_from_postgres() {
    let stack = Stack::with_products(10);
    let usual = stack.origin();
    let without = |setting| stack.origin_with(&[setting]);
    let (no_memory, no_redis, no_cache) = (
        without(("FRESHET_MEMORY_MB", "0")),
        without(("REDIS_URL", "")),
        without(("FRESHET_CACHE_PERCENT", "0")),
    );
    let edge = |setting| stack.edge_with(&usual.url, &[setting]);
    let edges = [
        edge(("MEMORY_MB", "0")),
        edge(("CACHE_API", "off")),
        edge(("CACHE_PERCENT", "0")),
        stack.edge(&no_cache),
    ];
    let cases: [(&Site, &str); 6] = [
        (&no_memory, "hit redis"),
        (&no_redis, "hit memory"),
        (&edges[0], "hit cache-api"),
        (&edges[1], "hit memory"),
        (&edges[2], "bypass rollout"),
        (&edges[3], "hit memory"),
    ];
    for (id, (site, outcome)) in (1..).zip(cases) {
        eventually(outcome, async || site.product(id).await.outcome() == outcome).await;
        let before = stack.product_queries();
        for answer in concurrently(1, (0..20).map(|_| site.product(id))).await {
            answer.expect(200);
        }
        assert_eq!(stack.product_queries(), before, "{outcome}");
    }
}
