//! The Durable Objects that relays run in.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use freshet_checker::Time;
use freshet_edge::policy::following::question::{Answer, Question};
use freshet_edge::policy::following::relay::{self, Host};
use freshet_edge::policy::pace::CATCH_UP_LIMIT;
use freshet_shared::feed::{Feed, Poll};
use freshet_shared::time::Moment;
use freshet_shared::view::View;

use crate::node::Node;
use crate::origin::Origin;
use crate::runtime::{now, sleep};
use crate::scenario::RelaySettings;
use crate::signal::{Gate, Signal};
use crate::world::{Pool, World};

/// How long Cloudflare keeps the memory of an object that has nothing to do.
const HIBERNATION: Duration = Duration::from_secs(10);

/// One region's relays.
pub struct Relays {
    pub shards: Pool<Relay>,
}

impl Relays {
    pub fn start(
        world: &Rc<World>,
        origins: &Rc<Pool<Origin>>,
        to_origin: Duration,
    ) -> Option<Self> {
        let settings = world.scenario.topology.relays?;
        let start = |_| Relay::start(world, origins, to_origin, settings);
        Some(Self { shards: (0..settings.shards).map(start).collect() })
    }

    /// The relay that this isolate keeps to, started anew if it has hibernated.
    pub fn reach(&self, isolate: freshet_checker::Node) -> Rc<Relay> {
        let shard = self.shards.slot(isolate as usize);
        if shard.borrow().has_hibernated() {
            shard.replace_with(|relay| relay.successor());
        }
        Rc::clone(&shard.borrow())
    }
}

pub struct Relay {
    pub node: Node,
    pub policy: relay::Relay,
    origins: Rc<Pool<Origin>>,
    to_origin: Duration,
    settings: RelaySettings,
    catch_ups: Gate<bool>,
    fed: Signal,
    last_busy: Cell<Time>,
}

impl Relay {
    fn start(
        world: &Rc<World>,
        origins: &Rc<Pool<Origin>>,
        to_origin: Duration,
        settings: RelaySettings,
    ) -> Rc<Self> {
        Rc::new(Self {
            node: Node::new(world),
            policy: relay::Relay::new(View::new(settings.view_tags), settings.awake),
            origins: Rc::clone(origins),
            to_origin,
            settings,
            catch_ups: Gate::default(),
            fed: Signal::default(),
            last_busy: now().into(),
        })
    }

    /// Ends this relay, and starts one that remembers nothing.
    pub fn successor(&self) -> Rc<Self> {
        self.node.host.crash();
        Self::start(&self.node.world, &self.origins, self.to_origin, self.settings)
    }

    fn has_hibernated(&self) -> bool {
        !self.policy.is_following() && self.last_busy.get() + HIBERNATION < now()
    }

    pub fn answer(self: Rc<Self>, question: Question) -> impl Future<Output = Option<Answer>> {
        self.last_busy.set(now());
        async move { self.policy.answer(&Object(Rc::clone(&self)), question).await }
    }
}

#[derive(Clone)]
struct Object(Rc<Relay>);

impl Host for Object {
    fn now(&self) -> Moment {
        self.0.node.clock()
    }

    async fn sleep(&self, time: Duration) {
        sleep(time).await;
    }

    async fn poll_origin(&self, poll: Poll) -> Option<Feed> {
        let Self(relay) = self;
        relay.last_busy.set(now());
        relay.origins.any().poll_over(relay.node.uplink(relay.to_origin), poll).await
    }

    fn start_following(&self) {
        let object = self.clone();
        self.0.node.host.spawn(async move { object.0.policy.follow(&object).await });
    }

    async fn start_poll(&self, poll: Poll, patience: Duration) {
        let object = self.clone();
        let work = || async move { object.0.policy.poll(&object, poll).await };
        let (flight, _) = Gate::default().board(&self.0.node.host, patience, work);
        flight.landing_by(flight.deadline).await;
    }

    async fn join_catch_up(&self) -> (bool, bool) {
        let object = self.clone();
        let catch_up = || async move { object.0.policy.catch_up(&object).await };
        let (flight, led) = self.0.catch_ups.board(&self.0.node.host, CATCH_UP_LIMIT, catch_up);
        (flight.landing_by(flight.deadline).await == Some(true), led)
    }

    fn announce_feed(&self) {
        self.0.fed.notify();
    }

    async fn wait_for_feed(&self, patience: Duration) {
        self.0.fed.next(now() + patience).await;
    }
}
