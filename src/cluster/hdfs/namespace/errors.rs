//! Constructors of the errors that several operations return.

use crate::hadoop::{Error, class};

pub(super) fn not_found(message: String) -> Error {
    Error::new(class::FILE_NOT_FOUND, message)
}

pub(super) fn already_exists(message: String) -> Error {
    Error::new(class::FILE_ALREADY_EXISTS, message)
}

pub(super) fn invalid_path(what: &str) -> Error {
    Error::new(class::INVALID_PATH, format!("Invalid path name {what}"))
}

pub(super) fn illegal_argument(message: impl Into<String>) -> Error {
    Error::new(class::HADOOP_ILLEGAL_ARGUMENT, message)
}

pub(super) fn access_denied(message: String) -> Error {
    Error::new(class::ACCESS_CONTROL, message)
}

/// The JDK's error when a directory is opened as a file.
pub(super) fn is_a_directory(path: &str) -> Error {
    not_found(format!("{path} (Is a directory)"))
}
