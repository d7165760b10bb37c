//! How an isolate keeps its view current: from the nearest source that will do. That is the
//! segment which its data centre shares, then its region's relay, then the origin.
//!
//! As on the read path, the functions are `async` only so that they read as a sequence. All
//! waiting happens in the [`Sources`] that the caller brings.

pub mod need;
pub mod question;
pub mod region;
pub mod relay;
mod reporting;
pub mod segment;
mod sharing;
mod upstream;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use freshet_shared::feed::{Check, Feed, Poll, Vouched};
use freshet_shared::position::Position;
use freshet_shared::time::Moment;
use freshet_shared::view::View;

use super::pace::{self, Pace};
use need::Need;
use question::{Answer, Question};
use segment::Segment;

/// What an isolate can reach. Each gives `None` if it fails or is switched off.
#[allow(async_fn_in_trait, reason = "no future here leaves its thread")]
pub trait Sources {
    fn now(&self) -> Moment;
    async fn sleep(&self, time: Duration);
    async fn shared_segment(&self) -> Option<Rc<Segment>>;
    /// Replaces the shared segment, in the background.
    fn share(&self, segment: Segment);
    /// Starts [`Follower::report`], in the background.
    fn start_report(&self);
    async fn ask_relay(&self, question: Question, limit: Duration) -> Option<Answer>;
    async fn poll_origin(&self, poll: Poll) -> Option<Feed>;
    async fn check_at_origin(&self, check: Check) -> Option<Vouched>;
    /// Called each time the view has taken in a feed.
    fn on_position(&self, position: Position);
}

pub struct Follower {
    pub view: RefCell<View>,
    /// Random, to tell this isolate's segments from its neighbours'.
    id: u32,
    /// How far the clocks of one data centre may differ. `None` if segments are not shared.
    clock_margin: Option<Duration>,
    pace: RefCell<Pace>,
    /// What the readers who wait for the next catch-up need of it.
    need: Cell<Need>,
    /// Whether a neighbour was polling for the data centre at the last look.
    is_led: Cell<bool>,
    /// Of the last poll, not counting the time for which it was held.
    round_trip: Cell<Duration>,
    relay_failed_at: Cell<Option<Moment>>,
    /// The last period in which a poll left the data centre, or the isolate's first.
    reported_in: Cell<Option<u64>>,
}

impl Follower {
    pub fn new(view: View, id: u32, clock_margin: Option<Duration>) -> Self {
        Self {
            view: view.into(),
            id,
            clock_margin,
            pace: RefCell::default(),
            need: Cell::default(),
            is_led: Cell::new(false),
            round_trip: Cell::default(),
            relay_failed_at: Cell::new(None),
            reported_in: Cell::new(None),
        }
    }

    /// Notes a read, and returns the poll that it should take to [`Self::keep_up`], if one is due.
    pub fn on_read(&self, now: Moment) -> Option<Poll> {
        self.view.borrow_mut().notice_clock(now);
        self.pace.borrow_mut().on_read(&self.view.borrow(), now)
    }

    pub fn is_in_outage(&self, now: Moment) -> bool {
        self.pace.borrow().is_in_outage(now)
    }

    /// Runs behind a read, so that later reads find the view current.
    pub async fn keep_up(&self, sources: &impl Sources, mut poll: Poll) {
        if self.is_led.get() {
            let segment = self.look(sources).await;
            let is_led = segment.is_some_and(|segment| {
                self.take(sources, &segment) && self.is_neighbours(&segment)
            });
            self.is_led.set(is_led);
            if is_led {
                self.report_if_due(sources);
                let next_look = sources.now() + self.look_interval();
                return self.pace.borrow_mut().rest_until(next_look);
            }
            // The view has aged while it waited for the neighbour.
            poll = Poll { after: pace::after(&self.view.borrow()), hold_ms: 0, sync: false };
        }
        let polled = self.poll(sources, poll, Need::Current).await;
        self.pace.borrow_mut().on_background_poll_done();
        // Looking only now keeps the Cache API out of the way of an isolate that is on its own.
        if let Some(polled) = polled {
            self.lead_or_yield(sources, polled).await;
        }
    }

    /// Makes the next catch-up that is sent meet this need too.
    pub fn require(&self, need: Need) {
        self.need.set(self.need.get().and(need));
    }

    /// For readers who cannot go on without it. Says whether any source answered.
    pub async fn catch_up(&self, sources: &impl Sources) -> bool {
        let turn = self.pace.borrow_mut().book_catch_up(sources.now());
        sources.sleep(turn).await;
        let need = self.need.take();
        // A reader who presents a position is usually just behind its write, and ahead of any segment.
        let segment = if need == Need::Current { self.look(sources).await } else { None };
        if let Some(segment) = &segment
            && self.take(sources, segment)
        {
            self.is_led.set(self.is_neighbours(segment));
            self.report_if_due(sources);
            return true;
        }
        let poll = pace::catch_up(&self.view.borrow());
        let Some(polled) = self.poll(sources, poll, need).await else { return false };
        if need == Need::Current {
            self.fill_in(sources, polled, segment.as_deref());
        }
        true
    }
}
