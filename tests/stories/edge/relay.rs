//! Relays between isolates and the origin.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use freshet_tests::*;
use serde_json::json;

/// So that every catch-up leaves the data centre.
const NO_SEGMENTS: (&str, &str) = ("SHARED_SEGMENTS", "off");

/// The polls that somebody had to wait for.
fn catch_ups(log: &Mock) -> usize {
    log.seen().iter().filter(|seen| seen.path.contains("sync=true")).count()
}

async fn wake_the_relay(edge: &Site, log: &Mock) {
    eventually("the relay follows the log", async || {
        edge.product(1).await.expect(200);
        log.calls() > catch_ups(log) + 1
    })
    .await;
}

/// Lets the isolate's last poll end, and its view age past the bound.
async fn idle() {
    past_the_bound().await;
    past_the_bound().await;
}

#[tokio::test]
async fn an_idle_isolate_catches_up_from_its_relay_and_not_from_a_distant_origin() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let log = Mock::relaying(&origin);
    let link = Proxy::to(log.port);
    link.add_round_trip(Duration::from_millis(150));

    for (relays, trips_to_the_origin, price) in [("on", 0, 111), ("off", 1, 222)] {
        let variables = [("LOG_URL", &*link.url()), ("RELAYS", relays), ("RELAY_AWAKE", "1m")];
        let edge = stack.edge_with(&origin.url, &variables);
        edge.warm("/products/2").await;
        wake_the_relay(&edge, &log).await;
        origin.patch(2, json!({ "price": price })).await.expect(200);

        // A stall of the machine can age even the relay's view.
        eventually("an idle isolate's read costs what it should", async || {
            idle().await;
            let (before, began) = (catch_ups(&log), Instant::now());
            assert_eq!(edge.product(1).await.outcome(), "hit memory");
            println!("with relays {relays}, the idle isolate answered in {:?}", began.elapsed());
            catch_ups(&log) - before == trips_to_the_origin
        })
        .await;
        assert_eq!(edge.product(2).await.price(), price);
    }
}

#[tokio::test]
async fn a_position_that_the_relay_lacks_goes_through_to_the_origin() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let log = Mock::relaying(&origin);
    let edge = stack.edge_with_watched_relays(&origin.url, &[("LOG_URL", &log.url)]);
    edge.product(1).await.expect(200);

    let write = origin.patch(1, json!({ "price": 111 })).await;
    assert_eq!(edge.product(1).after(&write).await.price(), 111);
    assert_eq!(catch_ups(&log), 2);

    let (began, never) = (Instant::now(), format!("{}000", write.position()));
    let reads = (0..200).map(|_| edge.product(1).header("freshet-min-position", &never));
    assert!(concurrently(50, reads).await.iter().all(|answer| answer.status == 503));
    assert!(catch_ups(&log) as u128 <= 3 + began.elapsed().as_millis() / 10);
}

#[tokio::test]
async fn the_bound_holds_when_a_relay_restarts_fails_or_hangs() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let log = Mock::relaying(&origin);
    let edge = stack.edge_with_watched_relays(&origin.url, &[("LOG_URL", &log.url), NO_SEGMENTS]);
    edge.warm("/products/2").await;

    for (price, mishap) in [(111, "restart"), (222, "break"), (333, "hang")] {
        edge.relays("mend").await;
        let asked = edge.relay_questions("kind").await.len();
        eventually("the isolate asks its relay", async || {
            edge.product(1).await.expect(200);
            edge.relay_questions("kind").await.len() > asked + 1
        })
        .await;

        edge.relays(mishap).await;
        stack.psql(&format!("UPDATE products SET price = {price} WHERE id = 1"));
        past_the_bound().await;
        assert_eq!(edge.product(1).await.price(), price, "{mishap}");
        assert_eq!(edge.product(2).await.outcome(), "hit memory", "{mishap}");
    }
}

#[tokio::test]
async fn a_relay_sleeps_when_nobody_asks() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let log = Mock::relaying(&origin);
    let edge = stack.edge_over(&origin, &log, &[("RELAY_AWAKE", "1s")]);
    wake_the_relay(&edge, &log).await;

    let is_silent = async || {
        let before = log.calls();
        past_the_bound().await;
        log.calls() == before
    };
    eventually("the relay has stopped polling", is_silent).await;

    origin.patch(1, json!({ "price": 111 })).await.expect(200);
    let before = log.calls();
    assert_eq!(edge.product(1).await.price(), 111);
    past_the_bound().await;
    assert_eq!(log.calls(), before + 1, "a lone read does not wake it");
}

#[tokio::test]
async fn switched_off_no_relay_is_asked() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let edge = stack.edge_with_watched_relays(&origin.url, &[("RELAYS", "off")]);
    edge.warm("/products/1").await;
    let write = origin.patch(1, json!({ "price": 111 })).await;
    assert_eq!(edge.product(1).after(&write).await.price(), 111);
    assert_eq!(edge.relay_questions("name").await, [""; 0]);
}

#[tokio::test]
async fn isolates_spread_over_their_regions_shards_and_each_keeps_to_one() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let edge = stack.edge_with_watched_relays(&origin.url, &[("RELAY_SHARDS", "3"), NO_SEGMENTS]);
    let cf = json!({ "continent": "EU", "country": "PT", "longitude": "-9.1" }).to_string();
    let read = |isolate: &str| edge.product(1).on_isolate(isolate).header("test-cf", &cf);
    let names = async || BTreeSet::from_iter(edge.relay_questions("name").await);

    for price in 1..=5 {
        let write = origin.patch(1, json!({ "price": price })).await;
        assert_eq!(read("first").after(&write).await.price(), price);
    }
    assert_eq!(names().await.len(), 1);

    for isolate in 0..40 {
        assert_eq!(read(&isolate.to_string()).await.price(), 5);
    }
    assert_eq!(names().await.len(), 3);
    assert!(edge.relay_questions("hint").await.iter().all(|hint| hint == "weur"));
}
