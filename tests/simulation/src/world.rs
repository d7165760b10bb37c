//! The parts of a run, and how they find each other.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use crate::catalog::Catalog;
use crate::counters::{Counters, Event};
use crate::edge::{DataCentre, Isolate, Relays};
use crate::ledger::Ledger;
use crate::network::Link;
use crate::origin::Origin;
use crate::postgres::Postgres;
use crate::random::{pick, up_to};
use crate::runtime::Host;
use crate::scenario::{Faults, Scenario};
use crate::store::Store;

/// What every node can reach. It holds no node, so that nodes can hold it.
pub struct World {
    pub scenario: Scenario,
    pub postgres: RefCell<Postgres>,
    pub redis: Rc<Store>,
    /// Where whatever is not Freshet runs: clients, faults and a third party's origin.
    pub outside: Rc<Host>,
    pub ledger: RefCell<Ledger>,
    pub counters: RefCell<Counters>,
    pub metered: RefCell<Counters>,
}

impl World {
    pub fn keys(&self) -> usize {
        self.scenario.workload.items + self.scenario.workload.lists
    }

    pub fn link(&self, latency: Duration) -> Link {
        let Faults { lost_messages, stalls, .. } = self.scenario.faults;
        Link { latency, loss: lost_messages, stalls, longest_stall: self.scenario.max_lag * 2 }
    }

    pub fn count(&self, event: Event) {
        self.counters.borrow_mut().count(event);
    }
}

/// Nodes behind a load balancer that checks no one's health.
pub struct Pool<T>(Vec<RefCell<Rc<T>>>);

impl<T> Pool<T> {
    pub fn any(&self) -> Rc<T> {
        Rc::clone(&pick(&self.0).borrow())
    }

    /// The same node for the same number, every time.
    pub fn slot(&self, number: usize) -> &RefCell<Rc<T>> {
        &self.0[number % self.0.len()]
    }

    pub fn iter(&self) -> impl Iterator<Item = Rc<T>> {
        self.0.iter().map(|node| Rc::clone(&node.borrow()))
    }

    pub fn replace_any(&self, successor: impl FnOnce(&T) -> Rc<T>) {
        pick(&self.0).replace_with(|node| successor(node));
    }
}

impl<T> FromIterator<Rc<T>> for Pool<T> {
    fn from_iter<I: IntoIterator<Item = Rc<T>>>(nodes: I) -> Self {
        Self(nodes.into_iter().map(RefCell::new).collect())
    }
}

pub struct Deployment {
    pub world: Rc<World>,
    pub origins: Rc<Pool<Origin>>,
    /// By location hint, or none at all.
    pub relays: Vec<Rc<Relays>>,
    pub isolates: Pool<Isolate>,
}

impl Deployment {
    pub fn start(scenario: &Scenario) -> Rc<Self> {
        let Scenario { topology, workload, faults, .. } = scenario;
        let world = Rc::new(World {
            scenario: scenario.clone(),
            postgres: Postgres::new(Catalog::new(workload.items, workload.lists)).into(),
            redis: Store::new(0.0),
            outside: Rc::default(),
            ledger: RefCell::default(),
            counters: RefCell::default(),
            metered: RefCell::default(),
        });
        let origins = Rc::new((0..topology.origins).map(|_| Origin::start(&world)).collect());
        let (mut by_hint, mut isolates) = (BTreeMap::new(), Vec::new());
        for &region in &scenario.regions {
            let start = || Relays::start(&world, &origins, region.relay_to_origin).map(Rc::new);
            let relays = by_hint.entry(region.location_hint).or_insert_with(start);
            for _ in 0..region.data_centres {
                let centre = Rc::new(DataCentre {
                    region,
                    cache_api: Store::new(faults.dropped_puts),
                    relays: relays.clone(),
                    origins: Rc::clone(&origins),
                    clock_offset: up_to(faults.clock_skew),
                });
                let start = |_| Isolate::start(&world, &centre);
                isolates.extend((0..topology.isolates_per_centre).map(start));
            }
        }
        let relays = by_hint.into_values().flatten().collect();
        Rc::new(Self { world, origins, relays, isolates: isolates.into_iter().collect() })
    }
}
