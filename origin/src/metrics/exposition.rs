//! A set of readings in the OpenMetrics text format.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Debug)]
pub enum Value {
    Counter(u64),
    Gauge(f64),
    /// Each bucket has its upper bound and its own count, not a running total.
    Histogram {
        sum: f64,
        buckets: Vec<(f64, u64)>,
    },
}

#[derive(Debug)]
struct Series {
    labels: Vec<(&'static str, String)>,
    value: Value,
}

#[derive(Debug)]
pub struct Metric {
    name: &'static str,
    help: &'static str,
    series: Vec<Series>,
}

#[derive(Debug, Default)]
pub struct Exposition(Vec<Metric>);

impl Exposition {
    /// The metric of this name, which for a counter leaves out `_total`.
    pub fn metric(&mut self, name: &'static str, help: &'static str) -> &mut Metric {
        let place = self.0.iter().position(|metric| metric.name == name).unwrap_or_else(|| {
            self.0.push(Metric { name, help, series: Vec::new() });
            self.0.len() - 1
        });
        &mut self.0[place]
    }

    pub fn into_text(self) -> String {
        let (mut registry, mut text) = (Registry::with_prefix("freshet"), String::new());
        registry.register_collector(Box::new(self));
        // Writing to a String cannot fail.
        let _ = text::encode(&mut text, &registry);
        text
    }
}

impl Metric {
    pub fn add(&mut self, labels: &[(&'static str, &str)], value: Value) -> &mut Self {
        let labels = labels.iter().map(|&(name, value)| (name, value.to_owned())).collect();
        self.series.push(Series { labels, value });
        self
    }
}

impl Value {
    fn kind(&self) -> MetricType {
        match self {
            Self::Counter(_) => MetricType::Counter,
            Self::Gauge(_) => MetricType::Gauge,
            Self::Histogram { .. } => MetricType::Histogram,
        }
    }

    fn encode(&self, encoder: &mut MetricEncoder) -> fmt::Result {
        match self {
            Self::Counter(count) => encoder.encode_counter::<NoLabelSet, _, u64>(count, None),
            Self::Gauge(level) => encoder.encode_gauge(level),
            Self::Histogram { sum, buckets } => {
                let count = buckets.iter().map(|(_, count)| count).sum();
                encoder.encode_histogram::<NoLabelSet>(*sum, count, buckets, None)
            }
        }
    }
}

impl Collector for Exposition {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for Metric { name, help, series } in &self.0 {
            let Some(first) = series.first() else { continue };
            let mut metric = encoder.encode_descriptor(name, help, None, first.value.kind())?;
            for Series { labels, value } in series {
                if labels.is_empty() {
                    value.encode(&mut metric)?;
                } else {
                    value.encode(&mut metric.encode_family(labels)?)?;
                }
            }
        }
        Ok(())
    }
}
