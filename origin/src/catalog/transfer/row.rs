//! One product as a file gives it, before any check.

use serde_json::Value;

use super::columns::Field;
use super::number::Notation;
use super::{excerpt, spreadsheet};

/// A file being read. An error means that the rest of it cannot be told apart into rows.
pub trait Rows {
    fn next_row(&mut self) -> anyhow::Result<Option<Row>>;

    /// What was passed over, for whoever runs the import.
    fn notes(&self) -> Vec<String>;
}

pub struct Row {
    /// The line of the file on which it starts, from 1.
    pub line: i64,
    pub size_bytes: usize,
    /// Or why the row has none.
    pub cells: Result<Cells, String>,
}

/// A field without a cell is one that the file does not mention.
#[derive(Clone, Default)]
pub struct Cells([Option<Cell>; Field::ALL.len()]);

impl Cells {
    pub fn get(&self, field: Field) -> Option<&Cell> {
        self.0[field as usize].as_ref()
    }

    /// Returns the cell that was there.
    pub fn set(&mut self, field: Field, cell: Cell) -> Option<Cell> {
        self.0[field as usize].replace(cell)
    }

    pub fn has_value(&self, field: Field) -> bool {
        self.get(field).is_some_and(|cell| !cell.is_empty())
    }

    pub fn text_bytes(&self) -> usize {
        let length = |cell: &Cell| if let Cell::Text(text, _) = cell { text.len() } else { 0 };
        self.0.iter().flatten().map(length).sum()
    }
}

#[derive(Clone)]
pub enum Cell {
    /// From CSV, without its padding.
    Text(String, Notation),
    Json(Value),
}

impl Cell {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Text(text, _) => text.is_empty(),
            Self::Json(value) => value.is_null(),
        }
    }

    /// The value as the API would be sent it. Prices are in the currency with this code.
    pub fn to_json(&self, field: Field, currency: &str) -> Result<Value, String> {
        let (text, notation) = match self {
            Self::Json(value) => return Ok(value.clone()),
            Self::Text(text, _) if text.is_empty() => return Ok(Value::Null),
            Self::Text(text, notation) => (text, *notation),
        };
        let (damage, text) = (spreadsheet::damage(text), spreadsheet::unguard(text));
        Ok(match field {
            Field::Sku | Field::Name | Field::Description | Field::Category => {
                damage.map_or(Ok(text), Err)?.into()
            }
            // Other shops have a column that says whether a product is published.
            Field::Status => match text.to_lowercase().as_str() {
                "1" | "true" => "active".into(),
                "0" | "-1" | "false" => "draft".into(),
                status => status.into(),
            },
            Field::Currency => text.to_uppercase().into(),
            Field::Price | Field::CompareAtPrice => notation.minor_units(text, currency)?.into(),
            Field::Stock => notation.whole_number(text)?.into(),
            Field::Attributes => serde_json::from_str(text)
                .map_err(|error| format!("must be a JSON object ({})", json_fault(&error)))?,
        })
    }

    pub fn excerpt(&self) -> String {
        match self {
            Self::Text(text, _) | Self::Json(Value::String(text)) => excerpt(text),
            // Unquoted, to tell 1500 from "1500".
            Self::Json(Value::Number(number)) => excerpt(number.as_str()).replace('"', ""),
            Self::Json(value) => excerpt(&value.to_string()),
        }
    }
}

/// The parser's complaint without its line, which is not the file's.
pub fn json_fault(error: &serde_json::Error) -> String {
    let complaint = error.to_string();
    let cause = complaint.rsplit_once(" at line ").map_or(&*complaint, |(cause, _)| cause);
    format!("{cause} at character {}", error.column())
}

pub const NOT_UTF8: &str = "is not valid UTF-8; save the file as UTF-8";
