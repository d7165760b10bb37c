//! Rows from CSV: finds the header, then puts each cell under its field.

use std::io::{BufReader, Chain, Cursor, Read};

use anyhow::{Context, ensure};

use super::columns::{Columns, Field, Ignored, key};
use super::group::Group;
use super::number::Notation;
use super::records::{Record, Records};
use super::row::{Cell, Cells, NOT_UTF8, Row, Rows};
use super::spreadsheet::is_padding;
use super::{Options, excerpt, header};

const QUOTE_IT: &str = "; quote a cell that holds the separator";

pub struct CsvRows<R> {
    records: Records<BufReader<Chain<Cursor<Vec<u8>>, R>>>,
    header: Vec<String>,
    places: Vec<(Field, usize)>,
    notation: Notation,
    group: Option<Group>,
    notes: Vec<String>,
}

impl<R: Read> CsvRows<R> {
    pub fn open(mut input: R, columns: &Columns, options: &Options) -> anyhow::Result<Self> {
        let mut head = Vec::new();
        input.by_ref().take(header::HEAD_BYTES).read_to_end(&mut head)?;
        let (rows_above, delimiter) = header::find(&head, columns)?;
        let mut records = Records::new(BufReader::new(Cursor::new(head).chain(input)), delimiter);
        for _ in 0..rows_above {
            records.next_record()?;
        }
        let record = records.next_record()?.context("the file has no header")?;
        let (line, header) = (record.line, header::names(&record));

        let (mut places, mut ignored) = (Vec::new(), Ignored::default());
        for (place, name) in header.iter().enumerate() {
            let mut fields = columns.fields_in(name).peekable();
            if fields.peek().is_none() {
                ignored.add(name);
            }
            for field in fields {
                let is_repeat = places.iter().any(|&(known, _)| known == field);
                ensure!(!is_repeat, "line {line}: two columns are named {}", excerpt(name));
                places.push((field, place));
            }
        }
        let place_of = |name: &str| {
            let place = header.iter().position(|column| key(column) == key(name));
            place.with_context(|| format!("line {line}: there is no column {}", excerpt(name)))
        };
        for mapping in &options.mappings {
            place_of(&mapping.column).context("--map")?;
        }
        let group_place = options.group_by.as_deref().map(place_of).transpose();
        let skipped = (rows_above > 0).then(|| format!("Ignored the lines above line {line}."));
        Ok(Self {
            records,
            places,
            notation: Notation {
                decimal_mark: options.decimal_mark,
                is_comma_separated: delimiter == b',',
            },
            group: group_place.context("--group-by")?.map(Group::by_column),
            notes: skipped.into_iter().chain(ignored.note()).collect(),
            header,
        })
    }

    fn cells(&self, record: &Record) -> Result<Cells, String> {
        if let Some(name) = record.misquoted.and_then(|place| self.header.get(place)) {
            return Err(format!(
                "has text after a closing quote in column {}; double the quotes inside a cell",
                excerpt(name)
            ));
        }
        let (found, expected) = (record.cells.len(), self.header.len());
        if found != expected {
            let hint = if found > expected { QUOTE_IT } else { "" };
            return Err(format!("has {found} cells where the header has {expected}{hint}"));
        }
        let texts: Result<Vec<_>, _> =
            record.cells.iter().map(|cell| str::from_utf8(cell)).collect();
        let texts = texts.map_err(|_| NOT_UTF8)?;
        // An unquoted 12,50 pushes its end into a spare column.
        let mut spare =
            self.header.iter().zip(&texts).rev().take_while(|(name, _)| name.is_empty());
        if self.notation.is_comma_separated
            && spare.any(|(_, text)| text.trim().parse::<f64>().is_ok())
        {
            return Err(format!("has a number beyond the last named column{QUOTE_IT}"));
        }
        let mut cells = Cells::default();
        for &(field, place) in &self.places {
            let text = texts[place].trim_matches(is_padding);
            // These have no empty value, and their defaults would publish a draft or sell a product out.
            if !(text.is_empty() && matches!(field, Field::Status | Field::Currency | Field::Stock))
            {
                cells.set(field, Cell::Text(text.to_owned(), self.notation));
            }
        }
        Ok(cells)
    }
}

impl<R: Read> Rows for CsvRows<R> {
    fn next_row(&mut self) -> anyhow::Result<Option<Row>> {
        while let Some(record) = self.records.next_record()? {
            let mut cells = self.cells(&record);
            if self.group.as_mut().is_some_and(|group| !group.complete(&record, &mut cells)) {
                continue;
            }
            let size_bytes = cells.as_ref().map_or(0, Cells::text_bytes);
            return Ok(Some(Row { line: record.line, size_bytes, cells }));
        }
        Ok(None)
    }

    fn notes(&self) -> Vec<String> {
        self.notes.clone()
    }
}
