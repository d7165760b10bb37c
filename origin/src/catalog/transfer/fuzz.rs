//! CSV records and numbers, fuzzed.

use freshet_fuzz::{config, mutated, mutated_bytes};
use proptest::prelude::*;
use proptest::sample::select;

use super::number::{DecimalMark, Notation, major_units};
use super::records::Records;

const FILE: &str = "sku,name,price\r\nA1, \"Oak \"\"XL\"\", wide\" ,19.99\n\n\"B\n2\",é,\n";
const AMOUNTS: &[&str] =
    &["19.99", "$1,234.50", "1.234,50 €", "CHF 1'234.5", "+1 234 567", "0,125"];
const CURRENCIES: &[&str] = &["USD", "EUR", "CHF", "JPY", "KWD"];
const AS_EXPORTED: Notation = Notation { decimal_mark: None, is_comma_separated: true };

fn files() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![mutated(&[FILE]).prop_map(String::into_bytes), mutated_bytes(FILE.into())]
}

fn split(file: &[u8]) -> anyhow::Result<Vec<Vec<Vec<u8>>>> {
    let mut records = Records::new(file, b',');
    let rest = std::iter::from_fn(|| records.next_record().transpose());
    rest.map(|record| Ok(record?.cells)).collect()
}

fn quoted(rows: &[Vec<Vec<u8>>]) -> anyhow::Result<Vec<u8>> {
    let mut builder = csv::WriterBuilder::new();
    let mut writer =
        builder.flexible(true).quote_style(csv::QuoteStyle::Always).from_writer(vec![]);
    rows.iter().try_for_each(|row| writer.write_record(row))?;
    Ok(writer.into_inner()?)
}

fn significant_digits(text: &str) -> String {
    text.replace(|character: char| !character.is_ascii_digit(), "").trim_matches('0').to_owned()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_file_reads_back_or_is_refused_by_line(file in files()) {
        match split(&file) {
            Err(why) => prop_assert!(why.to_string().starts_with("line "), "{why}"),
            Ok(rows) => prop_assert_eq!(quoted(&rows).and_then(|file| split(&file)).ok(), Some(rows)),
        }
    }

    #[test]
    fn an_exported_amount_reads_back(amount in 0..=i64::MAX, shift in 0..63, currency in select(CURRENCIES)) {
        let amount: i64 = amount >> shift;
        let text = major_units(amount.unsigned_abs(), currency);
        prop_assert_eq!(AS_EXPORTED.minor_units(&text, currency), Ok(amount));
    }

    #[test]
    fn a_number_that_is_accepted_keeps_every_digit(
        text in mutated(AMOUNTS),
        currency in select(CURRENCIES),
        decimal_mark in select(&[None, Some(DecimalMark::Point), Some(DecimalMark::Comma)][..]),
        is_comma_separated: bool,
    ) {
        let notation = Notation { decimal_mark, is_comma_separated };
        for number in [notation.minor_units(&text, currency), notation.whole_number(&text)].into_iter().flatten() {
            prop_assert!(number >= 0 && !text.contains('-'));
            prop_assert_eq!(significant_digits(&number.to_string()), significant_digits(&text));
        }
    }
}
