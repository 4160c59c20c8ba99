//! Errors that several parts of the client construct or classify.

use crate::hadoop::{ApplicationId, Error, JobId, JobStatus, Path, Result, class};

pub(super) fn status_unavailable_error() -> Error {
    Error::io("Job status not available ")
}

/// Converts a null status into Hadoop's error.
pub(super) fn require_status(status: Option<JobStatus>) -> Result<JobStatus> {
    status.ok_or_else(status_unavailable_error)
}

/// Whether `error` or one of its causes is an `ApplicationNotFoundException`.
pub(super) fn is_application_not_found(error: &Error) -> bool {
    std::iter::successors(Some(error), |error| error.cause())
        .any(|error| error.is(class::APPLICATION_NOT_FOUND))
}

/// The error that reports that the outcome of job `id` is unknown, for the given `reason`.
pub(super) fn outcome_unknown_error(
    id: JobId,
    dir: Option<&Path>,
    reason: &str,
    cause: Error,
) -> Error {
    let location = dir.map(|dir| format!(" Its staging directory: {dir}")).unwrap_or_default();
    Error::new(
        class::OUTCOME_UNKNOWN,
        format!("The outcome of {id} is unknown: {reason}.{location}"),
    )
    .caused_by(cause)
}

pub(super) fn get_application_id(id: JobId) -> Result<ApplicationId> {
    id.application().ok_or_else(|| Error::illegal_argument(format!("{id} is not a YARN job")))
}

/// The runner's methods throw `IOException`, so YARN's own exceptions are wrapped.
pub(super) fn wrap_yarn_exception(error: Error) -> Error {
    let is_yarn_exception = error.class().starts_with("org.apache.hadoop.yarn.exceptions.");
    if is_yarn_exception && !error.is(class::YARN_RUNTIME) {
        Error::wrapping(class::IO, error)
    } else {
        error
    }
}
