//! Rows from JSON Lines.

use std::io::{BufRead, BufReader, Read};

use serde_json::Value;

use super::columns::{Columns, Ignored};
use super::row::{Cell, Cells, NOT_UTF8, Row, Rows, json_fault};
use super::{MAX_ROW_BYTES, excerpt};

const ONE_PER_LINE: &str = "JSON Lines has one object on each line";

pub struct JsonRows<'a, R> {
    input: BufReader<R>,
    columns: &'a Columns,
    line: i64,
    ignored: Ignored,
}

impl<'a, R: Read> JsonRows<'a, R> {
    pub fn new(input: R, columns: &'a Columns) -> Self {
        Self { input: BufReader::new(input), columns, line: 0, ignored: Ignored::default() }
    }

    fn cells(&mut self, bytes: &[u8]) -> Result<Cells, String> {
        let text = str::from_utf8(bytes).map_err(|_| NOT_UTF8)?;
        let json = serde_json::from_str(text.trim_end())
            .map_err(|error| format!("is not JSON ({}); {ONE_PER_LINE}", json_fault(&error)))?;
        let Value::Object(members) = json else {
            return Err(format!("is not an object; {ONE_PER_LINE}"));
        };
        let mut cells = Cells::default();
        for (name, value) in &members {
            let mut fields = self.columns.fields_in(name).peekable();
            if fields.peek().is_none() {
                self.ignored.add(name);
            }
            for field in fields {
                if cells.set(field, Cell::Json(value.clone())).is_some() {
                    return Err(format!("has two members named {}", excerpt(name)));
                }
            }
        }
        Ok(cells)
    }
}

impl<R: Read> Rows for JsonRows<'_, R> {
    fn next_row(&mut self) -> anyhow::Result<Option<Row>> {
        loop {
            let mut bytes = Vec::new();
            let mut limited = self.input.by_ref().take(MAX_ROW_BYTES as u64 + 1);
            let size_bytes = limited.read_until(b'\n', &mut bytes)?;
            if size_bytes == 0 {
                return Ok(None);
            }
            self.line += 1;
            let line = self.line;
            anyhow::ensure!(
                size_bytes <= MAX_ROW_BYTES,
                "line {line}: the row has more than {MAX_ROW_BYTES} bytes; {ONE_PER_LINE}"
            );
            if !bytes.trim_ascii().is_empty() {
                return Ok(Some(Row { line, size_bytes, cells: self.cells(&bytes) }));
            }
        }
    }

    fn notes(&self) -> Vec<String> {
        // Not an error, as it is how an empty catalogue exports.
        let empty = (self.line == 0).then(|| "The file is empty.".to_owned());
        empty.into_iter().chain(self.ignored.note()).collect()
    }
}
