//! What the triggers cost the database's writers.

use anyhow::{Context, Result};
use xtask::bench::Options;
use xtask::shell::{CommandExt, command};

use crate::load::median;
use crate::report::{Table, at_least, grouped};
use crate::shop;

const ROWS: u32 = 50_000;
const UPDATES: [(&str, &str); 3] = [
    ("A product's stock", "products SET stock = stock + 1"),
    ("A product's price", "products SET price = price + 1"),
    ("A three-column table with one tag", "articles SET views = views + 1"),
];

pub fn run(options: &Options) -> Result<Table> {
    let stack = shop::durable(ROWS);
    stack.psql(&format!(
        "CREATE TABLE articles (id bigint PRIMARY KEY, title text, views bigint) WITH (fillfactor = 90);
         INSERT INTO articles SELECT n, 'Article ' || n, 0 FROM generate_series(1, {ROWS}) n"
    ));
    stack.freshet(&["watch", "articles", "--tag", "article:{id}"]);
    stack.psql("VACUUM ANALYZE");
    let postgres = &stack.postgres.spec;
    postgres.psql("postgres", "CREATE DATABASE plain TEMPLATE shop")?;
    postgres.psql("plain", "SELECT freshet_log.unwatch(id) FROM freshet_log.watches")?;
    let _sequencer = shop::origin(&stack, &[]);

    let mut table =
        Table::new(["UPDATE of", "With triggers, a second", "Without", "Ratio", "Target"]);
    for (name, update) in UPDATES {
        let script = stack.scratch("update.sql");
        std::fs::write(
            &script,
            format!("\\set id random(1, {ROWS})\nUPDATE {update} WHERE id = :id;"),
        )?;
        let per_second = |database: &str| -> Result<f64> {
            let mut pgbench = command(postgres.programs.join("pgbench"));
            pgbench.args(["--no-vacuum", "--client=16", "--jobs=2", "--protocol=prepared"]);
            pgbench.arg(format!("--time={}", options.seconds * 2)).arg("--file").arg(&script);
            let report = pgbench.arg(postgres.url(database)).read()?;
            let figure = report.split_once("tps = ").and_then(|(_, rest)| rest.split(' ').next());
            Ok(figure.context("pgbench gave no rate")?.parse()?)
        };
        let rounds = (0..options.rounds).map(|_| Ok((per_second("shop")?, per_second("plain")?)));
        let rounds: Vec<(f64, f64)> = rounds.collect::<Result<_>>()?;
        table.row([
            name.to_owned(),
            grouped(median(rounds.iter().map(|(with, _)| *with))),
            grouped(median(rounds.iter().map(|(_, without)| *without))),
            at_least(median(rounds.iter().map(|(with, without)| with / without)), 0.65),
            "0.65".to_owned(),
        ]);
    }
    Ok(table)
}
