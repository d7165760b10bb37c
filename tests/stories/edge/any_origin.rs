//! In front of someone else's API: tags, rules and writes.

use std::time::Instant;

use freshet_tests::*;
use serde_json::json;

pub const A_DAY: (&str, &str) = ("cache-control", "max-age=86400");

#[tokio::test]
async fn tags_come_from_each_of_the_usual_headers() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| {
        reply(
            200,
            &[A_DAY, ("etag", "\"never-changes\""), (&seen.path[1..], seen.header("x-tags"))],
            seen.number.to_string(),
        )
    });
    let edge = stack.edge_over(&api, &log, &[]);
    let mut headers = vec![
        ("cache-groups", r#""a", "city:S%C3%A3o""#),
        ("surrogate-key", "a city:S%C3%A3o"),
        ("xkey", "a, city:S%C3%A3o"),
    ];
    // Cloudflare removes this one before a worker sees it.
    headers.extend((!imitates_production()).then_some(("cache-tag", "a,city:S%C3%A3o")));

    for (header, tags) in headers {
        let read = || edge.get(&format!("/{header}")).header("x-tags", tags);
        let first = read().await;
        let unrelated = log.purge(json!({ "tags": ["b"] })).await;
        assert_eq!(read().after(&unrelated).await.body, first.body, "{header}");
        let related = log.purge(json!({ "tags": ["city:São"] })).await;
        assert_ne!(read().after(&related).await.body, first.body, "{header}");
        assert_eq!(
            api.last().header("if-none-match"),
            "",
            "the origin's validators may not have changed with the data"
        );
    }
}

#[tokio::test]
async fn a_response_whose_tags_cannot_all_be_kept_is_not_stored() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| {
        let tags =
            |count| (0..count).map(|number| format!("t{number}")).collect::<Vec<_>>().join(" ");
        let (name, value) = match seen.path.as_str() {
            "/most" => ("surrogate-key", tags(1000)),
            "/many" => ("surrogate-key", tags(1001)),
            "/long" => ("surrogate-key", "x".repeat(1025)),
            _ => ("cache-groups", "\"unclosed".to_owned()),
        };
        reply(200, &[A_DAY, (name, &value)], "body")
    });
    let edge = stack.edge_over(&api, &log, &[]);
    edge.warm("/most").await;
    for (path, why) in
        [("/many", "too-many-tags"), ("/long", "malformed-tags"), ("/broken", "malformed-tags")]
            .repeat(2)
    {
        let answer = edge.get(path).await;
        assert_eq!((answer.outcome(), answer.text()), (format!("uri-miss {why}"), "body"));
    }
}

