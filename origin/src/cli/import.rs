//! `freshet import`. It writes to Postgres directly, and the table's triggers do the purging.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use freshet_shared::position::Position;
use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use iso_currency::Currency;
use serde_json::json;

use super::Postgres;
use super::output::Output;
use crate::catalog::transfer::{self, Counts, DecimalMark, Format, Mapping, Options, Staging};
use crate::catalog::{self, fields};
use crate::purge_log;

const FAULTS_SHOWN_ON_REFUSAL: i64 = 50;
const NOTHING_IMPORTED: &str = "nothing was imported";

#[derive(clap::Args)]
#[command(after_help = "Columns that the file lacks are left as they are. \
                        Prints the import's position, for Freshet-Min-Position.")]
pub struct Import {
    #[command(flatten)]
    postgres: Postgres,
    /// The file, or - for standard input
    file: PathBuf,
    /// The format [default: by the file's extension, or else csv]
    #[arg(long, env = "FRESHET_FORMAT")]
    format: Option<Format>,
    /// Report what would change, and change nothing
    #[arg(long, env = "FRESHET_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    /// Load the valid rows and report the others, instead of loading none
    #[arg(long, env = "FRESHET_SKIP_INVALID", value_parser = BoolishValueParser::new())]
    skip_invalid: bool,
    /// Read a field from a column of another name, as in 'Variant SKU=sku' (repeatable)
    #[arg(long = "map", env = "FRESHET_MAP", value_delimiter = '\n', value_name = "COLUMN=FIELD")]
    mappings: Vec<Mapping>,
    /// What starts the decimals, for a file with numbers such as 1.234 or 1,234
    #[arg(long, env = "FRESHET_DECIMAL_MARK", value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    /// The currency of prices whose row names none [default: the product's own, or USD if it is new]
    #[arg(long, env = "FRESHET_CURRENCY", value_name = "CODE", value_parser = |code: &str| fields::currency(&code.to_uppercase()))]
    currency: Option<Currency>,
    /// Rows that repeat this column's value are variants, and share the first one's name,
    /// description, category and status
    #[arg(long, env = "FRESHET_GROUP_BY", value_name = "COLUMN")]
    group_by: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Import {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut connection = self.postgres.connect().await?;
        catalog::ensure_installed(&mut connection).await?;
        purge_log::ensure_installed(&mut connection).await?;
        let (input, size_bytes) =
            self.open().with_context(|| format!("cannot read {}", self.file.display()))?;
        let progress = progress_bar(size_bytes)?;

        let mut staging = Staging::begin(&mut connection).await?;
        if !self.dry_run {
            progress.set_message("Waiting for another import");
            staging.wait_for_other_imports().await?;
        }
        progress.set_message("Reading");
        let notes = transfer::stage(&mut staging, progress.wrap_read(input), &self.options())
            .await
            .context(NOTHING_IMPORTED)?;
        for note in notes {
            warn(&progress, &note);
        }
        let skipped = self.report_faults(&mut staging, &progress).await?;

        progress.set_message(if self.dry_run { "Comparing" } else { "Writing" });
        let counts = if self.dry_run { staging.rehearse().await } else { staging.apply().await };
        progress.finish_and_clear();
        let Counts { created, updated, unchanged } = counts.map_err(explain)?;
        let summary = format!(
            "{created} created, {updated} updated, {unchanged} unchanged, {skipped} skipped"
        );
        let (text, position) = if self.dry_run {
            (format!("Dry run: {summary}. Nothing was changed."), None)
        } else {
            let head = purge_log::sequence(&mut connection, Position::default()).await;
            let lost =
                || format!("the import is committed ({summary}), but its position is not known");
            let position = head.with_context(lost)?.position();
            (format!("Imported: {summary}.\nPosition: {position}"), Some(position))
        };
        let json = json!({
            "created": created, "updated": updated, "unchanged": unchanged, "skipped": skipped,
            "dry_run": self.dry_run, "position": position,
        });
        self.output.print(text, json)
    }

    /// The input, and its size unless it is a stream.
    fn open(&self) -> io::Result<(Box<dyn Read>, Option<u64>)> {
        if self.file == *"-" {
            return Ok((Box::new(io::stdin()), None));
        }
        let file = File::open(&self.file)?;
        let metadata = file.metadata()?;
        Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
    }

    fn options(&self) -> Options {
        Options {
            format: self.format.unwrap_or_else(|| Format::of(&self.file)),
            mappings: self.mappings.clone(),
            decimal_mark: self.decimal_mark,
            currency: self.currency,
            group_by: self.group_by.clone(),
        }
    }

    /// Returns how many rows are skipped, or fails if any is invalid and none may be.
    async fn report_faults(
        &self,
        staging: &mut Staging<'_>,
        progress: &ProgressBar,
    ) -> anyhow::Result<u64> {
        let invalid = staging.invalid_rows().await?;
        let limit = (!self.skip_invalid).then_some(FAULTS_SHOWN_ON_REFUSAL);
        let mut faults = pin!(staging.faults(limit));
        while let Some(fault) = faults.try_next().await? {
            warn(progress, &fault);
        }
        anyhow::ensure!(
            invalid == 0 || self.skip_invalid,
            "{NOTHING_IMPORTED}: {invalid} invalid {}; \
             --skip-invalid loads the rest, and with --dry-run lists every fault",
            if invalid == 1 { "row" } else { "rows" }
        );
        Ok(invalid)
    }
}

/// Drawn only if standard error is a terminal.
fn progress_bar(size_bytes: Option<u64>) -> anyhow::Result<ProgressBar> {
    let (bar, template) = match size_bytes {
        Some(size) => (ProgressBar::new(size), "{spinner} {msg} {wide_bar} {bytes} {elapsed}"),
        None => (ProgressBar::no_length(), "{spinner} {msg} {bytes} {elapsed}"),
    };
    let bar = bar
        .with_style(ProgressStyle::with_template(template)?)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    Ok(bar)
}

fn warn(progress: &ProgressBar, message: &str) {
    // Whether anyone still reads the warnings has no bearing on the import.
    let _ = progress.suspend(|| writeln!(io::stderr(), "{message}"));
}

/// Only an error from Postgres itself proves a rollback: a connection can break after the commit.
fn explain(error: sqlx::Error) -> anyhow::Error {
    if matches!(error, sqlx::Error::RowNotFound) {
        return anyhow::anyhow!(
            "{NOTHING_IMPORTED}, as one of the SKUs was deleted or renamed meanwhile; import again"
        );
    }
    let outcome = match error.as_database_error() {
        Some(refusal) if refusal.constraint() == Some("products_sku_key") => {
            "nothing was imported, as one of the new SKUs was created meanwhile; import again"
        }
        Some(_) => NOTHING_IMPORTED,
        None => "either all or none of the file was imported; it is safe to import it again",
    };
    anyhow::Error::new(error).context(outcome)
}
