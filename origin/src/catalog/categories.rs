//! Categories, with the number of products in each.

use serde::Serialize;
use sqlx::PgConnection;

use super::Audience;

#[derive(Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Category {
    pub category: String,
    pub count: i64,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Categories {
    pub items: Vec<Category>,
}

pub async fn list(connection: &mut PgConnection, audience: Audience) -> sqlx::Result<Categories> {
    let sql = "SELECT category, count(*) FROM products
               WHERE category IS NOT NULL AND (status = 'active' OR $1) GROUP BY category ORDER BY category";
    Ok(Categories {
        items: sqlx::query_as(sql).bind(audience.sees_drafts()).fetch_all(connection).await?,
    })
}
