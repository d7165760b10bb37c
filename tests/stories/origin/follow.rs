//! `freshet follow`: purges for other caches.

use std::sync::{Arc, Mutex};

use freshet_tests::*;
use serde_json::{Value, json};
use xtask::process::Process;

fn follow(stack: &Stack, arguments: &[&str], output: &std::path::Path) -> Process {
    Process::start(
        "follow",
        &mut stack.origin_spec().command(&[&["follow"], arguments].concat()),
        output,
        || true,
    )
    .unwrap()
}

#[tokio::test]
async fn lines_resume_from_the_cursor_and_a_gap_purges_everything() {
    let stack = Stack::with_products(5);
    let (cursor, output) = (stack.scratch("cursor"), stack.scratch("lines"));
    let run_until_caught_up = async || {
        let mut follower = follow(&stack, &["--cursor", cursor.to_str().unwrap()], &output);
        let head = stack.psql("SELECT '-' || position FROM freshet_log.sequence(0, 0)");
        eventually("the cursor is saved", async || {
            std::fs::read_to_string(&cursor).is_ok_and(|saved| saved.trim().ends_with(&head))
        })
        .await;
        follower.crash();
        let lines: Vec<Value> = std::fs::read_to_string(&output)
            .unwrap()
            .lines()
            .map(|line| line.parse().unwrap())
            .collect();
        std::fs::remove_file(&output).unwrap();
        lines
            .iter()
            .map(|line| json!([line["tags"], line["urls"], line["all"], line["soft"]]))
            .collect::<Vec<_>>()
    };
    let everything = [json!([[], [], true, false])];
    assert_eq!(run_until_caught_up().await, everything);

    stack.psql("UPDATE products SET stock = stock + 1 WHERE id = 3");
    stack.freshet(&["purge", "--url", "https://shop.example/sale?page=2", "--soft"]);
    assert_eq!(
        run_until_caught_up().await,
        [json!([["product:3"], [], false, false]), json!([[], ["/sale"], false, true])]
    );

    stack.freshet(&["purge", "--tag", "trimmed"]);
    stack.freshet(&["purge", "--tag", "kept"]);
    stack.psql("UPDATE freshet_log.log SET at = at - interval '3 days'; SELECT freshet_log.tidy()");
    assert_eq!(run_until_caught_up().await, everything);
}

#[tokio::test]
async fn a_webhook_gets_each_purge_however_often_it_fails() {
    let stack = Stack::with_log();
    let delivered = Arc::new(Mutex::new(String::new()));
    let record = Arc::clone(&delivered);
    let hook = Mock::with_requests(move |seen, request| {
        let record = Arc::clone(&record);
        async move {
            let body = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
            let status = [200, 500, 302][seen.number % 3];
            record.lock().unwrap().push_str(if status == 200 {
                str::from_utf8(&body).unwrap()
            } else {
                ""
            });
            reply(status, &[("location", "/login")], "")
        }
    });
    let output = stack.scratch("follow.log");
    let _follower = follow(
        &stack,
        &["--webhook", &format!("{}/hook?key=hunter2", hook.url), "--webhook-secret", "hunter2"],
        &output,
    );
    eventually("it has started", async || hook.calls() > 0).await;

    stack.freshet(&["purge", "--tag", "article:1"]);
    eventually("the purge arrives", async || delivered.lock().unwrap().contains("article:1")).await;
    assert!(
        hook.seen()
            .iter()
            .all(|seen| seen.method == "POST" && seen.header("authorization") == "Bearer hunter2")
    );
    assert!(!std::fs::read_to_string(output).unwrap().contains("hunter2"));
}

#[tokio::test]
async fn with_no_origin_it_clears_what_it_has_sequenced() {
    let stack = Stack::with_products(5);
    let pending = || stack.psql("SELECT count(*) FROM freshet_log.pending");
    assert_ne!(pending(), "0");
    let _follower = follow(&stack, &[], &stack.scratch("lines"));
    eventually("nothing is pending", async || pending() == "0").await;
}
