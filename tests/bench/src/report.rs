//! Tables, and their places in `docs/benchmarks.md`.

use std::fmt::{self, Display};
use std::fs;

use anyhow::{Context, Result};

#[derive(Default)]
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn new<'a>(columns: impl IntoIterator<Item = &'a str>) -> Self {
        Self(vec![columns.into_iter().map(str::to_owned).collect()])
    }

    /// Also shows the row, as progress.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) {
        let cells: Vec<String> = cells.into_iter().map(|cell| cell.to_string()).collect();
        eprintln!("    {}", cells.join(" | "));
        self.0.push(cells);
    }
}

impl Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (number, cells) in self.0.iter().enumerate() {
            writeln!(out, "| {} |", cells.join(" | "))?;
            if number == 0 {
                writeln!(out, "|{}", "---|".repeat(cells.len()))?;
            }
        }
        Ok(())
    }
}

/// Rounded, with commas between the thousands.
pub fn grouped(number: f64) -> String {
    let mut text = format!("{number:.0}");
    for place in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(place, ',');
    }
    text
}

/// A figure, in bold if it misses its target.
pub fn judged(figure: String, is_met: bool) -> String {
    if is_met { figure } else { format!("**{figure}** (missed)") }
}

pub fn at_least(ratio: f64, target: f64) -> String {
    let shown = (ratio * 100.0).round() / 100.0;
    judged(format!("{shown:.2}"), shown >= target)
}

/// Replaces what stands between `<!-- name -->` and `<!-- end -->`.
pub fn publish(name: &str, table: &Table) -> Result<()> {
    let (path, marker) = (xtask::root().join("docs/benchmarks.md"), format!("<!-- {name} -->\n"));
    let page = fs::read_to_string(&path)?;
    let parts = page
        .split_once(&marker)
        .and_then(|(before, rest)| rest.find("<!-- end -->").map(|end| (before, &rest[end..])));
    let (before, after) = parts.with_context(|| format!("the page has no place for {name}"))?;
    Ok(fs::write(&path, format!("{before}{marker}{table}{after}"))?)
}
