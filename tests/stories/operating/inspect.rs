//! `freshet inspect`: why am I seeing this?

use freshet_tests::*;
use serde_json::{Value, json};

use super::{run, text};

fn inspect(stack: &Stack, site: &Site, path: &str) -> Value {
    let url = format!("{}{path}", site.url);
    serde_json::from_str(&stack.freshet(&["inspect", &url, "--json"])).unwrap()
}

fn history<'a>(inspection: &'a Value, tag: &str) -> &'a Value {
    let tags = inspection["tags"].as_array().unwrap();
    tags.iter().find(|own| own["tag"] == tag).unwrap_or_else(|| panic!("no {tag}: {inspection:#}"))
}

#[tokio::test]
async fn it_names_the_tier_the_stamp_and_each_tags_last_purge() {
    let mut stack = Stack::with_products(3);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    let write = origin.patch(1, json!({ "price": 5 })).await.expect(200);

    assert_eq!(inspect(&stack, &origin, "/products/2")["tier"], "postgres");
    assert_eq!(inspect(&stack, &origin, "/products/2")["tier"], "origin memory");
    let mut hit = Value::Null;
    eventually("the edge has a hit", async || {
        hit = inspect(&stack, &edge, "/products/1");
        hit["tier"] == "edge memory"
    })
    .await;
    assert_eq!(hit["stamp"], write.position());
    assert!(hit["age_seconds"].is_u64() && hit["ttl_seconds"].as_i64() > Some(3600), "{hit:#}");
    let product = history(&hit, "product:1");
    assert_eq!(product["last_purge"]["position"], write.position());
    assert_eq!(product["purged_after_stamp"], false);

    let wide = origin.purge(json!({ "tags": ["product:*"], "soft": true })).await;
    let stale = inspect(&stack, &origin, "/products/1");
    assert!(stale["explanation"][0].as_str().unwrap().contains("refreshing"), "{stale:#}");
    let product = history(&stale, "product:1");
    assert_eq!(product["last_purge"]["tag"], "product:*");
    assert_eq!(product["purged_after_stamp"], true);

    let by_path = run(&stack, &[("EDGE_URL", &edge.url)], &["inspect", "/products/1"]);
    let printed = text(&by_path.stdout);
    assert!(printed.starts_with("The edge"), "{printed}");
    assert!(printed.contains(&format!("at {}, by product:*, soft", wide.position())), "{printed}");

    origin.warm("/products/2").await;
    stack.postgres.stop();
    eventually("the outage shows", async || {
        let outage = inspect(&stack, &origin, "/products/2");
        assert_eq!(outage["has_history"], false);
        outage["tier"] == "origin unverified"
    })
    .await;
}

#[tokio::test]
async fn it_explains_someone_elses_api_and_sends_it_no_secret() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| {
        let own = match &*seen.path {
            "/session" => ("set-cookie", "id=1"),
            _ => ("surrogate-key", "city:S%C3%A3o nul:%00"),
        };
        reply(200, &[("cache-control", "max-age=86400"), own], "body")
    });
    let edge = stack.edge_over(&api, &log, &[]);
    let purge = log.purge(json!({ "tags": ["city:São"], "urls": ["/cities"] })).await;

    let tagged = inspect(&stack, &edge, "/cities");
    assert_eq!(tagged["tier"], "api");
    for tag in ["city:S%C3%A3o", "url:/cities"] {
        assert_eq!(history(&tagged, tag)["last_purge"]["position"], purge.position());
    }
    let refused = inspect(&stack, &edge, "/session");
    assert_eq!(
        refused["explanation"],
        json!(["The edge stored nothing: the answer sets a cookie."])
    );

    let direct = stack.freshet(&["inspect", &api.url, "-H", "Accept-Language: de"]);
    assert!(direct.contains("no Cache-Status"), "{direct}");
    assert_eq!(api.last().header("accept-language"), "de");
    assert!(api.seen().iter().all(|seen| seen.header("authorization").is_empty()));

    for (arguments, complaint) in [
        (&["inspect", "products/1"][..], "http or https URL"),
        (&["inspect", "/products/1"], "needs EDGE_URL or ORIGIN_URL"),
        (&["inspect", &api.url, "-H", "no colon"], "NAME: VALUE"),
    ] {
        assert!(stack.freshet_fails(arguments).contains(complaint), "{arguments:?}");
    }
}
