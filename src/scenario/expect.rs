//! The expected results of a run: `[expect]`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::hadoop::{JobState, Text};
use crate::serde_support::is_default;
use crate::trace::Verdict;
use crate::units::SimDuration;

/// The expected results of a run. With nothing set: no violation.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of expectations")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Expect {
    /// Exactly these invariants are violated.
    #[cfg_attr(feature = "schema", schemars(with = "Vec<crate::Invariant>"))]
    pub violations: Vec<Text>,
    /// Each of these texts is in the log.
    pub log: Vec<Text>,
    /// Each of these texts is in the trace, as `mrsim run --trace` prints it.
    pub trace: Vec<Text>,
    /// Each of these paths is on HDFS at the end.
    pub files: Vec<Text>,
    /// None of these is.
    pub no_files: Vec<Text>,
    /// Every caller has been told by this time.
    pub within: Option<SimDuration>,
    /// What becomes of each job.
    pub jobs: Vec<JobExpectation>,
}

/// What becomes of one job. What is unset is not checked.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of expectations about a job")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct JobExpectation {
    /// The jobs of this name; by default the job at the same index in its list.
    pub name: Option<Text>,
    /// Whether a runner took it.
    pub accepted: Option<bool>,
    /// Its state at the end, in the cluster's view.
    pub state: Option<JobState>,
    /// What its caller is told.
    pub told: Option<Verdict>,
    /// A text in the caller's error, its class or its causes.
    pub error: Option<Text>,
    /// Its counters, by name, or as `GROUP/NAME`.
    pub counters: BTreeMap<Text, i64>,
}
