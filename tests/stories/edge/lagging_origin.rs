//! `ORIGIN_LAG`: an API that reads from a replica.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use freshet_tests::*;
use serde_json::json;

use super::any_origin::A_DAY;

const LAG: Duration = Duration::from_secs(3);
const SETTING: (&str, &str) = ("ORIGIN_LAG", "3s");

/// Answers with the number of writes that are `LAG` old, under a validator that never changes.
struct Api {
    mock: Mock,
    writes: Arc<Mutex<Vec<Instant>>>,
}

impl Api {
    fn new() -> Self {
        let writes = Arc::<Mutex<Vec<Instant>>>::default();
        let on_replica = Arc::clone(&writes);
        let mock = Mock::new(move |seen| {
            let replayed = on_replica.lock().unwrap().partition_point(|at| at.elapsed() >= LAG);
            let headers = [A_DAY, ("xkey", "item"), ("etag", "\"same\"")];
            match seen.header("if-none-match") {
                "" => reply(200, &headers, replayed.to_string()),
                _ => reply(304, &[], ""),
            }
        });
        Self { mock, writes }
    }

    async fn write(&self, edge: &Site) -> Answer {
        self.writes.lock().unwrap().push(Instant::now());
        edge.purge(json!({ "tags": ["item"] })).await.expect(200)
    }
}

#[tokio::test]
async fn a_later_write_does_not_lengthen_the_life_of_an_answer_that_missed_an_earlier_one() {
    let (stack, api) = (Stack::with_log(), Api::new());
    let log = stack.origin();
    let edges = [(); 2].map(|()| stack.edge_over(&api.mock, &log, &[SETTING]));
    let [with_position, without] = &edges;
    let first = api.write(with_position).await;
    let committed = Instant::now();

    tokio::time::sleep(LAG * 3 / 4).await;
    let second = api.write(without).await;
    with_position.purge(json!({ "tags": ["other"] })).await.expect(200);
    concurrently(2, edges.iter().map(|edge| edge.get("/item"))).await;

    let answers = concurrently(20, (0..20).map(|_| with_position.get("/item").after(&first))).await;
    assert!(
        answers.iter().all(|answer| answer.text() != "0") && api.mock.calls() < 15,
        "{answers:?}"
    );
    tokio::time::sleep_until((committed + LAG + MAX_LAG).into()).await;
    assert_ne!(without.get("/item").await.text(), "0");
    assert_eq!(without.get("/item").after(&second).await.text(), "2");
}

#[tokio::test]
async fn one_read_on_a_new_isolate_leaves_an_entry_with_its_full_life() {
    let (stack, api) = (Stack::with_log(), Api::new());
    let log = stack.origin();
    let edge = stack.edge_over(&api.mock, &log, &[SETTING]);
    api.write(&log).await;
    edge.get("/item").await.expect(200);

    until_stored(&edge, 1).await;
    let later = edge.get("/item").await;
    assert!(later.cache_status().contains("hit; ttl=86") && later.text() == "1", "{later:?}");
}

#[tokio::test]
async fn a_read_that_goes_around_the_cache_waits_for_its_position_too() {
    let (stack, api) = (Stack::with_log(), Api::new());
    let log = stack.origin();
    let routes = ("ROUTES", r#"[{"path": "/ruled-out", "bypass": true}]"#);
    let edge = stack.edge_over(&api.mock, &log, &[SETTING, routes, ("CACHE_PERCENT", "0")]);
    let write = api.write(&edge).await;
    let reads = ["/item", "/ruled-out"].map(|path| edge.get(path).after(&write));
    let answers = concurrently(2, reads).await;
    assert_eq!(answers.iter().map(Answer::text).collect::<Vec<_>>(), ["1", "1"]);
}
