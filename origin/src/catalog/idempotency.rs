//! `Idempotency-Key`: a write's answer is stored in its own transaction, so a retry gets that
//! answer exactly when the write happened.

use sqlx::PgConnection;

#[derive(sqlx::FromRow)]
pub struct Written {
    pub status: i16,
    pub body: Vec<u8>,
    pub product_id: i64,
}

pub enum Claim {
    New,
    Done(Written),
    UsedForAnother,
}

/// Takes the key, after waiting for any transaction that holds it.
pub async fn claim(
    transaction: &mut PgConnection,
    key: &str,
    request: &[u8],
) -> sqlx::Result<Claim> {
    // Each write clears a few keys that have had their day, so no job is needed for it.
    let expire = "DELETE FROM freshet_catalog.idempotency_keys WHERE key = ANY (ARRAY(
                      SELECT key FROM freshet_catalog.idempotency_keys WHERE created_at < now() - interval '24 hours'
                      ORDER BY created_at LIMIT 10 FOR UPDATE SKIP LOCKED))";
    sqlx::query(expire).execute(&mut *transaction).await?;

    let insert = "INSERT INTO freshet_catalog.idempotency_keys (key, request_hash) VALUES ($1, sha256($2)) ON CONFLICT DO NOTHING";
    if sqlx::query(insert).bind(key).bind(request).execute(&mut *transaction).await?.rows_affected()
        == 1
    {
        return Ok(Claim::New);
    }
    let select = "SELECT status, body, product_id FROM freshet_catalog.idempotency_keys WHERE key = $1 AND request_hash = sha256($2)";
    let earlier =
        sqlx::query_as(select).bind(key).bind(request).fetch_optional(transaction).await?;
    Ok(earlier.map_or(Claim::UsedForAnother, Claim::Done))
}

pub async fn record(
    transaction: &mut PgConnection,
    key: &str,
    written: &Written,
) -> sqlx::Result<()> {
    let update = "UPDATE freshet_catalog.idempotency_keys SET (status, body, product_id) = ($2, $3, $4) WHERE key = $1";
    sqlx::query(update)
        .bind(key)
        .bind(written.status)
        .bind(&written.body)
        .bind(written.product_id)
        .execute(transaction)
        .await?;
    Ok(())
}
