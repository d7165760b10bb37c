//! A pooled connection in use. It goes back only once it is known to be idle and sound.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use deadpool::managed::Object;
use sqlx::{Connection, PgConnection};
use tokio::time::{Instant, timeout_at};

use super::Database;
use super::pool::STATEMENT_TIMEOUT;

/// What a live server needs to say that a statement has ended.
const GRACE: Duration = Duration::from_secs(1);
const HELD: &str = "a lease has its connection until it is dropped";

pub struct Lease {
    connection: Option<Object<Database>>,
    taken_at: Instant,
    is_in_transaction: bool,
}

impl Lease {
    pub(super) fn new(connection: Object<Database>) -> Self {
        Self { connection: Some(connection), taken_at: Instant::now(), is_in_transaction: false }
    }

    pub(super) async fn begin(mut self, statement: &'static str) -> sqlx::Result<Self> {
        self.is_in_transaction = true;
        sqlx::raw_sql(statement).execute(&mut *self).await?;
        Ok(self)
    }

    pub async fn commit(mut self) -> sqlx::Result<()> {
        sqlx::raw_sql("COMMIT").execute(&mut *self).await?;
        self.connection = None;
        Ok(())
    }

    /// For a reader whose last query has succeeded, which spares the connection its test.
    pub fn release(mut self) {
        if !self.is_in_transaction {
            self.connection = None;
        }
    }
}

impl Drop for Lease {
    /// A statement may still be running, and keeps its place under the cap until it has ended.
    fn drop(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        let deadline = (self.taken_at + STATEMENT_TIMEOUT).max(Instant::now()) + GRACE;
        let is_in_transaction = self.is_in_transaction;
        tokio::spawn(async move {
            let settle = async {
                if is_in_transaction {
                    sqlx::raw_sql("ROLLBACK").execute(&mut *connection).await.map(drop)
                } else {
                    connection.ping().await
                }
            };
            if !matches!(timeout_at(deadline, settle).await, Ok(Ok(()))) {
                drop(Object::take(connection));
            }
        });
    }
}

impl Deref for Lease {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        self.connection.as_ref().expect(HELD)
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut PgConnection {
        self.connection.as_mut().expect(HELD)
    }
}
