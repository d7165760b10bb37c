//! Ways to change a table that no application's code sees.

use freshet_tests::*;

#[tokio::test]
async fn copy_merge_a_rewrite_and_truncate_each_reach_the_edge() {
    let stack = Stack::with_products(0);
    let origin = stack.origin();
    let edge = stack.edge(&origin);
    let changes = [
        ("COPY products (id, sku, name, price) FROM PROGRAM 'echo 1,S1,Lamp,100' CSV", Some(100)),
        (
            "MERGE INTO products USING (VALUES (1)) AS s (id) ON products.id = s.id
          WHEN MATCHED THEN UPDATE SET price = 200",
            Some(200),
        ),
        ("ALTER TABLE products ALTER price TYPE bigint USING price * 2", Some(400)),
        ("TRUNCATE products CASCADE", None),
    ];
    for (sql, price) in changes {
        edge.warm("/products/1").await;
        edge.warm("/products?sort=price").await;
        stack.psql(sql);
        past_the_bound().await;
        let (product, list) = (edge.product(1).await, edge.get("/products?sort=price").await);
        assert_eq!(product.status, if price.is_some() { 200 } else { 404 }, "{sql}");
        let shown =
            [&product.json(), &list.expect(200).json()["items"][0]].map(|it| it["price"].as_i64());
        assert_eq!(shown, [price; 2], "{sql}");
    }
}
