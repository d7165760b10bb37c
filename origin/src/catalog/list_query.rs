//! What a list request asks for, in a form that is equal for requests that mean the same.

use std::ops::RangeInclusive;

use super::Invalid;
use super::cursor::Cursor;
use super::fields::{MAX_PRICE, MAX_SKU_CHARS};
use super::object::{check_integer, check_text};

pub const MAX_LIMIT: u16 = 250;
const DEFAULT_LIMIT: u16 = 50;
const MAX_PARAMETER_CHARS: usize = MAX_SKU_CHARS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    #[default]
    Id,
    Price,
    PriceDescending,
    Newest,
    Rating,
    Discount,
}

impl Sort {
    pub const ALL: [Self; 6] =
        [Self::Id, Self::Price, Self::PriceDescending, Self::Newest, Self::Rating, Self::Discount];

    pub fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Price => "price",
            Self::PriceDescending => "-price",
            Self::Newest => "newest",
            Self::Rating => "rating",
            Self::Discount => "discount",
        }
    }

    fn from_name(name: &str) -> Result<Self, Invalid> {
        let unknown = || {
            Invalid::new("sort", format!("must be one of {}", Self::ALL.map(Self::name).join(", ")))
        };
        Self::ALL.into_iter().find(|sort| sort.name() == name).ok_or_else(unknown)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paging {
    pub limit: u16,
    pub after: Option<Cursor>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListQuery {
    pub category: Option<String>,
    pub search: Option<String>,
    pub sku: Option<String>,
    /// Ascending and distinct. Empty means no filter.
    pub ids: Vec<i64>,
    pub prices: RangeInclusive<i64>,
    pub sort: Sort,
    pub paging: Paging,
}

pub const ANY_PRICE: RangeInclusive<i64> = 0..=i64::MAX;

impl ListQuery {
    pub fn parse(query: &str) -> Result<Self, Invalid> {
        let parameters = Parameters::new(query);
        let sort = parameters.get("sort")?.map_or(Ok(Sort::Id), Sort::from_name)?;
        let ids = parameters.get("ids")?.map_or(Ok(Vec::new()), parse_ids)?;
        let mut paging = parameters
            .paging(sort.name(), if ids.is_empty() { DEFAULT_LIMIT } else { MAX_LIMIT })?;
        if !ids.is_empty() {
            paging.limit = paging.limit.min(ids.len() as u16);
        }
        // The search ignores case and spacing, so its spellings can share an entry.
        let words = |text: String| {
            text.split_whitespace().collect::<Vec<_>>().join(" ").to_ascii_lowercase()
        };
        Ok(Self {
            category: parameters.text("category")?,
            search: parameters.text("q")?.map(words).filter(|words| !words.is_empty()),
            sku: parameters.text("sku")?,
            ids,
            prices: parameters.integer("min_price", 0..=MAX_PRICE)?.unwrap_or(*ANY_PRICE.start())
                ..=parameters.integer("max_price", 0..=MAX_PRICE)?.unwrap_or(*ANY_PRICE.end()),
            sort,
            paging,
        })
    }

    /// Whether this asks for some products by id and nothing else.
    pub fn is_batch(&self) -> bool {
        let Self { category, search, sku, ids, prices, sort, paging } = self;
        let is_unfiltered =
            category.is_none() && search.is_none() && sku.is_none() && *prices == ANY_PRICE;
        is_unfiltered
            && *sort == Sort::Id
            && paging.after.is_none()
            && usize::from(paging.limit) == ids.len()
    }
}

impl Paging {
    pub fn parse(query: &str, order: &str) -> Result<Self, Invalid> {
        Parameters::new(query).paging(order, DEFAULT_LIMIT)
    }
}

fn parse_ids(list: &str) -> Result<Vec<i64>, Invalid> {
    let ids: Option<Vec<i64>> = list.split(',').map(|id| id.trim().parse().ok()).collect();
    let mut ids =
        ids.ok_or_else(|| Invalid::new("ids", "must be product ids separated by commas"))?;
    ids.sort_unstable();
    ids.dedup();
    if ids.len() > MAX_LIMIT.into() {
        Err(Invalid::new("ids", format!("can name at most {MAX_LIMIT} products")))
    } else {
        Ok(ids)
    }
}

/// A query string. Empty and unknown parameters, such as a campaign's, count for nothing.
struct Parameters(Vec<(String, String)>);

impl Parameters {
    fn new(query: &str) -> Self {
        Self(
            form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .filter(|(_, value)| !value.is_empty())
                .collect(),
        )
    }

    fn get(&self, name: &str) -> Result<Option<&str>, Invalid> {
        let mut values =
            self.0.iter().filter(|(given, _)| given == name).map(|(_, value)| value.as_str());
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => Err(Invalid::new(name, "can be given only once")),
        }
    }

    fn text(&self, name: &str) -> Result<Option<String>, Invalid> {
        self.get(name)?
            .map(|text| check_text(name, text, MAX_PARAMETER_CHARS).map(|()| text.to_owned()))
            .transpose()
    }

    fn integer<T>(&self, name: &str, range: RangeInclusive<T>) -> Result<Option<T>, Invalid>
    where
        T: TryFrom<i64> + PartialOrd + std::fmt::Display,
    {
        self.get(name)?.map(|text| check_integer(name, text.parse().ok(), range)).transpose()
    }

    fn paging(&self, order: &str, default_limit: u16) -> Result<Paging, Invalid> {
        Ok(Paging {
            limit: self.integer("limit", 1..=MAX_LIMIT)?.unwrap_or(default_limit),
            after: self.get("cursor")?.map(|text| Cursor::decode(text, order)).transpose()?,
        })
    }
}
