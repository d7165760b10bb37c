//! Who polls for a data centre. The Cache API has no lock, so an isolate leads by writing the
//! segment, and yields when it finds a neighbour's there. Two leaders only cost two polls.

use std::rc::Rc;
use std::time::Duration;

use freshet_shared::time::Moment;

use super::segment::Segment;
use super::{Follower, Sources};

impl Follower {
    pub(super) fn look_interval(&self) -> Duration {
        self.view.borrow().max_lag() / 10
    }

    pub(super) async fn look(&self, sources: &impl Sources) -> Option<Rc<Segment>> {
        self.clock_margin?;
        sources.shared_segment().await
    }

    pub(super) fn is_neighbours(&self, segment: &Segment) -> bool {
        segment.leader.is_some_and(|leader| leader != self.id)
    }

    /// Takes the segment into the view, if that spares a poll.
    pub(super) fn take(&self, sources: &impl Sources, segment: &Segment) -> bool {
        let Some(complete_at) = self.usable_as_of(segment, sources.now()) else { return false };
        let mut view = self.view.borrow_mut();
        // To a view, it is the answer to a poll that was sent at that moment and not held.
        let is_taken = segment.continues(view.position())
            && view.apply(&segment.feed, complete_at, sources.now());
        sources.on_position(view.position());
        is_taken
    }

    /// The segment's last complete moment, if that leaves time to look again and then to poll.
    fn usable_as_of(&self, segment: &Segment, now: Moment) -> Option<Moment> {
        let max_lag = self.view.borrow().max_lag_under(&segment.feed);
        let reserve = max_lag / 5 + self.round_trip.get();
        let complete_at = segment.complete_at(now, self.clock_margin?)?;
        (now + reserve < complete_at + max_lag).then_some(complete_at)
    }

    /// After a poll in the background.
    pub(super) async fn lead_or_yield(&self, sources: &impl Sources, mut polled: Segment) {
        let shared = self.look(sources).await;
        self.is_led.set(shared.as_ref().is_some_and(|shared| {
            self.is_neighbours(shared) && self.usable_as_of(shared, sources.now()).is_some()
        }));
        if !self.is_led.get() {
            polled.leader = Some(self.id);
            self.publish(sources, polled, shared.as_deref());
        }
    }

    /// After a catch-up, which serves idle neighbours while nobody leads.
    pub(super) fn fill_in(
        &self,
        sources: &impl Sources,
        polled: Segment,
        shared: Option<&Segment>,
    ) {
        if shared.is_none_or(|shared| self.usable_as_of(shared, sources.now()).is_none()) {
            self.publish(sources, polled, shared);
        }
    }

    fn publish(&self, sources: &impl Sources, polled: Segment, shared: Option<&Segment>) {
        if self.clock_margin.is_some() {
            sources.share(shared.into_iter().fold(polled, Segment::after));
        }
    }
}
