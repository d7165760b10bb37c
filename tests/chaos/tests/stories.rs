//! Short runs of what `cargo xtask chaos` does at length. They are apart from the other stories,
//! so that neither starves the other of CPU.

use std::time::Duration;

use freshet_chaos::{Report, Run, Topology, faults_of, write_then_read};
use freshet_tests::eventually;

/// Strikes each fault once, and makes sure that the checker had something to judge.
async fn each_fault_once(topology: Topology, outcomes: &[&str]) -> Report {
    let run = Run { topology, seed: 1, duration: Duration::ZERO, reads_per_second: 600 };
    let report = run.check().await;
    println!("{report}");
    assert!(report.is_clean());

    for fault in faults_of(topology) {
        let toll = &report.faults[&fault];
        assert!(toll.times == 1 && toll.checked + toll.refused > 0, "no reads with {fault}");
    }
    for outcome in outcomes {
        assert!(report.outcomes.contains_key(*outcome), "no {outcome}");
    }
    assert!(report.checked > 1000 && report.presented > 50 && report.acknowledged > 50);
    assert!(report.lagging > 0, "the checker would have passed a bound of zero");
    assert!(report.unanswered > 0, "no client noticed that a node was killed");
    report
}

#[tokio::test(flavor = "multi_thread")]
async fn the_promises_hold_while_each_part_is_killed_frozen_and_cut_off() {
    let outcomes = [
        "origin hit memory",
        "origin hit redis",
        "origin stale memory",
        "origin 503",
        "edge hit memory",
        "edge stale memory",
        "edge stale unverified",
    ];
    each_fault_once(Topology::Plain, &outcomes).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_promises_hold_through_failovers_a_paused_replica_and_relay_restarts() {
    let report = each_fault_once(Topology::Scaled, &["origin hit redis", "edge hit memory"]).await;
    assert!(report.lost_in_promotions > 0 && report.replica_loads > 0);
}

#[tokio::test]
async fn across_three_origins_no_read_that_presents_its_write_is_stale() {
    eventually("a read with no position has lost the race", async || {
        let pairs = write_then_read(1000).await;
        println!("{pairs}");
        assert_eq!((pairs.stale, pairs.fresh + pairs.refused), (0, 1000));
        assert!(pairs.fresh > 900);
        pairs.stale_controls > 0
    })
    .await;
}
