//! No input panics, and whatever is accepted means the same when it is written out again.
//! The origin's parsers are private to its binary, so theirs are the `fuzz` modules beside them.

mod edge;
mod shared;
