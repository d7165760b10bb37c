//! Finds the reads that break one of Freshet's promises.
//!
//! A harness records what its clients did in a [`History`] and calls [`History::check`]. All times
//! come from the harness's one clock, and events may be recorded in any order.

mod history;
mod knowledge;
mod marks;
mod rules;
mod timeline;
mod violation;

pub use history::{Answer, History, Key, Limits, Node, Read, Time, Version, Write, WriteId};
pub use violation::{Rule, Violation};
