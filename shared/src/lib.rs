//! What every Freshet node agrees on: names, formats, and the rules that decide whether a stored
//! answer may be served. Nothing here does I/O or reads a clock; time is always passed in.

pub mod audit;
pub mod backlog;
pub mod cache_status;
pub mod conditional;
pub mod counts;
pub mod encoding;
pub mod feed;
pub mod freshness;
pub mod header;
pub mod key;
pub mod position;
pub mod problem;
pub mod purge_request;
mod purge_table;
pub mod read;
pub mod record;
pub mod rollout;
pub mod tag;
pub mod template;
pub mod time;
pub mod trace;
pub mod view;
