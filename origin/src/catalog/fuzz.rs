//! Cursors and list queries, fuzzed.

use freshet_fuzz::{config, mutated};
use proptest::prelude::*;

use super::cursor::Cursor;
use super::list_query::{ListQuery, MAX_LIMIT};

const CURSOR: Cursor = Cursor { key: -1999, id: 7 };

fn queries() -> impl Strategy<Value = String> {
    mutated(&[
        "category=shoes&q=Green+%26+black&min_price=1&max_price=900&sort=-price&limit=20",
        "ids=3,1,2&sku=a%2Fb&utm_source=mail",
        &format!("sort=price&limit=3&cursor={}", CURSOR.encode("price")),
    ])
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_cursor_reads_back_under_its_own_order_alone(key: i64, id: i64) {
        let text = Cursor { key, id }.encode("price");
        prop_assert_eq!(Cursor::decode(&text, "price"), Ok(Cursor { key, id }));
        prop_assert!(Cursor::decode(&text, "-price").is_err());
    }

    #[test]
    fn a_damaged_cursor_is_refused(text in mutated(&[&CURSOR.encode("price")])) {
        prop_assert_eq!(Cursor::decode(&text, "price").is_ok(), text == CURSOR.encode("price"));
    }

    #[test]
    fn a_query_is_bounded_or_refused_by_name(text in queries()) {
        match ListQuery::parse(&text) {
            Err(invalid) => prop_assert!(text.contains(&invalid.field), "{invalid}"),
            Ok(query) => {
                prop_assert!((1..=MAX_LIMIT).contains(&query.paging.limit));
                prop_assert!(query.ids.len() <= MAX_LIMIT.into() && query.ids.is_sorted_by(|a, b| a < b));
                // Postgres refuses text with a NUL in it.
                prop_assert!([query.category, query.search, query.sku].iter().flatten().all(|text| !text.contains('\0')));
            }
        }
    }

    #[test]
    fn the_order_of_parameters_does_not_matter(text in queries()) {
        let reversed = text.rsplit('&').collect::<Vec<_>>().join("&");
        prop_assert_eq!(ListQuery::parse(&reversed), ListQuery::parse(&text));
    }
}
