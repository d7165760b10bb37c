//! An isolate's sources of the log. Which to ask, and when, is the edge's own policy.

use std::rc::Rc;
use std::time::Duration;

use freshet_edge::policy::following::Sources;
use freshet_edge::policy::following::need::Need;
use freshet_edge::policy::following::question::{Answer, Question};
use freshet_edge::policy::following::segment::Segment;
use freshet_edge::policy::pace::{CATCH_UP_LIMIT, POLL_TIMEOUT};
use freshet_shared::feed::{Check, Feed, Poll, Vouched};
use freshet_shared::position::Position;
use freshet_shared::time::Moment;

use super::Isolate;
use crate::counters::Event;
use crate::runtime::sleep;

impl Isolate {
    /// Starts a poll behind this read, if one is due.
    pub(super) fn on_read(self: &Rc<Self>, now: Moment) {
        if let Some(poll) = self.follower.on_read(now) {
            let isolate = Rc::clone(self);
            self.node.host.spawn(async move { isolate.follower.keep_up(&*isolate, poll).await });
        }
    }

    pub(super) async fn catch_up(self: &Rc<Self>, wanted: Option<Position>, insist: bool) -> bool {
        if !insist && self.follower.is_in_outage(self.node.clock()) {
            return false;
        }
        self.follower.require(Need::of(wanted));
        let isolate = Rc::clone(self);
        let catch_up = || async move { isolate.follower.catch_up(&*isolate).await };
        let (flight, _) = self.catch_ups.board(&self.node.host, CATCH_UP_LIMIT, catch_up);
        flight.landing_by(flight.deadline).await == Some(true)
    }
}

impl Sources for Isolate {
    fn now(&self) -> Moment {
        self.node.clock()
    }

    async fn sleep(&self, time: Duration) {
        sleep(time).await;
    }

    async fn shared_segment(&self) -> Option<Rc<Segment>> {
        let segment = self.centre.cache_api.get_segment(self.cache_link()).await;
        segment.inspect(|_| self.node.world.count(Event::SegmentRead))
    }

    fn share(&self, segment: Segment) {
        self.centre.cache_api.put_segment(self.cache_link(), segment);
    }

    fn start_report(&self) {
        if let Some(isolate) = self.this.upgrade() {
            self.node.host.spawn(async move { isolate.follower.report(&*isolate).await });
        }
    }

    async fn ask_relay(&self, question: Question, limit: Duration) -> Option<Answer> {
        let (world, relay) = (&self.node.world, self.centre.relays.as_ref()?.reach(self.node.id));
        world.count(Event::RelayRequest);
        // A partition cuts off an isolate from everything outside its data centre.
        let link = self.node.uplink(self.centre.region.edge_to_relay);
        let answer = link.call(&relay.node.host, limit, Rc::clone(&relay).answer(question)).await;
        if !matches!(answer, Some(Some(_))) {
            world.count(Event::RelayFailure);
        }
        answer?
    }

    async fn poll_origin(&self, poll: Poll) -> Option<Feed> {
        self.centre.origins.any().poll_over(self.uplink(), poll).await
    }

    async fn check_at_origin(&self, check: Check) -> Option<Vouched> {
        self.node.world.count(Event::OriginCheck);
        let origin = self.centre.origins.any();
        let host = Rc::clone(&origin.node.host);
        let vouch = async move { origin.view(|view| view.vouch(&check)) };
        self.uplink().call(&host, POLL_TIMEOUT, vouch).await
    }

    fn on_position(&self, position: Position) {
        self.node.on_position(position);
    }
}
