//! `freshet export`.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Postgres;
use crate::catalog;
use crate::catalog::transfer::{self, Format};

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    postgres: Postgres,
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format [default: by the file's extension, or else csv]
    #[arg(long, env = "FRESHET_FORMAT")]
    format: Option<Format>,
}

impl Export {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut connection = self.postgres.connect().await?;
        catalog::ensure_installed(&mut connection).await?;
        let path = self.output.filter(|path| path != "-");
        let format = self.format.or(path.as_deref().map(Format::of)).unwrap_or_default();
        let output: Box<dyn Write> = match &path {
            Some(path) => Box::new(
                File::create(path).with_context(|| format!("cannot create {}", path.display()))?,
            ),
            None => Box::new(io::stdout()),
        };
        let progress = if path.is_none() && io::stdout().is_terminal() {
            ProgressBar::hidden()
        } else {
            ProgressBar::new_spinner()
                .with_style(ProgressStyle::with_template("{spinner} {human_pos} products")?)
                .with_finish(ProgressFinish::AndClear)
        };
        let mut output = BufWriter::new(output);
        if path.is_some() && format == Format::Csv {
            // Without this mark, Excel reads the file in a local code page.
            write!(output, "\u{feff}")?;
        }
        match transfer::export(&mut connection, format, output, || progress.inc(1)).await {
            Err(error) if reader_has_left(&error) => Ok(()),
            outcome => outcome.context("the export is incomplete"),
        }
    }
}

/// As `head` does once it has enough.
fn reader_has_left(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
