//! The parts of the benchmark. Each gives one table of `docs/benchmarks.md`.

mod commands;
mod endpoints;
mod memory;
mod mixed;
mod paths;
mod purges;
mod transfer;
mod warming;
mod writers;

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::OnceCell;
use xtask::bench::{Options, Section, name_of};
use xtask::shell::step;

use crate::report;
use crate::shop::Shop;

pub async fn run(options: &Options) -> Result<()> {
    let opened = OnceCell::new();
    let shop = async || opened.get_or_init(|| Shop::open(options.products)).await;
    for section in options.sections() {
        let name = name_of(&section);
        step(format!("Measuring {name}"));
        let table = match section {
            Section::Edge => paths::edge(options, shop().await).await?,
            Section::Origin => paths::origin(options, shop().await).await?,
            Section::Mixed => mixed::run(options).await?,
            Section::Writers => writers::run(options)?,
            Section::Lag => purges::lag().await?,
            Section::Purge => purges::by_size(shop().await).await?,
            Section::Size => memory::size(shop().await).await?,
            Section::Warming => warming::run(shop().await).await?,
            Section::Endpoints => endpoints::run(shop().await).await,
            Section::Commands => commands::run()?,
            Section::Transfer => transfer::run(shop().await)?,
            Section::Soak => memory::soak(shop().await).await?,
        };
        println!("\n## {name}\n\n{table}");
        if options.publish {
            report::publish(&name, &table)?;
        }
    }
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}
