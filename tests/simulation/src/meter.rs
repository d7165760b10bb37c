//! What a run costs once it has warmed up.

use std::rc::Rc;
use std::time::Duration;

use crate::counters::Event;
use crate::runtime::{now, sleep};
use crate::world::Deployment;

/// Leaves in the world's `metered` what was counted from `from` until the clients stop.
pub fn start(deployment: &Rc<Deployment>, from: Duration) {
    let metered = Rc::clone(deployment);
    deployment.world.outside.spawn_after(from, async move {
        let world = &metered.world;
        let before = world.counters.borrow().clone();
        while now() < world.scenario.duration {
            let relays = metered.relays.iter().flat_map(|relays| relays.shards.iter());
            let awake = relays.filter(|relay| relay.policy.is_following());
            awake.for_each(|_| world.count(Event::RelayAwakeSecond));
            sleep(Duration::from_secs(1)).await;
        }
        world.metered.replace(world.counters.borrow().since(&before));
    });
}
