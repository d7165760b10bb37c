//! The origin as a server: secrets, TLS, slow clients and shutdown.

use freshet_tests::*;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use xtask::process::{Signal, accepts_connections};
use xtask::services::Origin;

#[tokio::test]
async fn a_secret_is_rotated_with_both_valid_in_between() {
    const NEW: &str = "the-new-staff-secret";
    let stack = Stack::with_products(1);
    let nodes = [TOKEN, &format!("{TOKEN},{NEW}"), NEW]
        .map(|secrets| stack.origin_with(&[("FRESHET_TOKEN", secrets)]));
    for (secret, expected) in
        [(TOKEN, [200, 200, 401]), (NEW, [401, 200, 200]), (&NEW[..19], [401; 3])]
    {
        let answers = concurrently(
            1,
            nodes.iter().map(|node| node.call("PATCH", "/products/1").bearer(secret).body("{}")),
        )
        .await;
        assert_eq!(answers.iter().map(|answer| answer.status).collect::<Vec<_>>(), expected);
    }
    assert!(nodes.iter().all(|node| !node.log().contains("secret")));
}

#[tokio::test]
async fn sigterm_lets_a_request_in_progress_finish() {
    let stack = Stack::with_products(1);
    let mut origin = stack.origin();
    let mut blocker = stack.session().await;
    blocker.run("BEGIN; SELECT FROM products FOR UPDATE").await;
    let write = origin.patch(1, json!({ "price": 111 })).begin();
    eventually("the write waits", async || {
        stack.psql("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'") == "1"
    })
    .await;

    origin.process().signal(Signal::SIGTERM);
    eventually("it takes no new connections", async || !accepts_connections(origin.spec.port))
        .await;
    blocker.run("COMMIT").await;
    write.await.unwrap().expect(200).position();
    assert!(origin.process().wait());
}

#[tokio::test]
async fn clients_that_stall_are_dropped() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    let stall_after = async |sent: &str| {
        let mut socket = TcpStream::connect(("127.0.0.1", origin.spec.port)).await.unwrap();
        socket.write_all(sent.as_bytes()).await.unwrap();
        let mut answer = String::new();
        let closed = tokio::time::timeout(
            std::time::Duration::from_secs(60),
            socket.read_to_string(&mut answer),
        )
        .await;
        assert!(closed.is_ok(), "still open after {sent:?}");
        answer
    };
    let half_a_body = format!(
        "PATCH /products/1 HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: 9\r\n\r\n{{"
    );
    let (_, _, answer) =
        tokio::join!(stall_after(""), stall_after("GET /products/1 HT"), stall_after(&half_a_body));
    assert!(answer.starts_with("HTTP/1.1 408"), "{answer}");
}

#[tokio::test]
async fn postgres_redis_and_the_origin_are_each_reached_over_tls() {
    let mut stack = Stack::with_products(1);
    let certificate = stack.certificate();
    stack.require_postgres_tls(&certificate);
    let redis_url = stack.offer_redis_tls(&certificate);

    let origin = stack.origin_with(&[
        ("DATABASE_URL", &stack.database_url_trusting(&certificate)),
        ("REDIS_URL", &redis_url),
        ("SSL_CERT_FILE", &certificate.file),
        ("FRESHET_TLS_CERT", &certificate.file),
        ("FRESHET_TLS_KEY", &certificate.key_file),
    ]);
    let mut edge = stack.edge_with(&Origin::url(&origin.spec).replace("http:", "https:"), &[]);
    edge.product(1).await.expect(502);
    edge.spec.environment.push(("NODE_EXTRA_CA_CERTS".into(), certificate.file));
    edge.restart();

    let write = edge.patch(1, json!({ "price": 111 })).await;
    assert_eq!(edge.product(1).after(&write).await.price(), 111);
    edge.warm("/products/1").await;
    eventually("Redis has the product", async || stack.redis_entries().len() == 1).await;
}

#[tokio::test]
async fn sigterm_does_not_wait_for_a_held_poll() {
    let stack = Stack::with_log();
    let mut origin = stack.origin();
    let head = origin.purge(json!({ "all": true })).await;
    let mut poll = TcpStream::connect(("127.0.0.1", origin.spec.port)).await.unwrap();
    let target = format!("/_freshet/log?after={}&hold_ms=25000", head.position());
    let request = format!("GET {target} HTTP/1.1\r\nauthorization: Bearer {TOKEN}\r\n\r\n");
    poll.write_all(request.as_bytes()).await.unwrap();
    origin.get("/_freshet/ready").await.expect(200);

    origin.process().signal(Signal::SIGTERM);
    assert!(origin.process().wait());
}
