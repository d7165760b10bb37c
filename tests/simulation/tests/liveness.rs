//! With no faults, a hit waits for nothing and the log's traffic does not grow with the reads.

use std::time::Duration;

use freshet_shared::freshness::Lifetime;
use freshet_simulation::{
    Backend, Event, Faults, Latencies, Region, Report, Scenario, Topology, Workload, simulate,
};

const ISOLATES: u64 = 6;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn steady(reads_per_second: f64) -> Scenario {
    Scenario {
        seed: 1,
        duration: Duration::from_secs(30),
        metered_from: None,
        max_lag: Duration::from_secs(1),
        lifetime: Lifetime { ttl: Duration::from_secs(86_400), ..Lifetime::default() },
        regions: vec![Region {
            data_centres: 2,
            location_hint: "anywhere",
            edge_to_origin: ms(40),
            edge_to_relay: ms(5),
            relay_to_origin: ms(40),
        }],
        topology: Topology {
            origins: 3,
            isolates_per_centre: 3,
            backend: Backend::Freshet,
            origin_view_tags: 1024,
            edge_view_tags: 1024,
            origin_tick: ms(25),
            relays: None,
            clock_margin: None,
        },
        latencies: Latencies { cache_api: ms(2), redis: ms(1), sequencer: ms(1), query: ms(5) },
        workload: Workload {
            items: 10,
            lists: 2,
            reads_per_second,
            writes_per_second: 1.0,
            popular_writes: 1.0,
            direct_reads: 0.0,
            read_back: 0.0,
            soft_purges: 0.0,
            wide_purges: 0.0,
            unrelated_tags: 0,
        },
        faults: Faults::default(),
    }
}

fn run(scenario: &Scenario) -> Report {
    let report = simulate(scenario);
    assert!(report.is_clean(), "{} starved, {:?}", report.starved_reads, report.violations);
    report
}

#[test]
fn under_steady_traffic_a_hit_in_memory_waits_for_nothing() {
    let report = run(&steady(600.0));
    assert_eq!(report.counters[Event::HitWaited], 0);
    assert_eq!(report.read_latency(0.9), Some(Duration::ZERO));
}

#[test]
fn polls_grow_with_time_and_not_with_reads() {
    let polls = |scenario| run(&scenario).counters[Event::OriginPoll];
    let usual = polls(steady(600.0));
    assert!(usual < ISOLATES * 30 * 4, "{usual} polls");
    assert!(polls(steady(6000.0)) < usual * 5 / 4);
    assert!(polls(Scenario { duration: Duration::from_secs(60), ..steady(600.0) }) > usual * 7 / 4);
}

#[test]
fn readers_of_an_item_that_changes_faster_than_it_loads_are_served() {
    let mut flash_sale = steady(600.0);
    flash_sale.duration = Duration::from_secs(5);
    flash_sale.latencies.query = ms(50);
    flash_sale.workload =
        Workload { items: 1, writes_per_second: 200.0, read_back: 0.5, ..flash_sale.workload };
    assert!(run(&flash_sale).read_latency(1.0) < Some(flash_sale.max_lag));
}
