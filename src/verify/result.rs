//! The result of a check, and functions that create one.

use crate::hadoop::{Error, class};

/// Fails the check with a message, unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)+) => {
        let condition: bool = $condition;
        if !condition {
            return $crate::verify::result::fail(format!($($reason)+));
        }
    };
}
pub(super) use ensure;

/// `Ok` is a pass.
pub(super) type CheckResult<T = ()> = Result<T, CheckError>;

#[derive(Clone)]
pub(super) enum CheckError {
    /// The feature is plainly absent.
    Stubbed(String),
    Fail(String),
}

pub(super) fn fail<T>(reason: String) -> CheckResult<T> {
    Err(CheckError::Fail(reason))
}

pub(super) fn stubbed<T>(reason: &str) -> CheckResult<T> {
    Err(CheckError::Stubbed(reason.into()))
}

/// `list`, unless it is null or empty.
pub(super) fn require_non_empty<T>(
    list: impl Into<Option<Vec<T>>>,
    method: &str,
) -> CheckResult<Vec<T>> {
    match list.into() {
        None => stubbed(&format!("{method} returns null")),
        Some(list) if list.is_empty() => stubbed(&format!("{method} returns an empty list")),
        Some(list) => Ok(list),
    }
}

impl CheckError {
    /// Converts `Stubbed` to `Fail`, for a feature that every runner must have.
    pub(super) fn into_failure(self) -> Self {
        let (Self::Stubbed(reason) | Self::Fail(reason)) = self;
        Self::Fail(reason)
    }
}

pub(super) fn is_unsupported(error: &Error) -> bool {
    error.chain().any(|error| {
        error.is(class::UNSUPPORTED)
            || error.is(class::NO_SUCH_METHOD)
            || error.is("java.lang.AbstractMethodError")
            || error.class().ends_with(".NotImplementedException")
    })
}

impl From<Error> for CheckError {
    fn from(error: Error) -> Self {
        let reason = format!("throws {error}");
        if is_unsupported(&error) { Self::Stubbed(reason) } else { Self::Fail(reason) }
    }
}

/// Whether `text` is one of Hadoop's placeholders for a missing value.
pub(super) fn is_blank(text: &str) -> bool {
    matches!(text.trim(), "" | "NA" | "N/A")
}
