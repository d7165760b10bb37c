//! No promise depends on two machines agreeing about the time.

use freshet_tests::*;
use serde_json::json;

const OFFSETS: [i64; 2] = [15 * 60, -15 * 60];

/// The environment of a process whose wall clock is wrong by this many seconds.
fn wrong_by(seconds: i64) -> [(String, String); 3] {
    [
        ("LD_PRELOAD", xtask::tools::libfaketime().unwrap().display().to_string()),
        ("FAKETIME", format!("{seconds:+}")),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".to_owned()),
    ]
    .map(|(name, value)| (name.to_owned(), value))
}

/// Shows by its `Date` that the server's clock is as wrong as it was meant to be.
#[track_caller]
fn assert_wrong_by(seconds: i64, stack: &Stack, answer: &Answer) {
    let date = answer.header("date");
    let ahead =
        stack.psql(&format!("SELECT extract(epoch FROM '{date}'::timestamptz - now())::int"));
    assert!((ahead.parse::<i64>().unwrap() - seconds).abs() < 60, "{ahead} s ahead");
}

async fn stops_claiming_freshness_and_converges(stack: &Stack, site: &Site, link: &Proxy) {
    let old = site.warm("/products/1").await.price();
    link.cut();
    stack.psql("UPDATE products SET price = price + 1");
    past_the_bound().await;
    let during = site.product(1).await;
    assert_eq!((during.outcome().as_str(), during.price()), ("stale unverified", old));

    link.restore();
    assert_eq!(site.warm("/products/1").await.price(), old + 1);
}

#[tokio::test]
async fn an_origin_whose_clock_is_15_minutes_wrong_keeps_the_bound() {
    let stack = Stack::with_products(1);
    let (link, right) = (Proxy::to(stack.postgres.spec.port), stack.origin());
    let mut wrong = stack.origin_with(&[("DATABASE_URL", &stack.database_url_via(link.port))]);
    for offset in OFFSETS {
        wrong.spec.variables.extend(wrong_by(offset));
        wrong.restart();
        assert_wrong_by(offset, &stack, &wrong.get("/_freshet/health").await);
        stops_claiming_freshness_and_converges(&stack, &wrong, &link).await;

        // Each takes from Redis what the other stored, by the other's clock.
        for (price, writer, reader) in [(111, &right, &wrong), (222, &wrong, &right)] {
            let write = writer.patch(1, json!({ "price": price })).await;
            assert_eq!(reader.product(1).after(&write).await.price(), price);
            assert_eq!(reader.warm("/products/1").await.price(), price);
        }
    }
}

#[tokio::test]
async fn an_edge_whose_clock_is_set_15_minutes_wrong_keeps_the_bound() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    let link = Proxy::to(origin.spec.port);
    let edge = stack.edge_with_settable_clock(&link.url());
    let set_clock = async |offset: i64| {
        assert_wrong_by(offset, &stack, &edge.get(&format!("/_clock/{offset}")).await);
    };
    for offset in OFFSETS {
        edge.warm("/products/1").await;
        set_clock(offset).await;
        stops_claiming_freshness_and_converges(&stack, &edge, &link).await;
    }

    // Set back in the middle of an outage, it must not make an old view look new.
    link.cut();
    stack.psql("UPDATE products SET price = 111");
    past_the_bound().await;
    set_clock(2 * OFFSETS[1]).await;
    let during = edge.product(1).await;
    assert!(!during.is_fresh_hit(), "{during:?}");
    link.restore();
    assert_eq!(edge.warm("/products/1").await.price(), 111);
}
