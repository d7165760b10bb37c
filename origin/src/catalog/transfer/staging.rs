//! An import's transaction. Changes and faults wait in temporary tables, where Postgres can compare
//! any number of them, and `products` is not written or locked until all are known.

use std::collections::HashMap;

use futures_util::{Stream, TryStreamExt};
use sqlx::{Connection, PgConnection, Postgres, Transaction};

use super::change::{Change, Fault, Stored};
use super::copy::CopyData;
use crate::catalog::fields::DEFAULT_CURRENCY;

const CREATE_TABLES: &str = "
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL work_mem = '64MB';
    SET LOCAL jit = off;
    CREATE TEMPORARY TABLE import_changes (
        line bigint, is_new boolean, sku text, name text, description text,
        sets_category boolean, category text, status text, price bigint,
        sets_compare_at_price boolean, compare_at_price bigint, currency text, stock integer, attributes jsonb
    ) ON COMMIT DROP;
    CREATE TEMPORARY TABLE import_faults (line bigint, message text, field text, value text) ON COMMIT DROP";

/// Product `p` after change `c`.
macro_rules! merged {
    () => {
        "ROW(coalesce(c.name, p.name), coalesce(c.description, p.description),
            CASE WHEN c.sets_category THEN c.category ELSE p.category END,
            coalesce(c.status, p.status), coalesce(c.price, p.price),
            CASE WHEN c.sets_compare_at_price THEN c.compare_at_price ELSE p.compare_at_price END,
            coalesce(c.currency, p.currency), coalesce(c.stock, p.stock), coalesce(c.attributes, p.attributes))"
    };
}

/// That change `c` is for product `p` and would alter it, by the same test that raises its version.
macro_rules! alters {
    () => {
        concat!(
            "NOT c.is_new AND p.sku = c.sku AND record_image_ne(ROW(p.name, p.description, p.category,
                p.status, p.price, p.compare_at_price, p.currency, p.stock, p.attributes), ",
            merged!(),
            ")"
        )
    };
}

pub struct Counts {
    pub created: u64,
    pub updated: u64,
    pub unchanged: u64,
}

pub struct Staging<'a>(Transaction<'a, Postgres>);

impl<'a> Staging<'a> {
    pub async fn begin(connection: &'a mut PgConnection) -> sqlx::Result<Self> {
        let mut transaction = connection.begin().await?;
        sqlx::raw_sql(CREATE_TABLES).execute(&mut *transaction).await?;
        Ok(Self(transaction))
    }

    /// Two imports at once could each take a SKU for new, or deadlock.
    pub async fn wait_for_other_imports(&mut self) -> sqlx::Result<()> {
        let lock = "SELECT pg_advisory_xact_lock(hashtext('freshet import'))";
        sqlx::raw_sql(lock).execute(&mut *self.0).await.map(drop)
    }

    /// Those of these products that exist, by SKU.
    pub(super) async fn stored(&mut self, skus: &[&str]) -> sqlx::Result<HashMap<String, Stored>> {
        let query = "SELECT sku, currency, compare_at_price IS NOT NULL AS has_compare_at_price
                     FROM products WHERE sku = ANY($1)";
        let products = sqlx::query_as(query).bind(skus).fetch(&mut *self.0);
        products.map_ok(|product: Stored| (product.sku.clone(), product)).try_collect().await
    }

    pub(super) async fn add(&mut self, changes: &[Change], faults: &[Fault]) -> sqlx::Result<()> {
        let flag = |is_set| Some(if is_set { "t" } else { "f" });
        let mut data = CopyData::default();
        for change in changes {
            data.push_row(&[
                Some(&change.line.to_string()),
                flag(change.is_new),
                Some(&change.sku),
                change.name.as_deref(),
                change.description.as_deref(),
                flag(change.category.is_some()),
                change.category.as_ref().and_then(Option::as_deref),
                change.status,
                change.price.map(|price| price.to_string()).as_deref(),
                flag(change.compare_at_price.is_some()),
                change.compare_at_price.flatten().map(|price| price.to_string()).as_deref(),
                change.currency.as_deref(),
                change.stock.map(|stock| stock.to_string()).as_deref(),
                change.attributes.as_ref().map(ToString::to_string).as_deref(),
            ]);
        }
        data.send(&mut self.0, "import_changes").await?;

        let mut data = CopyData::default();
        for Fault { line, message, refused } in faults {
            let (field, value) =
                refused.as_ref().map(|(field, value)| (field.name(), value.as_str())).unzip();
            data.push_row(&[Some(&line.to_string()), Some(message), field, value]);
        }
        data.send(&mut self.0, "import_faults").await
    }

