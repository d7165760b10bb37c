//! The catalogue's write endpoints.

use freshet_tests::*;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

fn mug() -> Value {
    json!({ "sku": "MUG", "name": "Mug", "price": 1250 })
}

#[tokio::test]
async fn a_product_is_created_replaced_patched_and_deleted() {
    let stack = Stack::with_products(0);
    let origin = stack.origin();
    let created = origin.write("POST", "/products", mug()).await.expect(201);
    let mut product = created.json();
    assert_eq!(created.header("location"), "/products/1");
    assert_eq!(
        (&product["status"], &product["currency"], &product["rating"]),
        (&json!("active"), &json!("USD"), &Value::Null)
    );
    assert_eq!(origin.write("POST", "/products", mug()).await.expect(409).json()["field"], "sku");

    // What was read can be sent back whole.
    (product["attributes"], product["category"]) =
        (json!({ "size": "L", "care": { "wash": 40, "dry": false } }), json!("kitchen"));
    assert_eq!(origin.write("PUT", "/products/1", product).await.expect(200).json()["version"], 2);

    let patched = origin
        .patch(
            1,
            json!({ "category": null, "attributes": { "size": null, "care": { "wash": 60 } } }),
        )
        .await
        .json();
    assert_eq!(
        (&patched["category"], &patched["attributes"]),
        (&Value::Null, &json!({ "care": { "wash": 60, "dry": false } }))
    );
    assert_eq!(
        origin.patch(1, json!({ "price": 1250 })).await.json(),
        patched,
        "nothing changed, so neither did the version"
    );

    origin.write("DELETE", "/products/1", Value::Null).await.expect(204).position();
    origin.product(1).await.expect(404);
    origin.patch(1, json!({})).await.expect(404);
}

#[tokio::test]
async fn if_match_survives_a_weakened_etag_and_lets_one_of_a_race_win() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    let weakened = format!("W/{}", origin.product(1).await.header("etag"));
    let race = concurrently(
        8,
        (1..=8)
            .map(|price| origin.patch(1, json!({ "price": price })).header("if-match", &weakened)),
    )
    .await;

    let (won, lost): (Vec<_>, Vec<_>) = race.iter().partition(|answer| answer.status == 200);
    assert!(won.len() == 1 && lost.iter().all(|answer| answer.status == 412), "{race:?}");
    origin
        .write("DELETE", "/products/1", Value::Null)
        .header("if-match", won[0].header("etag"))
        .await
        .expect(204);
}

#[tokio::test]
async fn an_idempotency_key_makes_retries_and_races_one_write() {
    let stack = Stack::with_products(1);
    stack.psql("UPDATE products SET stock = 10");
    let (origin, other) = (stack.origin(), stack.origin());
    let sale = |site: &Site, key, delta| {
        site.write("POST", "/products/1/stock", json!({ "delta": delta }))
            .header("idempotency-key", key)
    };

    let retries = concurrently(
        8,
        (0..8).map(|retry| sale(if retry % 2 == 0 { &origin } else { &other }, "order-1", -3)),
    )
    .await;
    assert!(
        retries.iter().all(|answer| answer.json()["stock"] == 7 && !answer.position().is_empty()),
        "{retries:?}"
    );
    sale(&origin, "order-1", -4).await.expect(422);

    // A write that failed has not used up its key.
    sale(&origin, "order-2", -8).await.expect(409);
    stack.psql("UPDATE products SET stock = 8");
    assert_eq!(sale(&origin, "order-2", -8).await.json()["stock"], 0);
}

#[tokio::test]
async fn stock_cannot_be_oversold() {
    let stack = Stack::with_products(1);
    stack.psql("UPDATE products SET stock = 25");
    let origin = stack.origin();
    let sales = concurrently(
        30,
        (0..60).map(|_| origin.write("POST", "/products/1/stock", json!({ "delta": -1 }))),
    )
    .await;
    assert_eq!(
        [200, 409].map(|status| sales.iter().filter(|sale| sale.status == status).count()),
        [25, 35]
    );
    assert_eq!(origin.product(1).await.json()["stock"], 0);
}

