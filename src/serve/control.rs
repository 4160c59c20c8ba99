//! The control API: a test's way to change and read the served cluster. See docs/control-api.md.

use axum::body::{Bytes, to_bytes};
use axum::extract::{Path, Query, Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::web::reject_cross_origin;
use super::{Backend, Time};
use crate::hadoop::{Timestamp, millis};
use crate::scenario::{ScenarioError, read_json};
use crate::trace::{Call, FaultKind, Verdict};
use crate::units::SimDuration;

pub(super) fn router(backend: Backend) -> Router {
    Router::new()
        .route("/faults", get(list_faults).post(add_fault))
        .route("/faults/{id}", delete(remove_fault))
        .route("/files", post(add_files))
        .route("/next-job", post(queue_behavior))
        .route("/time", get(get_time).put(set_time))
        .route("/advance", post(advance_time))
        .route("/trace", get(get_trace))
        .route("/verdict", get(get_verdict))
        .route("/reset", post(reset_cluster))
        .fallback(async || {
            ControlError(StatusCode::NOT_FOUND, format!("no such path; valid: {PATHS}"))
        })
        .layer(from_fn(validate_request))
        .layer(from_fn(reject_cross_origin))
        .with_state(backend)
}

/// Rejects a body or a query that the endpoint would ignore. It reads every body to its end, since
/// an unread one would close the client's connection.
async fn validate_request(request: Request, next: Next) -> Result<Response, ControlError> {
    let (head, body) = request.into_parts();
    let too_large = |error| format!("cannot read a body of at most {MAX_BODY} bytes: {error}");
    let body = to_bytes(body, MAX_BODY).await.map_err(too_large)?;
    let (method, path) = (&head.method, head.uri.path());
    let takes_body = matches!(*method, Method::POST | Method::PUT) && path != "/reset";
    let is_empty = |value: Value| value.is_null() || value == json!({});
    if !takes_body
        && !body.trim_ascii().is_empty()
        && !serde_json::from_slice(&body).is_ok_and(is_empty)
    {
        return Err(format!("{method} {path} takes no body").into());
    }
    if head.uri.query().is_some_and(|query| !query.is_empty())
        && !matches!(path, "/trace" | "/verdict")
    {
        return Err(format!("{method} {path} takes no query parameters").into());
    }
    Ok(next.run(Request::from_parts(head, body.into())).await)
}

const MAX_BODY: usize = 2 << 20;
const PATHS: &str = "/faults, /files, /next-job, /time, /advance, /trace, /verdict, /reset";

struct ControlError(StatusCode, String);

impl IntoResponse for ControlError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

impl From<String> for ControlError {
    fn from(error: String) -> Self {
        Self(StatusCode::BAD_REQUEST, error)
    }
}

impl From<ScenarioError> for ControlError {
    fn from(error: ScenarioError) -> Self {
        error.message().to_owned().into()
    }
}

/// Reads a body whatever its content type, as `curl -d` sends it. An empty one is `{}`.
fn parse_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, ControlError> {
    Ok(read_json(if body.is_empty() { b"{}" } else { body })?)
}

async fn list_faults(State(backend): State<Backend>) -> Json<Vec<Value>> {
    let row = |(id, fault, fired): (_, &_, _)| json!({ "id": id, "fault": fault, "fired": fired });
    Json(backend.with_cluster(|cluster| cluster.faults().list_rules().map(row).collect()))
}

async fn add_fault(
    State(backend): State<Backend>,
    body: Bytes,
) -> Result<impl IntoResponse, ControlError> {
    Ok((StatusCode::CREATED, Json(json!({ "id": backend.add_fault(parse_body(&body)?)? }))))
}

async fn remove_fault(
    State(backend): State<Backend>,
    Path(id): Path<usize>,
) -> Result<StatusCode, ControlError> {
    match backend.with_cluster(|cluster| cluster.remove_fault(id)) {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(ControlError(StatusCode::NOT_FOUND, format!("there is no fault {id}"))),
    }
}

async fn add_files(
    State(backend): State<Backend>,
    body: Bytes,
) -> Result<StatusCode, ControlError> {
    backend.add_files(parse_body(&body)?)?;
    Ok(StatusCode::NO_CONTENT)
}

async fn queue_behavior(
    State(backend): State<Backend>,
    body: Bytes,
) -> Result<StatusCode, ControlError> {
    backend.queue_behavior(parse_body(&body)?);
    Ok(StatusCode::NO_CONTENT)
}

async fn get_time(State(backend): State<Backend>) -> Json<Value> {
    let (mode, speed) = match backend.get_time_mode() {
        Time::Virtual => ("virtual", None),
        Time::Polls => ("polls", None),
        Time::Manual => ("manual", None),
        Time::Wall(speed) => ("wall", Some(speed)),
    };
    let now = backend.with_cluster(|cluster| cluster.now());
    Json(json!({ "mode": mode, "speed": speed, "now_ms": now, "elapsed_ms": get_elapsed_ms(now) }))
}

fn get_elapsed_ms(time: Timestamp) -> u64 {
    millis(time - Timestamp::START)
}

async fn set_time(
    State(backend): State<Backend>,
    body: Bytes,
) -> Result<Json<Value>, ControlError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct TimeSetting {
        mode: String,
        speed: Option<f64>,
    }
    let TimeSetting { mode, speed } = parse_body(&body)?;
    backend.set_time(Time::named(&mode, speed)?)?;
    Ok(get_time(State(backend)).await)
}

async fn advance_time(
    State(backend): State<Backend>,
    body: Bytes,
) -> Result<Json<Value>, ControlError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Advance {
        by: Option<SimDuration>,
    }
    backend.advance(parse_body::<Advance>(&body)?.by.map(|span| span.0));
    Ok(get_time(State(backend)).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TraceQuery {
    #[serde(default)]
    from: usize,
}

#[derive(Serialize)]
struct EventRow<'a> {
    index: usize,
    at_ms: u64,
    actor: &'static str,
    text: String,
    call: Option<Call>,
    path: Option<&'a str>,
    fault: Option<FaultKind>,
}

async fn get_trace(State(backend): State<Backend>, Query(range): Query<TraceQuery>) -> Response {
    backend.with_cluster(|cluster| {
        let events = cluster.trace().events.iter().enumerate().skip(range.from);
        let rows = events.map(|(index, event)| EventRow {
            index,
            at_ms: get_elapsed_ms(event.at),
            actor: event.actor.role(),
            text: backend.get_aliases().normalize(&event.kind.to_string()).into(),
            call: event.call().map(|record| record.call),
            path: event.call().and_then(|record| Some(record.path.as_ref()?.path())),
            fault: event.call().and_then(|record| record.fault),
        });
        Json(rows.collect::<Vec<_>>()).into_response()
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct VerdictQuery {
    /// The status with which the program under test ended.
    exit: Option<i32>,
}

async fn get_verdict(
    State(backend): State<Backend>,
    Query(VerdictQuery { exit }): Query<VerdictQuery>,
) -> Response {
    let told = exit.map(|status| if status == 0 { Verdict::Success } else { Verdict::Failure });
    Json(backend.check_snapshot(told).report()).into_response()
}

async fn reset_cluster(State(backend): State<Backend>) -> StatusCode {
    drop(backend.reset());
    StatusCode::NO_CONTENT
}
