//! The policies in which Hadoop's client and the hardened client differ.
//!
//! [`Policies::for_session`] is the only code that reads [`ClientMode`].

use super::hardened::{CALL_TIMEOUT, LOGGER, call_with_timeout, delete_job_directory};
use crate::hadoop::{Content, Error, Path, Result, Stream, class};
use crate::log;
use crate::ports::{ClientMode, Clock, FileSystem, Session};

#[derive(Clone, Copy)]
pub(super) struct Policies {
    pub(super) retry: RetryPolicy,
    pub(super) status: StatusPolicy,
    pub(super) cleanup: CleanupPolicy,
    pub(super) input: InputPolicy,
}

impl Policies {
    pub(super) fn for_session(session: &Session) -> Self {
        match session.mode {
            ClientMode::Hadoop => Self {
                retry: RetryPolicy::PerConnection,
                status: StatusPolicy::LatestReply,
                cleanup: CleanupPolicy::Unconditional,
                input: InputPolicy::Verbatim,
            },
            ClientMode::Hardened => Self {
                retry: RetryPolicy::Decorators,
                status: StatusPolicy::Supervised,
                cleanup: CleanupPolicy::Checked,
                input: InputPolicy::Sanitized,
            },
        }
    }
}

/// Which layer retries a failed call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RetryPolicy {
    /// Each YARN connection retries as the configuration says, and the client sets no timeouts.
    PerConnection,
    /// Decorators of the runner and the filesystems retry. Each call below them is attempted once,
    /// with a timeout, so that nested retry loops do not multiply the total time.
    Decorators,
}

impl RetryPolicy {
    /// Awaits `call`, with the policy's timeout if it has one.
    pub(super) async fn call_once<T>(
        self,
        clock: &dyn Clock,
        callee: &str,
        call: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        match self {
            Self::PerConnection => call.await,
            Self::Decorators => call_with_timeout(clock, CALL_TIMEOUT, callee, call).await,
        }
    }
}

/// How the client determines a job's state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StatusPolicy {
    /// Each request goes to one server. Its reply is the job's state, and its failure is the caller's.
    LatestReply,
    /// A `JobSupervisor` polls through failures, checks the master's reply against the
    /// ResourceManager's, keeps the first final status and then deletes the job directory.
    Supervised,
}

/// What the submitter does after a failure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CleanupPolicy {
    /// Always deletes the job directory and leaves streams open. A failed delete replaces the
    /// original error.
    Unconditional,
    /// Deletes only a directory that it created and that no job can be using, closes streams, and
    /// keeps the original error.
    Checked,
}

impl CleanupPolicy {
    /// Whether to delete the job directory after `error` ended a submission.
    pub(super) fn should_delete(self, created_directory: bool, error: &Error) -> bool {
        self == Self::Unconditional || created_directory && !error.is(class::OUTCOME_UNKNOWN)
    }

    /// Deletes the job directory after `error`, and returns the error to report to the caller.
    pub(super) async fn delete_after(self, fs: &dyn FileSystem, dir: &Path, error: Error) -> Error {
        match self {
            Self::Unconditional => fs.delete(dir, true).await.err().unwrap_or(error),
            Self::Checked => match delete_job_directory(fs, dir).await {
                Ok(()) => error,
                Err(cleanup_error) => error.suppressing(cleanup_error),
            },
        }
    }

    /// Handles a `stream` that is still open after `error`, and returns the error to report.
    pub(super) async fn abort_stream(
        self,
        fs: &dyn FileSystem,
        stream: &Stream,
        error: Error,
    ) -> Error {
        if self == Self::Checked
            && let Err(close_error) = fs.close(stream, Content::Sparse(0)).await
        {
            return error.suppressing(close_error);
        }
        error
    }
}

/// How the client treats unusual file names and malformed monitoring settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InputPolicy {
    /// Passes them on unchanged, with the errors that Hadoop then throws.
    Verbatim,
    /// Escapes them, falls back to a default, or rejects them with an explanation.
    Sanitized,
}

impl InputPolicy {
    /// Formats `path` as an item of a comma-separated list of URIs. Hadoop does not escape it, so it
    /// fails on a space in the working directory, and takes a `#` there for a fragment.
    pub(super) fn format_list_item(self, path: &Path) -> String {
        match self {
            Self::Verbatim => path.to_string(),
            Self::Sanitized => path.to_uri().replace(',', "%2C"),
        }
    }

    /// Resolves the entry `name` of `directory` during glob expansion. Hadoop parses `name` as a
    /// path, and so fails on a colon even in an entry that the glob does not match.
    pub(super) fn resolve_glob_entry(self, directory: &Path, name: &str) -> Result<Path> {
        match self {
            Self::Sanitized if name.contains(':') => Ok(directory.child(name)),
            _ => directory.parse_child(name),
        }
    }

    /// Rejects the upload of a file whose name contains a colon, which HDFS does not allow.
    /// Hadoop fails later, with a URI syntax error.
    pub(super) fn check_upload_name(self, source: &Path) -> Result<()> {
        if self == Self::Sanitized && source.name().contains(':') {
            return Err(Error::illegal_argument(format!(
                "Cannot upload {source}: Hadoop does not allow ':' in a file name. Rename the file."
            )));
        }
        Ok(())
    }

    /// Handles a malformed monitoring `setting`. Hadoop fails the wait and leaves the job running.
    pub(super) fn apply_default<T>(
        self,
        session: &Session,
        setting: Result<T>,
        default: T,
    ) -> Result<T> {
        match setting {
            Err(error) if self == Self::Sanitized => {
                log!(session, Warn, LOGGER, "Using the default in place of a bad setting: {error}");
                Ok(default)
            }
            setting => setting,
        }
    }
}
