//! Following one request through the tiers.

use freshet_tests::*;
use serde_json::Value;

const TRACEPARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[tokio::test]
async fn a_request_keeps_its_id_and_its_trace_from_edge_to_origin() {
    let stack = Stack::with_products(5);
    let origin = stack.origin_with(&[("FRESHET_LOG_REQUESTS", "true")]);
    let edge = stack.edge(&origin);

    let miss = edge.get("/products/1?key=hush").header("traceparent", TRACEPARENT).await;
    let (id, log) = (miss.header("x-request-id"), origin.log());
    let mut lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let line = lines.find(|line| line["request_id"] == id).expect(&log);
    assert_eq!([&line["path"], &line["traceparent"]], ["/products/1", TRACEPARENT]);
    assert!(!log.contains("hush") && !log.contains(EDGE_TOKEN));

    let timings = miss.headers.get_all("server-timing").iter();
    let timings: Vec<_> = timings.flat_map(|value| value.to_str().unwrap().split(", ")).collect();
    let tiers: Vec<_> =
        timings.iter().map(|member| member.split_once(";dur=").unwrap().0).collect();
    assert_eq!(tiers, ["freshet-origin", "freshet-edge"]);

    let hit = edge.warm("/products/1?key=hush").await;
    assert_ne!(hit.header("x-request-id"), id, "an id belongs to a request, not to an entry");
    assert!(!hit.header("server-timing").contains("freshet-origin"));

    let named = edge.product(2).header("x-request-id", "order-17").await;
    assert_eq!(named.header("x-request-id"), "order-17");
    let unfit = edge.product(3).header("x-request-id", &"x".repeat(200)).await;
    assert_eq!(unfit.header("x-request-id").len(), 16);
}

#[tokio::test]
async fn by_default_only_failures_are_logged() {
    let mut stack = Stack::with_products(5);
    let origin = stack.origin();
    origin.product(1).header("x-request-id", "went-well").await.expect(200);
    stack.postgres.crash();
    origin.product(2).header("x-request-id", "went-badly").await.expect(503);
    assert!(origin.log().contains("went-badly") && !origin.log().contains("went-well"));
}

#[tokio::test]
async fn both_tiers_show_an_entrys_tags_and_stamp_when_asked() {
    let stack = Stack::with_products(5);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    for site in [&*origin, &*edge] {
        assert_eq!(site.warm("/products/1").await.header("freshet-tags"), "");
        let inspected = site.product(1).header("freshet-inspect", "1").await;
        assert_eq!(inspected.outcome(), "hit memory");
        assert_eq!(inspected.header("freshet-tags"), "product:1");
        assert_ne!(inspected.header("freshet-stamp"), "");
    }
}
