//! What to measure. `cargo xtask bench` and the benchmark that it builds both parse this.

use std::time::Duration;

use clap::{ValueEnum, value_parser};

#[derive(clap::Args)]
pub struct Options {
    /// What to measure [default: all but soak]
    sections: Vec<Section>,
    /// Of `edge` and `origin`, only these workloads
    #[arg(long, value_delimiter = ',', conflicts_with = "publish")]
    workload: Vec<Workload>,
    /// Of `edge` and `origin`, only the paths whose names contain this
    #[arg(long, conflicts_with = "publish")]
    path: Option<String>,
    /// How many turns each server gets
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..=25))]
    pub rounds: u32,
    /// The length of a turn
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u32).range(1..=60))]
    pub seconds: u32,
    /// The size of the large catalogue
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u32).range(50_000..=2_000_000))]
    pub products: u32,
    /// Write the tables and charts into docs/
    #[arg(long, conflicts_with = "products")]
    pub publish: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Section {
    /// Hits, misses and pass-through, beside JavaScript workers
    Edge,
    /// Hits and misses, beside Varnish, nginx and axum
    Origin,
    /// Products, lists and searches with 1% writes, beside textbook cache-aside
    Mixed,
    /// What the triggers cost an UPDATE
    Writers,
    /// From a commit until the edge serves it
    Lag,
    /// A purge of ten entries and of a million
    Purge,
    /// The bundle, and a full isolate
    Size,
    /// The hit ratio from cold, and after a scan
    Warming,
    /// Each endpoint's latency
    Endpoints,
    /// Each command's time
    Commands,
    /// Import and export, beside COPY
    Transfer,
    /// Memory over ten minutes at ten times the caches' capacity
    Soak,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    /// 1,000 products of about 600 bytes
    Small,
    /// The same, with a browser's request headers
    Browser,
    /// Products of 100 KB
    Large,
    /// Pages of 250 products and tags, compressed for a browser
    Page,
    /// The whole catalogue, by Zipf's law
    Zipf,
}

impl Options {
    pub fn sections(&self) -> impl Iterator<Item = Section> {
        chosen(&self.sections).filter(|it| *it != Section::Soak || !self.sections.is_empty())
    }

    pub fn workloads(&self) -> impl Iterator<Item = Workload> {
        chosen(&self.workload)
    }

    pub fn includes(&self, path: &str) -> bool {
        self.path.as_ref().is_none_or(|part| path.to_lowercase().contains(&part.to_lowercase()))
    }

    pub fn round_length(&self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }
}

fn chosen<T: ValueEnum + Copy + PartialEq>(given: &[T]) -> impl Iterator<Item = T> {
    T::value_variants().iter().copied().filter(|it| given.is_empty() || given.contains(it))
}

pub fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
