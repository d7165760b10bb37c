//! This node's metrics, read back from their text, so that the console shows what alerts see.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::http::App;
use crate::metrics;

#[derive(Serialize)]
pub struct Reading {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

pub fn take(app: &App) -> Vec<Reading> {
    metrics::render(app).lines().filter_map(parse).collect()
}

/// Labels come from enums and addresses, so none holds a comma or a quote.
fn parse(line: &str) -> Option<Reading> {
    let (series, value) = line.strip_prefix("freshet_")?.rsplit_once(' ')?;
    let (name, labels) = series.split_once('{').unwrap_or((series, ""));
    let pairs = labels.trim_end_matches('}').split(',').filter_map(|pair| pair.split_once('='));
    Some(Reading {
        name: name.to_owned(),
        labels: pairs.map(|(name, value)| (name.into(), value.trim_matches('"').into())).collect(),
        value: value.parse().ok()?,
    })
}
