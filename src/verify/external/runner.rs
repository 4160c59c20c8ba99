//! A provider and its runners, on the other end of a connection.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::connection::Connection;
use super::wire::{self, Parsed};
use crate::client::input_paths;
use crate::hadoop::{
    Configuration, Counters, JobId, JobStatus, Path, Result, TaskAttemptId, TaskEvent, TaskKind,
    TaskReport, Text, Timestamp, Token, TokenFormat,
};
use crate::ports::{Provider, Runner, RunnerMetrics, Session, Submission, async_trait};
use crate::verify::Intent;

pub(super) struct ExternalProvider {
    pub(super) name: Text,
    pub(super) connection: Arc<Connection>,
}

#[async_trait]
impl Provider for ExternalProvider {
    fn name(&self) -> Text {
        self.name.clone()
    }

    async fn create(
        &self,
        _: &Session,
        address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        let params = json!({ "address": address, "conf": wire::encode_settings(conf) });
        let created: Option<wire::CreateResult> = self.connection.call("create", params).await?;
        let Some(created) = created else { return Ok(None) };
        for (key, value) in created.conf {
            match value {
                Some(value) => conf.set(&key, value),
                None => conf.unset(&key),
            }
        }
        let connection = self.connection.clone();
        Ok(created.runner.map(|handle| Arc::new(ExternalRunnerProxy { connection, handle }) as _))
    }
}

struct ExternalRunnerProxy {
    connection: Arc<Connection>,
    /// The program's identifier for this runner.
    handle: Value,
}

impl ExternalRunnerProxy {
    async fn call<T: DeserializeOwned>(&self, method: &str, mut params: Value) -> Result<T> {
        params["runner"] = self.handle.clone();
        self.connection.call(method, params).await
    }

    async fn call_for_unit(&self, method: &str, params: Value) -> Result<()> {
        self.call::<IgnoredAny>(method, params).await.map(drop)
    }

    async fn call_for_text<T>(&self, method: &str) -> Result<T>
    where
        Parsed<T>: DeserializeOwned,
    {
        self.call::<Parsed<T>>(method, json!({})).await.map(|it| it.0)
    }

    /// One value or null, which arrives as a `W`.
    async fn call_for_value<W: DeserializeOwned + Into<T>, T>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Option<T>> {
        Ok(self.call::<Option<W>>(method, params).await?.map(W::into))
    }

    /// A list or null, whose items arrive as `W`s.
    async fn call_for_list<W: DeserializeOwned + Into<T>, T>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Option<Vec<T>>> {
        let list = self.call::<Option<Vec<W>>>(method, params).await?;
        Ok(list.map(|list| list.into_iter().map(W::into).collect()))
    }
}

#[async_trait]
impl Runner for ExternalRunnerProxy {
    async fn system_dir(&self) -> Result<Path> {
        self.call_for_text("system_dir").await
    }

    async fn staging_dir(&self) -> Result<Path> {
        self.call_for_text("staging_dir").await
    }

    async fn new_job_id(&self) -> Result<JobId> {
        self.call_for_text("new_job_id").await
    }

    async fn queue_admins(&self, queue: &str) -> Result<Text> {
        self.call("queue_admins", json!({ "queue": queue })).await
    }

    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        let Submission { id, dir, conf, credentials } = submission;
        let params = json!({
            "job": id,
            "dir": dir,
            "intent": Intent::of(conf),
            "name": conf.get("mapreduce.job.name")?,
            "user": conf.get("mapreduce.job.user.name")?,
            "inputs": input_paths(conf)?,
            "output": conf.get("mapreduce.output.fileoutputformat.outputdir")?,
            "conf": wire::encode_settings(conf),
            "credentials": BASE64_STANDARD.encode(credentials.encode(TokenFormat::Writable)),
        });
        self.call_for_value::<wire::Status, _>("submit_job", params).await
    }

    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        self.call_for_value::<wire::Status, _>("job_status", json!({ "job": id })).await
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        self.call_for_unit("kill_job", json!({ "job": id })).await
    }

    async fn task_events(&self, id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        let params = json!({ "job": id, "from": from, "max": max });
        Ok(self.call_for_list::<wire::Event, _>("task_events", params).await?.unwrap_or_default())
    }

    async fn task_diagnostics(&self, attempt: TaskAttemptId) -> Result<Vec<Text>> {
        let params = json!({ "attempt": attempt });
        Ok(self.call_for_list::<Text, _>("task_diagnostics", params).await?.unwrap_or_default())
    }

    async fn task_reports(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>> {
        let params = json!({ "job": id, "kind": kind });
        Ok(self.call_for_list::<wire::Report, _>("task_reports", params).await?.unwrap_or_default())
    }

    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>> {
        type Groups = BTreeMap<Text, BTreeMap<Text, i64>>;
        let groups: Option<Groups> = self.call("counters", json!({ "job": id })).await?;
        let Some(groups) = groups else { return Ok(None) };
        let mut counters = Counters::default();
        for (group, values) in groups {
            values.into_iter().try_for_each(|(name, value)| counters.add(&group, &name, value))?;
        }
        Ok(Some(Arc::new(counters)))
    }

    async fn kill_task(&self, attempt: TaskAttemptId, fail: bool) -> Result<bool> {
        self.call("kill_task", json!({ "attempt": attempt, "fail": fail })).await
    }

    async fn set_priority(&self, id: JobId, priority: i32) -> Result<()> {
        self.call_for_unit("set_priority", json!({ "job": id, "priority": priority })).await
    }

    async fn all_jobs(&self) -> Result<Option<Vec<JobStatus>>> {
        self.call_for_list::<wire::Status, _>("all_jobs", json!({})).await
    }

    async fn queues(&self) -> Result<Option<Vec<Text>>> {
        self.call("queues", json!({})).await
    }

    async fn queue(&self, name: &str) -> Result<Option<Text>> {
        self.call("queue", json!({ "queue": name })).await
    }

    async fn metrics(&self) -> Result<Option<RunnerMetrics>> {
        self.call("metrics", json!({})).await
    }

    async fn delegation_token(&self, renewer: &str) -> Result<Option<Token>> {
        self.call_for_value::<wire::Token, _>("delegation_token", json!({ "renewer": renewer }))
            .await
    }

    async fn renew_token(&self, token: &Token) -> Result<Timestamp> {
        self.call("renew_token", json!({ "token": wire::encode_token(token) }))
            .await
            .map(wire::to_timestamp)
    }

    async fn cancel_token(&self, token: &Token) -> Result<()> {
        self.call_for_unit("cancel_token", json!({ "token": wire::encode_token(token) })).await
    }
}
