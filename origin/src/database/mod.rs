//! Connections to Postgres, and schema migrations.

mod lease;
mod pool;

use std::time::Duration;

use anyhow::Context;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::postgres::{PgConnectOptions, PgRow, PgTransaction};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, FromRow, PgConnection, SqlSafeStr};

pub use lease::Lease;
pub use pool::{Pool, STATEMENT_TIMEOUT};

pub const LOCK_NOT_AVAILABLE: &str = "55P03";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A busy pooler can hand back the same server by chance, though hardly this many times.
const POOLER_PROBES: usize = 8;

#[derive(Clone)]
pub struct Database {
    options: PgConnectOptions,
    is_behind_pooler: bool,
}

impl Database {
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        let direct = Self::at(url, false).context("DATABASE_URL")?;
        Self::at(url, direct.shares_servers().await?)
    }

    /// Another server that is reached the same way, and need not be up.
    pub fn replica(&self, url: &str) -> anyhow::Result<Self> {
        Self::at(url, self.is_behind_pooler)
    }

    /// The error never repeats the URL, which may hold a password.
    fn at(url: &str, is_behind_pooler: bool) -> anyhow::Result<Self> {
        anyhow::ensure!(
            url.starts_with("postgres"),
            "expected a URL such as postgres://user:password@host/database"
        );
        let options: PgConnectOptions = url.parse().context("not a valid Postgres URL")?;
        // PgBouncer refuses `extra_float_digits`, and no query here depends on it.
        let options = options
            .application_name("freshet")
            .extra_float_digits(None)
            .disable_statement_logging();
        let options = if is_behind_pooler { options.statement_cache_capacity(0) } else { options };
        Ok(Self { options, is_behind_pooler })
    }

    /// Whether connections take turns on Postgres's own, as behind PgBouncer in transaction mode.
    /// There a prepared statement's name could run another client's statement.
    async fn shares_servers(&self) -> anyhow::Result<bool> {
        let mut servers: Vec<(i32,)> = Vec::new();
        for mut connection in [self.connect().await?, self.connect().await?] {
            for _ in 0..POOLER_PROBES {
                servers.append(&mut plain(&mut connection, "SELECT pg_backend_pid()").await?);
            }
            connection.close().await?;
        }
        // Directly, each connection has one server process to itself.
        servers.dedup();
        Ok(servers.len() != 2)
    }

    pub fn is_behind_pooler(&self) -> bool {
        self.is_behind_pooler
    }

    /// Safe to show: no user and no password.
    pub fn address(&self) -> String {
        format!("{}:{}", self.options.get_host(), self.options.get_port())
    }

    /// Behind a pooler, this is good only for [`plain`] statements and for transactions.
    pub async fn connect(&self) -> anyhow::Result<PgConnection> {
        let failed = || format!("cannot connect to Postgres at {}", self.address());
        tokio::time::timeout(CONNECT_TIMEOUT, self.options.connect())
            .await
            .with_context(failed)?
            .with_context(failed)
    }

    /// The connection that the caller kept, or a new one.
    pub async fn reuse(&self, kept: Option<PgConnection>) -> anyhow::Result<PgConnection> {
        match kept {
            Some(connection) => Ok(connection),
            None => self.connect().await,
        }
    }

    pub fn pool(&self, connections: usize) -> Pool {
        Pool::new(self, connections)
    }
}

/// Runs a statement in a single message, which any pooler passes on whole, and reads past its
/// rows to its commit. Under a stricter default isolation, the sequencer would take its snapshot
/// before its lock, and could fail the writers whose pending rows it reads.
pub async fn plain<T: for<'row> FromRow<'row, PgRow>>(
    connection: &mut PgConnection,
    sql: impl SqlSafeStr,
) -> sqlx::Result<Vec<T>> {
    let sql = sql.into_sql_str();
    let sql =
        AssertSqlSafe(format!("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {}", sql.as_str()));
    sqlx::raw_sql(sql).fetch_all(connection).await?.iter().map(T::from_row).collect()
}

/// A transaction that behaves the same whatever the database's default isolation is.
pub async fn begin(connection: &mut PgConnection) -> sqlx::Result<PgTransaction<'_>> {
    connection.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await
}

/// Applies the scripts that `schema` has not had yet. Released scripts never change.
pub async fn migrate(
    connection: &mut PgConnection,
    schema: &'static str,
    scripts: &[(&'static str, &'static str)],
) -> anyhow::Result<()> {
    let numbered = (1..).zip(scripts).map(|(version, &(name, sql))| {
        Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    let mut migrator = Migrator::with_migrations(numbered.collect());
    migrator.create_schema(schema);
    migrator.dangerous_set_table_name(format!("{schema}.migrations"));
    migrator.run(connection).await.with_context(|| format!("cannot migrate the schema {schema}"))
}

/// The five-character SQLSTATE, if Postgres itself raised the error.
pub fn sqlstate(error: &sqlx::Error) -> Option<String> {
    error.as_database_error()?.code().map(Into::into)
}
