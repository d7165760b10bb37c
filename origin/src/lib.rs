//! The origin server and the commands that operate it. This library is for the `freshet` binary
//! and its benchmark, and is not a stable interface.

mod cache;
pub mod catalog;
mod catalog_rules;
pub mod cli;
mod clock;
mod database;
mod doctor;
mod http;
mod inspection;
pub mod logging;
mod metrics;
mod purge_log;
mod warming;
