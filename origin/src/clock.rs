//! This process's clock.

use std::sync::LazyLock;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use freshet_shared::time::{Moment, millis};

/// The wall clock at start-up plus monotonic time since, so that setting the wall clock back
/// cannot make an old view look new.
pub fn now() -> Moment {
    at(Instant::now())
}

pub fn at(instant: Instant) -> Moment {
    static START: LazyLock<(Moment, Instant)> = LazyLock::new(|| {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        (Moment(millis(since_1970)), Instant::now())
    });
    START.0 + instant.duration_since(START.1)
}
