//! The sink for a client's log lines and other events.

use crate::hadoop::Error;
use crate::trace::{ClientEvent, Level, LogLine};

/// Receives a client's events.
#[cfg_attr(feature = "mocks", mockall::automock)]
pub trait Events: Send + Sync {
    /// Takes one event.
    fn emit(&self, event: ClientEvent);
}

impl dyn Events + '_ {
    /// Emits a log line, and mirrors it to `tracing` under the target `mrsim::log`.
    pub fn log(&self, line: LogLine) {
        macro_rules! mirror {
            ($level:ident) => {
                tracing::$level!(target: "mrsim::log", logger = line.logger, "{line}")
            };
        }
        match line.level {
            Level::Debug => mirror!(debug),
            Level::Info => mirror!(info),
            Level::Warn | Level::Stderr => mirror!(warn),
            Level::Error => mirror!(error),
        }
        self.emit(ClientEvent::Log(line));
    }

    /// Reports that `error` ended a submission. Call it before the clean-up.
    pub(crate) fn attempt_failed(&self, error: &Error) {
        self.emit(ClientEvent::AttemptFailed(error.clone()));
    }
}
