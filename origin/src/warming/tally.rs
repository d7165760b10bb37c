//! Counts of the most frequent targets in a stream, in bounded memory (Misra and Gries's summary).

use std::cmp::Reverse;
use std::collections::HashMap;

const MAX_TARGETS: usize = 10_000;
/// Within what a Postgres index takes.
const MAX_TARGET_BYTES: usize = 2000;

#[derive(Default)]
pub struct Tally(HashMap<String, u32>);

impl Tally {
    pub fn add(&mut self, target: String) {
        if target.len() > MAX_TARGET_BYTES {
            return;
        }
        if let Some(count) = self.0.get_mut(&target) {
            *count = count.saturating_add(1);
        } else if self.0.len() < MAX_TARGETS {
            self.0.insert(target, 1);
        } else {
            // Each step of this pass undoes an earlier `add`, so on average it is one step a call.
            self.0.retain(|_, count| {
                *count -= 1;
                *count > 0
            });
        }
    }

    /// The highest counts, in no order.
    pub fn top(&self, limit: usize) -> Vec<(String, u32)> {
        let mut counts: Vec<_> = self.0.iter().collect();
        if limit < counts.len() {
            counts.select_nth_unstable_by_key(limit, |(_, count)| Reverse(**count));
        }
        counts.into_iter().take(limit).map(|(target, count)| (target.clone(), *count)).collect()
    }

    pub fn into_counts(self) -> impl Iterator<Item = (String, u32)> {
        self.0.into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crawl_neither_grows_it_nor_hides_what_is_hot() {
        let mut tally = Tally::default();
        for page in 0..100_000 {
            tally.add(format!("/crawled/{page}"));
            if page % 100 == 0 {
                tally.add("/hot".into());
            }
            assert!(tally.0.len() <= MAX_TARGETS);
        }
        assert!((990..=1000).contains(&tally.0["/hot"]), "{}", tally.0["/hot"]);
    }

    #[test]
    fn a_target_too_long_to_index_is_left_out() {
        let mut tally = Tally::default();
        tally.add("x".repeat(MAX_TARGET_BYTES + 1));
        assert_eq!(tally.into_counts().count(), 0);
    }
}
