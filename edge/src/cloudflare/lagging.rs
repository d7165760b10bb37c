//! Reads and fills in front of an origin that may be `ORIGIN_LAG` behind its database.

use std::time::Duration;

use freshet_shared::position::Position;
use freshet_shared::read::{Tier, Want};
use freshet_shared::tag::TagSet;
use freshet_shared::time::Moment;

use super::lookup::Lookup;
use super::visit::Visit;
use super::{follower, js};

/// Within the 30 seconds that work may outlive its request.
const LONGEST_WAIT_TO_REFILL: Duration = Duration::from_secs(25);

/// Holds a read with a position until even a lagging origin has that write, and says when that was.
pub async fn wait_for(visit: &Visit, presented: Option<Position>) -> Option<Moment> {
    let (follower, lag) = (&visit.isolate.follower, visit.isolate.settings.origin_lag);
    let position = presented.filter(|_| !lag.is_zero())?;
    let mut settles_at = js::now() + lag;
    let is_reached = || follower.view.borrow().includes(position);
    // Reads that go around the cache do not follow the log, and would wait for an old write for ever.
    if !is_reached() {
        follower::catch_up(visit, presented, false).await;
    }
    if is_reached() {
        settles_at = settles_at.min(follower.settling.borrow().of_position(position));
    }
    js::sleep(settles_at.since(js::now())).await;
    Some(settles_at)
}

/// When the origin will be sure to have every purge of these tags, if that is after it was asked.
pub fn unsettled_until(lookup: &Lookup, tags: &TagSet, sent: Moment) -> Option<Moment> {
    let settling = lookup.visit.isolate.follower.settling.borrow();
    Some(lookup.view(|view| settling.of_tags(view, tags))).filter(|settles_at| sent < *settles_at)
}

/// Follows a reader's fill with one that can be kept. A new isolate cannot tell how old the purges
/// before it are, so on a quiet site no other fill ever could.
pub fn refill_at(lookup: &Lookup, settles_at: Moment) {
    let wait = settles_at.since(js::now());
    if lookup.handover.is_some() && wait <= LONGEST_WAIT_TO_REFILL {
        let again = lookup.clone();
        let _ = lookup.visit.in_background(async move {
            js::sleep(wait).await;
            again.start_fill(Want::Fresh);
        });
    }
}
