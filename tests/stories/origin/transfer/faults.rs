//! Files that cannot be loaded as they are.

use std::sync::Arc;

use freshet_tests::*;

use super::{import, stored};

#[test]
fn faults_are_named_by_physical_line_and_load_nothing_unless_skipped() {
    let stack = Stack::with_products(0);
    let file = b"sku,name,description,price,stock\r\n\
                 A,Mug,\"<p>One\r\ntwo</p>\",1,1\r\n\
                 \r\n\
                 ,Nameless,,1,1\r\n\
                 B,Cup,,free,-2\r\n\
                 A,Mug again,,1,1\r\n\
                 C,Caf\xe9,,1,1\r\n\
                 D,Jug,,1,50,1\r\n\
                 E,Nul\0,,1,1\r\n\
                 F,Pot,,2,2\r\n";
    let faults = r#"line 5, column sku: is required
line 6, column price: "free" is not an amount of USD such as 1234.50
line 6, column stock: "-2" cannot be negative
line 7, column sku: "A" is already on line 2
line 8: the row is not valid UTF-8; save the file as UTF-8
line 9: the row has 6 cells where the header has 5; quote a cell that holds the separator
line 10, column name: "Nul\0" cannot hold a NUL character
"#;
    import(&stack, file, &[]).fails_with(faults).warns("6 invalid rows");
    assert_eq!(stored(&stack, "sku"), "");

    let loaded = import(&stack, file, &["--skip-invalid"]);
    assert_eq!(loaded.counts("2 created, 0 updated, 0 unchanged, 6 skipped").stderr, faults);
    assert_eq!(stored(&stack, "id, sku, name"), "1|A|Mug\n2|F|Pot");
}

#[test]
fn a_file_whose_rows_cannot_be_told_apart_is_never_loaded() {
    let stack = Stack::with_products(0);
    let refuses = |rest: &str, cause| {
        import(&stack, format!("sku,price,name\nA,1,Mug\n{rest}"), &["--skip-invalid"])
            .fails_with(cause)
    };
    refuses("B,1,\"Cup\nC,1,Jug\n", "line 3: a quote is never closed");
    refuses("B,1,\"Cup\nC,1,\"Jug\"\n", "line 3: a quote is never closed, or one on line 4");
    refuses(&format!("B,1,\"{}", "x".repeat(3 << 20)), "line 3: the row has more than 2097152");
    refuses(&",".repeat(5000), "line 3: the row has more than 2000 cells");
    import(&stack, "", &[]).fails_with("the file is empty");
    import(&stack, "code,name\n", &[]).fails_with("--map 'COLUMN=sku'");
    import(&stack, "sku,Price,price\n", &[]).fails_with("two columns are named \"price\"");
    import(&stack, "sku\n", &["--map", "Cost=price"]).fails_with("there is no column \"Cost\"");
    import(&stack, "\n{\"sku\":\n", &["--format", "jsonl"])
        .fails_with("line 2: the row is not JSON");
    assert_eq!(stored(&stack, "sku"), "");
}

#[test]
fn a_repeat_is_found_across_batches() {
    let stack = Stack::with_products(0);
    let rows: String = (0..6000).map(|number| format!("S{number},Mug,1\n")).collect();
    import(&stack, format!("sku,name,price\n{rows}S0,Mug,1\n"), &[])
        .fails_with("line 6002, column sku: \"S0\" is already on line 2");
}

#[tokio::test]
async fn a_product_that_is_deleted_meanwhile_is_not_called_unchanged() {
    let stack = Stack::with_products(0);
    import(&stack, "sku,name,price\nA,Mug,1\nB,Cup,1\n", &[]).counts("2 created");
    let mut other = stack.session().await;
    other.run("BEGIN; DELETE FROM products WHERE sku = 'A'").await;
    let stack = Arc::new(stack);
    let shared = Arc::clone(&stack);
    let importing = std::thread::spawn(move || import(&shared, "sku,price\nA,2\nB,2\n", &[]));
    eventually("the import waits for the row", async || {
        stack.psql("SELECT count(*) FROM pg_locks WHERE NOT granted") == "1"
    })
    .await;
    other.run("COMMIT").await;
    importing.join().unwrap().fails_with("deleted or renamed meanwhile");
    assert_eq!(stored(&stack, "sku, price"), "B|100");
}

#[test]
fn what_would_store_a_wrong_value_in_silence_is_a_fault() {
    let stack = Stack::with_products(0);
    let shop = "sku,name,description,price,compare_at_price\nA,Mug,Kept,1,2\n";
    import(&stack, shop, &[]).counts("1 created");
    for (file, cause) in [
        (&b"sku;name;price\n4,00638E+12;Tea;13"[..], "has been rounded by a spreadsheet"),
        (b"sku,name\nA,#N/A", "is a spreadsheet's error"),
        (b"sku,price,,\nA,12,50,", "a number beyond the last named column"),
        (b"sku,price,currency\nA,5,JPY", "compare_at_price: is required, as the currency changes"),
        ("sku;price\nA;12,50 €".as_bytes(), "pass its --currency"),
        (b"PK\x03\x04", "a workbook"),
        (b"Art\xedculo,price", "the header is not valid UTF-8"),
    ] {
        import(&stack, file, &[]).fails_with(cause);
    }
    let variants = b"handle,sku,description\nmug,B,caf\xe9\nmug,A,\n";
    import(&stack, variants, &["--group-by=handle", "--skip-invalid"])
        .warns("line 3: the row is a variant of line 2");
    let shifted = "sku,description,handle\nA,Kept,mug\nB,red, large,mug\nC,,mug\n";
    stack.psql("INSERT INTO products (sku, name, description, price) VALUES ('C', 'C', 'Kept', 1)");
    import(&stack, shifted, &["--group-by=handle", "--skip-invalid"])
        .counts("0 created, 0 updated");
    assert_eq!(stored(&stack, "sku, description, price, version"), "A|Kept|100|1\nC|Kept|1|1");
}
