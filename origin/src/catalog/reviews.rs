//! A product's reviews, newest first.

use serde::Serialize;
use serde_json::Value;
use sqlx::PgConnection;

use super::cursor::Cursor;
use super::list_query::Paging;
use super::object::{Object, required};
use super::{Audience, Invalid, Page, rfc3339};

/// The name of the one order that reviews have, for their cursors.
pub const ORDER: &str = "reviews";
const MAX_BODY_CHARS: usize = 20_000;

#[derive(Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Review {
    pub id: i64,
    pub product_id: i64,
    pub stars: i16,
    pub body: String,
    #[schema(format = DateTime)]
    pub created_at: String,
}

#[derive(utoipa::ToSchema)]
pub struct ReviewInput {
    #[schema(minimum = 1, maximum = 5)]
    stars: i16,
    #[schema(max_length = 20_000)]
    body: Option<String>,
}

impl ReviewInput {
    pub fn from_json(json: Value) -> Result<Self, Invalid> {
        let mut object = Object::new(json)?;
        let stars = required("stars", object.integer("stars", 1..=5)?)?;
        let body = object.text("body", MAX_BODY_CHARS)?;
        object.finish(&[])?;
        Ok(Self { stars, body })
    }
}

/// `None` if the audience cannot see such a product.
pub async fn list(
    connection: &mut PgConnection,
    product_id: i64,
    paging: Paging,
    audience: Audience,
) -> sqlx::Result<Option<Page<Review>>> {
    const IS_VISIBLE: &str =
        "SELECT EXISTS (SELECT FROM products WHERE id = $1 AND (status = 'active' OR $2))";
    if !sqlx::query_scalar(IS_VISIBLE)
        .bind(product_id)
        .bind(audience.sees_drafts())
        .fetch_one(&mut *connection)
        .await?
    {
        return Ok(None);
    }
    let sql = concat!(
        "SELECT id, product_id, stars, body, ",
        rfc3339!("created_at"),
        " FROM reviews WHERE product_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3"
    );
    let before = paging.after.map_or(i64::MAX, |cursor| cursor.id);
    let rows = sqlx::query_as(sql)
        .bind(product_id)
        .bind(before)
        .bind(i64::from(paging.limit) + 1)
        .fetch_all(connection)
        .await?;
    Ok(Some(Page::cut(rows, paging.limit, |review: &Review| {
        Cursor { key: 0, id: review.id }.encode(ORDER)
    })))
}

pub async fn add(
    connection: &mut PgConnection,
    product_id: i64,
    review: &ReviewInput,
) -> sqlx::Result<Review> {
    let sql = concat!(
        "INSERT INTO reviews (product_id, stars, body) VALUES ($1, $2, coalesce($3, '')) RETURNING id, product_id, stars, body, ",
        rfc3339!("created_at")
    );
    sqlx::query_as(sql)
        .bind(product_id)
        .bind(review.stars)
        .bind(&review.body)
        .fetch_one(connection)
        .await
}
