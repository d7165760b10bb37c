//! Nothing private crosses, and no client can poison or hammer the cache.

use std::sync::Arc;
use std::time::Instant;

use freshet_tests::*;
use serde_json::json;
use tokio::sync::Barrier;

use super::any_origin::A_DAY;

#[tokio::test]
async fn private_answers_are_not_shared_and_their_readers_do_not_queue() {
    const READERS: usize = 10;
    let stack = Stack::with_log();
    let log = stack.origin();
    let all_at_once = Arc::new(Barrier::new(READERS));
    let api = Mock::with_requests(move |seen, _| {
        let all_at_once = Arc::clone(&all_at_once);
        async move {
            if seen.header("x-together") == "yes" {
                all_at_once.wait().await;
            }
            let headers: &[_] = match seen.path.as_str() {
                "/set-cookie" => &[A_DAY, ("set-cookie", "a=1"), ("set-cookie", "b=2")],
                "/private" => &[("cache-control", "private, max-age=60")],
                "/no-store" => {
                    &[("cache-control", "no-store"), ("cdn-cache-control", "max-age=60")]
                }
                "/no-cache" => &[("cache-control", "no-cache")],
                _ => &[("last-modified", "Mon, 01 Jan 2001 00:00:00 GMT")],
            };
            reply(200, headers, seen.header("x-reader").to_owned())
        }
    });
    let edge = stack.edge_over(&api, &log, &[]);
    // The second time, the origin answers only once every reader has reached it.
    for (path, together) in ["/set-cookie", "/private", "/no-store", "/no-cache", "/no-lifetime"]
        .into_iter()
        .flat_map(|path| [(path, "no"), (path, "yes")])
    {
        let calls = (0..READERS).map(|reader| {
            edge.get(path).header("x-reader", &reader.to_string()).header("x-together", together)
        });
        for (reader, answer) in concurrently(READERS, calls).await.into_iter().enumerate() {
            assert_eq!(answer.text(), reader.to_string(), "{path}");
        }
    }
    assert_eq!(edge.get("/set-cookie").await.headers.get_all("set-cookie").iter().count(), 2);
}

#[tokio::test]
async fn signed_in_and_anonymous_readers_share_only_what_is_public() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| {
        let lifetime =
            if seen.path == "/public" { ("cache-control", "public, max-age=60") } else { A_DAY };
        reply(
            200,
            &[lifetime],
            ["authorization", "cookie", "x-api-key"].map(|name| seen.header(name)).concat(),
        )
    });
    let edge = stack.edge_over(&api, &log, &[]);
    for header in ["authorization", "cookie", "x-api-key"] {
        let (path, readers) = (format!("/{header}"), ["ann=1", "", "bob=1", "", "ann=1"].repeat(4));
        let call = |who: &&str| {
            if who.is_empty() { edge.get(&path) } else { edge.get(&path).header(header, who) }
        };
        for width in [20, 1] {
            let answers = concurrently(width, readers.iter().map(call)).await;
            assert_eq!(answers.iter().map(Answer::text).collect::<Vec<_>>(), readers);
        }
        assert!(edge.get(&path).await.is_fresh_hit());
    }
    edge.warm("/public").await;
    assert!(edge.get("/public").header("cookie", "ann=1").await.is_fresh_hit());
}

#[tokio::test]
async fn whatever_changes_the_origins_answer_changes_the_key() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| {
        reply(200, &[A_DAY], format!("{}{}", seen.header("x-forwarded-host"), seen.path))
    });
    let edge = stack.edge_over(&api, &log, &[]);
    for round in 0..2 {
        for (host, path) in ["a.example", "b.example"].into_iter().flat_map(|host| {
            ["/a/b", "/a%2Fb", "/a//b", "/A/b", "/a/b?x=1&y", "/a/b?y&x=1"].map(|path| (host, path))
        }) {
            let answer = edge.get(path).header("host", host).await;
            assert_eq!(
                (answer.text(), answer.is_fresh_hit()),
                (format!("{host}{path}").as_str(), round > 0)
            );
        }
    }
}

