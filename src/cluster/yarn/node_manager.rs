//! A worker node's own state, which the ResourceManager learns of only with a delay.

use std::time::Duration;

use crate::hadoop::{Error, Result, Timestamp, class};

#[derive(Clone, Debug)]
pub(crate) struct NodeManager {
    clock_offset_ms: i64,
    container_token_lifetime: Duration,
    unresponsive_since: Option<Timestamp>,
    outage_count: u32,
}

impl NodeManager {
    pub(crate) fn new(clock_offset_ms: i64, container_token_lifetime: Duration) -> Self {
        Self {
            clock_offset_ms,
            container_token_lifetime,
            unresponsive_since: None,
            outage_count: 0,
        }
    }

    pub(crate) fn is_responsive(&self) -> bool {
        self.unresponsive_since.is_none()
    }

    pub(super) fn get_last_heartbeat(&self, now: Timestamp) -> Timestamp {
        self.unresponsive_since.unwrap_or(now)
    }

    pub(crate) fn outage_count(&self) -> u32 {
        self.outage_count
    }

    /// Stops the node's heartbeats and suspends its containers.
    pub(crate) fn begin_outage(&mut self, now: Timestamp) {
        self.unresponsive_since = Some(now);
        self.outage_count += 1;
    }

    pub(crate) fn end_outage(&mut self) {
        self.unresponsive_since = None;
    }

    pub(crate) fn shift_clock(&mut self, offset_ms: i64) {
        self.clock_offset_ms = self.clock_offset_ms.saturating_add(offset_ms);
    }

    /// Rejects a container whose token, issued at `issued_at`, has expired by the node's clock.
    pub(crate) fn check_container_token(&self, issued_at: Timestamp, now: Timestamp) -> Result<()> {
        let clock = now.0.saturating_add_signed(self.clock_offset_ms);
        let expiry = issued_at + self.container_token_lifetime;
        if clock <= expiry.0 {
            return Ok(());
        }
        let message = format!(
            "Unauthorized request to start container. \nThis token is expired. current time is \
             {clock} found {expiry}\nNote: System times on machines may be out of sync. Check \
             system time and time zones."
        );
        Err(Error::new(class::YARN, message))
    }
}
