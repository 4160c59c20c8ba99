//! The retry and failover policies for calls to the ResourceManager.

use std::time::Duration;

use super::ipc::millis;
use crate::client::hardened::{CALL_TIMEOUT, Failures};
use crate::client::policy::RetryPolicy;
use crate::hadoop::{Configuration, Error, Key, Result, class};
use crate::log;
use crate::ports::Session;

const MAX_WAIT: Key = Key::new("yarn.resourcemanager.connect.max-wait.ms");
const INTERVAL: Key = Key::new("yarn.resourcemanager.connect.retry-interval.ms");
const FAILOVERS: Key = Key::new("yarn.client.failover-max-attempts");
const FAILOVER_BASE: Key = Key::new("yarn.client.failover-sleep-base-ms");
const FAILOVER_CAP: Key = Key::new("yarn.client.failover-sleep-max-ms");

/// Without HA, a call is retried after exactly these classes, not their subclasses.
const RETRIED: [&str; 10] = [
    class::IO,
    class::EOF,
    class::CONNECT,
    class::SOCKET_TIMEOUT,
    class::RETRIABLE,
    class::STANDBY,
    "java.net.NoRouteToHostException",
    "java.net.SocketException",
    "java.net.UnknownHostException",
    "org.apache.hadoop.net.ConnectTimeoutException",
];

pub(super) enum RmRetryPolicy {
    /// One ResourceManager, tried at a fixed interval.
    FixedInterval { retries: u64, interval: Duration },
    /// Several ResourceManagers, tried in turn with exponential back-off.
    Failover { failovers: u64, base: Duration, cap: Duration },
    /// Each ResourceManager is tried once, and the caller retries.
    SingleAttempt { peers: u64 },
}

/// The retries of one call, and how many of them were failovers.
#[derive(Clone, Copy, Default)]
pub(super) struct RetryCounts {
    pub(super) retries: u64,
    pub(super) failovers: u64,
}

pub(super) struct Retry {
    pub(super) delay: Duration,
    pub(super) fails_over: bool,
}

impl RmRetryPolicy {
    /// `peers` is the number of ResourceManagers under HA.
    pub(super) fn read(
        session: &Session,
        retry: RetryPolicy,
        conf: &Configuration,
        peers: Option<usize>,
    ) -> Result<Self> {
        if retry == RetryPolicy::Decorators {
            return Ok(Self::SingleAttempt { peers: peers.unwrap_or(1) as u64 });
        }
        let invalid = |key: Key, rule: &str| {
            Error::new(class::YARN_RUNTIME, format!("Invalid Configuration. {key} {rule}"))
        };
        let interval = conf.get_long(INTERVAL, 30_000)?;
        let wait = match conf.get_long(MAX_WAIT, 900_000)? {
            -1 => None,
            ..0 => {
                return Err(invalid(MAX_WAIT, "can be -1, but can not be other negative numbers"));
            }
            wait if wait < interval => {
                let logger = "client.RMProxy";
                log!(
                    session,
                    Warn,
                    logger,
                    "{MAX_WAIT} is smaller than {INTERVAL}. Only try connect once."
                );
                Some(0)
            }
            wait => Some(wait),
        };
        let within_wait = |step: i64| wait.map_or(u64::MAX, |wait| (wait / step.max(1)) as u64);
        if peers.is_some() {
            let base = conf.get_long(FAILOVER_BASE, interval)?;
            let cap = millis(conf.get_long(FAILOVER_CAP, interval)?);
            let failovers = match conf.get_int(FAILOVERS, -1)? {
                -1 => within_wait(base),
                count => count.max(0) as u64,
            };
            return Ok(Self::Failover { failovers, base: millis(base), cap });
        }
        if interval < 0 {
            return Err(invalid(INTERVAL, "should not be negative."));
        }
        Ok(Self::FixedInterval { retries: within_wait(interval), interval: millis(interval) })
    }

    /// Whether to submit again, at once, an application that the ResourceManager does not know.
    pub(super) fn resubmits_unknown_application(&self) -> bool {
        !matches!(self, Self::SingleAttempt { .. })
    }

    /// The timeout for polling an application after a submit or a kill.
    pub(super) fn get_poll_timeout(&self, configured: Option<Duration>) -> Option<Duration> {
        if let Self::SingleAttempt { .. } = self { Some(CALL_TIMEOUT) } else { configured }
    }

    /// The error for the caller once a call is no longer retried. Hadoop drops earlier `failures`.
    pub(super) fn select_error(&self, failures: &Failures, last: Error) -> Error {
        if let Self::SingleAttempt { .. } = self { failures.combine_with(last) } else { last }
    }

    /// Decides whether to retry after `error`. `None` returns the error to the caller.
    pub(super) fn decide_retry(&self, error: &Error, counts: RetryCounts) -> Option<Retry> {
        match *self {
            Self::FixedInterval { retries, interval } => (counts.retries < retries
                && RETRIED.contains(&error.class()))
            .then_some(Retry { delay: interval, fails_over: false }),
            Self::Failover { failovers, base, cap } => {
                let is_exhausted =
                    counts.failovers >= failovers || counts.retries > counts.failovers;
                let is_refused = error.is(class::ACCESS_CONTROL) || error.is(class::INVALID_TOKEN);
                // Hadoop scales this pause by a random factor between 0.5 and 1.5.
                let delay = match counts.retries {
                    0 => Duration::ZERO,
                    count => base.saturating_mul(1 << count.min(31)).min(cap),
                };
                (!is_exhausted && !is_refused && error.is_io())
                    .then_some(Retry { delay, fails_over: !error.is(class::RETRIABLE) })
            }
            Self::SingleAttempt { peers } => (counts.retries + 1 < peers && !error.is_definite())
                .then_some(Retry { delay: Duration::ZERO, fails_over: true }),
        }
    }
}
