//! The catalogue's tags: every view is purged when it must be, and only then.

use fastrand::Rng;
use freshet_tests::*;
use serde_json::{Value, json};

const PRODUCTS: i64 = 30;
const CATEGORIES: [&str; 3] = ["shoes", "bags", "toys"];
const WORDS: [&str; 3] = ["oak", "linen", "copper"];

#[tokio::test]
async fn a_change_purges_the_lists_that_it_can_alter_and_no_others() {
    let stack = Stack::with_products(300);
    stack.psql("UPDATE products SET category = CASE WHEN id <= 150 THEN 'shoes' ELSE 'bags' END, price = 1000 + id");
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    let lists = [
        "limit=5",
        "limit=5&sort=price",
        "limit=5&category=shoes",
        "limit=5&category=shoes&sort=price",
        "limit=5&category=bags",
    ];
    let changes = [
        (100, json!({ "stock": 999 }), [false; 5]),
        (1, json!({ "stock": 999 }), [true, true, true, true, false]),
        (100, json!({ "price": 5000 }), [false, true, false, true, false]),
        (200, json!({ "category": "toys" }), [false, false, false, false, true]),
        (101, json!({ "status": "draft" }), [true, true, true, true, false]),
        (101, json!({ "price": 1 }), [false; 5]),
    ];
    for (id, change, expected) in changes {
        for list in lists {
            edge.warm(&format!("/products?{list}")).await;
        }
        let write = origin.patch(id, change.clone()).await;
        let answers =
            concurrently(1, lists.map(|list| edge.get(&format!("/products?{list}")).after(&write)))
                .await;
        assert_eq!(
            answers.iter().map(|answer| !answer.is_fresh_hit()).collect::<Vec<_>>(),
            expected,
            "{id} {change}"
        );
    }
}

#[tokio::test]
async fn a_page_stays_a_hit_under_a_stream_of_stock_changes_to_other_products() {
    let stack = Stack::with_products(2000);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    edge.warm("/products?limit=250").await;
    let mut session = stack.session().await;
    for round in 0..200 {
        session
            .run(&format!(
                "UPDATE products SET stock = stock + 1 WHERE id > 250 AND id % 20 = {}",
                round % 20
            ))
            .await;
        let write = origin.patch(251 + round, json!({ "stock": 1000 + round })).await;
        for site in [&*edge, &*origin] {
            assert_eq!(
                site.get("/products?limit=250").after(&write).await.outcome(),
                "hit memory",
                "round {round}"
            );
        }
    }
}

#[tokio::test]
async fn drafts_are_for_staff_alone_and_never_stored() {
    let stack = Stack::with_products(2);
    stack.psql("UPDATE products SET status = 'draft' WHERE id = 1");
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    for _ in 0..2 {
        let (staff, public) = tokio::join!(
            edge.product(1).bearer(TOKEN).into_future(),
            edge.product(1).into_future()
        );
        assert_eq!(
            (staff.status, staff.header("cache-control"), public.status),
            (200, "private, no-store", 404)
        );
        assert_eq!(edge.get("/products").bearer(TOKEN).await.ids(), [1, 2]);
        assert_eq!(edge.get("/products").await.ids(), [2]);
        assert_eq!(edge.get("/products?ids=1,2").await.ids(), [2]);
    }
    assert!(edge.product(1).header("cookie", "_ga=1").await.is_fresh_hit());
}

/// Filtered, empty and later pages among them.
async fn views(origin: &Site) -> Vec<String> {
    let mut views = vec![
        "/categories".to_owned(),
        "/products?ids=1,2,3,31,32".to_owned(),
        "/products?ids=4,5,6&sort=price".to_owned(),
    ];
    views.extend(
        (1..=4)
            .flat_map(|id| [format!("/products/{id}"), format!("/products/{id}/reviews?limit=2")]),
    );
    let filters = [
        "",
        "category=shoes",
        "category=new",
        "min_price=20&max_price=60",
        "q=oak",
        "category=bags&q=linen",
        "sku=S3",
        "sku=S4&min_price=50",
    ];
    for (place, sort) in
        ["id", "price", "-price", "newest", "rating", "discount"].into_iter().enumerate()
    {
        views.extend(
            filters
                .iter()
                .skip(place % 2)
                .step_by(2)
                .map(|filter| format!("/products?limit=3&sort={sort}&{filter}")),
        );
        let first_page = origin.get(&format!("/products?limit=8&sort={sort}")).await.json();
        views.push(format!(
            "/products?limit=3&sort={sort}&cursor={}",
            first_page["next_cursor"].as_str().unwrap()
        ));
    }
    views
}

fn random_field(rng: &mut Rng) -> (&'static str, Value) {
    match rng.u8(..10) {
        0 => ("price", json!(rng.u8(..100))),
        1 => ("compare_at_price", json!(rng.bool().then(|| rng.u8(..200)))),
        2 => ("category", json!(rng.choice([Some("shoes"), Some("bags"), Some("new"), None]))),
        3 => ("status", json!(rng.choice(["active", "active", "draft"]))),
        4 => ("name", json!(rng.choice(WORDS))),
        5 => ("description", json!(rng.choice(WORDS))),
        6 => ("sku", json!(format!("S{}", rng.i64(1..PRODUCTS * 2)))),
        7 => ("currency", json!(rng.choice(["USD", "EUR"]))),
        8 => ("attributes", json!({ "n": rng.u8(..) })),
        _ => ("stock", json!(rng.u8(..))),
    }
}

