//! An isolate's calls to the log, each answered by whichever origin node the balancer picks.

use std::rc::Rc;
use std::time::Duration;

use freshet_edge::policy::pace::{self, POLL_TIMEOUT};
use freshet_shared::feed::{self, Check, Poll};
use freshet_shared::freshness::Validity;
use freshet_shared::position::Position;
use freshet_shared::time::Moment;

use super::Isolate;
use crate::counters::Event;
use crate::runtime::sleep;

impl Isolate {
    /// Starts a poll behind this read, if one is due.
    pub(super) fn on_read(self: &Rc<Self>, now: Moment) {
        self.view.borrow_mut().notice_clock(now);
        if let Some(poll) = self.pace.borrow_mut().on_read(&self.view.borrow(), now) {
            let isolate = Rc::clone(self);
            self.node.host.spawn(async move {
                isolate.poll(poll).await;
                isolate.pace.borrow_mut().on_background_poll_done();
            });
        }
    }

    pub(super) async fn catch_up(self: &Rc<Self>, insist: bool) -> bool {
        if !insist && self.pace.borrow().is_in_outage(self.node.clock()) {
            return false;
        }
        let isolate = Rc::clone(self);
        let (flight, _) = self.catch_ups.board(&self.node.host, POLL_TIMEOUT * 2, || async move {
            let turn = isolate.pace.borrow_mut().book_catch_up(isolate.node.clock());
            sleep(turn).await;
            let poll = pace::catch_up(&isolate.view.borrow());
            isolate.poll(poll).await
        });
        flight.landing_by(flight.deadline).await == Some(true)
    }

    /// The later stamp that an origin node's longer memory can give an entry, if it can.
    pub(super) async fn check(&self, entry: &Validity) -> Option<Position> {
        let check =
            Check { version: feed::VERSION, stamp: entry.stamp(), tags: entry.tags.clone() };
        let origin = self.origins.any();
        let host = Rc::clone(&origin.node.host);
        let vouch = async move { origin.view(|view| view.vouch(&check)) };
        self.uplink().call(&host, POLL_TIMEOUT, vouch).await?.stamp
    }

    async fn poll(&self, poll: Poll) -> bool {
        self.node.world.count(Event::EdgePoll);
        let (origin, sent) = (self.origins.any(), self.node.clock());
        let limit = Duration::from_millis(poll.hold_ms) + POLL_TIMEOUT;
        let answer = Rc::clone(&origin).answer_poll(poll);
        let feed = self.uplink().call(&origin.node.host, limit, answer).await.flatten();
        let received = self.node.clock();
        if let Some(feed) = &feed {
            let mut view = self.view.borrow_mut();
            view.apply(feed, sent, received);
            self.node.on_position(view.position());
        }
        self.pace.borrow_mut().on_answer(feed.is_some(), received);
        feed.is_some()
    }
}
