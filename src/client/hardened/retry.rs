//! Timeouts and exponential back-off.

use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;

use crate::hadoop::{Error, Result, class};
use crate::log;
use crate::ports::{Clock, Events, Session};

pub(in crate::client) const LOGGER: &str = "mrsim.HardenedClient";

/// The timeout of one call to one server.
pub(in crate::client) const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// The attempts of a call that the verdict depends on. The delays between them total 16 minutes.
pub(super) const REQUIRED_CALL_ATTEMPTS: u32 = 14;

/// The attempts of a call that the verdict does not depend on.
pub(super) const OPTIONAL_CALL_ATTEMPTS: u32 = 3;

/// The delay after `failures` consecutive failures: half a second, doubling up to three minutes.
pub(super) fn get_backoff_delay(failures: u32) -> Duration {
    Duration::from_millis(250 << failures.min(10)).min(Duration::from_secs(180))
}

/// Awaits `call`, or fails with a `SocketTimeoutException` after `timeout`.
pub(in crate::client) async fn call_with_timeout<T>(
    clock: &dyn Clock,
    timeout: Duration,
    callee: &str,
    call: impl Future<Output = Result<T>>,
) -> Result<T> {
    clock.timeout(timeout, call).await.unwrap_or_else(|| {
        let message = format!("No answer from {callee} within {}", format_duration(timeout));
        Err(Error::new(class::SOCKET_TIMEOUT, message))
    })
}

/// The first of a series of failures, and how many there were.
#[derive(Default)]
pub(in crate::client) struct Failures {
    first: Option<Error>,
    count: u32,
}

impl Failures {
    pub(in crate::client) fn record(&mut self, error: Error) {
        self.first.get_or_insert(error);
        self.count = self.count.saturating_add(1);
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    /// Combines the first failure with `last`. The first is the primary error unless `last` is
    /// definite, since callers match on definite errors.
    pub(in crate::client) fn combine_with(&self, last: Error) -> Error {
        match self.first.clone().filter(|first| *first != last) {
            None => last,
            Some(first) if last.is_definite() => last.suppressing(first),
            Some(first) => first.suppressing(last),
        }
    }
}

/// Retries a call until it succeeds, fails with a definite error or runs out of attempts.
#[derive(Clone)]
pub(super) struct Retrier {
    pub(super) clock: Arc<dyn Clock>,
    pub(super) events: Arc<dyn Events>,
}

impl Retrier {
    pub(super) fn new(session: &Session) -> Self {
        Self { clock: session.clock.clone(), events: session.events.clone() }
    }

    /// The argument of `call` is true if an earlier attempt may have taken effect.
    pub(super) async fn retry<T, F: Future<Output = Result<T>>>(
        &self,
        name: &'static str,
        max_attempts: u32,
        timeout: Duration,
        call: impl Fn(bool) -> F,
    ) -> Result<T> {
        let mut failures = Failures::default();
        loop {
            match call_with_timeout(&*self.clock, timeout, name, call(failures.count > 0)).await {
                Ok(reply) => return Ok(reply),
                Err(error) if error.is_definite() || failures.count + 1 >= max_attempts => {
                    return Err(failures.combine_with(error));
                }
                Err(error) => self.back_off(name, &mut failures, error).await,
            }
        }
    }

    /// Adds `error` to `failures`, logs it and sleeps for the back-off delay.
    pub(super) async fn back_off(&self, name: &'static str, failures: &mut Failures, error: Error) {
        failures.record(error.clone());
        let delay = get_backoff_delay(failures.count);
        log!(
            self,
            Warn,
            LOGGER,
            "{name} failed; trying again in {}: {error}",
            format_duration(delay)
        );
        self.clock.sleep(delay).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_backoff_delays_total_16_minutes() {
        let total: Duration = (1..REQUIRED_CALL_ATTEMPTS).map(get_backoff_delay).sum();
        assert_eq!(total.as_secs() / 60, 16);
        assert_eq!(get_backoff_delay(u32::MAX), Duration::from_secs(180));
    }

    #[test]
    fn the_first_failure_is_never_lost() {
        let mut failures = Failures::default();
        failures.record(Error::io("first"));
        failures.record(Error::io("second"));
        assert_eq!(failures.combine_with(Error::io("last")).message(), "first");
        let refused = failures.combine_with(Error::new(class::ACCESS_CONTROL, "denied"));
        assert!(refused.is_definite() && refused.mentions("first"));
    }
}