#[tokio::test]
async fn bad_input_gets_a_4xx_that_names_the_field() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    let deep = (0..40).fold(json!(1), |inner, _| json!({ "a": inner }));
    for (field, value) in [
        ("price", json!(-1)),
        ("price", json!("12")),
        ("price", json!(1.5)),
        ("price", Value::Null),
        ("stock", json!(1_u64 << 40)),
        ("name", json!(" ")),
        ("sku", json!("a\0b")),
        ("description", json!("x".repeat(200_001))),
        ("category", json!("Not A Slug")),
        ("status", json!("gone")),
        ("currency", json!("usd")),
        ("attributes", json!({ "a": ["\0"] })),
        ("attributes", deep),
        ("prise", json!(1)),
    ] {
        assert_eq!(
            origin.patch(1, json!({ field: value })).await.expect(422).json()["field"],
            field
        );
    }
    for (body, status) in [
        ("{".to_owned(), 400),
        ("[".repeat(100_000), 400),
        ("[]".to_owned(), 422),
        (r#"{"attributes": {"a": 1e999999}}"#.to_owned(), 422),
        (r#"{"name": "\ud800"}"#.to_owned(), 400),
        (" ".repeat((1 << 20) + 1), 413),
    ] {
        origin.call("PATCH", "/products/1").bearer(TOKEN).body(body).await.expect(status);
    }
    for (path, field) in [
        ("/products/99999999999999999999", "id"),
        ("/products/abc/reviews", "id"),
        ("/products?cursor=AAAA", "cursor"),
        ("/products?q=a%00b", "q"),
        ("/products?limit=251", "limit"),
        ("/products?sort=name", "sort"),
        ("/products?ids=1,x", "ids"),
        ("/products?min_price=1&min_price=2", "min_price"),
    ] {
        assert_eq!(origin.get(path).await.expect(400).json()["field"], field);
    }
    assert_eq!(origin.product(1).await.json()["version"], 1);
}

#[tokio::test]
async fn a_client_that_hangs_up_mid_write_leaves_no_open_transaction() {
    let stack = Stack::with_products(2);
    let origin = stack.origin();
    let count = |condition: &str| {
        stack.psql(&format!("SELECT count(*) FROM pg_stat_activity WHERE {condition}"))
    };
    let mut half_sent =
        tokio::net::TcpStream::connect(("127.0.0.1", origin.spec.port)).await.unwrap();
    let head = format!(
        "PATCH /products/2 HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {TOKEN}\r\ncontent-length: 99\r\n\r\n{{"
    );
    half_sent.write_all(head.as_bytes()).await.unwrap();

    let mut blocker = stack.session().await;
    blocker.run("BEGIN; SELECT FROM products WHERE id = 1 FOR UPDATE").await;
    let write = origin.patch(1, json!({ "price": 111 })).begin();
    eventually("the write waits for the row", async || count("wait_event_type = 'Lock'") == "1")
        .await;
    write.abort();
    let _ = write.await;
    blocker.run("COMMIT").await;

    eventually("the write has gone through whole", async || origin.product(1).await.price() == 111)
        .await;
    assert_eq!(count("state LIKE 'idle in transaction%'"), "0");
}

#[tokio::test]
async fn a_patch_is_judged_only_on_the_fields_that_it_names() {
    let stack = Stack::with_products(1);
    stack.psql("UPDATE products SET category = 'Home Decor', currency = 'points'");
    let origin = stack.origin();
    let patched = origin.patch(1, json!({ "price": 2 })).await.expect(200).json();
    assert_eq!([&patched["category"], &patched["currency"]], ["Home Decor", "points"]);
    for (field, value) in [
        ("category", json!("Home Decor")),
        ("name", Value::Null),
        ("colour", json!("red")),
        // Short as sent, but Postgres writes out every digit.
        ("attributes", json!({ "a": vec![1e300; 300] })),
    ] {
        let refusal = origin.patch(1, json!({ field: value })).await.expect(422);
        assert_eq!(refusal.json()["field"], field);
    }
}

#[tokio::test]
async fn staff_too_are_refused_a_position_that_the_log_never_reached() {
    let (stack, other) = (Stack::with_products(1), Stack::with_products(1));
    let (origin, elsewhere) = (stack.origin(), other.origin());
    for (site, status) in [(&origin, 200), (&elsewhere, 503)] {
        let write = site.patch(1, json!({ "price": 1 })).await;
        origin.product(1).bearer(TOKEN).after(&write).await.expect(status);
    }
}

#[tokio::test]
async fn a_write_obeys_a_date_and_if_none_match_too() {
    let stack = Stack::with_products(1);
    stack.psql("UPDATE products SET modified_second = 1700000000");
    let origin = stack.origin();
    let read = origin.product(1).await;
    let write = |name, value| origin.patch(1, json!({ "price": 1 })).header(name, value);
    write("if-none-match", "*").await.expect(412);
    for status in [200, 412] {
        write("if-unmodified-since", read.header("last-modified")).await.expect(status);
    }
}
