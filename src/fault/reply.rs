//! What fault injection and the trace need to know about the value of a reply.

use std::sync::Arc;

use super::rule::CallFault;
use crate::hadoop::{Result, Text, Timestamp, class};
use crate::trace::{CallRecord, Outcome};

/// The value of a successful call.
pub(crate) trait Reply: Sized {
    /// The value that stands for Java's null, if there is one.
    fn null() -> Option<Self> {
        None
    }

    /// Whether this says that there is no such file or job.
    fn is_missing(&self) -> bool {
        false
    }
}

impl<T> Reply for Option<T> {
    fn null() -> Option<Self> {
        Some(None)
    }

    fn is_missing(&self) -> bool {
        self.is_none()
    }
}

impl<T> Reply for Vec<T> {}
impl<T> Reply for Arc<T> {}

macro_rules! never_null {
    ($($type:ty),*) => { $(impl Reply for $type {})* };
}

never_null!((), bool, u64, Text, Timestamp);
never_null!(crate::hadoop::Path, crate::hadoop::Content, crate::hadoop::BlockHosts);
never_null!(crate::hadoop::JobId, crate::hadoop::ApplicationId, crate::hadoop::ApplicationReport);

impl Outcome {
    pub(crate) fn of<T: Reply>(result: &Result<T>) -> Self {
        match result {
            Ok(reply) if reply.is_missing() => Self::Missing,
            Ok(_) => Self::Ok,
            Err(error) => Self::Error(error.clone()),
        }
    }

    /// Whether the answer was that there is no such file.
    pub fn is_not_found(&self) -> bool {
        match self {
            Self::Error(error) => error.is(class::FILE_NOT_FOUND),
            other => *other == Self::Missing,
        }
    }
}

impl CallFault {
    /// What the caller of `record` gets in place of the server's reply.
    pub(crate) fn answer<T: Reply>(&self, record: &CallRecord) -> Result<T> {
        T::null().filter(|_| matches!(self, Self::Null)).ok_or_else(|| self.make_error(record))
    }
}
