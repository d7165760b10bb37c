//! Declared rules: which changes to a table purge which tags.

use std::fmt;

use anyhow::anyhow;
use freshet_shared::template::Template;
use serde_json::{Map, Value, json};
use sqlx::PgConnection;

use crate::database::{LOCK_NOT_AVAILABLE, plain, sqlstate};

/// An insert or delete always purges the tag. An update purges its old and new spellings if it
/// changes a column of the tag or one of `columns`.
#[derive(Clone, Debug)]
pub struct Rule {
    pub tag: Template,
    /// Empty means every column but the soft ones.
    pub columns: Vec<String>,
    /// An update to these alone is a soft purge.
    pub soft_columns: Vec<String>,
    /// Only another such rule can replace it.
    pub is_reserved: bool,
}

fn to_json(rules: &[Rule]) -> Value {
    let entry = |Rule { tag, columns, soft_columns, is_reserved }: &Rule| {
        let rule = json!({ "parts": tag.parts(), "wide": tag.wide(), "columns": columns, "soft_columns": soft_columns, "reserved": is_reserved });
        (tag.to_string(), rule)
    };
    rules.iter().map(entry).collect::<Map<_, _>>().into()
}

/// `table` is spelled as in SQL, with a schema and quotes where it needs them.
pub async fn watch(
    connection: &mut PgConnection,
    table: &str,
    rules: &[Rule],
) -> anyhow::Result<()> {
    let call =
        sqlx::query("SELECT freshet_log.watch($1::regclass, $2)").bind(table).bind(to_json(rules));
    call.execute(connection).await.map_err(explain)?;
    Ok(())
}

/// The statement that [`watch`] runs, for another migration tool.
pub fn watch_sql(table: &str, rules: &[Rule]) -> String {
    // An E'' literal means the same whatever `standard_conforming_strings` is.
    let literal = |text: &str| format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"));
    format!(
        "SELECT freshet_log.watch({}, {});",
        literal(table),
        literal(&format!("{:#}", to_json(rules)))
    )
}

pub async fn unwatch(connection: &mut PgConnection, table: &str) -> anyhow::Result<()> {
    let call = sqlx::query("SELECT freshet_log.unwatch_table($1)");
    call.bind(table).execute(connection).await.map_err(explain)?;
    Ok(())
}

/// What is wrong with a watch, and how to mend it.
#[derive(PartialEq, sqlx::FromRow)]
pub struct Fault {
    pub problem: String,
    pub fix: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.problem, self.fix)
    }
}

pub async fn faults(connection: &mut PgConnection) -> sqlx::Result<Vec<Fault>> {
    plain(connection, include_str!("sql/faults.sql")).await
}

/// The watched tables that exist, as SQL spells them.
pub async fn tables(connection: &mut PgConnection) -> sqlx::Result<Vec<String>> {
    let query = "SELECT format('%I.%I', schema_name, table_name)
                 FROM freshet_log.watch_states WHERE table_exists ORDER BY 1";
    sqlx::query_scalar(query).fetch_all(connection).await
}

/// Whether the table is watched with each of these rules, exactly.
pub async fn has_rules(
    connection: &mut PgConnection,
    table: &str,
    rules: &[Rule],
) -> sqlx::Result<bool> {
    let query = "SELECT EXISTS (SELECT FROM freshet_log.watches
                 WHERE id = freshet_log.watch_id(to_regclass($1)) AND rules || $2 = rules)";
    sqlx::query_scalar(query).bind(table).bind(to_json(rules)).fetch_one(connection).await
}

pub fn explain(error: sqlx::Error) -> anyhow::Error {
    match error.as_database_error() {
        Some(_) if sqlstate(&error).as_deref() == Some(LOCK_NOT_AVAILABLE) => {
            anyhow!(
                "another transaction kept the table locked for a second, so nothing was changed; try again"
            )
        }
        Some(refusal) => anyhow!("{}", refusal.message()),
        None => error.into(),
    }
}
