//! The settings that all threads of a search share.

use serde::{Deserialize, Serialize};

use super::Shard;
use super::fault_matrix::FaultMatrix;
use crate::FaultKind;
use crate::hadoop::Text;

/// How schedules are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    /// Every schedule of up to this many faults.
    Depth(u32),
    /// This many random schedules.
    Seeds(u64),
}

/// The settings that, with the scenario, determine the result of a search.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) method: Method,
    /// The seed of every run of a search by depth, or the first of the seeds.
    pub(crate) seed: u64,
    pub(crate) faults: Vec<FaultKind>,
    /// The globs that narrow the calls; none means every call.
    pub(crate) calls: Vec<Text>,
    pub(crate) one_shot: bool,
    pub(crate) every_poll: bool,
}

impl Settings {
    pub(super) fn new(method: Method) -> Self {
        Self { method, seed: 0, faults: vec![], calls: vec![], one_shot: false, every_poll: false }
    }
}

/// The read-only state that all threads of a search use.
#[derive(Clone, Copy)]
pub(super) struct SearchContext<'a> {
    pub(super) settings: &'a Settings,
    pub(super) matrix: &'a FaultMatrix,
    pub(super) shard: Shard,
}
