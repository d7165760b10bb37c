//! Following one request across tiers.

use std::time::Duration;

const MAX_REQUEST_ID_BYTES: usize = 128;

/// The id that a request came with, if it is fit for a log line, or else a new one.
pub fn request_id(given: Option<&str>, random: impl FnOnce() -> u64) -> String {
    let is_fit = |id: &&str| {
        (1..=MAX_REQUEST_ID_BYTES).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_graphic())
    };
    given.filter(is_fit).map_or_else(|| format!("{:016x}", random()), str::to_owned)
}

/// One tier's member of `Server-Timing`.
pub fn server_timing(tier: &str, took: Duration) -> String {
    let micros = took.as_micros();
    format!("{tier};dur={}.{:03}", micros / 1000, micros % 1000)
}
