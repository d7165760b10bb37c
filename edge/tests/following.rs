//! Segments, needs, regions and their settings. The simulation runs the rest of `following`.

use std::time::Duration;

use freshet_edge::policy::following::need::Need;
use freshet_edge::policy::following::region::location_hint;
use freshet_edge::policy::following::segment::Segment;
use freshet_edge::policy::settings::Settings;
use freshet_shared::feed::{self, Feed, Purge};
use freshet_shared::position::{Epoch, Position};
use freshet_shared::tag::Tag;
use freshet_shared::time::Moment;
use serde_json::json;

fn at(epoch: u64, seq: u64) -> Position {
    Position { epoch: Epoch(epoch), seq }
}

/// Complete at 10,090, with one tag at each position.
fn segment(from: u64, position: Position) -> Segment {
    let purge = |seq| Purge { seq, hard: vec![Tag::everything()], soft: Vec::new() };
    let feed = Feed {
        version: feed::VERSION,
        position,
        from,
        purges: (from + 1..=position.seq).map(purge).collect(),
        lineage: Vec::new(),
        max_lag_ms: 1000,
        held_ms: 100,
        age_ms: 10,
    };
    Segment::new(feed, Moment(10_000), Moment(10_200))
}

#[test]
fn the_margin_ages_a_segment_and_one_from_the_future_is_refused() {
    let (segment, margin) = (segment(0, at(1, 1)), Duration::from_millis(50));
    assert_eq!(segment.complete_at(Moment(10_300), margin), Some(Moment(10_040)));
    assert_eq!(segment.complete_at(Moment(10_039), margin), None);
}

#[test]
fn a_segment_keeps_earlier_purges_only_across_no_gap_and_within_its_size() {
    let latest = || segment(5, at(1, 7));
    assert_eq!(latest().after(&segment(2, at(1, 6))), segment(2, at(1, 7)));
    assert_eq!(latest().after(&segment(2, at(1, 4))), latest());
    assert_eq!(latest().after(&segment(2, at(2, 6))), latest());
    let long = segment(3000, at(1, 3001)).after(&segment(0, at(1, 3000)));
    assert_eq!(long, segment(1001, at(1, 3001)));
}

#[test]
fn a_damaged_segment_is_no_segment() {
    let whole = segment(2, at(1, 5));
    let json = serde_json::to_string(&whole).unwrap();
    assert_eq!(Segment::from_json(&json), Some(whole));
    for (right, wrong) in
        [("}", ""), ("\"from\":2", "\"from\":1"), ("\"seq\":4", "\"seq\":9"), ("n\":1,", "n\":2,")]
    {
        assert_eq!(Segment::from_json(&json.replace(right, wrong)), None, "{wrong}");
    }
}

#[test]
fn one_catch_up_meets_the_needs_of_all_who_wait_for_it() {
    let [early, late, elsewhere] = [at(1, 3), at(1, 8), at(2, 5)].map(Need::Reach);
    assert_eq!(Need::Current.and(early), early);
    assert_eq!((early.and(late), late.and(early)), (late, late));
    assert_eq!(late.and(elsewhere).and(early), Need::Everything);
}

#[test]
fn a_request_goes_to_the_nearest_region_that_runs_relays() {
    for (continent, country, longitude, hint) in [
        ("NA", "US", "-122.4", Some("wnam")),
        ("NA", "US", "", Some("enam")),
        ("SA", "BR", "-46.6", Some("enam")),
        ("EU", "PL", "21.0", Some("eeur")),
        ("AF", "NG", "3.4", Some("weur")),
        ("AS", "AE", "55.3", Some("eeur")),
        ("AS", "JP", "139.7", Some("apac-ne")),
        ("AS", "IN", "72.9", Some("apac-se")),
        ("", "", "", None),
    ] {
        assert_eq!(location_hint(continent, country, longitude), hint, "{country}");
    }
}

#[test]
fn workers_of_different_logs_share_no_relay_and_bad_settings_are_named() {
    let with = |name: &str, value: &str| {
        let mut variables = json!({ "ORIGIN_URL": "https://a.example", "FRESHET_EDGE_TOKEN": "a" });
        variables[name] = value.into();
        Settings::from_json(variables).map(|it| it.log_name()).map_err(|why| why.to_string())
    };
    assert_eq!(with("RELAYS", "on"), with("LOG_URL", "https://a.example"));
    assert_ne!(with("RELAYS", "on"), with("LOG_URL", "https://b.example"));
    assert_eq!(with("RELAYS", "no").unwrap_err(), "RELAYS must be on or off");
    assert_eq!(
        with("RELAY_SHARDS", "0").unwrap_err(),
        "RELAY_SHARDS must be a whole number from 1 to 64"
    );
}
