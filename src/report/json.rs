//! A run as one JSON document.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};
use strum::VariantArray;

use crate::check::{Invariant, InvariantResult};
use crate::engine::{JobOutcome, Run, Staging};
use crate::fault::Fault;
use crate::hadoop::{
    Content, Counters, Error, FileStatus, JobId, JobState, Mode, Path, Text, Timestamp, millis,
};
use crate::trace::{Actor, Call, CallRecord, Event, FaultKind, Level, Outcome, Verdict};

/// The longest split file whose bytes are shown.
const MAX_HEX_BYTES: usize = 400;

/// A run in the shape of `mrsim run --json`. Serialize it.
#[derive(Serialize)]
pub struct RunReport<'a> {
    name: &'a str,
    seed: u64,
    hash: String,
    passed: bool,
    elapsed_ms: u64,
    jobs: Vec<JobRow<'a>>,
    violations: Vec<ViolationRow<'a>>,
    invariants: BTreeMap<&'static str, InvariantResult>,
    unmet: Vec<String>,
    unfired: Vec<&'a Fault>,
    #[serde(serialize_with = "serialize_calls")]
    calls: &'a Run,
    #[serde(serialize_with = "serialize_log")]
    log: &'a Run,
    files: Vec<String>,
}

#[derive(Serialize)]
struct JobRow<'a> {
    name: &'a str,
    id: Option<JobId>,
    submitted: bool,
    accepted: bool,
    state: Option<JobState>,
    told: Option<Verdict>,
    error: Option<ErrorRow<'a>>,
    counters: BTreeMap<Text, BTreeMap<Text, i64>>,
    splits: Vec<SplitRow<'a>>,
    staged: Vec<StagedRow<'a>>,
    conf: BTreeMap<&'a str, Option<&'a str>>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct ErrorRow<'a> {
    class: &'a str,
    message: &'a str,
    cause: Option<Box<ErrorRow<'a>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suppressed: Vec<ErrorRow<'a>>,
}

#[derive(Serialize)]
struct SplitRow<'a> {
    path: &'a Path,
    start: u64,
    length: u64,
    hosts: &'a [Text],
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct StagedRow<'a> {
    path: &'a str,
    mode: Mode,
    replication: u16,
    #[serde(skip_serializing_if = "crate::serde_support::is_default")]
    dir: bool,
    size: Option<u64>,
    sha256: Option<String>,
    hex: Option<String>,
}

#[derive(Serialize)]
struct ViolationRow<'a> {
    invariant: &'a str,
    message: &'a str,
    expected: bool,
    calls: Vec<CallRow<'a>>,
    /// The whole proof in words, with the events that are no calls.
    proof: Vec<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct CallRow<'a> {
    call: Call,
    path: Option<&'a str>,
    fs: Option<&'static str>,
    result: &'static str,
    fault: Option<FaultKind>,
    /// Left out for the client.
    by: Option<&'static str>,
    at_ms: u64,
}

#[derive(Serialize)]
struct LogRow {
    level: &'static str,
    logger: &'static str,
    message: String,
    at_ms: u64,
}

impl Run {
    /// The run in the shape of `mrsim run --json`.
    pub fn report(&self) -> RunReport<'_> {
        let events = &self.trace().events;
        let violations = self.violations().iter().map(|violation| {
            let proof = violation.events.iter().map(|index| &events[*index]);
            ViolationRow {
                invariant: &violation.invariant,
                message: &violation.message,
                expected: self.is_expected(violation),
                calls: proof
                    .clone()
                    .filter_map(|event| Some(build_call_row(event, event.call()?)))
                    .collect(),
                proof: proof.map(|event| self.describe_event(event)).collect(),
            }
        });
        RunReport {
            name: self.name(),
            seed: self.seed(),
            hash: self.hash(),
            passed: self.passed(),
            elapsed_ms: millis(self.elapsed()),
            jobs: self.jobs().iter().map(build_job_row).collect(),
            violations: violations.collect(),
            invariants: Invariant::VARIANTS
                .iter()
                .map(|it| (it.name(), self.get_invariant_result(*it)))
                .collect(),
            unmet: self.unmet(),
            unfired: self.unfired().collect(),
            calls: self,
            log: self,
            files: self.cluster().hdfs().paths(),
        }
    }
}

