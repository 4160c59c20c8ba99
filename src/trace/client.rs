//! Events that a client reports.

use serde::{Deserialize, Serialize};

use super::LogLine;
use crate::hadoop::{Error, JobId, Path};

/// An event inside a client, which no call record shows.
#[derive(Clone, Debug)]
pub enum ClientEvent {
    /// A line of its log.
    Log(LogLine),
    /// It starts to submit a job.
    Submitting {
        /// The job's output directory as configured, if it has one.
        output: Option<Path>,
        /// Whether the job's output format needs a fresh directory.
        checks_output: bool,
    },
    /// It asked a provider for a runner.
    Provider(ProviderAttempt),
    /// A submission returned this job to its caller.
    Submitted(JobId),
    /// The failure that ended a submission, before any cleaning up.
    AttemptFailed(Error),
    /// It reported that the directory of an ended job could not be removed.
    LeftBehind(Error),
    /// What its caller was told.
    Reported(ReportedOutcome),
}

/// One provider's answer.
#[derive(Clone, Debug)]
pub struct ProviderAttempt {
    /// Its index in the list of providers.
    pub position: u16,
    /// How many providers the list holds.
    pub of: u16,
    /// Its result.
    pub answer: ProviderAnswer,
}

/// The result of asking a provider for a runner.
#[derive(Clone, Debug)]
pub enum ProviderAnswer {
    /// It created a runner.
    Picked,
    /// It does not handle the configured framework.
    Declined,
    /// It threw.
    Failed(Error),
}

/// What a caller can be told about its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Verdict {
    /// It was submitted, and the caller did not wait for more.
    Submitted,
    /// It succeeded.
    Success,
    /// It failed, or was never submitted.
    Failure,
    /// The client cannot know.
    Unknown,
}

/// The verdict that a caller received, with its errors.
#[derive(Clone, Debug)]
pub struct ReportedOutcome {
    /// The verdict.
    pub verdict: Verdict,
    /// The error that the caller got, if any.
    pub error: Option<Error>,
    /// Why the staging directory of an ended job is still there, if the client said so.
    pub leftover: Option<Error>,
}

impl ReportedOutcome {
    /// A verdict without errors.
    pub const fn new(verdict: Verdict) -> Self {
        Self { verdict, error: None, leftover: None }
    }

    /// The outcome for an error: unknown for an `OutcomeUnknown` error, and otherwise failure.
    pub fn error(error: Error) -> Self {
        let unknown = error.is(crate::hadoop::class::OUTCOME_UNKNOWN);
        let verdict = if unknown { Verdict::Unknown } else { Verdict::Failure };
        Self { error: Some(error), ..Self::new(verdict) }
    }

    /// The outcome for the result of waiting for a job.
    pub fn waited(result: Result<bool, Error>) -> Self {
        match result {
            Ok(true) => Self::new(Verdict::Success),
            Ok(false) => Self::new(Verdict::Failure),
            Err(error) => Self::error(error),
        }
    }
}
