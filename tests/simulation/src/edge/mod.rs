//! An isolate. Its files follow those of the same names in the edge's `cloudflare` module.

mod fill;
mod follower;
mod lookup;

use std::cell::RefCell;
use std::rc::Rc;

use freshet_edge::policy::pace::Pace;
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
use crate::runtime::now;
use crate::signal::Gate;
use crate::store::Store;
use crate::world::{Pool, World};
use lookup::Lookup;

pub struct Isolate {
    pub node: Node,
    pub cache_api: Rc<Store>,
    origins: Rc<Pool<Origin>>,
    view: RefCell<View>,
    pace: RefCell<Pace>,
    catch_ups: Gate<bool>,
}

impl Isolate {
    pub fn start(world: &Rc<World>, origins: &Rc<Pool<Origin>>, cache_api: &Rc<Store>) -> Rc<Self> {
        Rc::new(Self {
            node: Node::new(world),
            cache_api: Rc::clone(cache_api),
            origins: Rc::clone(origins),
            view: View::new(world.scenario.topology.edge_view_tags).into(),
            pace: RefCell::default(),
            catch_ups: Gate::default(),
        })
    }

    pub async fn read(self: Rc<Self>, key: Key, presented: Option<Position>) -> Option<Reply> {
        let (read, arrived) = (Read { started: self.node.clock(), presented }, now());
        self.on_read(read.started);
        let is_hit = |entry: &Entry| read.is_hit(&self.view.borrow(), &entry.head.validity);
        let Served { entry, outcome } = match self.node.remembered(key).filter(is_hit) {
            Some(entry) => Served { entry, outcome: Outcome::Hit(Place::Memory) },
            None => read.through(&Lookup { isolate: Rc::clone(&self), key }).await.ok()?,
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
        self.node.uplink(self.node.world.scenario.latencies.edge_to_origin)
    }

    fn cache_link(&self) -> Link {
        self.node.world.link(self.node.world.scenario.latencies.cache_api)
    }

    fn store(&self, key: Key, entry: &Entry) {
        let stamp = entry.head.validity.stamp();
        if stamp.is_known() {
            self.cache_api.put(self.cache_link(), stamp.epoch, key, entry);
        }
    }
}
