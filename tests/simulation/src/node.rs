//! What origin nodes, relays and isolates have in common: a process, a clock and memory.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use freshet_checker::{self as checker, Time, Version};
use freshet_shared::position::Position;
use freshet_shared::read::Filled;
use freshet_shared::time::Moment;

use crate::catalog::Key;
use crate::entry::Entry;
use crate::network::Link;
use crate::random::{chance, up_to};
use crate::runtime::{Host, now};
use crate::signal::Gate;
use crate::world::World;

/// Any date far from zero, where moments saturate.
const START_OF_RUN: Moment = Moment(1_800_000_000_000);

/// Whatever kept a fill from its source.
#[derive(Clone, Copy)]
pub struct Unavailable;

pub type Landing = Result<Filled<Entry>, Unavailable>;

/// A tier's answer to a read.
pub struct Reply {
    pub entry: Entry,
    pub cache_status: String,
}

#[derive(Default)]
pub struct Slot {
    pub entry: RefCell<Option<Entry>>,
    pub fill: Gate<Landing>,
}

pub struct Node {
    pub id: checker::Node,
    pub world: Rc<World>,
    pub host: Rc<Host>,
    memory: RefCell<BTreeMap<Key, Rc<Slot>>>,
    clock_offset: Duration,
    cut_off_until: Cell<Time>,
    /// The latest commit that this node's view has ever reached, and when it did.
    reached: Cell<(Version, Time)>,
}

impl Node {
    pub fn new(world: &Rc<World>) -> Self {
        Self::with_clock(world, up_to(world.scenario.faults.clock_skew))
    }

    pub fn with_clock(world: &Rc<World>, clock_offset: Duration) -> Self {
        Self {
            id: world.ledger.borrow_mut().next_node(),
            world: Rc::clone(world),
            host: Rc::default(),
            memory: RefCell::default(),
            clock_offset,
            cut_off_until: Cell::default(),
            reached: Cell::default(),
        }
    }

    pub fn clock(&self) -> Moment {
        START_OF_RUN + (now() + self.clock_offset)
    }

    pub fn slot(&self, key: Key) -> Rc<Slot> {
        Rc::clone(self.memory.borrow_mut().entry(key).or_default())
    }

    pub fn remembered(&self, key: Key) -> Option<Entry> {
        self.memory.borrow().get(&key)?.entry.borrow().clone()
    }

    pub fn remember(&self, key: Key, entry: &Entry) {
        self.slot(key).entry.replace(Some(entry.clone()));
    }

    pub fn evict(&self, share: f64) {
        self.memory
            .borrow()
            .values()
            .filter(|_| chance(share))
            .for_each(|slot| drop(slot.entry.take()));
    }

    /// The way to the log and the source, which a partition cuts while clients still get through.
    pub fn uplink(&self, latency: Duration) -> Link {
        let link = self.world.link(latency);
        if now() < self.cut_off_until.get() { Link { loss: 1.0, ..link } } else { link }
    }

    pub fn cut_off(&self, span: Duration) {
        self.cut_off_until.set(now() + span);
    }

    /// Notes the view's position for the checker, which holds the node to it from now on.
    pub fn on_position(&self, position: Position) {
        let covered = self.world.postgres.borrow().covered_by(position);
        if covered > self.reached.get().0 {
            self.reached.set((covered, now()));
        }
    }

    pub fn reached(&self) -> (Version, Time) {
        self.reached.get()
    }
}
