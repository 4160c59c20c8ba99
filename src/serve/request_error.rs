//! An [`Answer`] in the form that `?` takes.

use super::{Answer, ipc};
use crate::hadoop::Error;

/// Why a request gets no value.
#[derive(Debug)]
pub(crate) enum RequestError {
    /// The client is sent this exception.
    Thrown(Error),
    /// The connection is closed without a reply.
    Dropped,
}

/// The value for a request, or why there is none.
pub(crate) type RequestResult<T> = Result<T, RequestError>;

impl<T> Answer<T> {
    pub(crate) fn into_result(self) -> RequestResult<T> {
        match self {
            Self::Reply(result) => Ok(result?),
            Self::Drop => Err(RequestError::Dropped),
        }
    }
}

impl From<Error> for RequestError {
    fn from(error: Error) -> Self {
        Self::Thrown(error)
    }
}

impl From<RequestError> for ipc::Failure {
    fn from(failed: RequestError) -> Self {
        match failed {
            RequestError::Thrown(error) => Self::Thrown(error),
            RequestError::Dropped => Self::Closed,
        }
    }
}
