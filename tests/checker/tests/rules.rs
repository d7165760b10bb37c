//! Each rule fires on the smallest history that breaks it, and not on its nearest neighbour.

use std::time::Duration;

use freshet_checker::{Answer, History, Limits, Read, Rule, Write, WriteId};

const HIT: &str = "freshet-edge; hit; ttl=60; detail=memory";
const STALE: &str = "freshet-edge; hit; ttl=-1; detail=memory";
const UNVERIFIED: &str =
    "freshet-origin; hit; ttl=-2; detail=unverified, freshet-edge; fwd=stale; ttl=9; detail=origin";
const LIMITS: Limits =
    Limits { max_lag: ms(1000), stale_while_revalidate: ms(5000), stale_if_error: ms(9000) };

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn hard(version: u64, at: u64) -> Write {
    let (sent, committed_by) = (ms(at - 10), Some(ms(at)));
    Write { key: 1, version, sent, committed_by, acknowledged: true, soft: false }
}

fn soft(version: u64, at: u64) -> Write {
    Write { soft: true, ..hard(version, at) }
}

fn read(seen: u64, at: u64, cache_status: &str) -> Read {
    let (answer, cache_status) = (Answer::Version(seen), cache_status.to_owned());
    Read {
        node: 1,
        key: 1,
        started: ms(at),
        ended: ms(at + 5),
        answer,
        cache_status,
        presented: None,
    }
}

fn after(write: Write) -> (History, WriteId) {
    let mut history = History::default();
    let id = history.write(write);
    (history, id)
}

fn broken(history: &History, read: Read) -> Vec<Rule> {
    let mut history = history.clone();
    history.read(read);
    history.check(LIMITS).iter().map(|violation| violation.rule).collect()
}

#[test]
fn a_clean_history_passes() {
    let (mut history, write) = after(hard(1, 100));
    history.read(read(0, 50, HIT));
    history.read(Read { presented: Some(write), ..read(1, 110, HIT) });
    history.read(Read { answer: Answer::Error(502), ..read(0, 3000, "") });
    history.read(Read { key: 2, ..read(0, 3000, HIT) });
    history.final_version(1, 1);
    assert_eq!(broken(&history, read(1, 3000, HIT)), []);
}

#[test]
fn a_commit_shows_after_max_lag() {
    let (history, _) = after(hard(1, 100));
    assert_eq!(broken(&history, read(0, 1100, HIT)), []);
    assert_eq!(broken(&history, read(0, 1101, HIT)), [Rule::BoundedLag]);
    assert_eq!(broken(&history, read(0, 1101, STALE)), [Rule::BoundedLag]);
}

#[test]
fn a_late_acknowledgement_does_not_hide_a_commit() {
    let (mut history, _) = after(Write { committed_by: Some(ms(8000)), ..hard(1, 100) });
    history.write(soft(2, 200));
    assert_eq!(broken(&history, read(0, 1201, STALE)), [Rule::BoundedLag]);
}

#[test]
fn an_outage_excuses_lag_only_within_its_window() {
    let (history, _) = after(hard(1, 100));
    assert_eq!(broken(&history, read(0, 9100, UNVERIFIED)), []);
    assert_eq!(broken(&history, read(0, 9101, UNVERIFIED)), [Rule::BoundedLag]);
}

#[test]
fn a_soft_purge_excuses_lag_only_if_marked_alone_and_recent() {
    let (mut history, _) = after(soft(1, 100));
    assert_eq!(broken(&history, read(0, 5100, STALE)), []);
    assert_eq!(broken(&history, read(0, 5100, HIT)), [Rule::BoundedLag]);
    assert_eq!(broken(&history, read(0, 5101, STALE)), [Rule::BoundedLag]);
    history.write(hard(2, 200));
    assert_eq!(broken(&history, read(0, 5100, STALE)), [Rule::BoundedLag]);
}

#[test]
fn a_presented_write_is_seen_or_refused() {
    let (history, write) = after(soft(1, 100));
    let answered = |answer| Read { answer, presented: Some(write), ..read(0, 110, UNVERIFIED) };
    assert_eq!(broken(&history, answered(Answer::Error(503))), []);
    assert_eq!(broken(&history, answered(Answer::Error(500))), [Rule::RefusalIs503]);
    assert_eq!(broken(&history, answered(Answer::Version(0))), [Rule::ReadYourWrites]);
}

#[test]
fn a_node_that_served_a_position_never_goes_back() {
    let (mut history, write) = after(hard(1, 100));
    history.read(Read { presented: Some(write), ..read(1, 110, HIT) });
    assert_eq!(broken(&history, read(0, 114, HIT)), []);
    assert_eq!(broken(&history, Read { node: 2, ..read(0, 120, HIT) }), []);
    assert_eq!(broken(&history, read(0, 120, UNVERIFIED)), [Rule::PurgeBeatsFill]);
}

#[test]
fn a_view_that_reached_a_soft_purge_forbids_only_what_hard_ones_ended() {
    let (mut history, _) = after(hard(1, 100));
    let write = history.write(soft(2, 200));
    history.reached(1, write, ms(210));
    assert_eq!(broken(&history, read(1, 220, STALE)), []);
    assert_eq!(broken(&history, read(0, 220, STALE)), [Rule::PurgeBeatsFill]);
}

#[test]
fn a_value_must_have_been_sent_but_need_not_have_been_acknowledged() {
    let (history, _) = after(Write { committed_by: None, acknowledged: false, ..hard(1, 100) });
    assert_eq!(broken(&history, read(0, 5000, HIT)), []);
    assert_eq!(broken(&history, read(1, 5000, HIT)), []);
    assert_eq!(broken(&history, read(1, 50, HIT)), [Rule::OnlyWrittenValues]);
    assert_eq!(broken(&history, read(2, 5000, HIT)), [Rule::OnlyWrittenValues]);
}

#[test]
fn a_lost_write_binds_until_its_loss_and_vanishes_after_it() {
    let (mut history, write) = after(hard(1, 100));
    history.lost(write, ms(2000));
    assert_eq!(broken(&history, read(0, 1500, HIT)), [Rule::BoundedLag]);
    assert_eq!(broken(&history, read(0, 2000, HIT)), []);
    assert_eq!(broken(&history, read(1, 3000, HIT)), []);
    assert_eq!(broken(&history, read(1, 3001, UNVERIFIED)), []);
    assert_eq!(broken(&history, read(1, 3001, HIT)), [Rule::LostWritesVanish]);
    assert_eq!(broken(&history, read(1, 11_001, UNVERIFIED)), [Rule::LostWritesVanish]);
}

#[test]
fn an_acknowledged_write_stays_unless_a_failover_took_it() {
    let (mut history, write) = after(hard(1, 100));
    history.final_version(1, 0);
    assert_eq!(broken(&history, read(0, 50, HIT)), [Rule::Durability]);
    history.lost(write, ms(200));
    assert_eq!(broken(&history, read(0, 50, HIT)), []);
}

#[test]
fn a_later_write_does_not_hide_one_that_is_missing() {
    let (mut history, write) = after(hard(1, 100));
    history.write(hard(2, 200));
    history.final_version(1, 2);
    assert_eq!(broken(&history, read(2, 300, HIT)), []);
    history.missing(write);
    assert_eq!(broken(&history, read(2, 300, HIT)), [Rule::Durability]);
}
