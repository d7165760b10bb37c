//! The large catalogue exported, and imported beside a bare COPY into the same indexed table.

use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use freshet_tests::Stack;
use xtask::process::Process;

use super::timed;
use crate::report::{Table, at_least, grouped};
use crate::shop::Shop;
use crate::usage::Usage;

const COLUMNS: &str = "sku, name, description, category, status, price, compare_at_price, currency, stock, attributes";

pub fn run(shop: &Shop) -> Result<Table> {
    let mut table =
        Table::new(["", "Seconds", "Rows a second", "Peak MB", "Of COPY's speed", "Target"]);
    let (exported, bare) = (shop.scratch("products.csv"), shop.scratch("products.copy"));
    let (exported, bare) = (exported.to_str().unwrap(), bare.display());
    let count = |stack: &Stack| stack.psql("SELECT count(*) FROM products").parse::<f64>();
    let rows = count(shop)?;
    let cells = |name: &str, took: Duration, rest: [String; 3]| {
        let seconds = took.as_secs_f64();
        [name.to_owned(), format!("{seconds:.1}"), grouped(rows / seconds)].into_iter().chain(rest)
    };

    let (took, peak) = watched(shop, &["export", "--output", exported])?;
    table.row(cells("`freshet export`", took, [peak, String::new(), String::new()]));
    shop.psql(&format!("\\copy (SELECT {COLUMNS} FROM products ORDER BY id) TO '{bare}'"));

    let copied = {
        let stack = Stack::with_products(0);
        stack.psql("SELECT freshet_log.unwatch(id) FROM freshet_log.watches");
        timed(|| stack.psql(&format!("\\copy products ({COLUMNS}) FROM '{bare}'")))
    };
    table.row(cells("COPY, with no triggers", copied, Default::default()));

    let stack = Stack::with_products(0);
    let (took, peak) = watched(&stack, &["import", exported])?;
    ensure!(count(&stack)? == rows, "the import lost rows");
    let ratio = at_least(copied.div_duration_f64(took), 0.5);
    table.row(cells("`freshet import`", took, [peak, ratio, "0.5".into()]));
    let (took, peak) = watched(&stack, &["import", exported])?;
    table.row(cells(
        "The same again, with nothing changed",
        took,
        [peak, String::new(), String::new()],
    ));
    Ok(table)
}

/// Runs a command, and gives its time and peak memory.
fn watched(stack: &Stack, arguments: &[&str]) -> Result<(Duration, String)> {
    let (mut command, began) = (stack.default_origin_spec().command(arguments), Instant::now());
    let log = stack.scratch("command.log");
    let mut process = Process::start("freshet", command.stdin(Stdio::null()), &log, || true)?;
    let (usage, mut peak) = (Usage::of(&process), 0.0_f64);
    while !process.has_exited() {
        peak = peak.max(usage.peak_megabytes());
        std::thread::sleep(Duration::from_millis(20));
    }
    ensure!(!process.last_output().contains("error:"), "{}", process.last_output());
    Ok((began.elapsed(), format!("{peak:.0}")))
}
