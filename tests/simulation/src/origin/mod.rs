//! An origin node. Its files follow those of the same names in the `origin` crate.

mod follower;
mod lookup;

use std::rc::Rc;

use freshet_shared::cache_status::ORIGIN;
use freshet_shared::position::Position;
use freshet_shared::read::{Read, Served};

use crate::catalog::Key;
use crate::counters::{Event, Layer};
use crate::node::{Node, Reply};
use crate::world::World;
use follower::Follower;
use lookup::Lookup;

pub struct Origin {
    pub node: Node,
    follower: Follower,
}

impl Origin {
    pub fn start(world: &Rc<World>) -> Rc<Self> {
        let follower = Follower::new(world.scenario.topology.origin_view_tags);
        let origin = Rc::new(Self { node: Node::new(world), follower });
        origin.node.host.spawn(Rc::clone(&origin).follow());
        origin
    }

    pub async fn read(self: Rc<Self>, key: Key, presented: Option<Position>) -> Option<Reply> {
        let read = Read { started: self.node.clock(), presented };
        let lookup = Lookup { origin: Rc::clone(&self), key };
        let Served { entry, outcome } = read.through(&lookup).await.ok()?;
        self.node.world.count(Event::Served(Layer::Origin, outcome.into()));
        let expires_at = entry.head.validity.expires_at();
        Some(Reply { entry, cache_status: ORIGIN.served(outcome, expires_at, self.node.clock()) })
    }
}
