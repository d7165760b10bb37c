//! An origin node as a tier of the shared read path.

use std::rc::Rc;
use std::time::Duration;

use freshet_shared::cache_status::Place;
use freshet_shared::freshness::Validity;
use freshet_shared::read::{self, Filled, Load, Tier, Want};
use freshet_shared::record::Head;
use freshet_shared::time::Moment;
use freshet_shared::view::View;

use super::Origin;
use crate::catalog::{Document, Key};
use crate::counters::Event;
use crate::entry::{BODY_BYTES, Entry};
use crate::network::Link;
use crate::node::{Landing, Node, Unavailable};
use crate::signal::Flight;

const CATCH_UP_PATIENCE: Duration = Duration::from_millis(500);
const OUTAGE_PATIENCE: Duration = Duration::from_millis(250);
/// Shorter than the real one, so that it can pass within a run.
const LOAD_TIMEOUT: Duration = Duration::from_secs(2);
/// An origin's fill is never replaced while it runs.
const NO_LIMIT: Duration = Duration::from_secs(86_400);

#[derive(Clone)]
pub struct Lookup {
    pub origin: Rc<Origin>,
    pub key: Key,
}

impl Lookup {
    fn board(&self, want: Want) -> (Rc<Flight<Landing>>, bool) {
        let (node, lookup) = (&self.origin.node, self.clone());
        let fill = || async move { read::fill(&lookup, want).await };
        node.slot(self.key).fill.board(&node.host, NO_LIMIT, fill)
    }

    fn redis_link(&self) -> Link {
        let world = &self.origin.node.world;
        world.link(world.scenario.latencies.redis)
    }
}

impl Tier for Lookup {
    type Entry = Entry;
    type Error = Unavailable;

    fn now(&self) -> Moment {
        self.origin.node.clock()
    }

    fn random(&self) -> f64 {
        fastrand::f64()
    }

    fn view<R>(&self, look: impl FnOnce(&View) -> R) -> R {
        self.origin.view(look)
    }

    async fn catch_up(&self, insist: bool) -> bool {
        (insist || !self.origin.is_failing()) && self.origin.sync(CATCH_UP_PATIENCE).await.is_some()
    }

    fn remembered(&self) -> Option<Entry> {
        self.origin.node.remembered(self.key)
    }

    fn remember(&self, entry: &Entry) {
        self.origin.node.remember(self.key, entry);
    }

    async fn recall(&self) -> Option<Entry> {
        let epoch = self.view(View::position).epoch;
        self.origin.node.world.redis.get(self.redis_link(), epoch, self.key).await
    }

    async fn load(&self, Load { stamp, .. }: Load<Entry>) -> Landing {
        let (node @ Node { world, .. }, born_at) = (&self.origin.node, self.now());
        world.count(Event::DatabaseLoad);
        let query = || world.postgres.borrow().query(self.key);
        let document = node.uplink(world.scenario.latencies.query).ask(LOAD_TIMEOUT, query).await;
        let Document { version, tags } = document.flatten().ok_or(Unavailable)?;

        let lifetime = world.scenario.lifetime.jittered(self.random());
        let mut validity = Validity::new(stamp, tags, born_at, lifetime);
        validity.fill_time = self.now().since(born_at);
        let (headers, variant) = (Vec::new(), Vec::new());
        let head =
            Head { validity, status: 200, headers, variant, public: true, body_bytes: BODY_BYTES };
        let entry = Entry::new(head, version);
        world.redis.put(self.redis_link(), stamp.position.epoch, self.key, &entry);
        Ok(Filled { entry, from: Place::Source })
    }

    fn start_fill(&self, want: Want) {
        self.board(want);
    }

    async fn join_fill(&self, want: Want, has_fallback: bool) -> (Landing, bool) {
        let (flight, led) = self.board(want);
        let is_impatient = has_fallback && want == Want::Source;
        let deadline = if is_impatient { flight.began + OUTAGE_PATIENCE } else { flight.deadline };
        (flight.landing_by(deadline).await.unwrap_or(Err(Unavailable)), led)
    }
}
