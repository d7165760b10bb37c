//! What a client may set on a product, and the checks that every way in shares.

use iso_currency::Currency;
use serde_json::{Map, Value};

use super::object::{Object, required};
use super::{Invalid, attributes};

/// The largest integer that JavaScript holds exactly.
pub const MAX_PRICE: i64 = (1 << 53) - 1;
pub const MAX_SKU_CHARS: usize = 200;
const MAX_NAME_CHARS: usize = 1000;
const MAX_CATEGORY_CHARS: usize = 100;
const MAX_DESCRIPTION_CHARS: usize = 200_000;

pub const DEFAULT_CURRENCY: Currency = Currency::USD;
/// Ignored when sent, so that a product can be read, edited and sent back whole.
pub const READ_ONLY: [&str; 6] =
    ["id", "version", "created_at", "updated_at", "rating", "review_count"];

/// A product's own data. A field that is left out or null takes its default.
#[derive(Clone, Debug, PartialEq, utoipa::ToSchema)]
#[schema(as = ProductInput)]
pub struct Fields {
    #[schema(min_length = 1, max_length = 200, example = "MUG-001")]
    pub sku: String,
    #[schema(min_length = 1, max_length = 1000, example = "Enamel mug")]
    pub name: String,
    #[schema(value_type = Option<String>, max_length = 200_000)]
    pub description: String,
    #[schema(pattern = "^[a-z0-9]+([-_][a-z0-9]+)*$", max_length = 100)]
    pub category: Option<String>,
    #[schema(value_type = Option<String>, pattern = "^(active|draft)$", default = "active")]
    pub status: String,
    /// In the currency's minor unit.
    #[schema(minimum = 0, maximum = 9_007_199_254_740_991_i64, example = 1250)]
    pub price: i64,
    #[schema(minimum = 0, maximum = 9_007_199_254_740_991_i64)]
    pub compare_at_price: Option<i64>,
    /// An ISO 4217 code.
    #[schema(value_type = Option<String>, pattern = "^[A-Z]{3}$", default = "USD")]
    pub currency: String,
    #[schema(value_type = Option<i32>, minimum = 0, default = 0)]
    pub stock: i32,
    #[schema(value_type = Option<Object>)]
    pub attributes: Value,
}

impl Fields {
    pub fn from_json(json: Value) -> Result<Self, Invalid> {
        let mut object = Object::new(json)?;
        let fields = Self {
            sku: object.sku()?,
            name: object.name()?,
            description: object.description()?,
            category: object.category()?,
            status: object.status()?.into(),
            price: object.price()?,
            compare_at_price: object.compare_at_price()?,
            currency: object.currency()?.code().into(),
            stock: object.stock()?,
            attributes: object.attributes()?,
        };
        object.finish(&READ_ONLY)?;
        Ok(fields)
    }

    /// Applies a JSON merge patch. Only what it names is checked, since SQL may have stored anything.
    pub fn patched(mut self, mut patch: Value) -> Result<Self, Invalid> {
        if let Some(attributes) = patch.get_mut("attributes") {
            json_patch::merge(&mut self.attributes, attributes);
            *attributes = self.attributes.take();
        }
        let mut patch = Object::new(patch)?;
        let fields = Self {
            sku: patch.or("sku", Object::sku, self.sku)?,
            name: patch.or("name", Object::name, self.name)?,
            description: patch.or("description", Object::description, self.description)?,
            category: patch.or("category", Object::category, self.category)?,
            status: patch.or("status", Object::status, self.status)?,
            price: patch.or("price", Object::price, self.price)?,
            compare_at_price: patch.or(
                "compare_at_price",
                Object::compare_at_price,
                self.compare_at_price,
            )?,
            currency: patch.or("currency", |it| Ok(it.currency()?.code()), self.currency)?,
            stock: patch.or("stock", Object::stock, self.stock)?,
            attributes: patch.or("attributes", Object::attributes, self.attributes)?,
        };
        patch.finish(&READ_ONLY)?;
        Ok(fields)
    }
}

/// The rule and the default for each of a product's fields.
impl Object {
    pub fn sku(&mut self) -> Result<String, Invalid> {
        required("sku", self.line("sku", MAX_SKU_CHARS)?)
    }

    pub fn name(&mut self) -> Result<String, Invalid> {
        required("name", self.line("name", MAX_NAME_CHARS)?)
    }

    pub fn description(&mut self) -> Result<String, Invalid> {
        Ok(self.text("description", MAX_DESCRIPTION_CHARS)?.unwrap_or_default())
    }

    pub fn category(&mut self) -> Result<Option<String>, Invalid> {
        self.text("category", MAX_CATEGORY_CHARS)?.map(slug).transpose()
    }

    pub fn status(&mut self) -> Result<&'static str, Invalid> {
        match self.text("status", MAX_NAME_CHARS)?.as_deref() {
            None | Some("active") => Ok("active"),
            Some("draft") => Ok("draft"),
            Some(_) => Err(Invalid::new("status", "must be active or draft")),
        }
    }

    pub fn price(&mut self) -> Result<i64, Invalid> {
        required("price", self.amount("price")?)
    }

    pub fn compare_at_price(&mut self) -> Result<Option<i64>, Invalid> {
        self.amount("compare_at_price")
    }

    pub fn currency(&mut self) -> Result<Currency, Invalid> {
        self.text("currency", MAX_NAME_CHARS)?.map_or(Ok(DEFAULT_CURRENCY), |code| currency(&code))
    }

    pub fn stock(&mut self) -> Result<i32, Invalid> {
        Ok(self.integer("stock", 0..=i32::MAX)?.unwrap_or(0))
    }

    pub fn attributes(&mut self) -> Result<Value, Invalid> {
        self.take("attributes").map_or_else(|| Ok(Map::new().into()), attributes::check)
    }
}

pub fn currency(code: &str) -> Result<Currency, Invalid> {
    Currency::from_code(code)
        .ok_or_else(|| Invalid::new("currency", "must be an ISO 4217 code such as USD"))
}

fn slug(text: String) -> Result<String, Invalid> {
    let is_word = |word: &str| {
        !word.is_empty()
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    if text.split(['-', '_']).all(is_word) {
        Ok(text)
    } else {
        Err(Invalid::new("category", "must be a slug such as running-shoes"))
    }
}
