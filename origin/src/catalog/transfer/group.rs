//! Variants that take up several rows, as in Shopify's export.

use super::columns::Field;
use super::records::Record;
use super::row::Cells;

/// What a shop's export gives only on the first row of a product's variants.
const SHARED_BY_GROUP: [Field; 4] =
    [Field::Name, Field::Description, Field::Category, Field::Status];

/// Neighbouring rows with the same value in one column: the variants of a product.
pub struct Group {
    place: usize,
    first: Option<First>,
}

struct First {
    key: Vec<u8>,
    line: i64,
    /// `None` if the row cannot be read.
    cells: Option<Cells>,
}

impl Group {
    pub fn by_column(place: usize) -> Self {
        Self { place, first: None }
    }

    /// Fills in what a variant shares. False for a row that is no variant, such as an extra image.
    pub fn complete(&mut self, record: &Record, row: &mut Result<Cells, String>) -> bool {
        let key = record.cells.get(self.place).map_or(&[][..], |key| key.trim_ascii());
        let Some(first) = self.first.as_ref().filter(|first| first.key == key && !key.is_empty())
        else {
            let cells = row.as_ref().ok().cloned();
            self.first = Some(First { key: key.to_vec(), line: record.line, cells });
            return true;
        };
        let Ok(cells) = row else { return true };
        if !Field::ALL.into_iter().any(|field| cells.has_value(field)) {
            return false;
        }
        let Some(shared) = &first.cells else {
            *row = Err(format!("is a variant of line {}, which cannot be read", first.line));
            return true;
        };
        for field in SHARED_BY_GROUP {
            if let Some(cell) = shared.get(field).filter(|_| !cells.has_value(field)) {
                cells.set(field, cell.clone());
            }
        }
        true
    }
}
