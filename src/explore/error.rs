//! Why a search fails.

use std::path::PathBuf;

use crate::{Fault, ScenarioError};

/// Why a search could not be made, saved or merged.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The scenario is bad, or a fault cannot apply to it.
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    /// The search's settings, or the shards to merge, are bad.
    #[error("{0}")]
    Usage(String),
    /// A [`Subject`] could not make a run.
    #[error(transparent)]
    Subject(Box<dyn std::error::Error + Send + Sync>),
    /// The code under test panicked.
    #[error("the run with seed {seed} and {} panicked: {message}", format_schedule(faults))]
    Panic {
        /// The run's seed.
        seed: u64,
        /// The faults that the search had added.
        faults: Vec<Fault>,
        /// The panic's message.
        message: String,
    },
    /// A finding could not be saved.
    #[error("cannot write {}: {reason}", path.display())]
    Save {
        /// The file or directory.
        path: PathBuf,
        /// The I/O error.
        reason: std::io::Error,
    },
}

/// As `Display`, since a test that returns this error shows its `Debug`.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// Describes a schedule in one line.
pub(super) fn format_schedule(faults: &[Fault]) -> String {
    let faults: Vec<_> = faults.iter().map(Fault::to_string).collect();
    if faults.is_empty() { "no added fault".into() } else { faults.join(", then ") }
}
