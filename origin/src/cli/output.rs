//! A command's report: for a person, or with `--json` for a program.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use serde::Serialize;

#[derive(clap::Args)]
pub struct Output {
    /// Print the result as one JSON object
    #[arg(long, help_heading = None::<&str>)]
    json: bool,
}

impl Output {
    pub fn print(&self, text: impl Display, json: impl Serialize) -> anyhow::Result<()> {
        print(if self.json { serde_json::to_string(&json)? } else { text.to_string() })
    }
}

/// Colours reach only a terminal. A reader that has left, as `head` does, is no failure.
pub fn print(text: impl Display) -> anyhow::Result<()> {
    match writeln!(anstream::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
