//! The codec of MRClientProtocol (application masters) and HSClientProtocol (the history server).

use parking_lot::Mutex;

use super::connection::{Connection, RpcResult};
use crate::cluster::JobEndpoint;
use crate::cluster::operations::envelope::Request;
use crate::cluster::operations::job::{
    GetCounters, GetDiagnostics, GetJob, GetTask, GetTaskAttempt, GetTaskEvents, GetTasks, KillJob,
    KillTask, KillTaskAttempt,
};
use crate::cluster::operations::service_token::TokenServer;
use crate::hadoop::{self, Error, Map};
use crate::protocol::mapreduce::{
    AttemptReport, Counters, Diagnostics, EventsRequest, HISTORY_PROTOCOL, JobId, JobReport,
    MASTER_PROTOCOL, TaskAttemptId, TaskEvent, TaskId, TaskReport, TasksRequest, decode_task_kind,
};
use crate::protocol::yarn::{Many, Maybe, One};
use crate::serve::Backend;
use crate::serve::ipc::{Failure, Handler, Response, Rpc, methods};

/// One connection to the port of all masters, or to that of the history server.
pub(in crate::serve) struct JobHandler {
    backend: Backend,
    /// For each job, the master that was current at the connection's first request. A later
    /// attempt's master is another process, and needs a new connection. `None` on the history
    /// server.
    masters: Option<Mutex<Map<hadoop::JobId, JobEndpoint>>>,
}

impl JobHandler {
    pub(in crate::serve) fn for_masters(backend: Backend) -> Self {
        Self { backend, masters: Some(Mutex::default()) }
    }

    pub(in crate::serve) fn for_history(backend: Backend) -> Self {
        Self { backend, masters: None }
    }

    fn is_history(&self) -> bool {
        self.masters.is_none()
    }

    fn select_server(&self, job: hadoop::JobId) -> JobEndpoint {
        let Some(masters) = &self.masters else { return JobEndpoint::History };
        *masters
            .lock()
            .entry(job)
            .or_insert_with(|| self.backend.with_cluster(|it| it.get_master_endpoint(job)))
    }
}

impl Handler for JobHandler {
    async fn handle(&self, rpc: &Rpc) -> Response {
        let is_history = self.is_history();
        rpc.expect_protocol(if is_history { HISTORY_PROTOCOL } else { MASTER_PROTOCOL })?;
        let connection = Connection::new(&self.backend, rpc, self);
        connection.caller.authorize().map_err(Failure::Unauthorized)?;
        match rpc.method.strip_suffix("DelegationToken") {
            Some(_) if is_history => {
                Connection::new(&self.backend, rpc, TokenServer::History).handle(rpc).await
            }
            Some(verb @ ("get" | "renew" | "cancel")) => {
                let verb = if verb == "get" { "issue" } else { verb };
                Err(Error::io(format!("MR AM not authorized to {verb} delegation token")).into())
            }
            _ => methods!(rpc, connection, {
                "getJobReport" => get_job,
                "getCounters" => get_counters,
                "getTaskAttemptCompletionEvents" => get_task_events,
                "getDiagnostics" => get_diagnostics,
                "getTaskReports" => get_tasks,
                "getTaskReport" => get_task,
                "getTaskAttemptReport" => get_task_attempt,
                "killJob" => kill_job,
                "killTask" => kill_task,
                "killTaskAttempt" => kill_task_attempt,
                "failTaskAttempt" => fail_task_attempt,
            }),
        }
    }
}

impl Connection<'_, &JobHandler> {
    async fn dispatch_for<R: Request<JobEndpoint>>(
        &self,
        job: hadoop::JobId,
        request: R,
    ) -> RpcResult<R::Reply> {
        self.dispatch_to(self.server.select_server(job), request).await
    }

    async fn get_job(&self, One(id): One<JobId>) -> RpcResult<Maybe<JobReport>> {
        let id = id.into();
        let job = self.dispatch_for(id, GetJob { id }).await?;
        let history = self.backend.addresses().history_http;
        let history_url =
            self.server.is_history().then(|| format!("http://{history}/jobhistory/job/{id}"));
        Ok(Maybe(job.map(|job| JobReport::new(&job, history_url))))
    }

    async fn get_counters(&self, One(id): One<JobId>) -> RpcResult<Maybe<Counters>> {
        let id = id.into();
        Ok(Maybe(self.dispatch_for(id, GetCounters { id }).await?.as_deref().map(Counters::from)))
    }

    async fn get_task_events(&self, request: EventsRequest) -> RpcResult<Many<TaskEvent>> {
        let (id, first) = (request.job.into(), request.from.max(0));
        let (from, max) = (first.cast_unsigned(), request.max.max(0).cast_unsigned());
        let events = self.dispatch_for(id, GetTaskEvents { id, from, max }).await?;
        Ok(events.into_iter().zip(first..).map(|(it, index)| TaskEvent::new(index, it)).collect())
    }

    async fn get_diagnostics(&self, One(id): One<TaskAttemptId>) -> RpcResult<Diagnostics> {
        let id = id.into_id()?;
        let lines = self.dispatch_for(id.task.job, GetDiagnostics { id }).await?;
        Ok(Diagnostics { lines: lines.into_iter().map(Into::into).collect() })
    }

    async fn get_tasks(&self, request: TasksRequest) -> RpcResult<Many<TaskReport>> {
        let (id, kind) = (request.job.into(), Some(decode_task_kind(request.kind)?));
        let tasks = self.dispatch_for(id, GetTasks { id, kind }).await?;
        Ok(tasks.into_iter().map(|it| TaskReport::new(it, self.server.is_history())).collect())
    }

    async fn get_task(&self, One(id): One<TaskId>) -> RpcResult<One<TaskReport>> {
        let id = id.into_id()?;
        let task = self.dispatch_for(id.job, GetTask { id }).await?;
        Ok(One(TaskReport::new(task, self.server.is_history())))
    }

    async fn get_task_attempt(&self, One(id): One<TaskAttemptId>) -> RpcResult<One<AttemptReport>> {
        let id = id.into_id()?;
        let attempt = self.dispatch_for(id.task.job, GetTaskAttempt { id }).await?;
        Ok(One(AttemptReport::new(attempt, self.server.is_history())))
    }

    async fn kill_job(&self, One(id): One<JobId>) -> RpcResult<()> {
        let id = id.into();
        self.dispatch_for(id, KillJob { id }).await
    }

    async fn kill_task(&self, One(id): One<TaskId>) -> RpcResult<()> {
        let id = id.into_id()?;
        self.dispatch_for(id.job, KillTask { id }).await
    }

    async fn kill_task_attempt(&self, One(id): One<TaskAttemptId>) -> RpcResult<()> {
        let id = id.into_id()?;
        self.dispatch_for(id.task.job, KillTaskAttempt { id, fail: false }).await
    }

    async fn fail_task_attempt(&self, One(id): One<TaskAttemptId>) -> RpcResult<()> {
        let id = id.into_id()?;
        self.dispatch_for(id.task.job, KillTaskAttempt { id, fail: true }).await
    }
}
