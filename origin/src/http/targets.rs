//! A resource as a path and query, and back.

use std::sync::Arc;

use form_urlencoded::Serializer;

use super::resources::Resource;
use crate::catalog::list_query::{ANY_PRICE, ListQuery, Paging};
use crate::catalog::reviews;

impl Resource {
    /// The one spelling of this resource, whatever else its readers put in their URLs.
    pub fn target(&self) -> String {
        match self {
            Self::Product(id) => format!("/products/{id}"),
            Self::List(query) => {
                let ListQuery { category, search, sku, ids, prices, sort, paging } = &**query;
                let ids: Vec<String> = ids.iter().map(i64::to_string).collect();
                let bound = |price: &i64, any: &i64| (price != any).then(|| price.to_string());
                let filters = [
                    ("category", category.clone()),
                    ("q", search.clone()),
                    ("sku", sku.clone()),
                    ("ids", (!ids.is_empty()).then(|| ids.join(","))),
                    ("min_price", bound(prices.start(), ANY_PRICE.start())),
                    ("max_price", bound(prices.end(), ANY_PRICE.end())),
                    ("sort", Some(sort.name().to_owned())),
                ];
                format!("/products?{}", query_string(&filters, *paging, sort.name()))
            }
            Self::Reviews(id, paging) => {
                format!("/products/{id}/reviews?{}", query_string(&[], *paging, reviews::ORDER))
            }
            Self::Categories => "/categories".into(),
        }
    }

    pub fn at(target: &str) -> Option<Self> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let Some(id) = path.strip_prefix("/products/") else {
            return match path {
                "/products" => Some(Self::List(Arc::new(ListQuery::parse(query).ok()?))),
                "/categories" => Some(Self::Categories),
                _ => None,
            };
        };
        Some(match id.strip_suffix("/reviews") {
            Some(id) => Self::Reviews(id.parse().ok()?, Paging::parse(query, reviews::ORDER).ok()?),
            None => Self::Product(id.parse().ok()?),
        })
    }
}

fn query_string(filters: &[(&str, Option<String>)], paging: Paging, order: &str) -> String {
    let paging = [
        ("limit", Some(paging.limit.to_string())),
        ("cursor", paging.after.map(|cursor| cursor.encode(order))),
    ];
    let given =
        filters.iter().chain(&paging).filter_map(|(name, value)| Some((name, value.as_ref()?)));
    Serializer::new(String::new()).extend_pairs(given).finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::Source;
    use crate::catalog::cursor::Cursor;

    #[test]
    fn a_target_leads_back_to_the_same_key() {
        let cursor = |order| Cursor { key: 5, id: 9 }.encode(order);
        for asked in [
            "/products/7".to_owned(),
            "/categories".to_owned(),
            "/products".to_owned(),
            "/products?ids=3,1,2".to_owned(),
            "/products?category=tea&q=Green+%26+black&sku=a%2Fb&min_price=1&max_price=9".to_owned(),
            format!("/products?sort=-price&limit=3&cursor={}", cursor("-price")),
            format!("/products/7/reviews?limit=2&cursor={}", cursor(reviews::ORDER)),
        ] {
            let resource = Resource::at(&asked).expect(&asked);
            let again = Resource::at(&resource.target()).expect(&asked);
            assert_eq!(again.key(), resource.key());
        }
    }

    #[test]
    fn spellings_of_one_resource_share_a_target() {
        let target = Resource::at("/products?utm_source=mail&limit=5&q=GREEN++tea");
        assert_eq!(
            target.map(|resource| resource.target()).as_deref(),
            Some("/products?q=green+tea&sort=id&limit=5")
        );
        assert!(Resource::at("/products/seven").is_none());
    }
}
