//! What a master sends to the ResourceManager in a heartbeat.

use crate::cluster::timers::ApplicationIndex;
use crate::hadoop::{Text, Timestamp};

/// An application's outstanding request. The placement preferences apply to the next container.
pub(crate) struct ContainerRequest<'a> {
    pub(crate) container_count: usize,
    pub(crate) memory_mb: i64,
    pub(crate) priority: i32,
    /// The hosts that store the input.
    pub(crate) preferred_hosts: &'a [Text],
    /// The node of the previous attempt, used only if no other node has capacity.
    pub(crate) avoided_node: Option<usize>,
}

/// The content of each master's latest heartbeat. The ResourceManager reads it on demand, so that
/// heartbeats need no timers.
pub(crate) trait Heartbeats {
    fn get_container_request(&self, index: ApplicationIndex) -> Option<ContainerRequest<'_>>;

    /// From 0 to 1; 0 if no master has registered.
    fn get_progress(&self, index: ApplicationIndex, now: Timestamp) -> f32;
}
