//! Files as people, spreadsheets and other shops write them.

use freshet_tests::*;

use super::{import, stored};

#[test]
fn every_spelling_of_a_file_gives_the_same_products() {
    let stack = Stack::with_products(0);
    let plain = "sku,name,price\nA,\"Café, 5\"\" cup\",1234.5\n";
    import(&stack, plain, &[]).counts("1 created");
    assert_eq!(stored(&stack, "sku, name, price"), "A|Café, 5\" cup|123450");

    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let others = [
        "\u{feff}SKU;Name;PRICE\r\n;;\r\nA;Café, 5\" cup;1.234,50\r\n\r\n",
        " sku , name , price \n A , \"Café, 5\"\" cup\" , \"$1,234.50\" ",
        "Sorted by,SKU\nsku,name,price,,\nA\u{200b},\"Café, 5\"\" cup\",1234.5,,a note\n",
        "Price list\r\rprice\tsku\tname\tnotes\r1 234,5\tA\tCafé, 5\" cup\tx\r",
    ];
    for file in others.map(Vec::from).into_iter().chain([utf16]) {
        import(&stack, file, &[]).counts("0 created, 0 updated, 1 unchanged");
    }
}

#[test]
fn an_ambiguous_number_needs_its_decimal_mark() {
    let stack = Stack::with_products(0);
    let file = "sku;name;price\nA;Mug;1.250\n";
    import(&stack, file, &[])
        .fails_with("line 2, column price: \"1.250\" is ambiguous")
        .warns("--decimal-mark");
    import(&stack, file, &["--decimal-mark", "point"]).counts("1 created");
    assert_eq!(stored(&stack, "price, currency"), "125|USD");
    import(&stack, file, &["--decimal-mark", "comma", "--currency", "eur"]);
    assert_eq!(stored(&stack, "price, currency"), "125000|EUR");
}

#[test]
fn a_shopify_export_gives_a_product_for_each_variant() {
    let stack = Stack::with_products(0);
    let file = "Handle,Title,Body (HTML),Variant SKU,Variant Price,Image Src,Status\n\
                tee,Tee,\"<p>Soft,\n\"\"thick\"\"</p>\",TEE-S,19.99,a.jpg,draft\n\
                tee,,,TEE-M,21.00,,\n\
                tee,,,,,b.jpg,\n\
                cap,Cap,,CAP,9.00,,Active\n";
    let maps = [
        "--map=Variant SKU=sku",
        "--map=Title=name",
        "--map=Body (HTML)=description",
        "--map=Variant Price=price",
    ];
    import(&stack, file, &maps)
        .fails_with("line 4, column Title: is required")
        .warns("line 5, column Variant SKU: is required");
    import(&stack, file, &[&maps[..], &["--group-by", "Handle"]].concat())
        .counts("3 created")
        .warns("Ignored columns: \"Handle\", \"Image Src\".");
    assert_eq!(
        stored(&stack, "sku, name, to_json(description), price, status"),
        r#"TEE-S|Tee|"<p>Soft,\n\"thick\"</p>"|1999|draft
TEE-M|Tee|"<p>Soft,\n\"thick\"</p>"|2100|draft
CAP|Cap|""|900|active"#
    );
}

#[test]
fn other_tools_marks_for_text_visibility_and_whole_numbers_are_understood() {
    let stack = Stack::with_products(0);
    let file = "SKU,Name,Price,Published\n'00123,Mug,1,1\nB,Cup,1,'-1\nC,Jug,1,FALSE\n";
    import(&stack, file, &["--map=Published=status"]).counts("3 created");
    import(&stack, r#"{"sku": "B", "price": 1250, "stock": 3.0}"#, &["--format=jsonl"])
        .counts("0 created");
    import(&stack, r#"{"sku": "B", "price": 20.00}"#, &["--format=jsonl"])
        .fails_with("minor units");
    assert_eq!(stored(&stack, "sku, price, status"), "00123|100|active\nB|1250|draft\nC|100|draft");
}
