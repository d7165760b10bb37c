//! Every endpoint, one request at a time, on the large catalogue.

use std::time::Instant;

use freshet_tests::{Call, TOKEN};
use serde_json::json;

use crate::load::Timings;
use crate::report::Table;
use crate::shop::{self, Shop};

const TRIES: i64 = 50;
const DEEP_PAGE: usize = 1000;

pub async fn run(shop: &Shop) -> Table {
    let origin = shop::origin(shop, &[]);
    let mut table = Table::new(["Request", "p50 ms", "p99 ms"]);
    let mut time = async |name: &str, is_miss: bool, call: &dyn Fn(i64) -> Call| {
        let mut times = Vec::new();
        for number in 1..=TRIES {
            if is_miss {
                origin.purge(json!({ "all": true })).await.expect(200);
            }
            let began = Instant::now();
            let answer = call(number).await;
            times.push(began.elapsed());
            assert!(answer.status < 300 && !answer.is_fresh_hit(), "{name}: {answer:?}");
        }
        let times = Timings::from_iter(times);
        let [p50, p99] = [50, 99].map(|percent| format!("{:.2}", times.percentile_millis(percent)));
        table.row([name.to_owned(), p50, p99]);
    };

    for first in ["/products?sort=price", "/products?category=kitchen&sort=discount"] {
        let mut deep = first.to_owned();
        for _ in 1..DEEP_PAGE {
            let Some(cursor) =
                origin.get(&deep).await.json()["next_cursor"].as_str().map(str::to_owned)
            else {
                break;
            };
            deep = format!("{first}&cursor={cursor}");
        }
        time(&format!("Miss: `{first}`"), true, &|_| origin.get(first)).await;
        time("Miss: page 1,000 of that", true, &|_| origin.get(&deep)).await;
    }
    for path in [
        "/products/1",
        "/products/1/reviews",
        "/products?sku=LARGE-0",
        "/products?q=copper+kettle",
        "/products?q=copper&sort=price",
        "/products?category=shoes&min_price=5000&max_price=6000&sort=rating",
        "/categories",
    ] {
        time(&format!("Miss: `{path}`"), true, &|_| origin.get(path)).await;
    }
    let ids: Vec<String> = (1..=250).map(|id| id.to_string()).collect();
    let batch = format!("/products?limit=250&ids={}", ids.join(","));
    time("Miss: 250 `ids`", true, &|_| origin.get(&batch)).await;

    shop.psql("SELECT setval('products_id_seq', max(id)) FROM products");
    let last: i64 = shop.psql("SELECT max(id) FROM products").parse().unwrap();
    let product =
        |number, price| json!({ "sku": format!("NEW-{number}"), "name": "New", "price": price });
    time("`POST /products`", false, &|n| origin.write("POST", "/products", product(n, 1))).await;
    for (method, rest, body) in [
        ("PUT", "", &(|number| product(number, 2)) as &dyn Fn(i64) -> _),
        ("PATCH", "", &|_| json!({ "price": 3 })),
        ("POST", "/stock", &|_| json!({ "delta": 1 })),
        ("POST", "/reviews", &|_| json!({ "stars": 4 })),
        ("DELETE", "", &|_| json!({})),
    ] {
        let call = |n| origin.write(method, &format!("/products/{}{rest}", last + n), body(n));
        time(&format!("`{method} /products/{{id}}{rest}`"), false, &call).await;
    }
    time("`POST /_freshet/purge`", false, &|_| origin.purge(json!({ "tags": ["a"] }))).await;
    for page in ["health", "ready", "metrics", "log", "console"] {
        let path = format!("/_freshet/{page}");
        time(&format!("`{path}`"), false, &|_| origin.get(&path).bearer(TOKEN)).await;
    }
    time("`/openapi.json`", false, &|_| origin.get("/openapi.json")).await;
    table
}
