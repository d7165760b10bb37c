//! Answers from two epochs that cross on the wire.

use freshet_shared::feed::{self, Feed};
use freshet_shared::position::{Epoch, Position};
use freshet_shared::time::Moment;
use freshet_shared::view::View;

const OLD: Position = Position { epoch: Epoch(1), seq: 3 };
const NEW: Position = Position { epoch: Epoch(2), seq: 5 };

fn feed(position: Position, lineage: &[Position]) -> Feed {
    Feed {
        version: feed::VERSION,
        position,
        from: position.seq,
        purges: Vec::new(),
        lineage: lineage.to_vec(),
        max_lag_ms: 1000,
        held_ms: 0,
        age_ms: 0,
    }
}

#[test]
fn an_aged_view_goes_back_only_to_an_epoch_that_outlived_its_own() {
    // With no lineage, a failover lost the old epoch altogether.
    for lineage in [&[OLD][..], &[]] {
        let mut view = View::new(8);
        assert!(view.apply(&feed(NEW, lineage), Moment(1000), Moment(2100)));
        assert!(!view.apply(&feed(OLD, &[]), Moment(1400), Moment(2500)));
        assert_eq!(view.position(), NEW);
        assert!(view.apply(&feed(OLD, &[]), Moment(2600), Moment(2610)));
    }
}

#[test]
fn a_successor_is_taken_however_early_it_was_asked_for() {
    let mut view = View::new(8);
    assert!(view.apply(&feed(OLD, &[]), Moment(1000), Moment(1100)));
    assert!(view.apply(&feed(NEW, &[OLD]), Moment(1050), Moment(1200)));
}
