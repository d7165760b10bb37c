//! What an import changes, and what it leaves alone.

use std::io::Write;
use std::process::Stdio;

use freshet_tests::*;

use super::{import, stored};

const SHOP: &str = "sku,name,price,currency,stock,status,category\n\
                    MUG,Mug,12.50,USD,3,active,kitchen\n\
                    FAN,Fan,1200,JPY,4,draft,\n\
                    RUG,Rug,1.234,KWD,5,active,floors\n";

fn shop() -> Stack {
    let stack = Stack::with_products(0);
    import(&stack, SHOP, &[]).counts("3 created, 0 updated, 0 unchanged");
    stack
}

#[test]
fn a_partial_file_changes_only_its_columns_in_each_products_currency() {
    let stack = shop();
    import(&stack, "sku,price\nMUG,13\nFAN,1300\nRUG,1.234\n", &[])
        .counts("0 created, 2 updated, 1 unchanged");
    import(&stack, "sku,stock,status,category\nMUG,,,\nFAN,9,,\n", &[])
        .counts("0 created, 2 updated");
    assert_eq!(
        stored(&stack, "sku, name, price, currency, stock, status, category, version"),
        "MUG|Mug|1300|USD|3|active||3\nFAN|Fan|1300|JPY|9|draft||3\nRUG|Rug|1234|KWD|5|active|floors|1"
    );
    import(&stack, "sku,price\nFAN,13.50\n", &[]).fails_with("the 0 decimal places of JPY");
    import(&stack, "sku,price\nNEW,1\n", &[]).fails_with("line 2, column name: is required");

    let lines = "{\"sku\":\"MUG\",\"price\":5}\n{\"sku\":\"RUG\",\"category\":null,\"colour\":1}";
    import(&stack, lines, &["--format", "jsonl"])
        .counts("0 created, 2 updated")
        .warns("Ignored columns: \"colour\"");
    assert_eq!(stored(&stack, "price, category IS NULL"), "5|t\n1300|t\n1234|t");
}

#[test]
fn dry_runs_and_unchanged_rows_write_nothing_and_use_no_ids() {
    let stack = shop();
    let before = stored(&stack, "xmin, xmax, ctid");
    let first = import(&stack, SHOP, &[]).counts("0 created, 0 updated, 3 unchanged");
    let next = "sku,name,price\nMUG,Mug,12.5\nFAN,Big fan,1200\nCUP,Cup,4\n";
    import(&stack, next, &["--dry-run"]).counts("1 created, 1 updated, 1 unchanged");
    assert_eq!(stored(&stack, "xmin, xmax, ctid"), before);
    assert_eq!(import(&stack, SHOP, &[]).position(), first.position());

    import(&stack, next, &[]).counts("1 created, 1 updated, 1 unchanged");
    assert_eq!(stored(&stack, "id, sku"), "1|MUG\n2|FAN\n3|RUG\n4|CUP");
}

#[tokio::test]
async fn only_changed_products_are_purged() {
    let stack = shop();
    let origin = stack.origin();
    origin.warm("/products/1").await;
    origin.warm("/products/3").await;
    let done = import(&stack, SHOP.replace("12.50", "9.99"), &[]);
    let read = |id| origin.product(id).header("Freshet-Min-Position", done.position());
    assert_eq!(read(1).await.price(), 999);
    assert!(read(3).await.is_fresh_hit());
}

#[tokio::test]
async fn a_sale_during_an_import_is_kept() {
    let stack = shop();
    let mut sale = stack.session().await;
    sale.run("BEGIN; UPDATE products SET stock = stock - 1 WHERE sku = 'MUG'").await;
    let mut command = stack.origin_spec().command(&["import", "-"]);
    let mut running = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    running.stdin.take().unwrap().write_all(b"sku,price\nMUG,20\n").unwrap();
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
    eventually("the import waits for the sale", async || stack.psql(waiting) == "1").await;
    sale.run("COMMIT").await;

    assert!(running.wait().unwrap().success());
    assert_eq!(stack.psql("SELECT price, stock FROM products WHERE sku = 'MUG'"), "2000|2");
}
