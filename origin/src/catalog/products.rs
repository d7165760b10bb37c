//! Reading and changing one product.

use serde::Serialize;
use serde_json::value::RawValue;
use sqlx::postgres::PgArguments;
use sqlx::query::QueryAs;
use sqlx::types::Json;
use sqlx::{PgConnection, Postgres};

use super::fields::Fields;
use super::{Audience, Invalid};

#[derive(Debug, Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Product {
    pub id: i64,
    pub sku: String,
    pub name: String,
    pub description: String,
    #[schema(required)]
    pub category: Option<String>,
    /// `active` or `draft`.
    pub status: String,
    /// In the currency's minor unit.
    pub price: i64,
    #[schema(required)]
    pub compare_at_price: Option<i64>,
    pub currency: String,
    pub stock: i32,
    #[schema(value_type = Object)]
    pub attributes: Json<Box<RawValue>>,
    /// The mean of its reviews' stars, to two places. Null without reviews.
    #[schema(required)]
    pub rating: Option<f64>,
    pub review_count: i32,
    pub version: i64,
    #[schema(format = DateTime)]
    pub created_at: String,
    #[schema(format = DateTime)]
    pub updated_at: String,
    #[serde(skip)]
    pub modified_second: i64,
}

impl Product {
    pub fn into_fields(self) -> Result<Fields, Invalid> {
        let Self { sku, name, description, category, status, currency, .. } = self;
        let Self { price, compare_at_price, stock, .. } = self;
        let attributes = serde_json::from_str(self.attributes.get())
            .map_err(|_| Invalid::new("attributes", "is nested too deeply to patch; use PUT"))?;
        Ok(Fields {
            sku,
            name,
            description,
            category,
            status,
            price,
            compare_at_price,
            currency,
            stock,
            attributes,
        })
    }
}

/// The select list for a [`Product`].
macro_rules! columns {
    () => {
        concat!(
            "id, sku, name, description, category, status, price, compare_at_price, currency, stock, attributes, ",
            "rating::float8, review_count, version, modified_second, ",
            $crate::catalog::rfc3339!("created_at"),
            ", ",
            $crate::catalog::rfc3339!("updated_at"),
        )
    };
}
pub(super) use columns;

pub async fn find(
    connection: &mut PgConnection,
    id: i64,
    audience: Audience,
) -> sqlx::Result<Option<Product>> {
    let sql = concat!(
        "SELECT ",
        columns!(),
        " FROM products WHERE id = $1 AND (status = 'active' OR $2)"
    );
    sqlx::query_as(sql).bind(id).bind(audience.sees_drafts()).fetch_optional(connection).await
}

/// The active products among these.
pub async fn find_many(connection: &mut PgConnection, ids: &[i64]) -> sqlx::Result<Vec<Product>> {
    let sql =
        concat!("SELECT ", columns!(), " FROM products WHERE id = ANY($1) AND status = 'active'");
    sqlx::query_as(sql).bind(ids).fetch_all(connection).await
}

/// Reads a product and keeps others from changing it until the transaction ends.
pub async fn lock(connection: &mut PgConnection, id: i64) -> sqlx::Result<Option<Product>> {
    let sql = concat!("SELECT ", columns!(), " FROM products WHERE id = $1 FOR NO KEY UPDATE");
    sqlx::query_as(sql).bind(id).fetch_optional(connection).await
}

pub async fn create(connection: &mut PgConnection, fields: &Fields) -> sqlx::Result<Product> {
    let sql = concat!(
        "INSERT INTO products (sku, name, description, category, status, price, compare_at_price, currency, stock, attributes)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING ",
        columns!()
    );
    with_fields(sql, fields).fetch_one(connection).await
}

pub async fn replace(
    connection: &mut PgConnection,
    id: i64,
    fields: &Fields,
) -> sqlx::Result<Product> {
    let sql = concat!(
        "UPDATE products SET (sku, name, description, category, status, price, compare_at_price, currency, stock, attributes)
         = ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) WHERE id = $11 RETURNING ",
        columns!()
    );
    with_fields(sql, fields).bind(id).fetch_one(connection).await
}

pub async fn set_stock(
    connection: &mut PgConnection,
    id: i64,
    stock: i32,
) -> sqlx::Result<Product> {
    let sql = concat!("UPDATE products SET stock = $2 WHERE id = $1 RETURNING ", columns!());
    sqlx::query_as(sql).bind(id).bind(stock).fetch_one(connection).await
}

pub async fn delete(connection: &mut PgConnection, id: i64) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM products WHERE id = $1").bind(id).execute(connection).await?;
    Ok(())
}

fn with_fields<'a>(
    sql: &'static str,
    fields: &'a Fields,
) -> QueryAs<'a, Postgres, Product, PgArguments> {
    sqlx::query_as(sql)
        .bind(&fields.sku)
        .bind(&fields.name)
        .bind(&fields.description)
        .bind(&fields.category)
        .bind(&fields.status)
        .bind(fields.price)
        .bind(fields.compare_at_price)
        .bind(&fields.currency)
        .bind(fields.stock)
        .bind(&fields.attributes)
}
