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
}

impl Group {
    pub fn by_column(place: usize) -> Self {
        Self { place, first: None }
    }

    /// Fills in what a variant shares. False for a row that is no variant, such as an extra image.
    pub fn complete(&mut self, record: &Record, cells: &mut Cells) -> bool {
        let key = record.cells[self.place].trim_ascii();
        match &self.first {
            Some((first_key, first)) if first_key == key && !key.is_empty() => {
                if !Field::ALL.into_iter().any(|field| cells.has_value(field)) {
                    return false;
                }
                for field in SHARED_BY_GROUP {
                    if let Some(shared) = first.get(field).filter(|_| !cells.has_value(field)) {
                        cells.set(field, shared.clone());
                    }
                }
            }
            _ => self.first = Some((key.to_vec(), cells.clone())),
        }
        true
    }
}
