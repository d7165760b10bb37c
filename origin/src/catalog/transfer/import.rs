//! Moves a file into the staging tables, a batch at a time.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use iso_currency::Currency;

use super::change::{Checker, Fault};
use super::columns::{Columns, Field, Mapping};
use super::csv_rows::CsvRows;
use super::json_rows::JsonRows;
use super::row::{Row, Rows};
use super::{DecimalMark, Format, Staging};

const BATCH_ROWS: usize = 5000;
const BATCH_BYTES: usize = 2 << 20;

/// How to read a file.
pub struct Options {
    pub format: Format,
    pub mappings: Vec<Mapping>,
    pub decimal_mark: Option<DecimalMark>,
    /// Of prices whose row names none.
    pub currency: Option<Currency>,
    pub group_by: Option<String>,
}

/// Stages every row and finds every fault. Returns notes on what was passed over.
pub async fn stage(
    staging: &mut Staging<'_>,
    input: impl Read,
    options: &Options,
) -> anyhow::Result<Vec<String>> {
    let columns = Columns::new(&options.mappings)?;
    let mut rows = open(input, &columns, options)?;
    loop {
        let batch = next_batch(rows.as_mut())?;
        if batch.is_empty() {
            break;
        }
        stage_batch(staging, &batch, &columns, options.currency).await?;
    }
    staging.settle_faults(columns.name_for(Field::Sku)).await?;
    Ok(rows.notes())
}

fn open<'a>(
    input: impl Read + 'a,
    columns: &'a Columns,
    options: &Options,
) -> anyhow::Result<Box<dyn Rows + 'a>> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    Ok(match options.format {
        Format::Csv => Box::new(CsvRows::open(text, columns, options)?),
        Format::Jsonl => {
            anyhow::ensure!(
                options.decimal_mark.is_none() && options.group_by.is_none(),
                "--decimal-mark and --group-by are only for CSV"
            );
            Box::new(JsonRows::new(text, columns))
        }
    })
}

fn next_batch(rows: &mut dyn Rows) -> anyhow::Result<Vec<Row>> {
    let (mut batch, mut size_bytes) = (Vec::new(), 0);
    while batch.len() < BATCH_ROWS
        && size_bytes < BATCH_BYTES
        && let Some(row) = rows.next_row()?
    {
        size_bytes += row.size_bytes;
        batch.push(row);
    }
    Ok(batch)
}

async fn stage_batch(
    staging: &mut Staging<'_>,
    batch: &[Row],
    columns: &Columns,
    file_currency: Option<Currency>,
) -> anyhow::Result<()> {
    let (mut identified, mut faults) = (Vec::new(), Vec::new());
    for &Row { line, ref cells, .. } in batch {
        match cells {
            Ok(cells) => {
                let sku = Checker { line, cells, columns, faults: &mut faults }.sku();
                identified.extend(sku.map(|sku| (line, cells, sku)));
            }
            Err(why) => faults.push(Fault::of_row(line, why)),
        }
    }
    let skus: Vec<&str> = identified.iter().map(|(.., sku)| sku.as_str()).collect();
    let products = staging.stored(&skus).await?;
    let check = |(line, cells, sku)| {
        let stored = products.get::<String>(&sku);
        Checker { line, cells, columns, faults: &mut faults }.change(sku, stored, file_currency)
    };
    let changes: Vec<_> = identified.into_iter().map(check).collect();
    Ok(staging.add(&changes, &faults).await?)
}
