//! The header names and paths that Freshet's nodes and their clients use.

/// On the answer to a write or purge: its position.
pub const POSITION: &str = "freshet-position";
/// On a read: a position that the answer must reflect.
pub const MIN_POSITION: &str = "freshet-min-position";
/// On the origin's answer to a read with a position: the stamp that it vouches for.
pub const STAMP: &str = "freshet-stamp";
/// On a write or purge: `everywhere` holds the answer until no cache can serve the old value.
pub const WAIT: &str = "freshet-wait";
/// On a read: asks for the entry's [`STAMP`] and [`TAGS`].
pub const INSPECT: &str = "freshet-inspect";
/// On the answer to such a read: the entry's tags, separated by spaces.
pub const TAGS: &str = "freshet-tags";
/// On a poll of the log: what the edge has counted since its last one.
pub const COUNTS: &str = "freshet-counts";
pub const REQUEST_ID: &str = "x-request-id";
pub const SERVER_TIMING: &str = "server-timing";
pub const CACHE_STATUS: &str = "cache-status";
pub const CACHE_GROUPS: &str = "cache-groups";
pub const CDN_CACHE_CONTROL: &str = "cdn-cache-control";

pub const OPERATIONS_PREFIX: &str = "/_freshet/";
pub const HEALTH_PATH: &str = "/_freshet/health";
/// How the health check names the server, so that a worker can tell it from someone else's.
pub const SERVICE: &str = "freshet-origin";
pub const LOG_PATH: &str = "/_freshet/log";
pub const CHECK_PATH: &str = "/_freshet/log/check";
pub const PURGE_PATH: &str = "/_freshet/purge";

#[derive(Debug, thiserror::Error)]
#[error("Freshet-Wait can only be \"everywhere\"")]
pub struct BadWait;

/// Whether a write with this `Freshet-Wait` header waits for every cache.
pub fn waits_everywhere(wait: Option<&str>) -> Result<bool, BadWait> {
    match wait {
        None => Ok(false),
        Some(value) if value.eq_ignore_ascii_case("everywhere") => Ok(true),
        Some(_) => Err(BadWait),
    }
}
