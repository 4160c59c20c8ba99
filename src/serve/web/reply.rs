//! Encodes a failure as a `RemoteException` body with Hadoop's status, or aborts the connection.

use std::io;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::json;

use crate::hadoop::{Error, class};
use crate::serve::RequestError;

/// The JSON in which every Hadoop server reports an exception. An unsimulated `error` is also
/// attached as an extension of the response.
pub(crate) fn encode_exception(status: StatusCode, error: &Error) -> Response {
    let exception = json!({
        "exception": error.class().rsplit(['.', '$']).next(),
        "javaClassName": error.class(),
        "message": error.message(),
    });
    let unsimulated = error.find_unsimulated().cloned().map(Extension);
    (status, unsimulated, Json(json!({ "RemoteException": exception }))).into_response()
}

/// Closes the connection with nothing sent: the body fails before the head is flushed.
pub(crate) fn abort_connection() -> Response {
    let failure = Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionAborted));
    Body::from_stream(futures_util::stream::iter([failure])).into_response()
}

/// The status that WebHDFS gives an exception.
fn get_status(error: &Error) -> StatusCode {
    match error.class() {
        class::FILE_NOT_FOUND => StatusCode::NOT_FOUND,
        class::SECURITY => StatusCode::FORBIDDEN,
        class::ILLEGAL_ARGUMENT
        | class::HADOOP_ILLEGAL_ARGUMENT
        | class::INVALID_PATH
        | class::NUMBER_FORMAT
        | class::UNSUPPORTED => StatusCode::BAD_REQUEST,
        _ if error.is_io() => StatusCode::FORBIDDEN,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// A server that is down sends no response.
impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        match self {
            Self::Thrown(error) if !error.is(class::CONNECT) => {
                encode_exception(get_status(&error), &error)
            }
            _ => abort_connection(),
        }
    }
}
