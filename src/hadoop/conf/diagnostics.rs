//! Errors and warnings about configuration files.

use std::fmt;

use super::SourceLocation;
use crate::hadoop::{Error, Text, class};

/// A configuration file that cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {kind}")]
pub struct ConfError {
    /// The file, and the line where one is known.
    pub location: SourceLocation,
    /// The kind of error.
    pub kind: ConfErrorKind,
}

/// Why a configuration file cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfErrorKind {
    /// The file or directory cannot be read.
    #[error("cannot read it: {0}")]
    Unreadable(String),
    /// The text is not well-formed XML in its encoding.
    #[error("malformed XML: {0}")]
    Malformed(String),
    /// An included file does not exist, and there is no fallback.
    #[error("Fetch fail on include for '{href}' with no fallback while loading '{resource}'")]
    MissingInclude {
        /// The include's `href`.
        href: Text,
        /// The outermost file.
        resource: Text,
    },
    /// These files include each other, in this order.
    #[error("include loop: {}", .0.join(" -> "))]
    IncludeLoop(Vec<Text>),
    /// The file needs something that mrsim declines to do, such as fetching a URL.
    #[error("{0} is not supported")]
    Refused(String),
    /// The file is past one of the limits.
    #[error("more than the limit of {limit} {what}")]
    OverLimit {
        /// The most that is allowed.
        limit: usize,
        /// What is counted.
        what: &'static str,
    },
}

impl ConfErrorKind {
    pub(super) fn at(self, file: &str, line: Option<usize>) -> ConfError {
        ConfError { location: SourceLocation::new(file, line), kind: self }
    }

    /// Locates the error on the line that contains the byte at `offset`.
    pub(super) fn at_offset(self, file: &str, text: &[u8], offset: usize) -> ConfError {
        self.at(file, Some(memchr::memchr_iter(b'\n', &text[..offset]).count() + 1))
    }
}

/// The `RuntimeException` that Hadoop throws.
impl From<ConfError> for Error {
    fn from(error: ConfError) -> Self {
        match error.kind {
            ConfErrorKind::MissingInclude { .. } => {
                Error::wrapping(class::RUNTIME, Error::io(error.kind.to_string()))
            }
            _ => Error::new(class::RUNTIME, error.to_string()),
        }
    }
}

/// Content of a configuration file that probably does not have its intended effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfWarning {
    /// Its location.
    pub location: SourceLocation,
    /// What happens instead.
    pub message: String,
    /// The line that Hadoop logs about it, if any.
    pub logged: Option<String>,
}

impl ConfWarning {
    pub(super) fn new(location: SourceLocation, message: impl Into<String>) -> Self {
        Self { location, message: message.into(), logged: None }
    }
}

impl fmt::Display for ConfWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location, self.message)
    }
}
