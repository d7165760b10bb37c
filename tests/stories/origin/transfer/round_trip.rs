//! An export, imported again.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use freshet_tests::*;

use super::stored;

const AWKWARD: &str = r#"
    INSERT INTO products (sku, name, description, price)
    SELECT text, text, text, 1 FROM unnest(ARRAY[
        '=1+1', '+1', '-1', '@A1', '''', '''=1', '''90s', ' padded ', E'\ttab', E'a\r\nb\n', 'a;=1', '"', '\.', 'NULL', '007',
        '''007', '#N/A', '1E+5', U&'\200Bhidden'
    ]) text;
    INSERT INTO products (sku, name, status, price, compare_at_price, currency, attributes) VALUES
        ('KWD', 'Rug', 'draft', 1234, 0, 'KWD', '{"n": 123456789012345678901234567890, "x": 1.10, "e": 1e300}'),
        ('JPY', 'Fan', 'active', 9007199254740991, NULL, 'JPY', '{"s": "a\n\"b\"\u0001"}')"#;
const ONLY_BY_SQL: &str = "
    INSERT INTO products (sku, name, category, price, currency) VALUES
        ('S1', '', '', 1, 'USD'), ('S2', 'Hoe', 'Home & Garden', 9223372036854775807, 'BTC')";
const DATA: &str = "to_json(ROW(sku, name, description, category, status, price, compare_at_price, currency, stock, attributes))";

#[test]
fn an_export_imports_back_unchanged_and_restores_an_empty_catalogue() {
    let stack = Stack::with_products(20);
    stack.psql(AWKWARD);
    let original = stored(&stack, DATA);
    for name in ["all.csv", "all.jsonl"] {
        let file = stack.scratch(name);
        let file = file.to_str().unwrap();
        stack.freshet(&["export", "--output", file]);
        assert!(stack.freshet(&["import", file]).contains(" 0 created, 0 updated, 41 unchanged"));
        stack.psql("TRUNCATE products CASCADE");
        stack.freshet(&["import", file]);
        assert_eq!(stored(&stack, DATA), original, "{name}");

        stack.psql(ONLY_BY_SQL);
        stack.freshet(&["export", "--output", file]);
        assert!(stack.freshet(&["import", file]).contains(" 0 created, 0 updated, 43 unchanged"));
        stack.psql("DELETE FROM products WHERE sku IN ('S1', 'S2')");
    }

    stack.psql(
        "INSERT INTO products (sku, name, price, currency) VALUES ('L', 'Lamp', 1250, 'usd')",
    );
    let file = stack.scratch("excel.csv");
    stack.freshet(&["export", "--output", file.to_str().unwrap()]);
    let saved = std::fs::read_to_string(file).unwrap();
    assert!(saved.starts_with("\u{feff}sku,") && saved.contains(",12.50,,usd,"), "{saved}");

    let csv = stack.freshet(&["export"]);
    for row in
        ["\n'=1+1,'=1+1,'=1+1,", "\n'@A1,", "\n\"'\ttab\",", "\n\"a;=1\",", ",1.234,0.000,KWD,"]
    {
        assert!(csv.contains(row), "{row:?} in {csv}");
    }
}

#[test]
fn an_export_stops_quietly_when_its_reader_leaves() {
    let stack = Stack::with_products(1000);
    let mut command = stack.origin_spec().command(&["export"]);
    let mut export = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let header = BufReader::new(export.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(header.starts_with("sku,name,description,"), "{header}");

    let output = export.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}
