//! A parsed HTTP request with its caller.

use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::error::{RestError, RestResult};
use crate::cluster::Identity;
use crate::cluster::operations::envelope::{self, Envelope, Server};
use crate::hadoop::{ApplicationId, Error};
use crate::protocol::rest::decode_body;
use crate::serve::Backend;
use crate::serve::web::Query;

const WEB_APPLICATION_EXCEPTION: &str = "javax.ws.rs.WebApplicationException";

pub(super) struct RestRequest {
    pub(super) backend: Backend,
    pub(super) method: Method,
    pub(super) uri: Uri,
    pub(super) query: Query,
    pub(super) caller: Arc<Identity>,
    headers: HeaderMap,
    body: Bytes,
}

impl RestRequest {
    pub(super) async fn read(backend: Backend, request: Request) -> RestResult<Self> {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        // axum omits the response body for HEAD.
        let method = if method == Method::HEAD { Method::GET } else { method };
        let headers = request.headers().clone();
        let body = Bytes::from_request(request, &()).await.map_err(|error| {
            RestError::Status(
                error.status(),
                Error::new(WEB_APPLICATION_EXCEPTION, error.body_text()),
            )
        })?;
        let query = Query::new(&uri, &headers)?;
        let user = query.user(backend.conf().get_or("hadoop.http.staticuser.user", "dr.who")?);
        let caller = backend.make_identity(&user.name, user.real_user.as_deref(), "");
        Ok(Self { backend, method, uri, query, caller, headers, body })
    }

    /// The parts of the path, decoded.
    pub(super) fn get_path_segments(&self) -> Vec<String> {
        let parts = self.uri.path().split('/').filter(|part| !part.is_empty());
        parts.map(|part| percent_decode_str(part).decode_utf8_lossy().into()).collect()
    }

    /// The values of a parameter that may be repeated, and may hold a comma list.
    pub(super) fn get_list(&self, name: &str) -> impl Iterator<Item = &str> {
        let given = self.query.pairs().filter(move |(given, _)| *given == name);
        given.flat_map(|(_, list)| list.split(',')).map(str::trim).filter(|it| !it.is_empty())
    }

    fn get_header(&self, name: HeaderName) -> String {
        let value = self.headers.get(name).map(|value| value.as_bytes());
        String::from_utf8_lossy(value.unwrap_or_default()).to_ascii_lowercase()
    }

    /// Rejects a client that does not accept JSON.
    pub(super) fn check_accepts_json(&self) -> RestResult<()> {
        let accept = self.get_header(ACCEPT);
        if accept.is_empty() || ["application/json", "/*"].iter().any(|it| accept.contains(it)) {
            return Ok(());
        }
        let message = "HTTP 406 Not Acceptable: mrsim answers in JSON only";
        let error = Error::new("javax.ws.rs.NotAcceptableException", message);
        Err(RestError::Status(StatusCode::NOT_ACCEPTABLE, error))
    }

    /// Encodes an error as the servlet container does, outside the web services.
    pub(super) fn encode_servlet_error(&self, status: StatusCode, message: &str) -> Response {
        if !self.get_header(ACCEPT).contains("application/json") {
            return (status, message.to_owned()).into_response();
        }
        let url = self.uri.path();
        let servlet = url.trim_start_matches('/');
        let code = status.as_str();
        let error = json!({ "servlet": servlet, "message": message, "url": url, "status": code });
        (status, Json(error)).into_response()
    }

    pub(super) fn parse_body<T: DeserializeOwned>(&self) -> RestResult<T> {
        if !self.get_header(CONTENT_TYPE).starts_with("application/json") {
            let message = "HTTP 415 Unsupported Media Type";
            let error = Error::new("javax.ws.rs.NotSupportedException", message);
            // Hadoop has no status for this class, and so uses its default.
            return Err(RestError::Status(StatusCode::SERVICE_UNAVAILABLE, error));
        }
        let body = serde_json::from_slice(&self.body).map_err(|error| {
            RestError::Status(
                StatusCode::BAD_REQUEST,
                Error::new(WEB_APPLICATION_EXCEPTION, error.to_string()),
            )
        })?;
        decode_body(body)
            .map_err(|error| RestError::bad_request(format!("Could not parse {error}")))
    }

    pub(super) fn to_unsupported_error(&self) -> RestError {
        /// Words in the paths of the APIs that a real server has and mrsim lacks.
        const UNSIMULATED: &str =
            "reservation timeout label delegation-token log jmx counters signal activities -conf";
        let path = self.uri.path();
        match RestError::not_found(format!("mrsim does not serve {} {path}", self.method)) {
            RestError::Thrown(error) if UNSIMULATED.split(' ').any(|word| path.contains(word)) => {
                error.mark_unsimulated().into()
            }
            error => error,
        }
    }

    /// Sends `request` to `server`, as the user of this HTTP request.
    pub(super) async fn dispatch<S: Server, R: envelope::Request<S>>(
        &self,
        server: S,
        request: R,
    ) -> RestResult<R::Reply> {
        Ok(self
            .backend
            .dispatch(Envelope { server, caller: &self.caller, request })
            .await
            .into_result()?)
    }
}

pub(super) fn parse_application_id(text: &str) -> RestResult<ApplicationId> {
    text.parse().map_err(|error: Error| match text.starts_with("application_") {
        true => RestError::bad_request(error.message()),
        false => RestError::bad_request(format!(
            "Invalid ApplicationId prefix: {text}. The valid ApplicationId should start with \
             prefix application"
        )),
    })
}

/// The only state that a client may put an application or an attempt in.
pub(super) const KILLED: &str = "KILLED";

pub(super) fn reject_target_state() -> RestError {
    RestError::bad_request(format!("Only '{KILLED}' is allowed as a target state."))
}
