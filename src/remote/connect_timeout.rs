//! Makes connection errors definite after Hadoop's connect timeout, if the server has never
//! responded.
//!
//! The usual cause is a wrong address. Once a server has responded, the hardened client's longer
//! retry policy applies.

use std::sync::Arc;
use std::time::Duration;

use humantime::format_duration;
use parking_lot::Mutex;

use super::response::PROTOCOL_ERROR;
use crate::hadoop::{Configuration, Error, Result, Timestamp, class};
use crate::ports::Clock;

pub(super) struct InitialConnectTimeout {
    clock: Arc<dyn Clock>,
    timeout: Duration,
    /// The configuration key that sets `timeout`.
    key: &'static str,
    state: Mutex<State>,
}

#[derive(Clone, Copy)]
enum State {
    NotAttempted,
    FailingSince(Timestamp),
    Connected,
}

impl InitialConnectTimeout {
    pub(super) fn for_name_node(clock: &Arc<dyn Clock>, conf: &Configuration) -> Result<Self> {
        const RETRIES: &str = "ipc.client.connect.max.retries";
        let interval = conf.get_long("ipc.client.connect.retry.interval", 1000)?;
        Ok(Self::new(clock, RETRIES, conf.get_long(RETRIES, 10)?.saturating_mul(interval).max(0)))
    }

    pub(super) fn for_resource_manager(
        clock: &Arc<dyn Clock>,
        conf: &Configuration,
    ) -> Result<Self> {
        const MAX_WAIT: &str = "yarn.resourcemanager.connect.max-wait.ms";
        Ok(Self::new(clock, MAX_WAIT, conf.get_long(MAX_WAIT, 900_000)?))
    }

    /// A negative `timeout_ms` means no timeout.
    fn new(clock: &Arc<dyn Clock>, key: &'static str, timeout_ms: i64) -> Self {
        let timeout = timeout_ms.try_into().map_or(Duration::MAX, Duration::from_millis);
        Self { clock: clock.clone(), timeout, key, state: Mutex::new(State::NotAttempted) }
    }

    /// Records the `result` of a call, and makes its error definite if the timeout has passed.
    pub(super) fn record_result<T>(&self, result: Result<T>) -> Result<T> {
        let (mut state, now) = (self.state.lock(), self.clock.now());
        let connect_error =
            result.as_ref().err().filter(|it| it.is(class::CONNECT) || it.is(PROTOCOL_ERROR));
        match (*state, connect_error) {
            (_, None) => *state = State::Connected,
            (State::NotAttempted, Some(_)) => *state = State::FailingSince(now),
            (State::FailingSince(start), Some(error)) if now - start > self.timeout => {
                let (timeout, key) = (format_duration(self.timeout), self.key);
                let message =
                    format!("{}; no response at all within {timeout} ({key})", error.message());
                return Err(Error::new(error.class(), message).definite());
            }
            _ => {}
        }
        result
    }
}
