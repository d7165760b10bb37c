//! The runs behind the tables in `docs/relays.md`, and the targets that they are held to.

mod figures;
mod sites;

pub use figures::Figures;

use crate::Scenario;

const BUSY_READS_PER_SECOND: f64 = 300_000.0;

pub struct Target {
    pub name: &'static str,
    pub measured: f64,
    pub at_most: f64,
}

impl Target {
    pub fn is_met(&self) -> bool {
        self.measured <= self.at_most
    }
}

/// `quiet` has only the regions where Durable Objects run: elsewhere the distance to a relay decides.
/// `calm` is the busy site with a hundredth of its reads.
pub fn targets(quiet: &Figures, calm: &Figures, busy: &Figures) -> [Target; 4] {
    let target = |name, measured, at_most| Target { name, measured, at_most };
    [
        target(
            "Growth of the origin's log traffic as reads grow 100 times",
            busy.origin_log_requests / calm.origin_log_requests,
            1.25,
        ),
        target(
            "Quiet site, near a relay: median hit, in trips to the origin",
            quiet.median_hit.div_duration_f64(quiet.trip_to_origin),
            0.25,
        ),
        target("Quiet site: relay requests a read", quiet.relay_requests_per_read(), 2.0),
        target("Busy site: relay requests a read", busy.relay_requests_per_read(), 0.01),
    ]
}

/// Prints the tables, and says whether every promise was kept and every target met.
pub fn report() -> bool {
    println!(
        "| Site | Reads/s | Edge hits | Hit p50, p99 (ms) | Trip to the origin (ms) | Origin fetches/s | Queries/s \
         | Origin log requests/s | Relay requests a read | Relays awake | Workers, relays ($ a month) \
         | Promises |\n|{}",
        "---|".repeat(12)
    );
    let mut keeps_promises = true;
    let mut run = |name: &str, scenario: Scenario| {
        let figures = Figures::of(&scenario);
        print_row(name, &figures);
        keeps_promises &= figures.keeps_promises;
        figures
    };
    let busy_site = || Scenario::very_large_site(BUSY_READS_PER_SECOND);
    run("Quiet", Scenario::quiet_site());
    let quiet = run("Quiet, regions with a relay only", Scenario::quiet_site().near_relays());
    run("Quiet, direct", Scenario::quiet_site().without_relays_or_segments());
    run("Medium", Scenario::medium_site());
    run("Medium, direct", Scenario::medium_site().without_relays_or_segments());
    let calm = run(
        "Very large, 1% of its reads",
        Scenario::very_large_site(BUSY_READS_PER_SECOND / 100.0),
    );
    let busy = run("Very large", busy_site());
    let mut crowded = busy_site().with_one_centre_in(10);
    crowded.topology.edge_view_tags = 1024;
    run("A tenth of it, views too small", crowded);

    println!("\n| Target | Simulated | At most | |\n|---|---|---|---|");
    let targets = targets(&quiet, &calm, &busy);
    for target @ Target { name, measured, at_most } in &targets {
        let verdict = if target.is_met() { "met" } else { "MISSED" };
        println!("| {name} | {measured:.4} | {at_most} | {verdict} |");
    }
    keeps_promises && targets.iter().all(Target::is_met)
}

fn print_row(name: &str, figures: &Figures) {
    let cells = [
        format!("{:.0}", figures.reads),
        format!("{:.0}%", figures.hit_ratio * 100.0),
        format!("{}, {}", figures.median_hit.as_millis(), figures.p99_hit.as_millis()),
        figures.trip_to_origin.as_millis().to_string(),
        format!("{:.1}", figures.origin_fetches),
        format!("{:.1}", figures.database_loads),
        format!("{:.0}", figures.origin_log_requests),
        format!("{:.4}", figures.relay_requests_per_read()),
        format!("{:.1}", figures.relays_awake),
        format!("{:.0}, {:.0}", figures.worker_dollars(), figures.relay_dollars()),
        if figures.keeps_promises { "kept" } else { "BROKEN" }.to_owned(),
    ];
    println!("| {name} | {} |", cells.join(" | "));
}
