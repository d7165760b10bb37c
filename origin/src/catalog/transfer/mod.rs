//! Products to and from files.
//!
//! An import reads `row`s from a file, checks each into a `change`, copies those to a `staging`
//! table, and applies them in one transaction. Only one batch is ever in memory.

mod change;
mod columns;
mod copy;
mod csv_rows;
mod export;
#[cfg(test)]
mod fuzz;
mod group;
mod header;
mod import;
mod json_rows;
mod number;
mod records;
mod row;
mod spreadsheet;
mod staging;

use std::path::Path;

pub use columns::Mapping;
pub use export::export;
pub use import::{Options, stage};
pub use number::DecimalMark;
pub use staging::{Counts, Staging};

/// Room for the longest description with every character escaped.
const MAX_ROW_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A header, then a row for each product, with prices in major units
    #[default]
    Csv,
    /// A product on each line as the API spells it, with prices in minor units
    #[value(alias = "ndjson")]
    Jsonl,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("jsonl" | "ndjson" | "json") => Self::Jsonl,
            _ => Self::Csv,
        }
    }
}

/// Text from a file, made short and printable for a message.
fn excerpt(text: &str) -> String {
    const MAX_BYTES: usize = 60;
    let shown = &text[..text.floor_char_boundary(MAX_BYTES)];
    format!("{shown:?}{}", if shown.len() < text.len() { "…" } else { "" })
}
