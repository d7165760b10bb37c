//! Writes every product, from one snapshot, as Postgres sends them.

use std::io::Write;

use futures_util::TryStreamExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use sqlx::PgConnection;

use super::Format;
use super::columns::Field;
use super::number::major_units;
use super::spreadsheet::guard;
use crate::catalog::rfc3339;

/// One message for each product, holding a line of JSON. JSON has no bare control characters, so
/// with those as its quote and delimiter COPY escapes nothing.
const COPY_PRODUCTS: &str = concat!(
    "COPY (SELECT row_to_json(product) FROM (
        SELECT id, sku, name, description, category, status, price, compare_at_price, currency, stock,
            attributes, rating::float8, review_count, version, ",
    rfc3339!("created_at"),
    ", ",
    rfc3339!("updated_at"),
    r" FROM products ORDER BY id) product) TO STDOUT (FORMAT csv, QUOTE E'\x01', DELIMITER E'\x02')"
);

/// Calls `on_product` after each one. A failure to write is an [`std::io::Error`].
pub async fn export(
    connection: &mut PgConnection,
    format: Format,
    mut output: impl Write,
    on_product: impl Fn(),
) -> anyhow::Result<()> {
    let mut products = connection.copy_out_raw(COPY_PRODUCTS).await?;
    if format == Format::Csv {
        writeln!(output, "{}", Field::ALL.map(Field::name).join(","))?;
    }
    while let Some(json) = products.try_next().await? {
        match format {
            Format::Csv => {
                writeln!(output, "{}", serde_json::from_slice::<Stored>(&json)?.to_csv())?
            }
            Format::Jsonl => output.write_all(&json)?,
        }
        on_product();
    }
    Ok(output.flush()?)
}

#[derive(Deserialize)]
struct Stored {
    sku: String,
    name: String,
    description: String,
    category: Option<String>,
    status: String,
    price: u64,
    compare_at_price: Option<u64>,
    currency: String,
    stock: u32,
    attributes: Box<RawValue>,
}

impl Stored {
    fn to_csv(&self) -> String {
        let text = |text: &str| quoted(&guard(text));
        let amount = |minor_units| major_units(minor_units, &self.currency);
        let cell = |field| match field {
            Field::Sku => text(&self.sku),
            Field::Name => text(&self.name),
            Field::Description if self.description.is_empty() => String::new(),
            Field::Description => text(&self.description),
            Field::Category => self.category.as_deref().map(text).unwrap_or_default(),
            Field::Status => text(&self.status),
            Field::Price => amount(self.price),
            Field::CompareAtPrice => self.compare_at_price.map(amount).unwrap_or_default(),
            Field::Currency => text(&self.currency),
            Field::Stock => self.stock.to_string(),
            Field::Attributes => quoted(self.attributes.get()),
        };
        Field::ALL.map(cell).join(",")
    }
}

/// Also quotes semicolons and tabs, at which a spreadsheet may start a new cell, and so a formula.
fn quoted(cell: &str) -> String {
    if cell.contains([',', ';', '\t', '"', '\r', '\n']) {
        format!("\"{}\"", cell.replace('"', "\"\""))
    } else {
        cell.to_owned()
    }
}
