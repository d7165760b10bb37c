//! `freshet watch` and `freshet unwatch`.

use freshet_shared::template::Template;
use serde_json::json;

use super::Postgres;
use super::output::Output;
use crate::purge_log::{self, watch};
use crate::{catalog_rules, database};

#[derive(clap::Args)]
#[command(
    after_help = "Rules add up: run it again for tags that need other columns. A tag given again replaces its rule.\n\n\
    Example: freshet watch articles --tag 'article:{id}' --tag 'author:{author_id}' --tag articles"
)]
pub struct Watch {
    #[command(flatten)]
    postgres: Postgres,
    /// The table as SQL spells it: articles, blog.articles or '"Blog Posts"'
    table: String,
    /// A tag to purge, with columns in braces (repeatable)
    #[arg(long = "tag", value_name = "TEMPLATE", required = true)]
    tags: Vec<Template>,
    /// Purge on an update only if it changes one of these, or a column of the tag [default: any]
    #[arg(long, value_delimiter = ',', value_name = "COLUMN,...")]
    columns: Vec<String>,
    /// Purge softly when an update changes only these
    #[arg(long, value_delimiter = ',', value_name = "COLUMN,...")]
    soft_columns: Vec<String>,
    /// Print the SQL instead of running it; it needs `freshet migrate` to have run first
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    output: Output,
}

impl Watch {
    pub async fn run(self) -> anyhow::Result<()> {
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().to_owned()).collect();
        let rule = |tag: &Template| watch::Rule {
            tag: tag.clone(),
            columns: trimmed(&self.columns),
            soft_columns: trimmed(&self.soft_columns),
            is_reserved: false,
        };
        let rules: Vec<_> = self.tags.iter().map(rule).collect();
        if self.print {
            let sql = watch::watch_sql(&self.table, &rules);
            return self.output.print(&sql, json!({ "sql": sql }));
        }
        let mut connection = self.postgres.connect().await?;
        purge_log::ensure_unpublished(&mut connection).await?;
        purge_log::install(&mut connection).await?;
        watch::watch(&mut connection, &self.table, &rules).await?;
        let (table, tags) = (&self.table, self.tags.iter());
        let line = |tag: &Template| {
            let wide = tag.wide();
            format!("Changes to {table} purge {tag}; a bulk change or TRUNCATE purges {wide}")
        };
        let text = tags.clone().map(line).collect::<Vec<_>>().join("\n");
        let rules = tags.map(|tag| json!({ "tag": tag.to_string(), "wide": tag.wide() }));
        self.output.print(text, json!({ "table": table, "rules": rules.collect::<Vec<_>>() }))
    }
}

#[derive(clap::Args)]
pub struct Unwatch {
    #[command(flatten)]
    postgres: Postgres,
    /// The table as SQL spells it
    table: String,
    #[command(flatten)]
    output: Output,
}

impl Unwatch {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut connection = self.postgres.connect().await?;
        purge_log::ensure_installed(&mut connection).await?;
        let mut transaction = database::begin(&mut connection).await?;
        watch::unwatch(&mut transaction, &self.table).await?;
        catalog_rules::restore(&mut transaction).await?;
        transaction.commit().await?;
        let text = format!("Removed your rules for {}.", self.table);
        self.output.print(text, json!({ "table": self.table }))
    }
}
