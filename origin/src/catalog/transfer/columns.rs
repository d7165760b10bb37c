//! Which of a file's columns holds which of a product's fields.

use std::str::FromStr;

use super::excerpt;
use crate::catalog::fields::READ_ONLY;

const MAX_IGNORED_NAMES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Sku,
    Name,
    Description,
    Category,
    Status,
    Price,
    CompareAtPrice,
    Currency,
    Stock,
    Attributes,
}

impl Field {
    pub const ALL: [Self; 10] = [
        Self::Sku,
        Self::Name,
        Self::Description,
        Self::Category,
        Self::Status,
        Self::Price,
        Self::CompareAtPrice,
        Self::Currency,
        Self::Stock,
        Self::Attributes,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sku => "sku",
            Self::Name => "name",
            Self::Description => "description",
            Self::Category => "category",
            Self::Status => "status",
            Self::Price => "price",
            Self::CompareAtPrice => "compare_at_price",
            Self::Currency => "currency",
            Self::Stock => "stock",
            Self::Attributes => "attributes",
        }
    }

    fn named(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|field| field.name() == key)
    }
}

/// What is compared of a column's name, so that ` Compare-at Price` is `compare_at_price`.
pub fn key(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}

/// `COLUMN=FIELD`: another shop's name for a field.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub column: String,
    pub field: Field,
}

impl FromStr for Mapping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (column, field) =
            text.rsplit_once('=').ok_or("expected COLUMN=FIELD, such as 'Variant SKU=sku'")?;
        let field = Field::named(&key(field)).ok_or_else(|| {
            format!("after = comes one of {}", Field::ALL.map(Field::name).join(", "))
        })?;
        Ok(Self { column: column.trim().to_owned(), field })
    }
}

/// The name of the column for each field: its own, unless it is mapped.
pub struct Columns {
    names: [String; Field::ALL.len()],
    /// None for a field whose column is mapped to another, as by `--map description=name`.
    keys: [Option<String>; Field::ALL.len()],
}

impl Columns {
    pub fn new(mappings: &[Mapping]) -> anyhow::Result<Self> {
        let mut names = Field::ALL.map(|field| field.name().to_owned());
        for (index, Mapping { column, field }) in mappings.iter().enumerate() {
            let is_repeat = mappings[..index].iter().any(|earlier| earlier.field == *field);
            anyhow::ensure!(!is_repeat, "--map gives two columns for {}", field.name());
            names[*field as usize].clone_from(column);
        }
        let mapped_keys: Vec<_> = mappings.iter().map(|mapping| key(&mapping.column)).collect();
        let keys = Field::ALL.map(|field| {
            let key = key(&names[field as usize]);
            let is_mapped = mappings.iter().any(|mapping| mapping.field == field);
            (is_mapped || !mapped_keys.contains(&key)).then_some(key)
        });
        Ok(Self { names, keys })
    }

    pub fn name_for(&self, field: Field) -> &str {
        &self.names[field as usize]
    }

    /// The fields that a column fills. Mappings can give it several.
    pub fn fields_in(&self, column: &str) -> impl Iterator<Item = Field> {
        let key = Some(key(column));
        Field::ALL.into_iter().filter(move |&field| self.keys[field as usize] == key)
    }
}

/// The columns that fill no field, to be named in case one is a misspelling.
#[derive(Default)]
pub struct Ignored(Vec<String>);

impl Ignored {
    pub fn add(&mut self, column: &str) {
        if self.0.len() < MAX_IGNORED_NAMES && !READ_ONLY.contains(&column) {
            let name = excerpt(column.trim());
            if !self.0.contains(&name) {
                self.0.push(name);
            }
        }
    }

    pub fn note(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| format!("Ignored columns: {}.", self.0.join(", ")))
    }
}