#[tokio::test]
async fn each_variant_gets_its_own_and_one_purge_clears_them_all() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| {
        reply(
            200,
            &[A_DAY, ("vary", "Accept-Language, Origin")],
            format!("{} {}", seen.header("accept-language"), seen.header("origin")),
        )
    });
    let mut edge = stack.edge_over(&api, &log, &[]);
    let variants =
        [("en", "https://a.example"), ("de", "https://a.example"), ("en", "https://b.example")]
            .repeat(5);
    let read_all = async |edge: &Site| {
        let calls = variants.iter().map(|(language, origin)| {
            edge.get("/page").header("accept-language", language).header("origin", origin)
        });
        for (answer, (language, origin)) in concurrently(15, calls).await.iter().zip(&variants) {
            assert_eq!(answer.text(), format!("{language} {origin}"));
        }
        api.calls()
    };
    assert_eq!((read_all(&edge).await, read_all(&edge).await), (3, 3));
    until_stored(&edge, 3).await;
    edge.restart();
    assert_eq!(read_all(&edge).await, 3);
    edge.purge(json!({ "urls": ["/page"] })).await.expect(200);
    assert_eq!(read_all(&edge).await, 6);

    // The origin never sees a header that `Connection` names, so this is no answer in French.
    let french = || edge.get("/other").header("accept-language", "fr");
    french().header("connection", "Accept-Language").await.expect(200);
    assert_eq!(french().await.text(), "fr ");
}

#[tokio::test]
async fn request_headers_neither_poison_nor_bypass() {
    let stack = Stack::with_log();
    let log = stack.origin();
    let api = Mock::new(|seen| {
        reply(if seen.header("x-upsetting").is_empty() { 200 } else { 400 }, &[A_DAY], "whole")
    });
    let edge = stack.edge_over(&api, &log, &[]);
    edge.get("/a").header("x-upsetting", "yes").await.expect(400);
    edge.get("/a").await.expect(200);

    let sent = [
        ("x-forwarded-host", "evil.example"),
        ("x-original-url", "/admin"),
        ("x-http-method-override", "DELETE"),
        ("forwarded", "host=evil.example"),
        ("range", "bytes=0-0"),
        ("if-none-match", "\"x\""),
        ("x-hop", "1"),
    ];
    let call = sent.iter().fold(edge.get("/b"), |call, (name, value)| call.header(name, value));
    assert_eq!(
        call.header("connection", "x-hop")
            .header("cf-connecting-ip", "203.0.113.7")
            .await
            .expect(206)
            .text(),
        "w"
    );
    let seen = api.last();
    assert!(sent.iter().all(|(name, value)| seen.header(name) != *value), "{seen:?}");
    assert_eq!(seen.header("x-forwarded-for"), "203.0.113.7");

    for (name, value) in [
        ("cache-control", "no-cache"),
        ("pragma", "no-cache"),
        ("freshet-stamp", "x"),
        ("upgrade", "h2c"),
    ] {
        let answer = edge.get("/b").header(name, value).await;
        assert!(answer.is_fresh_hit() && answer.text() == "whole", "{name}: {answer:?}");
    }
}

#[tokio::test]
async fn a_forged_position_gets_a_503_and_costs_no_more_than_a_few_polls() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    let log = Mock::relaying(&origin);
    let edge = stack.edge_over(&origin, &log, &[]);
    let epoch = edge.patch(1, json!({ "price": 1 })).await.position()[..16].to_owned();
    edge.warm("/products/1").await;
    let (began, queries) = (Instant::now(), stack.product_queries());

    for site in [&*edge, &*origin] {
        let forged = |number: u64| {
            if number.is_multiple_of(2) {
                format!("{epoch}-{}", 1000 + number)
            } else {
                format!("{number:016x}-1")
            }
        };
        let answers = concurrently(
            100,
            (0..500).map(|number| site.product(1).header("freshet-min-position", &forged(number))),
        )
        .await;
        assert!(answers.iter().all(|answer| answer.status == 503));
        site.product(1).header("freshet-min-position", "nonsense").await.expect(400);
        assert!(site.product(1).await.is_fresh_hit());
    }
    assert_eq!(stack.product_queries(), queries);
    assert!(
        log.calls() as f64 <= 10.0 + 120.0 * began.elapsed().as_secs_f64(),
        "{} polls",
        log.calls()
    );
}

#[tokio::test]
async fn endless_distinct_urls_neither_reach_postgres_nor_flush_what_is_hot() {
    let stack = Stack::with_products(2);
    let origin = stack.origin();
    let edge = stack.edge_with(&origin.url, &[("MEMORY_MB", "1"), ("DROP_PUTS", "true")]);
    for round in 0..10 {
        edge.warm("/products/1").await;
        concurrently(
            8,
            (0..100).map(|number| edge.get(&format!("/products/2?junk={round}-{number}"))),
        )
        .await;
        assert_eq!(edge.product(1).await.outcome(), "hit memory");
    }
    assert_eq!(stack.product_queries(), 2);
}
