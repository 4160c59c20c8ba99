//! The MapReduce API's tasks and attempts.

use serde_json::{Value, json};

use super::error::{RestError, RestResult};
use super::jobs::{JobApi, reject_id};
use super::json::{get_elapsed_ms, merge_objects, to_percent};
use super::request::{KILLED, reject_target_state};
use crate::cluster::operations::envelope::Request;
use crate::cluster::operations::job::{
    GetTask, GetTaskAttempt, GetTasks, JobReply, KillTaskAttempt,
};
use crate::cluster::{JobEndpoint, TaskAttemptReport};
use crate::hadoop::{
    JobId, Reason, TaskAttemptId, TaskId, TaskKind, TaskReport, TaskState, Timestamp,
};
use crate::protocol::mapreduce::get_task_status;
use crate::protocol::rest::Update;
use crate::serve::addresses::RACK;
use crate::serve::nodes::format_node_http_address;

impl JobApi<'_> {
    pub(super) async fn route_tasks(
        &self,
        method: &str,
        job: JobId,
        path: &[&str],
    ) -> RestResult<Value> {
        let (task, rest) = match (method, path) {
            ("GET", []) => return self.list_tasks(job).await,
            (_, [task, rest @ ..]) => (task.parse::<TaskId>().map_err(reject_id)?, rest),
            _ => return Err(self.http.to_unsupported_error()),
        };
        if task.job != job {
            return Err(task_not_found(task));
        }
        let attempt = |text: &str| match text.parse::<TaskAttemptId>().map_err(reject_id)? {
            attempt if attempt.task == task => Ok(attempt),
            other => Err(attempt_not_found(other)),
        };
        match (method, rest) {
            ("GET", []) => {
                let reply = self.dispatch_for_task(task, GetTask { id: task }).await?;
                Ok(json!({ "task": self.encode_task(&reply.value.task, reply.now) }))
            }
            ("GET", ["attempts"]) => self.get_attempts(task).await,
            ("GET", ["attempts", id]) => {
                Ok(json!({ "taskAttempt": self.get_attempt(attempt(id)?).await? }))
            }
            ("GET", ["attempts", id, "state"]) if !self.is_history() => {
                Ok(json!({ "state": self.get_attempt(attempt(id)?).await?["state"] }))
            }
            ("PUT", ["attempts", id, "state"]) => self.set_state(attempt(id)?).await,
            _ => Err(self.http.to_unsupported_error()),
        }
    }

    async fn list_tasks(&self, job: JobId) -> RestResult<Value> {
        let kind = match self.http.query.get("type") {
            None => None,
            Some("m") => Some(TaskKind::Map),
            Some("r") => Some(TaskKind::Reduce),
            Some(_) => return Err(RestError::bad_request("tasktype must be either m or r")),
        };
        let reply = self.dispatch(job, GetTasks { id: job, kind }).await?;
        let tasks: Value =
            reply.value.iter().map(|it| self.encode_task(&it.task, reply.now)).collect();
        Ok(json!({ "tasks": { "task": tasks } }))
    }

    async fn get_attempts(&self, id: TaskId) -> RestResult<Value> {
        let reply = self.dispatch_for_task(id, GetTask { id }).await?;
        let attempts: Value =
            reply.value.attempts.iter().map(|it| encode_attempt(it, reply.now)).collect();
        Ok(json!({ "taskAttempts": { "taskAttempt": attempts } }))
    }

    async fn get_attempt(&self, id: TaskAttemptId) -> RestResult<Value> {
        let reply = self.dispatch_for_attempt(id, GetTaskAttempt { id }).await?;
        Ok(encode_attempt(&reply.value, reply.now))
    }

    async fn set_state(&self, id: TaskAttemptId) -> RestResult<Value> {
        let target = self.http.parse_body::<Update>()?.state.0;
        if target == KILLED {
            self.dispatch_for_attempt(id, KillTaskAttempt { id, fail: false }).await?;
        } else if self.get_attempt(id).await?["state"] != *target {
            return Err(reject_target_state());
        }
        Ok(json!({ "state": target }))
    }

    async fn dispatch_for_task<R: Request<JobEndpoint>>(
        &self,
        id: TaskId,
        request: R,
    ) -> RestResult<JobReply<R::Reply>> {
        self.dispatch(id.job, request).await.map_err(|failure| match failure.reason() {
            Some(Reason::UnknownTask) => task_not_found(id),
            _ => failure,
        })
    }

    async fn dispatch_for_attempt<R: Request<JobEndpoint>>(
        &self,
        id: TaskAttemptId,
        request: R,
    ) -> RestResult<JobReply<R::Reply>> {
        self.dispatch_for_task(id.task, request).await.map_err(|failure| match failure.reason() {
            Some(Reason::UnknownTaskAttempt) => attempt_not_found(id),
            _ => failure,
        })
    }

    fn encode_task(&self, report: &TaskReport, now: Timestamp) -> Value {
        let status = match report.state {
            TaskState::Pending => "NEW",
            _ => get_task_status(report.id.kind),
        };
        json!({
            "id": report.id, "type": get_type_name(report.id.kind), "state": get_state_name(report.state),
            "progress": to_percent(report.progress), "status": (!self.is_history()).then_some(status),
            "successfulAttempt": report.successful.map(TaskAttemptId::to_text).unwrap_or_default(),
            "startTime": report.start_time, "finishTime": report.finish_time,
            "elapsedTime": get_elapsed_ms(report.start_time, report.finish_time, now),
        })
    }
}

fn task_not_found(id: TaskId) -> RestError {
    RestError::not_found(format!("task not found with id {id}"))
}

fn attempt_not_found(id: TaskAttemptId) -> RestError {
    RestError::not_found(format!("Error getting info on task attempt id {id}"))
}

fn encode_attempt(report: &TaskAttemptReport, now: Timestamp) -> Value {
    let TaskAttemptReport { id, start_time, finish_time, .. } = report;
    let (kind, millis) = (id.task.kind, get_elapsed_ms(*start_time, *finish_time, now));
    let application = id.task.job.application();
    let fields = json!({
        "id": id, "type": get_type_name(kind), "state": get_state_name(report.state),
        "status": get_task_status(kind), "progress": to_percent(report.progress),
        "diagnostics": report.diagnostics, "rack": RACK,
        "nodeHttpAddress": report.node.as_deref().map(format_node_http_address),
        "assignedContainerId":
            application.map(|it| it.container(report.master_attempt, report.container.into())),
        "startTime": start_time, "finishTime": finish_time, "elapsedTime": millis,
    });
    // Shuffling and merging take no time here.
    let shuffle = (kind == TaskKind::Reduce).then(|| {
        json!({
            "shuffleFinishTime": start_time, "mergeFinishTime": start_time,
            "elapsedShuffleTime": 0, "elapsedMergeTime": 0, "elapsedReduceTime": millis,
        })
    });
    merge_objects([fields].into_iter().chain(shuffle))
}

fn get_type_name(kind: TaskKind) -> &'static str {
    ["MAP", "REDUCE"][kind as usize]
}

fn get_state_name(state: TaskState) -> &'static str {
    match state {
        TaskState::Pending => "SCHEDULED",
        TaskState::Running => "RUNNING",
        TaskState::Complete => "SUCCEEDED",
        TaskState::Killed => KILLED,
        TaskState::Failed => "FAILED",
    }
}
