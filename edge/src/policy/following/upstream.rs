//! Questions that leave the data centre: to the relay, and to the origin if that is no help.

use std::time::Duration;

use freshet_shared::feed::{self, Check, Feed, Poll};
use freshet_shared::freshness::Validity;
use freshet_shared::position::Position;
use freshet_shared::time::{Moment, millis};

use super::need::Need;
use super::question::{Answer, Question, RelayPoll};
use super::segment::Segment;
use super::{Follower, Sources};

/// On top of the time for which a poll may be held. A relay may have to ask the origin twice.
const RELAY_TIMEOUT: Duration = Duration::from_secs(1);
/// How long an isolate goes straight to the origin after its relay has failed.
const RELAY_RETRY: Duration = Duration::from_secs(5);

impl Follower {
    /// The later stamp that a longer memory can give an entry, if it can.
    pub async fn check(&self, sources: &impl Sources, entry: &Validity) -> Option<Position> {
        let check =
            Check { version: feed::VERSION, stamp: entry.stamp(), tags: entry.tags.clone() };
        match self.ask_relay(sources, Question::Check(check.clone()), Duration::ZERO).await {
            Some(Answer::Vouched(vouched)) => vouched.stamp,
            _ => sources.check_at_origin(check).await?.stamp,
        }
    }

    /// Takes the answer into the view, and returns it for the neighbours.
    pub(super) async fn poll(
        &self,
        sources: &impl Sources,
        poll: Poll,
        need: Need,
    ) -> Option<Segment> {
        self.note_report(sources.now());
        let polled = match self.poll_relay(sources, poll, need).await {
            Some(polled) => Some(polled),
            None => {
                let sent = sources.now();
                sources.poll_origin(poll).await.map(|feed| self.apply(sources, feed, sent))
            }
        };
        self.pace.borrow_mut().on_answer(polled.is_some(), sources.now());
        polled
    }

    async fn poll_relay(&self, sources: &impl Sources, poll: Poll, need: Need) -> Option<Segment> {
        let (Poll { after, hold_ms, .. }, sent) = (poll, sources.now());
        let age_ms = millis(sent.since(self.view.borrow().stamp().complete_at));
        let question = Question::Poll(RelayPoll { after, hold_ms, age_ms, need });
        let hold = Duration::from_millis(hold_ms);
        let Answer::Feed(feed) = self.ask_relay(sources, question, hold).await? else {
            return None;
        };
        let polled = self.apply(sources, feed, sent);
        // A view refuses the feed of a relay that is still in an earlier epoch.
        self.view.borrow().is_current(sent).then_some(polled)
    }

    async fn ask_relay(
        &self,
        sources: &impl Sources,
        question: Question,
        hold: Duration,
    ) -> Option<Answer> {
        let is_recent = |failed_at| (failed_at..failed_at + RELAY_RETRY).contains(&sources.now());
        if self.relay_failed_at.get().is_some_and(is_recent) {
            return None;
        }
        let answer = sources.ask_relay(question, hold + RELAY_TIMEOUT).await;
        self.relay_failed_at.set(answer.is_none().then(|| sources.now()));
        answer
    }

    fn apply(&self, sources: &impl Sources, feed: Feed, sent: Moment) -> Segment {
        let (mut view, received) = (self.view.borrow_mut(), sources.now());
        view.apply(&feed, sent, received);
        sources.on_position(view.position());
        self.round_trip.set(received.since(sent + Duration::from_millis(feed.held_ms)));
        Segment::new(feed, sent, received)
    }
}