fn get_elapsed_ms(event: &Event) -> u64 {
    millis(event.at - Timestamp::START)
}

fn serialize_calls<S: Serializer>(run: &&Run, serializer: S) -> Result<S::Ok, S::Error> {
    serializer
        .collect_seq(run.trace().calls().map(|(_, event, record)| build_call_row(event, record)))
}

fn serialize_log<S: Serializer>(run: &&Run, serializer: S) -> Result<S::Ok, S::Error> {
    let visible_lines = run.trace().log().filter(|(_, line)| line.level >= Level::Info);
    serializer.collect_seq(visible_lines.map(|(event, line)| LogRow {
        level: line.level.into(),
        logger: line.logger,
        message: line.to_string(),
        at_ms: get_elapsed_ms(event),
    }))
}

fn build_call_row<'a>(event: &Event, record: &'a CallRecord) -> CallRow<'a> {
    let is_injected = record.fault.is_some_and(|kind| kind != FaultKind::Delay);
    CallRow {
        call: record.call,
        path: record.path.as_ref().map(Path::path),
        fs: record.local.then_some("local"),
        result: match &record.outcome {
            Outcome::Ok => "ok",
            Outcome::NoReply => "no-reply",
            outcome if outcome.is_not_found() && !is_injected => "missing",
            _ => "error",
        },
        fault: record.fault,
        by: (!matches!(event.actor, Actor::Client(_))).then(|| event.actor.role()),
        at_ms: get_elapsed_ms(event),
    }
}

fn build_job_row(job: &JobOutcome) -> JobRow<'_> {
    let staging = job.staging.as_ref();
    let splits = staging.and_then(Staging::splits).into_iter().flat_map(|splits| splits.iter());
    let files = staging.into_iter().flat_map(|it| it.files.iter().map(|file| (&it.dir, file)));
    let mut staged = Vec::from_iter(
        files.map(|(dir, (status, content))| build_staged_row(dir, status, content.as_ref())),
    );
    staged.sort_by_key(|row| row.path);
    let changes = staging.into_iter().flat_map(|staging| &staging.conf_changes);
    JobRow {
        name: &job.name,
        id: job.id,
        submitted: job.submitted,
        accepted: job.accepted,
        state: job.state,
        told: job.told,
        error: job.error.as_ref().map(build_error_row),
        counters: job.counters.as_deref().map(to_counter_map).unwrap_or_default(),
        splits: splits
            .map(|split| SplitRow {
                path: &split.path,
                start: split.start,
                length: split.length,
                hosts: &split.hosts,
            })
            .collect(),
        staged,
        conf: changes.map(|(key, value)| (key.as_str(), value.as_deref())).collect(),
    }
}

/// The values of `counters`, by group and name.
pub(crate) fn to_counter_map(counters: &Counters) -> BTreeMap<Text, BTreeMap<Text, i64>> {
    let groups = counters.groups().into_iter();
    groups
        .map(|it| (it.name, it.counters.into_iter().map(|it| (it.name, it.value)).collect()))
        .collect()
}

fn build_error_row(error: &Error) -> ErrorRow<'_> {
    ErrorRow {
        class: error.class(),
        message: error.message(),
        cause: error.cause().map(|cause| Box::new(build_error_row(cause))),
        suppressed: error.suppressed().iter().map(build_error_row).collect(),
    }
}

fn build_staged_row<'a>(
    dir: &Path,
    status: &'a FileStatus,
    content: Option<&Content>,
) -> StagedRow<'a> {
    let path = status.path.path()[dir.path().len()..].trim_start_matches('/');
    let split_file = content.filter(|_| Staging::SPLIT_FILES.contains(&path));
    let bytes = split_file.and_then(|content| content.to_bytes().ok());
    StagedRow {
        path,
        mode: status.mode,
        replication: status.replication,
        dir: status.is_dir,
        size: (!status.is_dir && path != "job.xml").then_some(status.size),
        sha256: bytes.as_ref().map(|bytes| hex::encode(Sha256::digest(bytes))),
        hex: bytes.filter(|bytes| bytes.len() <= MAX_HEX_BYTES).map(hex::encode),
    }
}