fn random_sql(rng: &mut Rng) -> String {
    let (id, other) = (rng.i64(1..=PRODUCTS + 2), rng.i64(1..=4));
    match rng.u8(..12) {
        0 => format!("DELETE FROM products WHERE id = {id}"),
        1 | 2 => format!(
            "INSERT INTO products (id, sku, name, price) VALUES ({id}, 'S{id}', 'oak', {other}) ON CONFLICT DO NOTHING"
        ),
        3 => {
            format!("INSERT INTO reviews (product_id, stars) VALUES ({id}, {other}), ({other}, 5)")
        }
        4 => format!(
            "UPDATE reviews SET product_id = {other}, stars = {other} WHERE product_id = {id}"
        ),
        5 => format!("UPDATE reviews SET body = '{id}' WHERE product_id = {other}"),
        6 => format!("DELETE FROM reviews WHERE product_id = {other} AND id % 2 = 0"),
        7 => format!(
            "UPDATE products SET created_at = created_at + '{} days' WHERE id = {id}",
            rng.i32(-99..99)
        ),
        _ => {
            let (field, value) = random_field(rng);
            let row =
                format!("jsonb_populate_record(NULL::products, '{}')", json!({ field: value }));
            format!(
                "UPDATE products SET {field} = ({row}).{field} WHERE id IN ({id}, {})",
                rng.i64(1..PRODUCTS * 3)
            )
        }
    }
}

fn refill() -> String {
    format!(
        "INSERT INTO products (id, sku, name, price, category)
         SELECT n, 'S' || n, (ARRAY{WORDS:?})[n % 3 + 1], n * 7 % 100, (ARRAY{CATEGORIES:?})[n / 4 % 3 + 1]
         FROM generate_series(1, {PRODUCTS}) n ON CONFLICT DO NOTHING"
    )
    .replace('"', "'")
}

/// Staff also see drafts, so the uncached read comes from a node that keeps nothing.
#[tokio::test]
async fn after_thousands_of_random_changes_every_view_equals_an_uncached_read() {
    let stack = Stack::with_products(0);
    stack.psql(&format!("{}; ALTER TABLE products ALTER id RESTART 1000", refill()));
    let (origin, uncached) =
        (stack.origin(), stack.origin_with(&[("REDIS_URL", ""), ("FRESHET_MEMORY_MB", "0")]));
    let edge = stack.edge(&origin);
    let (mut rng, views, mut hits) = (Rng::with_seed(3), views(&uncached).await, 0);
    let (mut quick, mut slow) = (stack.session().await, stack.session().await);
    quick.run("SET lock_timeout = '1ms'").await;

    for round in 0..250 {
        // A transaction that stays open while others commit and views refill. Its rows are locked,
        // so the API and import keep to rounds without one.
        let has_slow_transaction = round % 5 == 0;
        if has_slow_transaction {
            let _ = slow.try_run(&format!("BEGIN; {}", random_sql(&mut rng))).await;
        }
        // Mostly few changes, so that a missing tag is not hidden by another purge.
        for _ in 0..if round % 4 == 0 { 30 } else { 1 } {
            let (id, (field, value)) = (rng.i64(1..=PRODUCTS), random_field(&mut rng));
            // A change may break a constraint, which is one more thing that must not confuse a cache.
            match rng.u16(..if has_slow_transaction { 200 } else { 400 }) {
                0 => drop(quick.try_run(&format!("TRUNCATE products CASCADE; {}", refill())).await),
                1 => drop(quick.try_run("TRUNCATE reviews").await),
                2..200 => drop(quick.try_run(&random_sql(&mut rng)).await),
                200..215 => {
                    let file = stack.scratch("prices.csv");
                    std::fs::write(
                        &file,
                        format!(
                            "sku,name,price\nS{id},{},0.{:02}\n",
                            WORDS[round % 3],
                            rng.u8(..100)
                        ),
                    )
                    .unwrap();
                    stack.freshet(&["import", file.to_str().unwrap()]);
                }
                215..240 => drop(
                    edge.write(
                        "POST",
                        &format!("/products/{id}/reviews"),
                        json!({ "stars": rng.u8(1..=5) }),
                    )
                    .await,
                ),
                _ => assert!(edge.patch(id, json!({ field: value })).await.status < 500),
            }
        }
        if has_slow_transaction {
            concurrently(4, views.iter().map(|view| edge.get(view))).await;
            slow.run(if rng.u8(..4) == 0 { "ROLLBACK" } else { "COMMIT" }).await;
        }

        let mark = origin.purge(json!({ "tags": ["mark"] })).await;
        let read_all = |site: &Site| {
            concurrently(
                4,
                views.iter().map(|view| site.get(view).after(&mark)).collect::<Vec<_>>(),
            )
        };
        let (truths, at_edge, at_origin) =
            (read_all(&uncached).await, read_all(&edge).await, read_all(&origin).await);
        for (place, truth) in truths.iter().enumerate() {
            assert!(!truth.is_fresh_hit());
            for cached in [&at_edge[place], &at_origin[place]] {
                assert_eq!(
                    (cached.status, cached.text()),
                    (truth.status, truth.text()),
                    "round {round}, {}",
                    views[place]
                );
            }
        }
        hits += at_edge.iter().filter(|answer| answer.is_fresh_hit()).count();
    }
    println!("{hits} of {} edge reads were hits", 250 * views.len());
    assert!(hits > 100 * views.len(), "only {hits} hits, so little was checked");
}
