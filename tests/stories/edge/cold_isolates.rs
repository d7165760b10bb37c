//! A new isolate in a data centre that has been running, while the log keeps moving.

use std::time::SystemTime;

use freshet_tests::*;
use serde_json::json;

fn checks(log: &Mock) -> usize {
    log.seen().iter().filter(|seen| seen.path == "/_freshet/log/check").count()
}

/// More purges than a new follower is told of: to it, as good as hours of writes.
async fn outrun_newcomers(origin: &Site) -> Answer {
    let purge = |batch| {
        let tags: Vec<_> = (0..100).map(|tag| format!("other:{batch}-{tag}")).collect();
        origin.purge(json!({ "tags": tags }))
    };
    concurrently(1, (0..12).map(purge)).await.pop().unwrap().expect(200)
}

/// Runs `story` while another product changes twenty times a second.
async fn under_writes(stack: &Stack, story: impl Future<Output = ()>) {
    let writes = async {
        let mut session = stack.session().await;
        loop {
            session.run("UPDATE products SET price = price + 1 WHERE id = 10").await;
            tokio::time::sleep(MAX_LAG / 20).await;
        }
    };
    tokio::select! { () = story => {}, () = writes => {} }
}

#[tokio::test]
async fn a_recent_entry_costs_one_catch_up_and_an_old_one_a_check_that_restamps_it() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let log = Mock::relaying(&origin);
    let mut edge = stack.edge_over(&origin, &log, &[("SHARED_SEGMENTS", "off")]);
    under_writes(&stack, async {
        edge.product(1).await.expect(200);
        edge.product(2).await.expect(200);
        until_stored(&edge, 2).await;

        edge.restart();
        let before = log.calls();
        assert_eq!(edge.product(1).await.outcome(), "hit cache-api");
        assert_eq!(log.calls(), before + 1);

        origin.patch(2, json!({ "price": 222 })).await.expect(200);
        outrun_newcomers(&origin).await;
        edge.restart();
        let (queries, restarted) = (stack.product_queries(), SystemTime::now());
        assert_eq!(edge.product(1).await.outcome(), "hit cache-api");
        assert_eq!((checks(&log), stack.product_queries()), (1, queries));

        until_stored_since(&edge, 1, restarted).await;
        edge.restart();
        assert_eq!(edge.product(1).await.outcome(), "hit cache-api");
        assert_eq!(checks(&log), 1, "the stored entry has the later stamp");
        assert_eq!(edge.product(2).await.price(), 222);
    })
    .await;
}

#[tokio::test]
async fn a_relay_that_remembers_answers_the_check_itself() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let log = Mock::relaying(&origin);
    let variables = [("LOG_URL", &*log.url), ("SHARED_SEGMENTS", "off"), ("RELAY_AWAKE", "1m")];
    let edge = stack.edge_with_watched_relays(&origin.url, &variables);
    under_writes(&stack, async {
        edge.warm("/products/1").await;
        until_stored(&edge, 1).await;
        let last = outrun_newcomers(&origin).await;

        let recalled = edge.product(1).on_isolate("new").after(&last).await;
        assert_eq!(recalled.outcome(), "hit cache-api");
        let kinds = edge.relay_questions("kind").await;
        assert_eq!((kinds.iter().filter(|kind| *kind == "Check").count(), checks(&log)), (1, 0));
    })
    .await;
}

#[tokio::test]
async fn a_new_isolate_starts_from_a_neighbours_segment_until_that_is_too_old() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let edge = stack.edge_with_watched_relays(&origin.url, &[]);
    edge.warm("/products/1").await;
    until_stored(&edge, 1).await;

    let mut isolates = 0..;
    eventually("a new isolate has needed no poll", async || {
        let before = edge.relay_questions("kind").await.len();
        let read = edge.product(1).on_isolate(&isolates.next().unwrap().to_string()).await;
        assert_eq!(read.outcome(), "hit cache-api");
        edge.relay_questions("kind").await.len() == before
    })
    .await;

    stack.psql("UPDATE products SET price = 111 WHERE id = 1");
    past_the_bound().await;
    assert_eq!(edge.product(1).on_isolate("last").await.price(), 111);
}

#[tokio::test]
async fn a_lone_commit_reaches_a_busy_isolate_that_presents_no_position() {
    let stack = Stack::with_products(10);
    let origin = stack.origin();
    let (edge, mut session) = (stack.edge(&origin), stack.session().await);
    let mut lags = Vec::new();
    for price in 1..=40 {
        concurrently(1, (0..100 + price * 3).map(|_| edge.product(1))).await;
        session.run(&format!("UPDATE products SET price = {price} WHERE id = 1")).await;
        let committed = std::time::Instant::now();
        loop {
            let is_overdue = committed.elapsed() > MAX_LAG;
            if edge.product(1).await.price() == price {
                break;
            }
            assert!(!is_overdue);
        }
        lags.push(committed.elapsed());
    }
    lags.sort();
    println!("a commit showed after {:?} at the median and {:?} at most", lags[20], lags[39]);
}
