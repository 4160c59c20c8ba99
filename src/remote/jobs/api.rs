//! Requests to the MapReduce REST API of one server.

use reqwest::{Method, Url};

use super::records::{self, Attempt};
use crate::hadoop::{
    Error, JobId, Result, TaskAttemptId, TaskId, TaskKind, TaskReport, Text, class,
};
use crate::remote::http::{HttpClient, RequestBody, build_url};
use crate::remote::json::Json;
use crate::remote::response::NOT_FOUND;

pub(in crate::remote) struct JobApi {
    pub(in crate::remote) client: HttpClient,
    /// The URL of the web proxy or of the history server.
    pub(in crate::remote) url: Url,
    /// The master's RPC address, for the calls that its REST API lacks. `None` for the history server.
    pub(in crate::remote) master: Option<Text>,
}

impl JobApi {
    pub(super) async fn call<T>(
        &self,
        (method, body): (Method, RequestBody<'_>),
        (id, segments): (JobId, &[&str]),
        query: Option<&str>,
        read: impl FnOnce(Json<'_>) -> Option<T>,
    ) -> Result<T> {
        let (application, job) = (id.format_with_prefix("application_"), id.to_text());
        let api: &[&str] = match self.master {
            Some(_) => &["proxy", &application, "ws", "v1", "mapreduce", "jobs", &job],
            None => &["ws", "v1", "history", "mapreduce", "jobs", &job],
        };
        let mut url = build_url(&self.url, api.iter().chain(segments).copied());
        url.set_query(query);
        // Once the master has exited, the proxy redirects to HTML pages.
        let should_follow =
            |target: &Url| self.master.is_none() || target.path().starts_with("/proxy/");
        let response = self.client.send_while(&method, url, body, should_follow).await?;
        if response.get_redirect()?.is_some() {
            return Err(Error::io(format!("The master of {id} is no longer running")));
        }
        response.read(read).await
    }

    pub(super) async fn get<T>(
        &self,
        id: JobId,
        segments: &[&str],
        read: impl FnOnce(Json<'_>) -> Option<T>,
    ) -> Result<T> {
        self.call((Method::GET, RequestBody::Empty), (id, segments), None, read).await
    }

    /// Omits `running` and `diagnostics`, which need a request for each task.
    pub(super) async fn fetch_tasks(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>> {
        let query = format!("type={}", kind.letter());
        let read = |json: Json<'_>| {
            json.field("tasks")?.get("task").items().map(records::parse_task).collect()
        };
        let tasks =
            self.call((Method::GET, RequestBody::Empty), (id, &["tasks"]), Some(&query), read);
        let mut tasks: Vec<TaskReport> = tasks.await?;
        tasks.sort_by_key(|task| task.id);
        Ok(tasks)
    }

    pub(super) async fn fetch_attempts(&self, task: TaskId) -> Result<Vec<Attempt>> {
        let read = |json: Json<'_>| {
            let attempts = json.field("taskAttempts")?.get("taskAttempt");
            attempts.items().map(records::parse_attempt).collect()
        };
        let mut attempts: Vec<Attempt> =
            self.get(task.job, &["tasks", &task.to_string(), "attempts"], read).await?;
        attempts.sort_by_key(|attempt| attempt.id);
        Ok(attempts)
    }

    pub(super) async fn fetch_attempt(&self, id: TaskAttemptId) -> Result<Attempt> {
        let mut attempts = self.fetch_attempts(id.task).await.map_err(|error| {
            if error.is(NOT_FOUND) && error.mentions("task") { error.definite() } else { error }
        })?;
        attempts.retain(|attempt| attempt.id == id);
        attempts.pop().ok_or_else(|| Error::io(format!("Unknown TaskAttempt {id}")).definite())
    }

    pub(super) fn get_master_address(&self, id: JobId) -> Result<&str> {
        let ended = || Error::new(class::ILLEGAL_STATE, format!("{id} has ended"));
        self.master.as_deref().ok_or_else(ended)
    }
}
