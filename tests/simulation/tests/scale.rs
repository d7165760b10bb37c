//! `cargo xtask simulate --scale` in small.

use std::time::Duration;

use freshet_simulation::scale::{Figures, targets};
use freshet_simulation::{Event, Scenario, simulate};

fn lasting(seconds: u64, site: Scenario) -> Scenario {
    let duration = Duration::from_secs(seconds);
    Scenario { duration, metered_from: Some(duration / 2), ..site }
}

#[test]
fn relays_and_segments_meet_the_targets() {
    let busy_site = |reads| lasting(6, Scenario::very_large_site(reads).with_one_centre_in(30));
    let [quiet, calm, busy] = [
        lasting(1800, Scenario::quiet_site().near_relays()),
        busy_site(3000.0),
        busy_site(300_000.0),
    ]
    .map(|site| Figures::of(&site));
    assert!(quiet.keeps_promises && calm.keeps_promises && busy.keeps_promises);
    for target in targets(&quiet, &calm, &busy) {
        assert!(target.is_met(), "{}: {}", target.name, target.measured);
    }
}

#[test]
fn polls_do_not_multiply_with_isolates_and_hits_still_wait_for_nothing() {
    let run = |isolates| {
        let mut site = lasting(20, Scenario::medium_site().with_one_centre_in(100));
        site.topology.isolates_per_centre = isolates;
        site.workload.reads_per_second = (site.data_centres() * isolates * 50) as f64;
        simulate(&site).metered
    };
    let (alone, crowd) = (run(1), run(20));
    let requests = [&alone, &crowd].map(|counters| counters[Event::RelayRequest]);
    assert!(requests[1] < requests[0] * 2, "{requests:?}");
    assert_eq!((alone[Event::HitWaited], crowd[Event::HitWaited]), (0, 0));
}
