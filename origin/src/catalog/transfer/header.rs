//! Finds a CSV file's header, and with it the delimiter.

use std::cmp::Reverse;

use anyhow::Context;

use super::columns::{Columns, Field};
use super::excerpt;
use super::records::{Record, Records};
use super::row::NOT_UTF8;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is looked for in this much of the file.
pub const HEAD_BYTES: u64 = 64 << 10;
const HEAD_ROWS: usize = 20;

/// Of the rows with a SKU column, the first that names another field too: a title may say "SKU".
/// Returns how many rows precede it, and its delimiter.
pub fn find(head: &[u8], columns: &Columns) -> anyhow::Result<(usize, u8)> {
    let rows = |delimiter| {
        let mut records = Records::new(head, delimiter);
        let records = std::iter::from_fn(move || records.next_record().ok()?).take(HEAD_ROWS);
        records.enumerate().map(move |(rows_above, record)| (record, rows_above, delimiter))
    };
    let candidates =
        DELIMITERS.into_iter().flat_map(rows).filter_map(|(record, rows_above, delimiter)| {
            let names = names(&record);
            let fields: Vec<Field> =
                names.iter().flat_map(|name| columns.fields_in(name)).collect();
            fields.contains(&Field::Sku).then_some((
                Reverse(fields.len() > 1),
                rows_above,
                delimiter,
            ))
        });
    let best = candidates.min_by_key(|&(names_more, rows_above, _)| (names_more, rows_above));
    best.map(|(_, rows_above, delimiter)| (rows_above, delimiter))
        .with_context(|| why_none(head, columns))
}

fn why_none(head: &[u8], columns: &Columns) -> String {
    let text = String::from_utf8_lossy(head);
    match text.lines().find(|line| !line.trim().is_empty()) {
        None => "the file is empty".to_owned(),
        Some(first) if first.starts_with("PK\x03\x04") => {
            "the file is a workbook or a zip archive; save it as CSV in UTF-8".to_owned()
        }
        Some(first) if first.contains(char::REPLACEMENT_CHARACTER) => {
            format!("the header {NOT_UTF8}")
        }
        Some(first) => format!(
            "no header has a column {}: the file starts with {}; \
             name the column with --map 'COLUMN=sku', or pass --format jsonl",
            excerpt(columns.name_for(Field::Sku)),
            excerpt(first)
        ),
    }
}

pub fn names(header: &Record) -> Vec<String> {
    header.cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
}
