//! A relay: a follower near its isolates, which answers them from its own view.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use freshet_shared::backlog::Backlog;
use freshet_shared::feed::{Check, Feed, Poll};
use freshet_shared::time::{Moment, millis};
use freshet_shared::view::{Purged, View};

use super::question::{Answer, Question, RelayPoll};
use crate::policy::pace::{self, MAX_HOLD, MIN_INTERVAL, Pace};

/// The first catch-up that a poll joins may have begun before the poll arrived. The second cannot.
const CATCH_UPS: usize = 2;

/// What a relay runs on. Work that is started here outlives the question that started it.
#[allow(async_fn_in_trait, reason = "no future here leaves its thread")]
pub trait Host {
    fn now(&self) -> Moment;
    async fn sleep(&self, time: Duration);
    async fn poll_origin(&self, poll: Poll) -> Option<Feed>;

    /// Starts [`Relay::follow`].
    fn start_following(&self);
    /// Starts [`Relay::poll`], and waits for it no longer than `patience`.
    async fn start_poll(&self, poll: Poll, patience: Duration);
    /// Joins or starts [`Relay::catch_up`]. Gives its result, and whether this call started it.
    async fn join_catch_up(&self) -> (bool, bool);

    /// Ends every [`Self::wait_for_feed`].
    fn announce_feed(&self);
    async fn wait_for_feed(&self, patience: Duration);
}

pub struct Relay {
    backlog: RefCell<Backlog>,
    pace: RefCell<Pace>,
    awake_time: Duration,
    /// Until then another poll counts as traffic, and the relay follows the log once it has some.
    expects_polls_until: Cell<Moment>,
    is_following: Cell<bool>,
}

impl Relay {
    pub fn new(view: View, awake_time: Duration) -> Self {
        Self {
            backlog: Backlog::new(view).into(),
            pace: RefCell::default(),
            awake_time,
            expects_polls_until: Cell::default(),
            is_following: Cell::new(false),
        }
    }

    pub fn is_following(&self) -> bool {
        self.is_following.get()
    }

    /// `None` if the origin had to be asked, and did not answer.
    pub async fn answer(&self, host: &impl Host, question: Question) -> Option<Answer> {
        match question {
            Question::Poll(poll) => self.answer_poll(host, poll).await.map(Answer::Feed),
            Question::Check(check) => Some(self.answer_check(&check)),
        }
    }

    fn answer_check(&self, check: &Check) -> Answer {
        self.view(|view| {
            let remembers = view.position().includes(check.stamp)
                && view.purged_since(check.stamp, &check.tags) != Purged::Unknown;
            if remembers { Answer::Vouched(view.vouch(check)) } else { Answer::Forgotten }
        })
    }

    async fn answer_poll(&self, host: &impl Host, poll: RelayPoll) -> Option<Feed> {
        let (now, hold) = (host.now(), Duration::from_millis(poll.hold_ms).min(MAX_HOLD));
        // Rounded up, so that the time held is never overstated.
        let arrived = now + Duration::from_millis(1);
        self.backlog.borrow_mut().notice_clock(now);
        let has_traffic = now < self.expects_polls_until.get();
        self.expects_polls_until.update(|until| until.max(now + hold + self.awake_time));

        // The answer must stay good for a while after it lands.
        let will_do = |view: &View| {
            view.is_current(arrived + view.max_lag() / 4) && poll.need.is_reached_by(view)
        };
        for _ in 0..CATCH_UPS {
            if self.view(will_do) {
                break;
            }
            let (was_answered, led) = host.join_catch_up().await;
            was_answered.then_some(())?;
            if led {
                break;
            }
        }
        if has_traffic && !self.is_following.replace(true) {
            host.start_following();
        }

        let known_until = now - Duration::from_millis(poll.age_ms);
        while host.now() < now + hold && !self.knows_more(poll, known_until) {
            host.wait_for_feed((now + hold).since(host.now())).await;
        }
        Some(self.backlog.borrow().feed(poll.after, arrived, host.now()))
    }

    /// That nothing was purged for another beat is news too: it keeps the isolate's view current.
    fn knows_more(&self, poll: RelayPoll, known_until: Moment) -> bool {
        self.backlog.borrow().has_news(poll.after)
            || self.view(View::stamp).complete_at > known_until + self.beat() / 2
    }

    /// Polls the origin until the isolates stop asking.
    ///
    /// A poll goes out on every beat, even if the last is still on its way back. So the view ages
    /// by one trip to the origin and not by two, which leaves most of the bound to the isolates.
    pub async fn follow(&self, host: &impl Host) {
        while host.now() < self.expects_polls_until.get() {
            let (sent, beat) = (host.now(), self.beat());
            let poll = Poll { after: self.view(pace::after), hold_ms: millis(beat), sync: false };
            host.start_poll(poll, beat).await;
            host.sleep(MIN_INTERVAL.saturating_sub(host.now().since(sent))).await;
        }
        self.is_following.set(false);
    }

    pub async fn catch_up(&self, host: &impl Host) -> bool {
        let turn = self.pace.borrow_mut().book_catch_up(host.now());
        host.sleep(turn).await;
        self.poll(host, self.view(pace::catch_up)).await
    }

    pub async fn poll(&self, host: &impl Host, poll: Poll) -> bool {
        let sent = host.now();
        let Some(feed) = host.poll_origin(poll).await else {
            // Sleeping costs nothing, and the isolates will try again.
            self.expects_polls_until.take();
            return false;
        };
        self.backlog.borrow_mut().apply(feed, sent, host.now());
        host.announce_feed();
        true
    }

    fn beat(&self) -> Duration {
        (self.view(View::max_lag) / 4).min(MAX_HOLD)
    }

    fn view<R>(&self, look: impl FnOnce(&View) -> R) -> R {
        look(self.backlog.borrow().view())
    }
}
