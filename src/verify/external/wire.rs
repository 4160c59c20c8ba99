//! The values of the protocol, as JSON.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use crate::hadoop::{
    self, Configuration, Error, JobId, JobMetadata, JobState, JobStatus, Secret, TaskAttemptId,
    TaskEventStatus, TaskId, TaskState, Text, Timestamp, class,
};
use crate::verify::environment::FRAMEWORK;

pub(super) const VERSION: u32 = 1;

/// The keys of `conf` that differ from Hadoop's defaults, and always the framework name.
pub(super) fn encode_settings(conf: &Configuration) -> BTreeMap<Text, Option<Text>> {
    let mut settings = conf.changes_since(&Configuration::new());
    settings.insert(FRAMEWORK.into(), conf.raw(FRAMEWORK).map(Text::from));
    settings
}

/// Parses `line` as the reply to request `id`. The outer error means that it is malformed.
pub(super) fn parse_reply<T: DeserializeOwned>(
    line: &[u8],
    id: u64,
) -> Result<hadoop::Result<T>, String> {
    let mut reply: Map<String, Value> =
        serde_json::from_slice(line).map_err(|reason| format!("not a JSON object ({reason})"))?;
    if reply.get("id") != Some(&id.into()) {
        return Err(format!("not the reply to request {id}"));
    }
    match (reply.remove("error").filter(|error| !error.is_null()), reply.remove("result")) {
        (Some(error), _) => (Exception::deserialize(error).map(|exception| Err(exception.into())))
            .map_err(|reason| format!("a malformed `error` ({reason})")),
        (None, Some(result)) => T::deserialize(result)
            .map(Ok)
            .map_err(|reason| format!("a malformed `result` ({reason})")),
        (None, None) => Err("neither `result` nor `error`".into()),
    }
}

#[derive(Deserialize)]
struct Exception {
    class: Option<Text>,
    message: Option<String>,
    cause: Option<Box<Exception>>,
}

impl From<Exception> for Error {
    fn from(Exception { class, message, cause }: Exception) -> Self {
        let error = Self::new(class.unwrap_or(class::IO.into()), message.unwrap_or_default());
        cause.into_iter().fold(error, |error, cause| error.caused_by((*cause).into()))
    }
}

/// A value that is parsed from a JSON string, such as an id or a path.
pub(super) struct Parsed<T>(pub(super) T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        text.parse().map(Self).map_err(|reason| de::Error::custom(format!("{text:?}: {reason}")))
    }
}

#[derive(Default, Deserialize)]
pub(super) struct Hello {
    pub(super) protocol: u32,
    #[serde(default)]
    pub(super) name: Text,
    #[serde(default)]
    pub(super) framework: Text,
    #[serde(default)]
    pub(super) job_conf: BTreeMap<Text, Text>,
}

#[derive(Deserialize)]
pub(super) struct CreateResult {
    pub(super) runner: Option<Value>,
    #[serde(default)]
    pub(super) conf: BTreeMap<Text, Option<Text>>,
}

#[derive(Deserialize)]
pub(super) struct Status {
    job: Parsed<JobId>,
    state: JobState,
    map_progress: Option<Progress>,
    reduce_progress: Option<Progress>,
    failure_info: Option<Text>,
    start_time: Option<i64>,
    finish_time: Option<i64>,
    name: Option<Text>,
    user: Option<Text>,
    queue: Option<Text>,
    tracking_url: Option<Text>,
}

/// JSON has no number for `NaN` or `Infinity`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number")]
enum Progress {
    Number(f32),
    Named(Parsed<f32>),
}

fn to_fraction(given: Option<Progress>) -> f32 {
    given.map_or(0.0, |(Progress::Number(value) | Progress::Named(Parsed(value)))| value)
}

/// Hadoop uses both 0 and -1 for a time that is not set.
pub(super) fn to_timestamp(millis: Option<i64>) -> Timestamp {
    Timestamp(millis.unwrap_or(0).max(0).cast_unsigned())
}

impl From<Status> for JobStatus {
    fn from(status: Status) -> Self {
        let [name, user, queue, tracking_url] =
            [status.name, status.user, status.queue, status.tracking_url]
                .map(Option::unwrap_or_default);
        Self {
            map_progress: to_fraction(status.map_progress),
            reduce_progress: to_fraction(status.reduce_progress),
            failure_info: status.failure_info.unwrap_or_default(),
            start_time: to_timestamp(status.start_time),
            finish_time: to_timestamp(status.finish_time),
            ..Self::new(
                status.job.0,
                status.state,
                Arc::new(JobMetadata { name, user, queue, tracking_url }),
            )
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Event {
    attempt: Parsed<TaskAttemptId>,
    status: Parsed<TaskEventStatus>,
}

impl From<Event> for hadoop::TaskEvent {
    fn from(event: Event) -> Self {
        Self { attempt: event.attempt.0, status: event.status.0, run_time_ms: 0 }
    }
}

#[derive(Deserialize)]
pub(super) struct Report {
    task: Parsed<TaskId>,
    state: Parsed<TaskState>,
    running: Option<Parsed<TaskAttemptId>>,
}

impl From<Report> for hadoop::TaskReport {
    fn from(report: Report) -> Self {
        Self {
            id: report.task.0,
            state: report.state.0,
            running: report.running.map(|attempt| attempt.0),
            progress: 0.0,
            start_time: Timestamp(0),
            finish_time: Timestamp(0),
            successful: None,
            diagnostics: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Token {
    kind: Text,
    #[serde(default)]
    service: Text,
    identifier: Parsed<Base64>,
    password: Parsed<Base64>,
}

struct Base64(Vec<u8>);

impl FromStr for Base64 {
    type Err = base64::DecodeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

impl From<Token> for hadoop::Token {
    fn from(Token { kind, service, identifier, password }: Token) -> Self {
        let password = Secret::supplied(&password.0.0);
        Self { kind, service, identifier: identifier.0.0.into(), password }
    }
}

pub(super) fn encode_token(token: &hadoop::Token) -> Value {
    json!({
        "kind": token.kind,
        "service": token.service,
        "identifier": BASE64_STANDARD.encode(&token.identifier),
        "password": BASE64_STANDARD.encode(token.password.expose()),
    })
}