    /// Excuses values that are already stored, adds repeated SKUs, and drops the rows at fault.
    pub(super) async fn settle_faults(&mut self, sku_column: &str) -> sqlx::Result<()> {
        let excuse = "
            ANALYZE import_changes (line, is_new, sku), import_faults (line);
            DELETE FROM import_faults f USING import_changes c JOIN products p ON p.sku = c.sku
            WHERE f.line = c.line AND f.value = to_jsonb(p) ->> f.field";
        sqlx::raw_sql(excuse).execute(&mut *self.0).await?;
        let add_repeats = "
            INSERT INTO import_faults (line, message)
            SELECT line, format('line %s, column %s: %s is already on line %s', line, $1::text, to_json(sku), first)
            FROM (SELECT line, sku, min(line) OVER (PARTITION BY sku) AS first FROM import_changes) each_row
            WHERE line > first";
        sqlx::query(add_repeats).bind(sku_column).execute(&mut *self.0).await?;
        let drop_rows = "DELETE FROM import_changes WHERE line IN (SELECT line FROM import_faults)";
        sqlx::raw_sql(drop_rows).execute(&mut *self.0).await.map(drop)
    }

    pub async fn invalid_rows(&mut self) -> sqlx::Result<u64> {
        self.count("SELECT count(DISTINCT line) FROM import_faults").await
    }

    /// The faults' messages in the order of the file: all of them, or the first `limit`.
    pub fn faults(&mut self, limit: Option<i64>) -> impl Stream<Item = sqlx::Result<String>> {
        let sql = "SELECT message FROM import_faults ORDER BY line, message LIMIT $1";
        sqlx::query_scalar(sql).bind(limit).fetch(&mut *self.0)
    }

    /// Counts what `apply` would do. Doing it and rolling back would use up ids.
    pub async fn rehearse(mut self) -> sqlx::Result<Counts> {
        let created = self.count("SELECT count(*) FROM import_changes WHERE is_new").await?;
        let altered =
            concat!("SELECT count(*) FROM products p, import_changes c WHERE ", alters!());
        let updated = self.count(altered).await?;
        let counts = self.counts(created, updated).await?;
        self.0.rollback().await?;
        Ok(counts)
    }

    /// Not `ON CONFLICT`, which draws an id for every row and locks those it leaves unchanged.
    /// Updates come last, so that other writers wait for them as briefly as can be.
    /// `RowNotFound` means that a product has gone since its change was staged.
    pub async fn apply(mut self) -> sqlx::Result<Counts> {
        let insert = sqlx::query(
            "INSERT INTO products (sku, name, description, category, status, price, compare_at_price, currency, stock, attributes)
             SELECT sku, name, coalesce(description, ''), category, coalesce(status, 'active'), price, compare_at_price,
                coalesce(currency, $1), coalesce(stock, 0), coalesce(attributes, '{}')
             FROM import_changes WHERE is_new ORDER BY line",
        );
        let created = insert.bind(DEFAULT_CURRENCY.code()).execute(&mut *self.0).await?;
        let update = sqlx::query(concat!(
            "UPDATE products p
             SET (name, description, category, status, price, compare_at_price, currency, stock, attributes) = ",
            merged!(),
            " FROM import_changes c WHERE ",
            alters!()
        ));
        let updated = update.execute(&mut *self.0).await?;
        let counts = self.counts(created.rows_affected(), updated.rows_affected()).await?;
        let vanished = "SELECT count(*) FROM import_changes c
                        WHERE NOT is_new AND NOT EXISTS (SELECT FROM products WHERE sku = c.sku)";
        if counts.unchanged > 0 && self.count(vanished).await? > 0 {
            return Err(sqlx::Error::RowNotFound);
        }
        self.0.commit().await?;
        Ok(counts)
    }

    async fn counts(&mut self, created: u64, updated: u64) -> sqlx::Result<Counts> {
        let rows = self.count("SELECT count(*) FROM import_changes").await?;
        Ok(Counts { created, updated, unchanged: rows - created - updated })
    }

    async fn count(&mut self, sql: &'static str) -> sqlx::Result<u64> {
        sqlx::query_scalar(sql).fetch_one(&mut *self.0).await.map(i64::unsigned_abs)
    }
}
