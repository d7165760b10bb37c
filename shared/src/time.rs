//! Moments on one node's clock.

use std::ops::{Add, Sub};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Milliseconds since 1970 by one node's own clock. Arithmetic saturates, so no header can
/// overflow it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(pub u64);

impl Moment {
    /// The last second that an HTTP date can spell, at the end of the year 9999.
    const LAST_HTTP_DATE: Self = Self(253_402_300_799_000);

    /// How long after `earlier` this is, or zero if it is not after.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    pub fn from_http_date(text: &str) -> Option<Self> {
        let elapsed = httpdate::parse_http_date(text).ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(Self(millis(elapsed)))
    }

    pub fn to_http_date(self) -> String {
        httpdate::fmt_http_date(
            UNIX_EPOCH + Duration::from_millis(self.min(Self::LAST_HTTP_DATE).0),
        )
    }
}

/// Whole milliseconds, saturating.
pub fn millis(duration: Duration) -> u64 {
    duration.as_secs().saturating_mul(1000).saturating_add(duration.subsec_millis().into())
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Moment {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }
}