#[tokio::test]
async fn rules_give_tags_lifetimes_and_bypasses_to_an_origin_that_has_none() {
    let stack = Stack::with_log();
    stack.psql(
        "CREATE TABLE articles (id int, author int); INSERT INTO articles VALUES (7, 1), (8, 2)",
    );
    stack.freshet(&["watch", "articles", "--tag", "article:{id}"]);
    let log = stack.origin();
    let api =
        Mock::new(|seen| reply(200, &[], json!({ "id": 7, "number": seen.number }).to_string()));
    let routes = json!([
        { "path": "/*", "ignore_params": ["utm_*"], "strip_cookies": ["_ga"] },
        { "path": "/articles/{id:int}", "tags": ["article:{id}"], "ttl": "1day" },
        { "path": "/by-slug/{slug}", "tags": ["article:{$.id}"], "ttl": "1day" },
        { "path": "/by-slug/secret", "bypass": true },
    ]);
    let edge = stack.edge_over(&api, &log, &[("ROUTES", &routes.to_string())]);

    edge.get("/articles/007?utm_source=mail").header("cookie", "_ga=1").await.expect(200);
    assert_eq!((api.last().path.as_str(), api.last().header("cookie")), ("/articles/007", ""));
    assert!(edge.get("/articles/007").header("cookie", "_ga=2").await.is_fresh_hit());
    edge.warm("/articles/8").await;
    edge.warm("/by-slug/hello").await;
    assert_eq!(edge.get("/by-slug/secret").await.outcome(), "bypass rule");
    assert_eq!(edge.get("/other").await.outcome(), "uri-miss no-lifetime");

    stack.psql("UPDATE articles SET author = 3 WHERE id = 7");
    past_the_bound().await;
    let answers = concurrently(
        1,
        ["/articles/007", "/by-slug/hello", "/articles/8"].map(|path| edge.get(path)),
    )
    .await;
    assert_eq!(answers.iter().map(Answer::is_fresh_hit).collect::<Vec<_>>(), [false, false, true]);

    let broken = stack.edge_over(&api, &log, &[("ROUTES", r#"[{"path": "/a", "ttl": "soon"}]"#)]);
    assert!(broken.get("/a").await.expect(500).text().contains("ROUTES[0].ttl"));
}

#[tokio::test]
async fn a_write_gets_a_position_and_invalidates_here_at_once_and_elsewhere_through_the_log() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| match (seen.method.as_str(), seen.path.as_str()) {
        ("GET", "/grouped") => reply(200, &[A_DAY, ("cache-groups", "\"scripts\"")], ""),
        ("GET", _) => reply(200, &[A_DAY], ""),
        ("DELETE", _) => reply(403, &[], ""),
        _ => reply(
            201,
            &[
                ("location", "created"),
                ("content-location", "https://elsewhere.example/spared"),
                ("cache-group-invalidation", "\"scripts\""),
            ],
            "",
        ),
    });
    let (here, elsewhere) = (stack.edge_over(&api, &log, &[]), stack.edge_over(&api, &log, &[]));
    let paths = ["/items?page=2", "/created", "/grouped", "/spared"];
    for path in paths {
        here.warm(path).await;
        elsewhere.warm(path).await;
    }
    assert_eq!(here.call("DELETE", "/spared").await.expect(403).header("freshet-position"), "");

    let write = here.call("POST", "/items").body("{}").await.expect(201);
    for path in paths {
        let hits = (
            here.get(path).await.is_fresh_hit(),
            elsewhere.get(path).after(&write).await.is_fresh_hit(),
        );
        assert_eq!(hits, (path == "/spared", path == "/spared"), "{path}");
    }
}

#[tokio::test]
async fn freshets_secrets_never_reach_someone_elses_origin() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| reply(200, &[A_DAY], seen.number.to_string()));
    // The second has no LOG_URL, and so takes the API for the log.
    let (configured, forgetful) =
        (stack.edge_over(&api, &log, &[]), stack.edge_with(&api.url, &[]));
    configured.purge(json!({ "all": true })).await.expect(200);
    assert!(
        forgetful.purge(json!({ "all": true })).await.expect(502).text().contains("set LOG_URL")
    );
    for edge in [&configured, &forgetful] {
        edge.call("POST", "/a").await.expect(200);
        edge.get("/a").await.expect(200);
    }
    assert!(!forgetful.get("/a").await.is_fresh_hit(), "with no log, nothing is trusted");
    assert!(api.seen().iter().all(|seen| seen.header("authorization").is_empty()));
}

#[tokio::test]
async fn an_edge_behind_its_origins_feed_version_stops_caching() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    let upgraded = Mock::rewriting(&origin, |feed| feed.replace("\"version\":1", "\"version\":2"));
    let edge = stack.edge_over(&origin, &upgraded, &[]);
    for price in 1..=3 {
        origin.patch(1, json!({ "price": price })).await.expect(200);
        assert_eq!(edge.product(1).await.price(), price);
    }
    eventually("the edge has said why", async || edge.log().contains("the feed has version 2"))
        .await;
}

#[tokio::test]
async fn with_the_log_down_no_304_renews_an_entry_and_a_write_still_waits_everywhere() {
    let stack = Stack::with_log();
    let mut log = stack.origin();
    let api = Mock::new(|seen| match seen.header("if-none-match") {
        "" => reply(200, &[A_DAY, ("etag", "\"never-changes\"")], seen.number.to_string()),
        _ => reply(304, &[], ""),
    });
    let edge = stack.edge_over(&api, &log, &[]);
    let before = edge.warm("/a").await;
    log.crash();

    let began = Instant::now();
    edge.call("POST", "/b").header("freshet-wait", "everywhere").await.expect(200);
    assert!(began.elapsed() >= MAX_LAG, "{:?}", began.elapsed());
    assert_ne!(edge.get("/a").await.body, before.body);
}
