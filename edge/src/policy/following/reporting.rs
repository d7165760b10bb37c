//! An isolate's counts ride on its polls. One that lives on its neighbours' segments has none, so
//! it sends one now and then for their sake.

use freshet_shared::feed::Poll;
use freshet_shared::time::Moment;

use super::need::Need;
use super::{Follower, Sources};
use crate::policy::pace;

const PERIOD_MS: u64 = 60_000;

impl Follower {
    pub async fn report(&self, sources: &impl Sources) {
        let poll = Poll { after: pace::after(&self.view.borrow()), hold_ms: 0, sync: false };
        self.poll(sources, poll, Need::Current).await;
    }

    pub(super) fn report_if_due(&self, sources: &impl Sources) {
        if self.note_report(sources.now()) {
            sources.start_report();
        }
    }

    /// Says whether a new period has begun since the last call. Each isolate's begin at a
    /// different moment, so that those which started together do not report together.
    pub(super) fn note_report(&self, now: Moment) -> bool {
        let period = now.0.saturating_add(self.id.into()) / PERIOD_MS;
        self.reported_in.replace(Some(period)).is_some_and(|last| last != period)
    }
}
