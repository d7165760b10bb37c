//! When an isolate polls the log. Each poll rides on a read, so polls stop when reads do, and no
//! request pays for more than one.

use std::time::Duration;

use freshet_shared::feed::Poll;
use freshet_shared::position::Position;
use freshet_shared::time::{Moment, millis};
use freshet_shared::view::View;

/// However busy the log, an isolate polls no more often than this.
pub const MIN_INTERVAL: Duration = Duration::from_millis(50);
/// The same for catch-ups, which a reader is waiting for and which any client can cause.
const MIN_CATCH_UP_INTERVAL: Duration = Duration::from_millis(10);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// How long after a failed poll readers assume that the log is still down.
const OUTAGE_MEMORY: Duration = Duration::from_secs(3);
pub const MAX_HOLD: Duration = Duration::from_secs(20);
/// On top of the time for which the poll may be held.
pub const POLL_TIMEOUT: Duration = Duration::from_secs(2);
/// Time to try each source in turn.
pub const CATCH_UP_LIMIT: Duration = Duration::from_secs(4);

#[derive(Debug, Default)]
pub struct Pace {
    last_read: Moment,
    last_poll: Moment,
    /// A deadline, not a flag, because a cancelled request never reports back.
    polling_until: Moment,
    last_catch_up: Moment,
    failed_at: Option<Moment>,
}

impl Pace {
    /// Notes a read, and returns the poll that it should carry in the background, if any.
    pub fn on_read(&mut self, view: &View, now: Moment) -> Option<Poll> {
        let has_traffic = now < std::mem::replace(&mut self.last_read, now) + view.max_lag();
        if now + POLL_TIMEOUT < self.last_poll {
            // The clock was set back, so every time here is wrong.
            *self = Self::default();
        }
        let interval = if self.failed_at.is_some() { RETRY_INTERVAL } else { MIN_INTERVAL };
        if now < self.polling_until || now < self.last_poll + interval {
            return None;
        }
        let hold = match view.is_current(now) {
            // Under half the bound, which leaves the rest for two trips to the log.
            true if has_traffic => (view.max_lag() * 2 / 5).min(MAX_HOLD),
            false if self.is_in_outage(now) => Duration::ZERO,
            _ => return None,
        };
        (self.last_poll, self.polling_until) = (now, now + hold + POLL_TIMEOUT);
        Some(Poll { after: after(view), hold_ms: millis(hold), sync: false })
    }

    pub fn on_background_poll_done(&mut self) {
        self.polling_until = Moment::default();
    }

    /// Ends a background poll that a neighbour's segment made needless.
    pub fn rest_until(&mut self, moment: Moment) {
        (self.polling_until, self.failed_at) = (moment, None);
    }

    /// Books a catch-up, and says how long it must wait for its turn.
    pub fn book_catch_up(&mut self, now: Moment) -> Duration {
        let wait =
            (self.last_catch_up + MIN_CATCH_UP_INTERVAL).since(now).min(MIN_CATCH_UP_INTERVAL);
        self.last_catch_up = now + wait;
        wait
    }

    pub fn on_answer(&mut self, succeeded: bool, now: Moment) {
        self.failed_at = (!succeeded).then_some(now);
    }

    pub fn is_in_outage(&self, now: Moment) -> bool {
        self.failed_at.is_some_and(|failed_at| now < failed_at + OUTAGE_MEMORY)
    }
}

/// The poll for a reader who cannot go on without it.
pub fn catch_up(view: &View) -> Poll {
    Poll { after: after(view), hold_ms: 0, sync: true }
}

/// Where a poll for this view starts.
pub fn after(view: &View) -> Option<Position> {
    Some(view.position()).filter(|position| position.is_known())
}
