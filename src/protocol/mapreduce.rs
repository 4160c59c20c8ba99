//! The messages of MRClientProtocol (application masters) and HSClientProtocol (the history server).

use super::macros::messages;
use super::yarn::{ApplicationId, AttemptId, ContainerId, Priority};
use crate::hadoop::{self, Error, Result, TaskKind};

pub(crate) const MASTER_PROTOCOL: &str = "org.apache.hadoop.mapreduce.v2.api.MRClientProtocolPB";
pub(crate) const HISTORY_PROTOCOL: &str = "org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB";

const MAP: i32 = 1;
const REDUCE: i32 = 2;

messages! {
    JobId {
        1 required message application: ApplicationId,
        2 required int32 sequence: i32,
    }
    TaskId {
        1 required message job: JobId,
        2 required int32 kind: i32,
        3 required int32 index: i32,
    }
    TaskAttemptId {
        1 required message task: TaskId,
        2 required int32 number: i32,
    }
    EventsRequest {
        1 required message job: JobId,
        2 required int32 from: i32,
        3 required int32 max: i32,
    }
    TasksRequest {
        1 required message job: JobId,
        2 required int32 kind: i32,
    }
    Diagnostics {
        1 repeated string lines: Vec<String>,
    }
    JobReport {
        1 required message id: JobId,
        2 required int32 state: i32,
        3 required float map_progress: f32,
        4 required float reduce_progress: f32,
        5 optional float cleanup_progress: Option<f32>,
        6 optional float setup_progress: Option<f32>,
        7 required int64 start_time: i64,
        8 required int64 finish_time: i64,
        9 required string user: String,
        10 required string name: String,
        11 optional string tracking_url: Option<String>,
        12 required string diagnostics: String,
        13 required string job_file: String,
        14 repeated message masters: Vec<MasterInfo>,
        15 required int64 submit_time: i64,
        16 required bool uber: bool,
        17 optional message priority: Option<Priority>,
        18 optional string history_file: Option<String>,
    }
    MasterInfo {
        1 required message attempt: AttemptId,
        2 required int64 start_time: i64,
        3 required message container: ContainerId,
        4 required string host: String,
        5 required int32 port: i32,
        6 required int32 http_port: i32,
    }
    TaskReport {
        1 required message id: TaskId,
        2 required int32 state: i32,
        3 required float progress: f32,
        4 required int64 start_time: i64,
        5 required int64 finish_time: i64,
        6 required message counters: Counters,
        7 repeated message running: Vec<TaskAttemptId>,
        8 optional message successful: Option<TaskAttemptId>,
        9 repeated string diagnostics: Vec<String>,
    }
    AttemptReport {
        1 required message id: TaskAttemptId,
        2 required int32 state: i32,
        3 required float progress: f32,
        4 required int64 start_time: i64,
        5 required int64 finish_time: i64,
        6 required message counters: Counters,
        7 required string diagnostics: String,
        8 required string status: String,
        9 optional int32 phase: Option<i32>,
        10 required int64 shuffle_finish_time: i64,
        11 optional int64 sort_finish_time: Option<i64>,
        12 optional string host: Option<String>,
        13 required int32 port: i32,
        14 required int32 http_port: i32,
        15 required message container: ContainerId,
    }
    TaskEvent {
        1 required message attempt: TaskAttemptId,
        2 required int32 status: i32,
        3 required string output_server: String,
        4 required int32 run_time_ms: i32,
        5 required int32 number: i32,
    }
    Counters {
        1 repeated message groups: Vec<GroupEntry>,
    }
    GroupEntry {
        1 required string name: String,
        2 required message group: Group,
    }
    Group {
        1 required string name: String,
        2 required string display_name: String,
        3 repeated message counters: Vec<CounterEntry>,
    }
    CounterEntry {
        1 required string name: String,
        2 required message counter: Counter,
    }
    Counter {
        1 required string name: String,
        2 required string display_name: String,
        3 required int64 value: i64,
    }
}

pub(crate) fn decode_task_kind(number: i32) -> Result<TaskKind> {
    match number {
        MAP => Ok(TaskKind::Map),
        REDUCE => Ok(TaskKind::Reduce),
        _ => Err(Error::illegal_argument(format!("Unknown task type {number}"))),
    }
}

/// The status line of a task attempt that has started.
pub(crate) fn get_task_status(kind: TaskKind) -> &'static str {
    ["map", "reduce > reduce"][kind as usize]
}

impl From<JobId> for hadoop::JobId {
    fn from(id: JobId) -> Self {
        hadoop::ApplicationId::from(id.application).into()
    }
}

impl From<hadoop::JobId> for JobId {
    fn from(id: hadoop::JobId) -> Self {
        let application = id.application().map(Into::into).unwrap_or_default();
        Self { application, sequence: id.sequence().cast_signed() }
    }
}

impl TaskId {
    pub(crate) fn into_id(self) -> Result<hadoop::TaskId> {
        let (job, index) = (self.job.into(), self.index.cast_unsigned());
        Ok(hadoop::TaskId { job, kind: decode_task_kind(self.kind)?, index })
    }
}

impl From<hadoop::TaskId> for TaskId {
    fn from(id: hadoop::TaskId) -> Self {
        let kind = if id.kind == TaskKind::Map { MAP } else { REDUCE };
        Self { job: id.job.into(), kind, index: id.index.cast_signed() }
    }
}

impl TaskAttemptId {
    pub(crate) fn into_id(self) -> Result<hadoop::TaskAttemptId> {
        Ok(hadoop::TaskAttemptId {
            task: self.task.into_id()?,
            number: self.number.cast_unsigned(),
        })
    }
}

impl From<hadoop::TaskAttemptId> for TaskAttemptId {
    fn from(id: hadoop::TaskAttemptId) -> Self {
        Self { task: id.task.into(), number: id.number.cast_signed() }
    }
}
