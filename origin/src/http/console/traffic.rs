//! The last ten minutes of this node's reads, so that the console opens with a past.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use freshet_shared::time::millis;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::readings::{self, Reading};
use crate::clock;
use crate::http::App;

const INTERVAL: Duration = Duration::from_secs(2);
const MAX_SAMPLES: usize = 300;

/// By tier and outcome, as in `edge.memory`.
type Reads = BTreeMap<String, u64>;

#[derive(Clone, Serialize)]
pub struct Sample {
    duration_ms: u64,
    /// Those of this interval alone.
    reads: Reads,
    lag_ms: u64,
}

pub struct Traffic {
    /// Without the catalogue, what lies behind the edge is someone else's API.
    pub has_catalog: bool,
    samples: Mutex<VecDeque<Sample>>,
}

impl Traffic {
    pub fn record(app: &'static App, has_catalog: bool) -> Arc<Self> {
        let traffic = Arc::new(Self { has_catalog, samples: Mutex::default() });
        tokio::spawn(Arc::clone(&traffic).keep_sampling(app));
        traffic
    }

    /// Oldest first.
    pub fn samples(&self) -> VecDeque<Sample> {
        self.samples.lock().clone()
    }

    async fn keep_sampling(self: Arc<Self>, app: &App) {
        let mut before = Reads::new();
        loop {
            let began = Instant::now();
            sleep(INTERVAL).await;
            let totals: Reads = readings::take(app).iter().filter_map(as_reads).collect();
            let growth = |(name, total): (&String, &u64)| {
                (name.clone(), total.saturating_sub(before.get(name).copied().unwrap_or(0)))
            };
            let sample = Sample {
                duration_ms: millis(began.elapsed()),
                reads: totals.iter().map(growth).filter(|(_, count)| *count > 0).collect(),
                lag_ms: millis(app.log.view(|view| clock::now().since(view.stamp().complete_at))),
            };
            before = totals;

            let mut samples = self.samples.lock();
            if samples.len() == MAX_SAMPLES {
                samples.pop_front();
            }
            samples.push_back(sample);
        }
    }
}

fn as_reads(reading: &Reading) -> Option<(String, u64)> {
    let (tier, outcome) = (reading.labels.get("tier")?, reading.labels.get("outcome")?);
    (reading.name == "reads_total").then(|| (format!("{tier}.{outcome}"), reading.value as u64))
}
