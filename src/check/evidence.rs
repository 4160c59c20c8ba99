//! The input of every invariant.

use crate::cluster::Cluster;
use crate::trace::{ClientId, Trace};

/// What invariants are checked against.
#[derive(Clone, Copy, Debug)]
pub struct Evidence<'a> {
    /// Everything that happened.
    pub trace: &'a Trace,
    /// The cluster at the end, drained.
    pub cluster: &'a Cluster,
    /// For each client, those whose jobs must succeed first.
    pub dependencies: &'a [Vec<ClientId>],
    /// Whether the client is an external program, of which the trace has only the calls.
    pub has_external_client: bool,
}
