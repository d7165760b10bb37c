//! What to store, serve and forward. Pure functions, tested natively.

pub mod directives;
pub mod fields;
pub mod following;
pub mod forwarding;
pub mod pace;
pub mod range;
pub mod routes;
pub mod settings;
pub mod settling;
pub mod storage;
pub mod tag_rule;
pub mod tags;
pub mod target;
