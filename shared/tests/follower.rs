//! The view against a log that forgets nothing.

use std::time::Duration;

use freshet_shared::backlog::Backlog;
use freshet_shared::feed::{Feed, Purge, VERSION};
use freshet_shared::freshness::{Lifetime, Standing, Validity};
use freshet_shared::position::{Epoch, Position};
use freshet_shared::tag::{Tag, TagSet};
use freshet_shared::time::Moment;
use freshet_shared::view::{Purged, Stamp, View};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const HOUR: Duration = Duration::from_secs(3600);

fn at(seq: u64) -> Position {
    Position { epoch: Epoch(1), seq }
}

fn tag(number: u8) -> Tag {
    Tag::verbatim(format!("item:{number}"))
}

/// A log with one purge at each position: a tag's number, and whether it is soft.
fn feed(log: &[(u8, bool)], from: usize, to: usize) -> Feed {
    let purge = |place: usize| {
        let (number, is_soft) = log[place];
        let (hard, soft) =
            if is_soft { (vec![], vec![tag(number)]) } else { (vec![tag(number)], vec![]) };
        Purge { seq: place as u64 + 1, hard, soft }
    };
    let purges = (from..to).map(purge).collect();
    Feed {
        version: VERSION,
        position: at(to as u64),
        from: from as u64,
        purges,
        lineage: vec![],
        max_lag_ms: 1000,
        held_ms: 0,
        age_ms: 0,
    }
}

fn truth(log: &[(u8, bool)], number: u8) -> Purged {
    let verdicts = log
        .iter()
        .filter(|(purged, _)| *purged == number)
        .map(|(_, is_soft)| if *is_soft { Purged::Soft } else { Purged::Hard });
    verdicts.max().unwrap_or(Purged::No)
}

fn tags(number: u8) -> TagSet {
    [tag(number)].iter().collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Feeds arrive late, twice and with gaps, at a view with room for eight tags.
    #[test]
    fn a_view_never_understates_a_purge(log in vec((0..24_u8, any::<bool>()), 60), spans in vec((0..=60_usize, 0..=60_usize), 1..8)) {
        let mut view = View::new(8);
        for (a, b) in spans {
            view.apply(&feed(&log, a.min(b), a.max(b)), Moment(0), Moment(0));
        }
        let reached = view.position().seq as usize;
        for (stamp, number) in (0..=reached).flat_map(|stamp| (0..24).map(move |number| (stamp, number))) {
            let said = view.purged_since(at(stamp as u64), &tags(number));
            prop_assert!(said >= truth(&log[stamp..reached], number).min(Purged::Unknown));
        }
    }

    #[test]
    fn a_view_with_room_is_exact_even_at_second_hand(log in vec((0..24_u8, any::<bool>()), 60), steps in vec(1..20_usize, 60)) {
        let (mut upstream, mut view, mut reached) = (Backlog::new(View::new(4096)), View::new(4096), 0);
        for step in steps {
            let to = (reached + step).min(log.len());
            upstream.apply(feed(&log, reached.saturating_sub(3), to), Moment(0), Moment(0));
            view.apply(&upstream.feed(Some(view.position()), Moment(0), Moment(0)), Moment(0), Moment(0));
            reached = to;
        }
        for (stamp, number) in (0..=60).flat_map(|stamp| (0..24).map(move |number| (stamp, number))) {
            prop_assert_eq!(view.purged_since(at(stamp as u64), &tags(number)), truth(&log[stamp..], number));
        }
    }

    #[test]
    fn jitter_only_shortens_and_by_a_tenth_at_most(seconds in 0..1_000_000_u64, random in 0.0..1.0) {
        let ttl = Lifetime { ttl: Duration::from_secs(seconds), ..Lifetime::default() }.jittered(random).ttl.as_secs();
        prop_assert!(ttl <= seconds && ttl >= seconds - seconds / 10);
    }
}

#[test]
fn a_view_ages_from_when_its_poll_was_sent() {
    let mut view = View::new(8);
    assert!(!view.is_current(Moment(0)));
    view.apply(
        &Feed { held_ms: 400, age_ms: 30, ..feed(&[], 0, 0) },
        Moment(10_000),
        Moment(10_900),
    );
    assert!(view.is_current(Moment(11_369)) && !view.is_current(Moment(11_370)));

    view.notice_clock(Moment(5000));
    assert!(!view.is_current(Moment(5000)), "a clock that was set back proves nothing");
}

#[test]
fn a_new_epoch_purges_everything_and_keeps_the_positions_that_survived() {
    let (mut view, log) = (View::new(8), [(1, false); 9]);
    view.apply(&feed(&log, 0, 9), Moment(10), Moment(10));
    let restarted = Feed {
        position: Position { epoch: Epoch(2), seq: 8 },
        from: 8,
        lineage: vec![at(7)],
        ..feed(&[], 0, 0)
    };
    view.apply(&restarted, Moment(20), Moment(20));

    assert_eq!(view.purged_since(at(9), &tags(2)), Purged::Hard);
    assert!(view.includes(at(7)) && !view.includes(at(8)));
    assert!(
        !view.apply(&feed(&log, 0, 9), Moment(30), Moment(30)),
        "a late answer cannot bring the old epoch back"
    );
}

#[test]
fn a_purge_after_what_a_read_needs_does_not_count_against_it() {
    let mut view = View::new(8);
    view.apply(&feed(&[(1, false); 9], 0, 9), Moment(0), Moment(0));
    let entry = Validity::new(
        Stamp { position: at(5), complete_at: Moment(0) },
        tags(1),
        Moment(0),
        Lifetime { ttl: HOUR, ..Lifetime::default() },
    );
    assert_eq!(
        [5, 6].map(|need| entry.standing(&view, at(need), Moment(1))),
        [Standing::Fresh, Standing::Purged]
    );
}

#[test]
fn an_entry_with_no_ttl_is_stale_even_to_a_read_that_began_before_it() {
    let mut view = View::new(8);
    view.apply(&feed(&[], 0, 0), Moment(0), Moment(0));
    let entry = Validity::new(view.stamp(), tags(1), Moment(5), Lifetime::default());
    assert_eq!(entry.standing(&view, at(0), Moment(4)), Standing::Stale { since: Moment(5) });
}

#[test]
fn early_refresh_grows_likely_only_near_expiry() {
    let mut entry = Validity::new(
        Stamp::default(),
        tags(1),
        Moment(0),
        Lifetime { ttl: HOUR, ..Lifetime::default() },
    );
    entry.fill_time = Duration::from_millis(100);
    let percent = |left_ms| {
        let now = entry.expires_at() - Duration::from_millis(left_ms);
        (0..100).filter(|&draw| entry.is_due_early(now, || (f64::from(draw) + 0.5) / 100.0)).count()
    };
    assert_eq!([60_000, 300, 100, 10].map(percent), [0, 5, 37, 90]);
}
