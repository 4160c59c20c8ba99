//! Points in time.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use serde::Serialize;

/// Milliseconds since the Unix epoch. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Timestamp(pub u64);

impl Timestamp {
    /// When every simulated run starts: 2023-11-14 22:13:20 UTC.
    pub const START: Self = Self(1_700_000_000_000);
    /// Later than anything that happens.
    pub const NEVER: Self = Self(u64::MAX);

    /// `2023-11-14T22:13:20.000Z`, in UTC.
    pub fn iso_8601(self) -> String {
        const END_OF_9999: u64 = 253_402_300_799_999;
        let time = std::time::UNIX_EPOCH + Duration::from_millis(self.0.min(END_OF_9999));
        humantime::format_rfc3339_millis(time).to_string()
    }

    /// `2023-11-14 22:13:20,000`, in UTC, as Hadoop's log has it.
    pub fn to_log_format(self) -> String {
        self.iso_8601().replace('T', " ").replace('.', ",").replace('Z', "")
    }
}

/// Whole milliseconds, saturating.
pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_secs().saturating_mul(1000).saturating_add(duration.subsec_millis().into())
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }
}

impl Sub for Timestamp {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
