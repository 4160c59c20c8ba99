//! The errors of a request, and the status that YARN's web services give each.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use crate::hadoop::{Error, Reason, class};
use crate::serve::RequestError;
use crate::serve::web::reply::{abort_connection, encode_exception};

const BAD_REQUEST: &str = "org.apache.hadoop.yarn.webapp.BadRequestException";
const NOT_FOUND: &str = "org.apache.hadoop.yarn.webapp.NotFoundException";
const UNDECLARED: &str = "java.lang.reflect.UndeclaredThrowableException";

pub(super) type RestResult<T = Response> = Result<T, RestError>;

pub(super) enum RestError {
    /// A `RemoteException` with the status of its class.
    Thrown(Error),
    /// A `RemoteException` with this status.
    Status(StatusCode, Error),
    /// Plain text.
    Text(StatusCode, String),
    /// The connection is closed without a reply.
    Aborted,
}

impl RestError {
    pub(super) fn bad_request(message: impl Into<String>) -> Self {
        Self::Thrown(Error::new(BAD_REQUEST, message))
    }

    pub(super) fn not_found(message: impl Into<String>) -> Self {
        Self::Thrown(Error::new(NOT_FOUND, message))
    }

    /// Java's error for a `name` that is not a constant of the enum `class`.
    pub(super) fn invalid_enum_constant(class: &str, name: &str) -> Self {
        Error::illegal_argument(format!("No enum constant org.apache.hadoop.{class}.{name}")).into()
    }

    pub(super) fn reason(&self) -> Option<Reason> {
        if let Self::Thrown(error) = self { error.reason() } else { None }
    }

    /// Replaces an exception with the result of `convert`, if that is `Some`.
    pub(super) fn map_exception(self, convert: impl FnOnce(&Error) -> Option<Self>) -> Self {
        match self {
            Self::Thrown(error) => convert(&error).unwrap_or(Self::Thrown(error)),
            other => other,
        }
    }
}

impl From<Error> for RestError {
    fn from(error: Error) -> Self {
        Self::Thrown(error)
    }
}

impl From<RequestError> for RestError {
    fn from(failed: RequestError) -> Self {
        match failed {
            RequestError::Thrown(error) => Self::Thrown(error),
            RequestError::Dropped => Self::Aborted,
        }
    }
}

fn get_status(error: &Error) -> StatusCode {
    match error.class() {
        class::AUTHORIZATION => StatusCode::UNAUTHORIZED,
        NOT_FOUND => StatusCode::NOT_FOUND,
        BAD_REQUEST | class::ILLEGAL_ARGUMENT | class::NUMBER_FORMAT | class::UNSUPPORTED => {
            StatusCode::BAD_REQUEST
        }
        _ if error.is_io() => StatusCode::NOT_FOUND,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    }
}

impl IntoResponse for RestError {
    fn into_response(self) -> Response {
        match self {
            Self::Thrown(error) if error.is(class::CONNECT) => abort_connection(),
            Self::Thrown(error) if error.is(class::YARN) => {
                let wrapped = Error::new(UNDECLARED, error.message());
                encode_exception(StatusCode::SERVICE_UNAVAILABLE, &wrapped)
            }
            Self::Thrown(error) => encode_exception(get_status(&error), &error),
            Self::Status(status, error) => encode_exception(status, &error),
            Self::Text(status, text) => (status, text).into_response(),
            Self::Aborted => abort_connection(),
        }
    }
}
