//! What goes wrong, beside late and lost messages.

use std::rc::Rc;
use std::time::Duration;

use crate::counters::Event;
use crate::edge::{Isolate, Relay};
use crate::origin::Origin;
use crate::random::{arrivals, pick, up_to};
use crate::runtime::sleep;
use crate::world::{Deployment, Pool};

/// Each is given a span: how long it lasts, or how far back it reaches.
const INCIDENTS: &[fn(&Deployment, Duration)] = &[
    restart_postgres,
    fail_over_postgres,
    |on, _| on.world.postgres.borrow_mut().trim(),
    |on, _| on.world.redis.evict(*pick(&[0.5, 1.0])),
    |on, span| on.world.redis.host.freeze(span),
    roll_back_redis,
    crash_origin,
    |on, span| on.origins.any().node.host.freeze(span),
    |on, span| on.origins.any().node.cut_off(span),
    |on, _| on.origins.any().node.evict(0.7),
    crash_isolate,
    |on, span| on.isolates.any().node.host.freeze(span),
    |on, span| on.isolates.any().node.cut_off(span),
    |on, _| on.isolates.any().node.evict(0.7),
    |on, _| on.isolates.any().centre.cache_api.evict(0.5),
    |on, _| any_relays(on).into_iter().for_each(|relays| relays.replace_any(Relay::successor)),
    |on, span| any_relays(on).into_iter().for_each(|relays| relays.any().node.host.freeze(span)),
    |on, span| any_relays(on).into_iter().for_each(|relays| relays.any().node.cut_off(span)),
];

pub fn start(deployment: &Rc<Deployment>) {
    let victim = Rc::clone(deployment);
    deployment.world.outside.spawn(async move {
        let scenario = &victim.world.scenario;
        // With every kind in every run, two of the same kind would seldom meet.
        let kinds: Vec<_> = (0..fastrand::usize(2..=10)).map(|_| pick(INCIDENTS)).collect();
        for gap in arrivals(scenario.faults.incidents_per_second, scenario.duration) {
            sleep(gap).await;
            pick(&kinds)(&victim, up_to(scenario.max_lag * *pick(&[1, 4])));
        }
    });
}

fn any_relays(on: &Deployment) -> Option<&Pool<Relay>> {
    fastrand::choice(&on.relays).map(|relays| &relays.shards)
}

fn restart_postgres(on: &Deployment, span: Duration) {
    on.world.postgres.borrow_mut().restart(downtime(span));
}

fn fail_over_postgres(on: &Deployment, span: Duration) {
    for version in on.world.postgres.borrow_mut().fail_over(span, downtime(span)) {
        on.world.ledger.borrow_mut().lost(version);
        on.world.count(Event::LostWrite);
    }
}

/// Often none, because an epoch that ends while views are still current is the harder case.
fn downtime(longest: Duration) -> Duration {
    up_to(*pick(&[Duration::ZERO, longest]))
}

fn roll_back_redis(on: &Deployment, span: Duration) {
    let redis = Rc::clone(&on.world.redis);
    redis.take_snapshot();
    on.world.outside.spawn_after(span, async move { redis.restore_snapshot() });
}

fn crash_origin(on: &Deployment, _: Duration) {
    on.origins.replace_any(|crashed| {
        crashed.node.host.crash();
        Origin::start(&on.world)
    });
}

fn crash_isolate(on: &Deployment, _: Duration) {
    on.isolates.replace_any(|crashed| {
        crashed.node.host.crash();
        Isolate::start(&on.world, &crashed.centre)
    });
}
