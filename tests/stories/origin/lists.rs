//! Lists, searches, batches, reviews and categories.

use std::io::Read;

use freshet_tests::*;
use serde_json::json;

async fn all_pages(site: &Site, path: &str) -> Vec<i64> {
    let (mut ids, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = site.get(&format!("{path}&cursor={cursor}")).await.expect(200);
        ids.extend(page.ids());
        match page.json()["next_cursor"].as_str() {
            Some(next) => cursor = next.to_owned(),
            None => return ids,
        }
    }
}

#[tokio::test]
async fn every_sort_and_filter_pages_through_what_plain_sql_gives() {
    let stack = Stack::with_products(300);
    stack.psql("UPDATE products SET status = 'draft' WHERE id % 10 = 0; UPDATE products SET created_at = '2025-01-01' WHERE id % 3 = 0");
    let origin = stack.origin();
    let sorts = [
        ("id", "id"),
        ("price", "price"),
        ("-price", "price DESC"),
        ("newest", "created_at DESC"),
        (
            "rating",
            "(SELECT round(avg(stars), 2) FROM reviews WHERE product_id = products.id) DESC NULLS LAST",
        ),
        ("discount", "coalesce(1 - price::numeric / compare_at_price, 0) DESC"),
    ];
    let filters = [
        ("", "true"),
        ("category=shoes", "category = 'shoes'"),
        ("min_price=2099&max_price=9099", "price BETWEEN 2099 AND 9099"),
        ("q=Leather+-boots", "name ILIKE '%leather%' AND name NOT ILIKE '%boot%'"),
        ("ids=9,10,11,12,999", "id IN (9, 10, 11, 12)"),
    ];
    for ((sort, order), (filter, condition)) in
        sorts.into_iter().flat_map(|sort| filters.map(|filter| (sort, filter)))
    {
        let expected = stack.psql(&format!(
            "SELECT id FROM products WHERE status = 'active' AND {condition} ORDER BY {order}, id"
        ));
        let expected: Vec<i64> = expected.lines().map(|id| id.parse().unwrap()).collect();
        assert!(expected.len() > 2);
        assert_eq!(
            all_pages(&origin, &format!("/products?sort={sort}&limit=7&{filter}")).await,
            expected,
            "{sort} {filter}"
        );
    }

    let cursor =
        origin.get("/products?sort=price").await.json()["next_cursor"].as_str().unwrap().to_owned();
    origin.get(&format!("/products?sort=rating&cursor={cursor}")).await.expect(400);
}

#[tokio::test]
async fn queries_share_an_entry_exactly_when_they_mean_the_same() {
    let stack = Stack::with_products(50);
    let origin = stack.origin();
    let groups: [&[&str]; 7] = [
        &["", "sort=id&limit=50", "category=&min_price=0&utm_source=mail"],
        &["q=oak+desk&category=furniture", "category=furniture&q=%20OAK%20%20Desk"],
        &["ids=2,1,2&sort=price", "sort=price&ids=1,02&limit=9"],
        &["category=a"],
        &["q=a"],
        &["sku=a"],
        &["category=a%231%3A"],
    ];
    for spellings in groups {
        for (place, query) in spellings.iter().enumerate() {
            assert_eq!(
                origin.get(&format!("/products?{query}")).await.expect(200).is_fresh_hit(),
                place > 0,
                "{query}"
            );
        }
    }
}

#[tokio::test]
async fn a_batch_takes_one_trip_to_redis_and_one_query_for_the_rest() {
    let stack = Stack::with_products(50);
    let (other, origin) = (stack.origin(), stack.origin());
    concurrently(1, (1..=10).map(|id| other.product(id))).await;
    eventually("Redis has ten products", async || stack.redis_entries().len() == 10).await;
    stack.redis_command::<()>(&["CONFIG", "RESETSTAT"]);

    let ids: Vec<String> = (1..=30).chain([999]).map(|id| id.to_string()).collect();
    let batch = origin.get(&format!("/products?ids={}", ids.join(","))).await;
    assert_eq!(batch.ids(), (1..=30).collect::<Vec<_>>());
    assert_eq!(stack.product_queries(), 11);
    assert!(
        stack.redis_command::<String>(&["INFO", "commandstats"]).contains("cmdstat_mget:calls=1,")
    );

    let single = origin.product(25).await;
    assert_eq!(
        (single.outcome().as_str(), single.json()),
        ("hit memory", batch.json()["items"][24].clone())
    );
    assert_eq!(origin.get("/products?ids=3,25").await.outcome(), "hit memory");
}

