//! The catalogue's answers as things to cache: each one's key, body and tags.

use std::sync::Arc;

use bytes::Bytes;
use freshet_shared::key::Key;
use freshet_shared::problem;
use freshet_shared::tag::Tag;
use freshet_shared::time::Moment;
use serde::Serialize;
use sqlx::PgConnection;
use xxhash_rust::xxh3::xxh3_128;

use super::error::no_such_product;
use crate::cache::{Batch, Document, Source};
use crate::catalog::list_query::{ListQuery, Paging};
use crate::catalog::products::Product;
use crate::catalog::{Audience, categories, listing, products, reviews, tags};

#[derive(Clone)]
pub enum Resource {
    Product(i64),
    List(Arc<ListQuery>),
    Reviews(i64, Paging),
    Categories,
}

impl Resource {
    pub async fn load_for(
        &self,
        audience: Audience,
        connection: &mut PgConnection,
    ) -> sqlx::Result<Document> {
        Ok(match self {
            &Self::Product(id) => {
                product(id, products::find(connection, id, audience).await?.as_ref())
            }
            Self::List(query) => {
                let page = listing::list(connection, query, audience).await?;
                list(to_json(&page), listing::tags(query, &page.items), "/products".into())
            }
            &Self::Reviews(id, paging) => {
                let (tags, path) = (vec![tags::reviews(id)], format!("/products/{id}/reviews"));
                match reviews::list(connection, id, paging, audience).await? {
                    Some(page) => list(to_json(&page), tags, path),
                    None => not_found(id, tags, path),
                }
            }
            Self::Categories => list(
                to_json(&categories::list(connection, audience).await?),
                vec![tags::categories()],
                "/categories".into(),
            ),
        })
    }
}

impl Source for Resource {
    fn key(&self) -> Key {
        let paged = |key: Key, Paging { limit, after }| match after {
            Some(cursor) => key.with(limit).with(cursor.key).with(cursor.id),
            None => key.with(limit),
        };
        match self {
            Self::Product(id) => Key::new("product").with(id),
            Self::List(query) => {
                // Taken apart so that a new filter cannot be left out of the key.
                let ListQuery { category, search, sku, ids, prices, sort, paging } = &**query;
                let texts = [category, search, sku].map(|text| text.as_deref().unwrap_or_default());
                let key = texts
                    .iter()
                    .fold(Key::new("products"), Key::with)
                    .with(format_args!("{ids:?}"));
                paged(key.with(prices.start()).with(prices.end()).with(sort.name()), *paging)
            }
            Self::Reviews(id, paging) => paged(Key::new("reviews").with(id), *paging),
            Self::Categories => Key::new("categories"),
        }
    }

    async fn load(&self, connection: &mut PgConnection) -> sqlx::Result<Document> {
        self.load_for(Audience::Public, connection).await
    }
}

/// A list that asks only for ids, and so can be made from the products' own entries.
#[derive(Clone)]
pub struct ProductsById(pub Arc<ListQuery>);

impl Batch for ProductsById {
    const PATH: &str = "/products";

    fn key(&self) -> Key {
        Resource::List(Arc::clone(&self.0)).key()
    }

    fn part_keys(&self) -> Vec<Key> {
        self.0.ids.iter().map(|&id| Resource::Product(id).key()).collect()
    }

    async fn load_parts(
        &self,
        connection: &mut PgConnection,
        places: &[usize],
    ) -> sqlx::Result<Vec<Document>> {
        let ids: Vec<i64> = places.iter().map(|&place| self.0.ids[place]).collect();
        let found = products::find_many(connection, &ids).await?;
        Ok(ids
            .into_iter()
            .map(|id| product(id, found.iter().find(|product| product.id == id)))
            .collect())
    }

    fn assemble(&self, found: &[Bytes]) -> Document {
        let body =
            [br#"{"items":["#, &found.join(&b","[..])[..], br#"],"next_cursor":null}"#].concat();
        list(body, listing::tags(&self.0, &[]), Self::PATH.into())
    }
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the catalogue's types have only string keys")
}

/// A hash of the body, so that every node gives the same one, whatever changed the row.
pub fn etag(body: &[u8]) -> String {
    format!("\"{:024x}\"", xxh3_128(body) >> 32)
}

pub fn modified_at(product: &Product) -> Moment {
    Moment(product.modified_second.unsigned_abs().saturating_mul(1000))
}

fn product(id: i64, product: Option<&Product>) -> Document {
    let (tags, path) = (vec![tags::product(id)], format!("/products/{id}"));
    let Some(product) = product else { return not_found(id, tags, path) };
    let mut document = Document { is_list: false, ..list(to_json(product), tags, path) };
    document.headers.push(("last-modified".into(), modified_at(product).to_http_date()));
    document
}

fn list(body: Vec<u8>, tags: Vec<Tag>, path: String) -> Document {
    let headers =
        vec![("content-type".into(), "application/json".into()), ("etag".into(), etag(&body))];
    Document {
        status: 200,
        headers,
        body: body.into_boxed_slice().into(),
        tags,
        path,
        is_list: true,
    }
}

fn not_found(id: i64, tags: Vec<Tag>, path: String) -> Document {
    let headers = vec![("content-type".into(), problem::CONTENT_TYPE.into())];
    Document {
        status: 404,
        headers,
        body: no_such_product(id).to_json().into(),
        tags,
        path,
        is_list: false,
    }
}
