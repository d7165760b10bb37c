//! Pooled connections that also work behind PgBouncer in transaction mode.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use sqlx::pool::PoolConnection;
use sqlx::postgres::PgPoolOptions;
use sqlx::{Connection, PgConnection, PgPool, Postgres, Transaction};

use super::{CONNECT_TIMEOUT, Database};

/// A connection in steady use is not worth a round trip to test.
const TEST_AFTER_IDLE: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Pool {
    connections: PgPool,
    is_behind_pooler: bool,
}

/// A connection for reading. Behind a pooler it is a transaction, since nothing else keeps one
/// server from a statement's parse to its execution.
pub enum Reader {
    Direct(PoolConnection<Postgres>),
    Pinned(Transaction<'static, Postgres>),
}

impl Pool {
    /// It connects when first used.
    pub(super) fn new(database: &Database, connections: u32) -> Self {
        let options =
            PgPoolOptions::new().max_connections(connections).acquire_timeout(CONNECT_TIMEOUT);
        let options = options.test_before_acquire(false).before_acquire(|connection, state| {
            Box::pin(async move {
                if state.idle_for > TEST_AFTER_IDLE {
                    connection.ping().await?;
                }
                Ok(true)
            })
        });
        Self {
            connections: options.connect_lazy_with(database.options.clone()),
            is_behind_pooler: database.is_behind_pooler,
        }
    }

    pub async fn reader(&self) -> sqlx::Result<Reader> {
        if self.is_behind_pooler {
            self.connections.begin().await.map(Reader::Pinned)
        } else {
            self.connections.acquire().await.map(Reader::Direct)
        }
    }

    pub fn busy_and_idle(&self) -> (usize, usize) {
        let idle = self.connections.num_idle();
        ((self.connections.size() as usize).saturating_sub(idle), idle)
    }

    /// The second limit ends the transaction of a node that freezes while it holds a row.
    pub async fn writer(&self) -> sqlx::Result<Transaction<'static, Postgres>> {
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; \
                     SET LOCAL lock_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '10s'";
        self.connections.begin_with(begin).await
    }
}

impl Deref for Reader {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        match self {
            Self::Direct(connection) => connection,
            Self::Pinned(transaction) => transaction,
        }
    }
}

impl DerefMut for Reader {
    fn deref_mut(&mut self) -> &mut PgConnection {
        match self {
            Self::Direct(connection) => connection,
            Self::Pinned(transaction) => transaction,
        }
    }
}
