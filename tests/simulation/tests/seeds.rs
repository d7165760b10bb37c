//! The promises hold, in runs that really put them to the test.

use freshet_simulation::{Counters, Event, Layer, Scenario, Service, simulate};

const SEEDS: u64 = 4000;

#[test]
fn no_seed_breaks_a_promise_and_every_path_is_taken() {
    let mut total = Counters::default();
    for seed in 0..SEEDS {
        let report = simulate(&Scenario::from_seed(seed));
        assert_eq!(report.violations, [], "seed {seed}");
        assert_eq!(report.starved_reads, 0, "seed {seed}");
        total += report.counters;
    }

    use Service::{Collapsed, Forwarded, MemoryHit, Stale, StoreHit, Unverified};
    let services = [MemoryHit, StoreHit, Stale, Unverified, Forwarded, Collapsed];
    let served = [Layer::Edge, Layer::Origin]
        .into_iter()
        .flat_map(|layer| services.map(|service| Event::Served(layer, service)));
    let relayed = [Event::RelayRequest, Event::RelayFailure, Event::SegmentRead];
    for event in served.chain(relayed).chain([Event::Vouch, Event::EpochChange, Event::LostWrite]) {
        assert!(total[event] >= 100, "{event:?} happened only {} times", total[event]);
    }
}

#[test]
fn a_seed_replays_identically() {
    let run = |seed| simulate(&Scenario::from_seed(seed));
    for seed in 0..50 {
        let (first, other, again) = (run(seed), run(seed + 1), run(seed));
        assert_eq!(first, again, "seed {seed}");
        assert_ne!(first, other, "seed {seed}");
    }
}
