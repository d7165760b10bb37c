//! Checks a row by the API's rules, and gives what it would change.

use iso_currency::Currency;
use serde_json::Value;

use super::columns::{Columns, Field};
use super::row::{Cell, Cells};
use crate::catalog::Invalid;
use crate::catalog::fields::DEFAULT_CURRENCY;
use crate::catalog::object::Object;

/// What a row sets. `None` leaves a field as it is, or to its default in a new product.
pub struct Change {
    pub line: i64,
    pub is_new: bool,
    pub sku: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub category: Option<Option<String>>,
    pub status: Option<&'static str>,
    pub price: Option<i64>,
    pub compare_at_price: Option<Option<i64>>,
    pub currency: Option<String>,
    pub stock: Option<i32>,
    pub attributes: Option<Value>,
}

/// What a row's amounts depend on, of the product that has its SKU.
#[derive(sqlx::FromRow)]
pub struct Stored {
    pub sku: String,
    currency: String,
    has_compare_at_price: bool,
}

/// One reason why a row cannot be loaded.
pub struct Fault {
    pub line: i64,
    pub message: String,
    /// The value that broke a rule. Plain SQL can store such a value, and then it is no fault to
    /// give it back.
    pub refused: Option<(Field, String)>,
}

impl Fault {
    pub fn of_row(line: i64, why: &str) -> Self {
        Self { line, message: format!("line {line}: the row {why}"), refused: None }
    }
}

/// Checks one row, and collects every fault in it.
pub struct Checker<'a> {
    pub line: i64,
    pub cells: &'a Cells,
    pub columns: &'a Columns,
    pub faults: &'a mut Vec<Fault>,
}

impl Checker<'_> {
    pub fn sku(&mut self) -> Option<String> {
        self.require(Field::Sku, "is required");
        self.check(Field::Sku, "", Object::sku)
    }

    pub fn change(
        &mut self,
        sku: String,
        stored: Option<&Stored>,
        file_currency: Option<Currency>,
    ) -> Change {
        let is_new = stored.is_none();
        if is_new {
            for field in [Field::Name, Field::Price] {
                self.require(field, "is required for a new product, and none has this SKU");
            }
        }
        let is_priced =
            self.cells.has_value(Field::Price) || self.cells.has_value(Field::CompareAtPrice);
        let given = self.check(Field::Currency, "", Object::currency);
        let given = given.or(file_currency.filter(|_| is_priced)).map(|given| given.code());
        let currency = given.or(stored.map(|it| &*it.currency)).unwrap_or(DEFAULT_CURRENCY.code());
        if let Some(stored) =
            stored.filter(|it| is_priced && !it.currency.eq_ignore_ascii_case(currency))
        {
            let why = format!("is required, as the currency changes from {}", stored.currency);
            self.require(Field::Price, &why);
            if stored.has_compare_at_price {
                self.require(Field::CompareAtPrice, &why);
            }
        }
        let was_converted = is_priced && matches!(self.cells.get(Field::Sku), Some(Cell::Text(..)));
        Change {
            line: self.line,
            is_new,
            sku,
            name: self.check(Field::Name, currency, Object::name),
            description: self.check(Field::Description, currency, Object::description),
            category: self.check(Field::Category, currency, Object::category),
            status: self.check(Field::Status, currency, Object::status),
            price: self.check(Field::Price, currency, Object::price),
            compare_at_price: self.check(Field::CompareAtPrice, currency, Object::compare_at_price),
            // A price is written with the currency that it was converted for, even if someone
            // changes the product's in the meantime.
            currency: (given.is_some() || was_converted).then(|| currency.to_owned()),
            stock: self.check(Field::Stock, currency, Object::stock),
            attributes: self.check(Field::Attributes, currency, Object::attributes),
        }
    }

    fn require(&mut self, field: Field, why: &str) {
        if self.cells.get(field).is_none() {
            self.fault(field, why, None);
        }
    }

    /// A field's value, unless it is left out or at fault.
    fn check<T>(
        &mut self,
        field: Field,
        currency: &str,
        rule: fn(&mut Object) -> Result<T, Invalid>,
    ) -> Option<T> {
        let cell = self.cells.get(field)?;
        let (why, refused) = match cell.to_json(field, currency) {
            Ok(value) => match rule(&mut Object::of(field.name(), value)) {
                Ok(checked) => return Some(checked),
                Err(invalid) => (invalid.why, cell.to_json(field, currency).ok()),
            },
            Err(why) => (why, None),
        };
        let why = if cell.is_empty() { why } else { format!("{} {why}", cell.excerpt()) };
        self.fault(field, &why, refused);
        None
    }

    fn fault(&mut self, field: Field, why: &str, refused: Option<Value>) {
        let (line, column) = (self.line, self.columns.name_for(field));
        self.faults.push(Fault {
            line,
            message: format!("line {line}, column {column}: {why}"),
            refused: refused.and_then(|value| match value {
                Value::String(text) if !text.contains('\0') => Some((field, text)),
                Value::Number(number) => Some((field, number.to_string())),
                _ => None,
            }),
        });
    }
}
