//! The ports to the ResourceManager, the application masters and the history server.

use std::sync::Arc;

use crate::cluster::operations::envelope::{Envelope, Request, Server};
use crate::cluster::operations::job::{
    GetCounters, GetDiagnostics, GetJobStatus, GetTaskEvents, GetTasks, KillJob, KillTaskAttempt,
};
use crate::cluster::operations::resource_manager::{
    Api, GetApplicationReport, GetNewApplication, KillApplication, Peer, SubmitApplication,
};
use crate::cluster::{Identity, JobEndpoint};
use crate::hadoop::{
    ApplicationId, ApplicationReport, Counters, JobId, JobStatus, Result, SubmissionContext,
    TaskAttemptId, TaskEvent, TaskKind, TaskReport, Text,
};
use crate::ports::{JobService, ResourceManager, async_trait};
use crate::sim::client_context::{ClientContext, Transport};

/// The connection of `caller` to `server`.
pub(super) struct SimConnection<S> {
    pub(super) cx: Arc<ClientContext>,
    pub(super) caller: Arc<Identity>,
    pub(super) server: S,
}

impl<S: Server> SimConnection<S> {
    fn dispatch<R: Request<S>>(&self, request: R) -> impl Future<Output = Result<R::Reply>> {
        let envelope = Envelope { server: self.server, caller: &self.caller, request };
        self.cx.dispatch(envelope, Transport::Rpc)
    }
}

#[async_trait]
impl ResourceManager for SimConnection<Peer> {
    async fn new_application(&self) -> Result<ApplicationId> {
        Ok(self.dispatch(GetNewApplication {}).await?.id)
    }

    async fn submit(&self, context: &Arc<SubmissionContext>) -> Result<()> {
        let (client, behavior) = (self.cx.client, self.cx.get_behavior(&context.name).clone());
        self.dispatch(SubmitApplication { client, context: context.clone(), behavior }).await
    }

    async fn report(&self, id: ApplicationId) -> Result<ApplicationReport> {
        self.dispatch(GetApplicationReport { id }).await
    }

    async fn kill(&self, id: ApplicationId) -> Result<bool> {
        let request = KillApplication { id, diagnostics: Text::default(), api: Api::Rpc };
        Ok(self.dispatch(request).await?.is_complete())
    }
}

#[async_trait]
impl JobService for SimConnection<JobEndpoint> {
    async fn job_report(&self, id: JobId) -> Result<Option<JobStatus>> {
        self.dispatch(GetJobStatus { id }).await
    }

    async fn task_events(&self, id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        self.dispatch(GetTaskEvents { id, from, max }).await
    }

    async fn task_diagnostics(&self, id: TaskAttemptId) -> Result<Vec<Text>> {
        self.dispatch(GetDiagnostics { id }).await
    }

    async fn task_reports(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>> {
        let tasks = self.dispatch(GetTasks { id, kind: Some(kind) }).await?;
        Ok(tasks.into_iter().map(|view| view.task).collect())
    }

    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>> {
        self.dispatch(GetCounters { id }).await
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        self.dispatch(KillJob { id }).await
    }

    async fn kill_task(&self, id: TaskAttemptId, fail: bool) -> Result<()> {
        self.dispatch(KillTaskAttempt { id, fail }).await
    }
}
