//! Products, reviews and their SQL. It names what each answer depends on, and knows nothing of caches.

mod attributes;
pub mod categories;
pub mod cursor;
pub mod fields;
#[cfg(test)]
mod fuzz;
pub mod idempotency;
pub mod list_query;
pub mod listing;
pub mod object;
pub mod products;
pub mod reviews;
pub mod seed;
pub mod tags;
pub mod transfer;

use serde::Serialize;
use sqlx::PgConnection;

use crate::database;

const MIGRATIONS: &[(&str, &str)] = &[("catalog", include_str!("sql/1_catalog.sql"))];

/// Who is asking. Only staff see drafts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Public,
    Staff,
}

impl Audience {
    fn sees_drafts(self) -> bool {
        self == Self::Staff
    }
}

/// A value that the catalogue cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field} {why}")]
pub struct Invalid {
    pub field: String,
    pub why: String,
}

impl Invalid {
    pub fn new(field: &str, why: impl Into<String>) -> Self {
        Self { field: field.to_owned(), why: why.into() }
    }
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Null on the last.
    #[schema(required)]
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// A page from up to `limit + 1` rows; the extra one only shows that there is more.
    fn cut(mut rows: Vec<T>, limit: u16, cursor_after: impl FnOnce(&T) -> String) -> Self {
        let has_more = rows.len() > limit.into();
        rows.truncate(limit.into());
        Self { next_cursor: rows.last().filter(|_| has_more).map(cursor_after), items: rows }
    }
}

/// `None` if there is no `products` table, and otherwise whether Freshet created it.
async fn owns_products(connection: &mut PgConnection) -> sqlx::Result<Option<bool>> {
    let query = "SELECT obj_description(oid, 'pg_class') IS NOT DISTINCT FROM 'Freshet catalogue'
                 FROM pg_class WHERE oid = to_regclass('products')";
    Ok(database::plain(connection, query).await?.pop().map(|(is_ours,)| is_ours))
}

pub async fn is_installed(connection: &mut PgConnection) -> sqlx::Result<bool> {
    Ok(owns_products(connection).await? == Some(true))
}

pub async fn ensure_ours_or_absent(connection: &mut PgConnection) -> anyhow::Result<()> {
    anyhow::ensure!(
        owns_products(connection).await? != Some(false),
        "this database has a `products` table that Freshet did not create, and Freshet leaves it alone; \
         to cache it, see `freshet watch --help`"
    );
    Ok(())
}

pub async fn ensure_installed(connection: &mut PgConnection) -> anyhow::Result<()> {
    ensure_ours_or_absent(connection).await?;
    anyhow::ensure!(
        is_installed(connection).await?,
        "this database has no catalogue; run `freshet migrate --catalog`"
    );
    Ok(())
}

pub async fn install(connection: &mut PgConnection) -> anyhow::Result<()> {
    database::migrate(connection, "freshet_catalog", MIGRATIONS).await
}

/// A timestamp column as RFC 3339 text, under its own name.
macro_rules! rfc3339 {
    ($column:literal) => {
        concat!(
            "to_char(",
            $column,
            " AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS.US\"Z\"') AS ",
            $column
        )
    };
}
use rfc3339;