#[tokio::test]
async fn reviews_and_categories_follow_their_rows() {
    let stack = Stack::with_products(0);
    stack.psql("INSERT INTO products (sku, name, price, category) VALUES ('A', 'A', 1, 'mugs'), ('B', 'B', 1, 'mugs'), ('C', 'C', 1, NULL)");
    let origin = stack.origin();
    assert_eq!(
        origin.get("/categories").await.json(),
        json!({ "items": [{ "category": "mugs", "count": 2 }] })
    );
    assert!(origin.get("/products/1/reviews").await.ids().is_empty());

    for stars in [5, 4, 4] {
        origin
            .write("POST", "/products/1/reviews", json!({ "stars": stars, "body": "<b>Fine</b>" }))
            .await
            .expect(201);
    }
    let product = origin.product(1).await.json();
    assert_eq!(
        (product["rating"].as_f64(), product["review_count"].as_i64()),
        (Some(4.33), Some(3))
    );
    assert_eq!(all_pages(&origin, "/products/1/reviews?limit=2").await, [3, 2, 1]);
    origin.write("POST", "/products/1/reviews", json!({ "stars": 6 })).await.expect(422);
    origin.write("POST", "/products/9/reviews", json!({ "stars": 5 })).await.expect(404);

    origin.patch(1, json!({ "status": "draft" })).await.expect(200);
    origin.get("/products/1/reviews").await.expect(404);
    assert_eq!(origin.get("/categories").await.json()["items"][0]["count"], 1);
}

#[tokio::test]
async fn two_changes_in_one_second_do_not_share_a_last_modified() {
    let stack = Stack::with_products(1);
    let origin = stack.origin();
    for price in 1..=5 {
        let seen = origin.product(1).await;
        origin.patch(1, json!({ "price": price })).await.expect(200);
        origin
            .product(1)
            .header("if-modified-since", seen.header("last-modified"))
            .await
            .expect(200);
    }
}

#[tokio::test]
async fn large_answers_are_compressed_and_cors_is_off_until_configured() {
    let stack = Stack::with_products(50);
    let (closed, open) =
        (stack.origin(), stack.origin_with(&[("FRESHET_CORS_ORIGINS", "https://shop.example")]));
    let (plain, gzipped) = (
        open.get("/products").await,
        open.get("/products").header("accept-encoding", "gzip").await,
    );
    let mut unzipped = Vec::new();
    flate2::read::GzDecoder::new(&gzipped.body[..]).read_to_end(&mut unzipped).unwrap();
    assert!(unzipped == plain.body && gzipped.body.len() < plain.body.len() / 3);

    let allowed = async |site: &Site, from| {
        site.product(1)
            .header("origin", from)
            .await
            .header("access-control-allow-origin")
            .to_owned()
    };
    assert_eq!(allowed(&open, "https://shop.example").await, "https://shop.example");
    assert_eq!(
        allowed(&open, "https://other.example").await
            + &allowed(&closed, "https://shop.example").await,
        ""
    );
}

#[tokio::test]
async fn the_api_keeps_to_its_openapi_document_under_schemathesis() {
    use xtask::shell::{CommandExt, command};
    let stack = Stack::with_products(50);
    let origin = stack.origin();
    assert!(origin.get("/docs/").await.expect(200).text().contains("swagger-ui"));

    let folder = stack.scratch("schemathesis");
    std::fs::create_dir(&folder).unwrap();
    let mut run =
        command(xtask::tools::python(&["schemathesis==4.32.5"]).unwrap().join("schemathesis"));
    run.current_dir(folder).args([
        "run",
        &format!("{}/openapi.json", origin.url),
        "--seed=1",
        "--phases=examples,coverage,fuzzing",
    ]);
    run.args(["--max-examples", &std::env::var("FRESHET_TEST_EXAMPLES").unwrap_or("20".into())]);
    run.args(["--header", &format!("Authorization: Bearer {TOKEN}"), "--checks"]);
    run.arg("not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance");
    println!("{}", run.read().unwrap());
}

#[tokio::test]
async fn a_sku_that_moves_past_a_cursor_appears() {
    let stack = Stack::with_products(3);
    stack.psql("UPDATE products SET sku = id, created_at = now() - id * interval '1 day'");
    let origin = stack.origin();
    let first_two = origin.get("/products?sort=newest&limit=2").await.json();
    let rest = format!("/products?sku=1&sort=newest&cursor={}", first_two["next_cursor"]);
    let rest = rest.replace('"', "");
    assert_eq!(origin.warm(&rest).await.ids(), [0; 0]);

    stack.psql("UPDATE products SET created_at = '2000-01-01' WHERE id = 1");
    past_the_bound().await;
    assert_eq!(origin.get(&rest).await.ids(), [1]);
}

#[tokio::test]
async fn a_batch_is_as_old_as_its_parts_and_a_purge_of_its_url_reaches_them() {
    let stack = Stack::with_products(2);
    let origin = stack.origin_with(&[("FRESHET_TTL", "100s")]);
    eventually("a part has aged", async || origin.product(1).await.header("age") != "0").await;
    let batch = origin.get("/products?ids=1,2").await;
    let max_age = batch.header("cdn-cache-control").split(['=', ',']).nth(2).unwrap();
    assert!(batch.header("age") != "0" && max_age.parse::<u32>().unwrap() <= 100, "{batch:?}");

    stack.psql(
        "UPDATE products SET price = 111; DELETE FROM freshet_log.pending WHERE xid = pg_current_xact_id()",
    );
    let purge = origin.purge(json!({ "urls": [" /products?ids=1,2"] })).await;
    assert_eq!(
        origin.get("/products?ids=1,2").after(&purge).await.json()["items"][0]["price"],
        111
    );
}
