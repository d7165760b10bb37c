//! Several servers given the same load in turn, for several rounds.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xtask::bench::Options;
use xtask::process::Process;

use crate::load::{Traffic, UNTIL_DONE, drive, median};
use crate::reads::{Order, Reads};
use crate::usage::Usage;
use crate::workload::{Targets, Workload};

/// Time for a JIT to settle, or a connection pool to fill.
const WARM_UP: Duration = Duration::from_secs(1);
/// Below this share of answers from the intended tier, something else was measured.
const MIN_PERCENT_ON_PATH: f64 = 98.0;

#[derive(Clone)]
pub struct Side {
    pub name: &'static str,
    pub port: u16,
    pub usage: Usage,
    /// See [`Reads`].
    marker: &'static str,
    is_floor: bool,
}

impl Side {
    pub fn new(name: &'static str, port: u16, process: &Process, marker: &'static str) -> Self {
        Self { name, port, usage: Usage::of(process), marker, is_floor: false }
    }

    pub fn into_floor(self) -> Self {
        Self { is_floor: true, ..self }
    }

    pub async fn round(&self, traffic: &mut impl Traffic, length: Duration) -> Result<Figures> {
        let cpu_before = self.usage.cpu();
        let run = drive(self.port, traffic, length).await.context(self.name)?;
        let cpu = self.usage.cpu() - cpu_before;
        Ok(Figures {
            name: self.name,
            per_second: run.per_second(),
            cpu_micros: cpu.as_secs_f64() * 1e6 / run.latencies.len() as f64,
            p50_millis: run.latencies.percentile_millis(50),
            p99_millis: run.latencies.percentile_millis(99),
            peak_megabytes: self.usage.peak_megabytes(),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Figures {
    pub name: &'static str,
    pub per_second: f64,
    pub cpu_micros: f64,
    pub p50_millis: f64,
    pub p99_millis: f64,
    pub peak_megabytes: f64,
}

impl Figures {
    pub const COLUMNS: [&str; 6] =
        ["Server", "Requests a second", "CPU µs each", "p50 ms", "p99 ms", "Peak MB"];

    pub fn median_of(rounds: &[Self]) -> Self {
        let middle = |figure: fn(&Self) -> f64| median(rounds.iter().map(figure));
        Self {
            per_second: middle(|round| round.per_second),
            cpu_micros: middle(|round| round.cpu_micros),
            p50_millis: middle(|round| round.p50_millis),
            p99_millis: middle(|round| round.p99_millis),
            ..rounds[rounds.len() - 1]
        }
    }

    pub fn cells(&self) -> [String; 6] {
        [
            self.name.to_owned(),
            crate::report::grouped(self.per_second),
            format!("{:.0}", self.cpu_micros),
            format!("{:.2}", self.p50_millis),
            format!("{:.2}", self.p99_millis),
            format!("{:.0}", self.peak_megabytes),
        ]
    }
}

pub struct Standing {
    pub figures: Figures,
    pub percent_on_path: f64,
    /// The first side's rate over this one's: the median of the rounds' own ratios.
    pub lead: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Hits,
    UnseenUrls,
    /// For a server that sees through a changed URL.
    EachTargetOnce,
}

/// `forget` empties the caches. It is called before each round of [`Way::EachTargetOnce`].
pub async fn hold(
    options: &Options,
    targets: Targets<'_>,
    way: Way,
    sides: &[Side],
    forget: impl AsyncFn(),
) -> Result<Vec<Standing>> {
    let mut entrants = Vec::new();
    for side in sides {
        let mut reads = Reads::new(targets, Order::Once(0..targets.hot()), side.marker);
        reads.checks_ids = !side.is_floor;
        drive(side.port, &mut reads, UNTIL_DONE).await.context(side.name)?;
        reads.order = if way == Way::UnseenUrls { Order::Unseen } else { Order::Popular };
        drive(side.port, &mut reads, WARM_UP).await.context(side.name)?;
        reads.take_share();
        entrants.push((side, reads, Vec::new()));
    }

    let mut next = 0;
    for _ in 0..options.rounds {
        for (side, reads, rounds) in &mut entrants {
            if way == Way::EachTargetOnce {
                forget().await;
                reads.order = Order::Once(next..next + targets.distinct());
            }
            rounds.push(side.round(reads, options.round_length()).await?);
            if let Order::Once(rest) = &reads.order {
                next = rest.start;
            }
        }
    }

    let leader = entrants[0].2.clone();
    let standing = |(side, mut reads, rounds): (&Side, Reads, Vec<Figures>)| {
        let (percent_on_path, name) = (reads.take_share(), side.name);
        let must_miss_some = way == Way::Hits && targets.workload == Workload::Zipf;
        ensure!(
            must_miss_some || percent_on_path >= MIN_PERCENT_ON_PATH,
            "only {percent_on_path:.0}% of the answers of {name} said `{}`",
            side.marker,
        );
        let ratios = leader.iter().zip(&rounds).map(|(its, own)| its.per_second / own.per_second);
        Ok(Standing { figures: Figures::median_of(&rounds), percent_on_path, lead: median(ratios) })
    };
    entrants.into_iter().map(standing).collect()
}
