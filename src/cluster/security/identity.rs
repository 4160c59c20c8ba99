//! The user behind a call.

use std::sync::Arc;

use bytes::Bytes;

use crate::hadoop::{Error, Result, Text, class};

/// A user, as permission checks see it.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    /// The short user name.
    pub(crate) user: Text,
    pub(crate) groups: Arc<[Text]>,
    /// Whether HDFS permission checks are skipped.
    pub(crate) superuser: bool,
    /// The lease holder id. Callers with the same id share their HDFS leases.
    pub(crate) client: u64,
}

impl Caller {
    /// Fails with the NameNode's message for `operation` unless the caller is a superuser.
    pub(crate) fn require_superuser(&self, operation: &str) -> Result<()> {
        if self.superuser {
            return Ok(());
        }
        let message = format!(
            "Access denied for user {}. Superuser privilege is required for operation {operation}",
            self.user
        );
        Err(Error::new(class::ACCESS_CONTROL, message))
    }
}

/// A caller with its credentials.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) caller: Caller,
    /// The identifier of the delegation token that authenticates the caller to the NameNode.
    pub(crate) token: Option<Bytes>,
    /// Set if the real user may not impersonate `caller`.
    pub(crate) authorization_error: Option<Error>,
}

impl Identity {
    /// Fails if `authorization_error` is set.
    pub(crate) fn authorize(&self) -> Result<()> {
        self.authorization_error.clone().map_or(Ok(()), Err)
    }
}
