//! An isolate. Its files follow those of the same names in the edge's `cloudflare` module.

mod fill;
mod follower;
mod lookup;
mod relay;

use std::rc::{Rc, Weak};
use std::time::Duration;

use freshet_edge::policy::following::Follower;
use freshet_shared::cache_status::{EDGE, Outcome, Place};
use freshet_shared::position::Position;
use freshet_shared::read::{Read, Served};
use freshet_shared::view::View;

use crate::catalog::Key;
use crate::counters::{Event, Layer};
use crate::entry::Entry;
use crate::network::Link;
use crate::node::{Node, Reply};
use crate::origin::Origin;
use crate::random::up_to;
use crate::runtime::now;
use crate::scenario::{Region, Topology};
use crate::signal::Gate;
use crate::store::Store;
use crate::world::{Pool, World};
use lookup::Lookup;

pub use relay::{Relay, Relays};

/// What the isolates in one place have in common.
pub struct DataCentre {
    pub region: Region,
    pub cache_api: Rc<Store>,
    pub relays: Option<Rc<Relays>>,
    pub origins: Rc<Pool<Origin>>,
    pub clock_offset: Duration,
}

pub struct Isolate {
    pub node: Node,
    pub centre: Rc<DataCentre>,
    follower: Follower,
    catch_ups: Gate<bool>,
    this: Weak<Self>,
}

impl Isolate {
    pub fn start(world: &Rc<World>, centre: &Rc<DataCentre>) -> Rc<Self> {
        let Topology { edge_view_tags, clock_margin, .. } = world.scenario.topology;
        let node = match clock_margin {
            Some(margin) => Node::with_clock(world, centre.clock_offset + up_to(margin)),
            // Isolates that share no segments are promised nothing about each other's clocks.
            None => Node::new(world),
        };
        Rc::new_cyclic(|this| Self {
            node,
            centre: Rc::clone(centre),
            follower: Follower::new(View::new(edge_view_tags), fastrand::u32(..), clock_margin),
            catch_ups: Gate::default(),
            this: Weak::clone(this),
        })
    }

    pub async fn read(self: Rc<Self>, key: Key, presented: Option<Position>) -> Option<Reply> {
        let (read, arrived) = (Read { started: self.node.clock(), presented }, now());
        self.on_read(read.started);
        let is_hit =
            |entry: &Entry| read.is_hit(&self.follower.view.borrow(), &entry.head.validity);
        let Served { entry, outcome } = match self.node.remembered(key).filter(is_hit) {
            Some(entry) => Served { entry, outcome: Outcome::Hit(Place::Memory) },
            None => {
                read.through(&Lookup { isolate: Rc::clone(&self), key, presented }).await.ok()?
            }
        };

        self.node.world.count(Event::Served(Layer::Edge, outcome.into()));
        if outcome == Outcome::Hit(Place::Memory) && now() > arrived {
            self.node.world.count(Event::HitWaited);
        }
        let member = EDGE.served(outcome, entry.head.validity.expires_at(), self.node.clock());
        let cache_status = match (&entry.upstream_status, outcome) {
            (Some(upstream), Outcome::Forwarded { .. }) => format!("{upstream}, {member}"),
            _ => member,
        };
        Some(Reply { entry, cache_status })
    }

    fn uplink(&self) -> Link {
        self.node.uplink(self.centre.region.edge_to_origin)
    }

    fn cache_link(&self) -> Link {
        self.node.world.link(self.node.world.scenario.latencies.cache_api)
    }

    fn store(&self, key: Key, entry: &Entry) {
        let stamp = entry.head.validity.stamp();
        if stamp.is_known() {
            self.centre.cache_api.put(self.cache_link(), stamp.epoch, key, entry);
        }
    }
}
