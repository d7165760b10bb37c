//! Connections to Postgres, and schema migrations.

use std::time::Duration;

use anyhow::Context;
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, PgConnection, PgPool, SqlSafeStr};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Database(PgConnectOptions);

impl Database {
    /// The error never repeats the URL, which may hold a password.
    pub fn from_url(url: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(
            url.starts_with("postgres"),
            "expected a URL such as postgres://user:password@host/database"
        );
        let options: PgConnectOptions = url.parse().context("not a valid Postgres URL")?;
        // PgBouncer refuses `extra_float_digits`, and no query here depends on it.
        Ok(Self(
            options
                .application_name("freshet")
                .extra_float_digits(None)
                .disable_statement_logging(),
        ))
    }

    /// The host and port: a name for logs and labels that holds no secret.
    pub fn address(&self) -> String {
        format!("{}:{}", self.0.get_host(), self.0.get_port())
    }

    pub async fn connect(&self) -> anyhow::Result<PgConnection> {
        let failed = || format!("cannot connect to Postgres at {}", self.address());
        tokio::time::timeout(CONNECT_TIMEOUT, self.0.connect())
            .await
            .with_context(failed)?
            .with_context(failed)
    }

    /// A pool that connects when first used.
    pub fn pool(&self, connections: u32) -> PgPool {
        PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(CONNECT_TIMEOUT)
            .connect_lazy_with(self.0.clone())
    }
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

pub const LOCK_NOT_AVAILABLE: &str = "55P03";
