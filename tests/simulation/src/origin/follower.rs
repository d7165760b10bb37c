//! An origin node's rounds against Postgres, and its answers to those who follow it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use freshet_edge::policy::pace::POLL_TIMEOUT;
use freshet_shared::backlog::Backlog;
use freshet_shared::feed::{self, Feed, Poll};
use freshet_shared::position::Position;
use freshet_shared::time::millis;
use freshet_shared::view::View;

use super::Origin;
use crate::counters::Event;
use crate::network::Link;
use crate::postgres::Head;
use crate::runtime::{now, sleep};
use crate::signal::Signal;

const RETRY_AFTER: Duration = Duration::from_millis(100);
const ROUND_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Follower {
    backlog: RefCell<Backlog>,
    rounds_begun: Cell<u64>,
    last_good_round: Cell<u64>,
    is_failing: Cell<bool>,
    is_hurried: Cell<bool>,
    hurry: Signal,
    round_ended: Signal,
    moved: Signal,
}

impl Follower {
    pub fn new(view_tags: usize) -> Self {
        Self {
            backlog: Backlog::new(View::new(view_tags)).into(),
            rounds_begun: Cell::new(0),
            last_good_round: Cell::new(0),
            is_failing: Cell::new(false),
            is_hurried: Cell::new(false),
            hurry: Signal::default(),
            round_ended: Signal::default(),
            moved: Signal::default(),
        }
    }
}

impl Origin {
    pub fn view<R>(&self, look: impl FnOnce(&View) -> R) -> R {
        look(self.follower.backlog.borrow().view())
    }

    pub fn is_failing(&self) -> bool {
        self.follower.is_failing.get()
    }

    /// Waits for a position that covers every commit made before this call.
    pub async fn sync(&self, patience: Duration) -> Option<Position> {
        let follower = &self.follower;
        let begun = follower.rounds_begun.get();
        follower.is_hurried.set(true);
        follower.hurry.notify();
        let synced = || (follower.last_good_round.get() > begun).then(|| self.view(View::position));
        follower.round_ended.wait(now() + patience, synced).await
    }

    /// A poll as its sender sees it.
    pub async fn poll_over(self: Rc<Self>, link: Link, poll: Poll) -> Option<Feed> {
        self.node.world.count(Event::OriginPoll);
        let limit = Duration::from_millis(poll.hold_ms) + POLL_TIMEOUT;
        link.call(&self.node.host, limit, Rc::clone(&self).answer_poll(poll)).await?
    }

    async fn answer_poll(self: Rc<Self>, poll: Poll) -> Option<Feed> {
        let Follower { backlog, moved, .. } = &self.follower;
        let arrived = self.node.clock() + Duration::from_millis(1);
        if poll.sync {
            if self.is_failing() {
                return None;
            }
            self.sync(self.view(View::max_lag).min(ROUND_TIMEOUT)).await?;
        }
        let news = || backlog.borrow().has_news(poll.after).then_some(());
        moved.wait(now() + Duration::from_millis(poll.hold_ms), news).await;
        let answered = self.node.clock();
        self.view(|view| view.is_current(answered))
            .then(|| backlog.borrow().feed(poll.after, arrived, answered))
    }

    pub(super) async fn follow(self: Rc<Self>) {
        let (follower, tick) = (&self.follower, self.node.world.scenario.topology.origin_tick);
        loop {
            follower.rounds_begun.update(|rounds| rounds + 1);
            follower.is_failing.set(self.round().await.is_none());
            if self.is_failing() {
                sleep(RETRY_AFTER).await;
                continue;
            }
            follower.last_good_round.set(follower.rounds_begun.get());
            follower.round_ended.notify();
            follower.hurry.wait(now() + tick, || follower.is_hurried.take().then_some(())).await;
        }
    }

    async fn round(&self) -> Option<()> {
        let (known, sent) = (self.view(View::position), self.node.clock());
        let feed = self.advance(known).await?;
        let position = feed.position;
        self.follower.backlog.borrow_mut().apply(feed, sent, self.node.clock());
        if self.view(View::position) != position {
            return None;
        }
        if position != known {
            self.node.on_position(position);
            self.follower.moved.notify();
        }
        if known.is_known() && position.epoch != known.epoch {
            self.node.world.count(Event::EpochChange);
        }
        Some(())
    }

    /// Two statements, between which the log may be trimmed or, behind a pooler, fail over.
    async fn advance(&self, known: Position) -> Option<Feed> {
        let (scenario, postgres) = (&self.node.world.scenario, &self.node.world.postgres);
        let link = self.node.uplink(scenario.latencies.sequencer);
        let Head { position, first_seq, lineage } =
            link.ask(ROUND_TIMEOUT, || postgres.borrow_mut().sequence()).await??;
        let after = if position.includes(known) { known.seq } else { first_seq };
        let rows = if after < position.seq {
            link.ask(ROUND_TIMEOUT, || postgres.borrow().read_log(position, after)).await??
        } else {
            Vec::new()
        };
        let (from, purges) = feed::ending_at(position, rows);
        Some(Feed {
            version: feed::VERSION,
            position,
            from,
            purges,
            lineage,
            max_lag_ms: millis(scenario.max_lag),
            held_ms: 0,
            age_ms: 0,
        })
    }
}
