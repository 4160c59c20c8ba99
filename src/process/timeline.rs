//! What the virtual clock needs from the cluster that it is shared with.

use std::net::SocketAddr;

/// The cluster's side of the clock. Times are wall times, in milliseconds since the epoch.
pub(crate) trait Timeline: Send + 'static {
    fn get_status(&self) -> TimelineStatus;

    /// Moves the cluster to `time_ms`, by a jump or because real time has passed. Returns whether
    /// that gave the server something to do.
    fn advance_to(&self, time_ms: u64, is_jump: bool) -> bool;

    /// Sets whether clients' polls move the cluster, as they must for a program off the clock.
    fn set_polling(&self, is_polling: bool);

    /// Whether the cluster listens on `address`.
    fn is_served(&self, address: SocketAddr) -> bool;

    /// Tells the user why time is not virtual.
    fn report(&self, notice: String);
}

#[derive(Clone, Copy)]
pub(crate) struct TimelineStatus {
    pub(crate) now_ms: u64,
    /// When the server next does something that a blocked client notices, such as sending a reply.
    pub(crate) next_event_ms: Option<u64>,
    /// Whether the clock moves the cluster. Otherwise the processes' time passes at the real rate.
    pub(crate) is_shared: bool,
    /// The program is about to be killed, so none of its waits may end.
    pub(crate) is_stopped: bool,
}
