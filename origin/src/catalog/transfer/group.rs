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
    first: Option<(Vec<u8>, Cells)>,
    /// The key and line of a row that may have begun a group. Its cells may as well have shifted.
    unreadable: Option<(Vec<u8>, i64)>,
}

impl Group {
    pub fn by_column(place: usize) -> Self {
        Self { place, first: None, unreadable: None }
    }

    /// Fills in what a variant shares. False for a row that is no variant, such as an extra image.
    pub fn complete(&mut self, record: &Record, row: &mut Result<Cells, String>) -> bool {
        let key = record.cells.get(self.place).map_or(&[][..], |key| key.trim_ascii());
        let is_same = |other: &[u8]| other == key && !key.is_empty();
        let Ok(cells) = row else {
            self.unreadable = Some((key.to_vec(), record.line));
            return true;
        };
        match (&self.first, &self.unreadable) {
            (Some((first_key, first)), _) if is_same(first_key) => {
                if !Field::ALL.into_iter().any(|field| cells.has_value(field)) {
                    return false;
                }
                for field in SHARED_BY_GROUP {
                    if let Some(shared) = first.get(field).filter(|_| !cells.has_value(field)) {
                        cells.set(field, shared.clone());
                    }
                }
            }
            (_, Some((its_key, line))) if is_same(its_key) => {
                *row = Err(format!("is a variant of line {line}, which cannot be read"));
            }
            _ => (self.first, self.unreadable) = (Some((key.to_vec(), cells.clone())), None),
        }
        true
    }
}
