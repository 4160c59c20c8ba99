//! A master behind YARN's proxy, and the history server: the MapReduce REST API.

mod api;
mod events;
mod records;
mod rpc;

use std::sync::Arc;

use futures_util::future::try_join_all;
use reqwest::Method;
use serde_json::json;

use super::http::{MAX_CONCURRENT_REQUESTS, RequestBody, build_url};
use super::json::Json;
use super::response::NOT_FOUND;
use crate::hadoop::{
    Counters, Error, JobId, JobStatus, Result, TaskAttemptId, TaskEvent, TaskEventStatus, TaskKind,
    TaskReport, TaskState, Text, class,
};
use crate::ports::{JobService, async_trait};
pub(super) use api::JobApi;
pub(super) use events::EventLogs;

pub(super) struct RestJobService {
    pub(super) api: JobApi,
    pub(super) events: Arc<EventLogs>,
}

#[async_trait]
impl JobService for RestJobService {
    async fn job_report(&self, id: JobId) -> Result<Option<JobStatus>> {
        let tracking_url = match self.api.master {
            Some(_) => {
                build_url(&self.api.url, ["proxy", &id.format_with_prefix("application_"), ""])
            }
            None => build_url(&self.api.url, ["jobhistory", "job", &id.to_text()]),
        };
        let read = |json: Json<'_>| records::parse_job(id, json.get("job"), &tracking_url);
        match self.api.get(id, &[], read).await {
            Err(error) if error.is(NOT_FOUND) => Ok(None),
            status => status.map(Some),
        }
    }

    async fn task_events(&self, id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        self.events.read_page(&self.api, id, from as usize, max as usize).await
    }

    async fn task_diagnostics(&self, attempt: TaskAttemptId) -> Result<Vec<Text>> {
        Ok(Vec::from_iter(self.api.fetch_attempt(attempt).await?.diagnostics))
    }

    async fn task_reports(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>> {
        let mut tasks = self.api.fetch_tasks(id, kind).await?;
        let needs_attempts = |task: &&mut TaskReport| {
            matches!(task.state, TaskState::Running | TaskState::Failed)
                || records::was_retried(task)
        };
        let mut incomplete = Vec::from_iter(tasks.iter_mut().filter(needs_attempts));
        for group in incomplete.chunks_mut(MAX_CONCURRENT_REQUESTS) {
            let attempts =
                try_join_all(group.iter().map(|task| self.api.fetch_attempts(task.id))).await?;
            for (task, attempts) in group.iter_mut().zip(attempts) {
                task.running = attempts.iter().find(|it| it.is_running).map(|it| it.id);
                task.diagnostics = attempts.into_iter().filter_map(|it| it.diagnostics).collect();
            }
        }
        Ok(tasks)
    }

    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>> {
        let read = |json: Json<'_>| records::parse_counters(json.field("jobCounters")?);
        self.api.get(id, &["counters"], read).await.map(|counters| Some(Arc::new(counters)))
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        rpc::kill_job(self.api.get_master_address(id)?, &self.api.client.user, id).await
    }

    async fn kill_task(&self, attempt: TaskAttemptId, fail: bool) -> Result<()> {
        let master = self.api.get_master_address(attempt.task.job)?;
        // A master reports success for an attempt that has ended, and does nothing.
        let record = self.api.fetch_attempt(attempt).await?;
        // Only a kill of a succeeded map still has an effect: the map runs again.
        let is_irreversible = record.has_succeeded && (fail || attempt.task.kind != TaskKind::Map);
        if let Some(end) = record.failure.or(is_irreversible.then_some(TaskEventStatus::Succeeded))
        {
            let is_done =
                end == if fail { TaskEventStatus::Failed } else { TaskEventStatus::Killed };
            let ended = Error::new(class::ILLEGAL_STATE, format!("{attempt} has ended as {end}"));
            return if is_done { Ok(()) } else { Err(ended) };
        }
        if fail {
            return rpc::fail_attempt(master, &self.api.client.user, attempt).await;
        }
        let (task, name) = (attempt.task.to_string(), attempt.to_text());
        let (state, body) =
            (["tasks", &task, "attempts", &name, "state"], json!({ "state": "KILLED" }));
        let read = |json: Json<'_>| json.get("state").text().map(drop);
        self.api
            .call((Method::PUT, RequestBody::Json(&body)), (attempt.task.job, &state), None, read)
            .await
    }
}
