//! Draws from the thread's generator, which each run seeds.

use std::time::Duration;

pub fn chance(probability: f64) -> bool {
    probability > 0.0 && fastrand::f64() < probability
}

pub fn pick<T>(choices: &[T]) -> &T {
    &choices[fastrand::usize(..choices.len())]
}

/// An index that favours the first few, as traffic does.
pub fn popular(count: usize) -> usize {
    (fastrand::f64().powi(3) * count as f64) as usize
}

/// An index whose chance is inverse to its rank: Zipf's law.
pub fn zipf(count: usize) -> usize {
    ((count as f64 + 1.0).powf(fastrand::f64()) as usize).clamp(1, count) - 1
}

pub fn up_to(longest: Duration) -> Duration {
    Duration::from_nanos(fastrand::u64(..=longest.as_nanos() as u64))
}

/// Between a half and one and a half of `typical`.
pub fn around(typical: Duration) -> Duration {
    typical / 2 + up_to(typical)
}

/// The gaps between events that come at this rate, for as long as `span`.
pub fn arrivals(per_second: f64, span: Duration) -> impl Iterator<Item = Duration> {
    let mut left = span;
    std::iter::from_fn(move || {
        let gap = Duration::try_from_secs_f64(2.0 * fastrand::f64() / per_second).ok()?;
        left = left.checked_sub(gap)?;
        Some(gap)
    })
}
