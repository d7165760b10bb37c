//! Watching in a database that has ways of its own: publications, isolation, the catalogue.

use freshet_tests::*;
use serde_json::json;

use super::purges;

#[test]
fn the_log_is_not_installed_unasked_where_it_would_be_published() {
    let stack = Stack::empty();
    stack.psql("CREATE TABLE notes (id int); CREATE PUBLICATION everything FOR ALL TABLES");
    let watch = ["watch", "notes", "--tag", "note:{id}"];
    for command in [&watch[..], &["migrate"]] {
        assert!(stack.freshet_fails(command).contains("publication everything"), "{command:?}");
    }
    assert_eq!(stack.psql("SELECT to_regnamespace('freshet_log')"), "");

    stack.freshet(&["migrate", "--allow-publication"]);
    stack.freshet(&watch);
    assert!(stack.freshet(&["doctor"]).contains("warn  triggers  the publication everything"));
    purges(&stack, "INSERT INTO notes VALUES (1)", &["note:1"]);
}

#[tokio::test]
async fn where_serializable_is_the_default_the_log_fails_no_write() {
    let stack = Stack::empty();
    stack.psql(
        "CREATE TABLE notes (id int); CREATE TABLE limits AS SELECT 1 AS most;
         ALTER DATABASE shop SET default_transaction_isolation = serializable",
    );
    stack.freshet(&["watch", "notes", "--tag", "note:{id}"]);
    let nodes = [stack.origin(), stack.origin()];

    // A serializable reader of the pending table would make this transaction a pivot.
    let mut writer = stack.session().await;
    writer.run("BEGIN; SELECT * FROM limits").await;
    stack.psql("UPDATE limits SET most = 2");
    let purges = nodes.iter().cycle().take(200).map(|node| node.purge(json!({ "tags": ["a"] })));
    assert!(concurrently(8, purges).await.iter().all(|purge| purge.status == 200));
    writer.run("INSERT INTO notes VALUES (1); COMMIT").await;
    assert!(nodes.iter().all(|node| !node.log().contains("cannot follow")));
}

#[test]
fn the_catalogue_keeps_its_own_rules_and_is_not_served_without_them() {
    let stack = Stack::with_products(1);
    let narrower = ["watch", "public.products", "--tag", "product:{id}", "--columns", "name"];
    assert!(stack.freshet_fails(&narrower).contains("the catalogue's own"));

    stack.freshet(&["watch", "products", "--tag", "mine:{id}"]);
    purges(&stack, "UPDATE products SET stock = stock + 1", &["mine:1", "product:1"]);
    stack.freshet(&["unwatch", "products"]);
    purges(&stack, "UPDATE products SET stock = stock + 1", &["product:1"]);

    stack.freshet(&["uninstall"]);
    stack.freshet(&["migrate"]);
    let refusal = stack.origin_spec().start(&stack.scratch("log")).err().unwrap().to_string();
    assert!(refusal.contains("run `freshet migrate --catalog`"), "{refusal}");
}
