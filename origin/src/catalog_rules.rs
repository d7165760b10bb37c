//! The catalogue's dependencies as the log's rules. Without them it would be cached and never purged.

use sqlx::PgConnection;

use crate::catalog::tags::{Dependency, dependencies};
use crate::purge_log::watch::{self, Rule};
use crate::{catalog, database};

const TABLES: [&str; 2] = ["products", "reviews"];
pub const FIX: &str = "run `freshet migrate --catalog`";

fn of(table: &str) -> Vec<Rule> {
    let rule = |Dependency { tag, columns, .. }| Rule {
        tag,
        columns: columns.iter().map(ToString::to_string).collect(),
        soft_columns: Vec::new(),
        is_reserved: true,
    };
    dependencies().into_iter().filter(|on| on.table == table).map(rule).collect()
}

/// Locks only the tables whose rules are missing or changed.
pub async fn restore(connection: &mut PgConnection) -> anyhow::Result<()> {
    for table in lacking(connection).await? {
        watch::watch(connection, table, &of(table)).await?;
    }
    Ok(())
}

pub async fn install(connection: &mut PgConnection) -> anyhow::Result<()> {
    for table in TABLES {
        watch::watch(connection, table, &of(table)).await?;
    }
    Ok(())
}

/// The catalogue's tables that do not have its rules. None, if there is no catalogue.
pub async fn lacking(connection: &mut PgConnection) -> sqlx::Result<Vec<&'static str>> {
    let mut lacking = Vec::new();
    if catalog::is_installed(connection).await? {
        for table in TABLES {
            if !watch::has_rules(connection, table, &of(table)).await? {
                lacking.push(table);
            }
        }
    }
    Ok(lacking)
}

pub fn problem(table: &str) -> String {
    format!("the catalogue's table {table} lacks its purge rules")
}

pub async fn ensure_installed(connection: &mut PgConnection) -> anyhow::Result<()> {
    let mut transaction = database::begin(connection).await?;
    match lacking(&mut transaction).await?.pop() {
        Some(table) => anyhow::bail!("{}; {FIX}", problem(table)),
        None => Ok(transaction.commit().await?),
    }
}
