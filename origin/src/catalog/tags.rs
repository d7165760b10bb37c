//! The catalogue's tags. Each is spelled here once, for the triggers and for the answers.

use std::fmt::Display;
use std::sync::LazyLock;

use freshet_shared::tag::Tag;
use freshet_shared::template::Template;

/// A tag template, and the columns besides its own whose change purges it (none: any column).
pub struct Dependency {
    pub table: &'static str,
    pub tag: Template,
    pub columns: &'static [&'static str],
}

/// One thing that decides which products a list holds, or their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facet {
    Members,
    Price,
    Discount,
    Rating,
    Newest,
    Text,
}

impl Facet {
    const ALL: [Self; 6] =
        [Self::Members, Self::Price, Self::Discount, Self::Rating, Self::Newest, Self::Text];

    fn name_and_columns(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Members => ("members", &["id"]),
            Self::Price => ("price", &["price"]),
            Self::Discount => ("discount", &["price", "compare_at_price"]),
            Self::Rating => ("rating", &["rating"]),
            Self::Newest => ("newest", &["created_at"]),
            Self::Text => ("text", &["name", "description"]),
        }
    }

    /// The status is in the tag so that editing a draft purges no public list.
    fn template(self, in_category: bool) -> Template {
        let (name, _) = self.name_and_columns();
        let scope = if in_category { "category:{category}" } else { "products" };
        template(&format!("{scope}:{{status}}:{name}"))
    }
}

static PRODUCT: LazyLock<Template> = LazyLock::new(|| template("product:{id}"));
static SKU: LazyLock<Template> = LazyLock::new(|| template("sku:{sku}"));
static CATEGORIES: LazyLock<Template> = LazyLock::new(|| template("categories:{status}"));

/// Both tables purge a product's reviews, and they name its id differently.
fn reviews_template(column: &str) -> Template {
    template(&format!("reviews:{{{column}}}"))
}

fn template(source: &str) -> Template {
    source.parse().expect("the catalogue's own templates are well formed")
}

pub fn product(id: i64) -> Tag {
    PRODUCT.fill(&[&id])
}

pub fn sku(sku: &str) -> Tag {
    SKU.fill(&[&sku])
}

pub fn reviews(product_id: i64) -> Tag {
    reviews_template("id").fill(&[&product_id])
}

pub fn categories() -> Tag {
    CATEGORIES.fill(&[&"active"])
}

pub fn scope(category: Option<&str>, facet: Facet) -> Tag {
    let values: &[&dyn Display] = match &category {
        Some(category) => &[category, &"active"],
        None => &[&"active"],
    };
    facet.template(category.is_some()).fill(values)
}

pub fn dependencies() -> Vec<Dependency> {
    let on_products = |tag, columns| Dependency { table: "products", tag, columns };
    let mut all = vec![
        on_products(PRODUCT.clone(), &[]),
        // Whatever a list can filter on besides the SKU.
        on_products(SKU.clone(), &["id", "status", "category", "price", "name", "description"]),
        on_products(CATEGORIES.clone(), &["category"]),
        on_products(reviews_template("id"), &["status"]),
        Dependency { table: "reviews", tag: reviews_template("product_id"), columns: &[] },
    ];
    for facet in Facet::ALL {
        all.extend([false, true].map(|in_category| {
            on_products(facet.template(in_category), facet.name_and_columns().1)
        }));
    }
    all
}
