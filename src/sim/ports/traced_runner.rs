//! Wraps any provider's runner, so that its calls are traced and subject to faults.

use std::sync::Arc;

use crate::cluster::OpenCall;
use crate::engine::Staging;
use crate::engine::{CallOrigin, State};
use crate::fault::Reply;
use crate::hadoop::{
    Configuration, Counters, JobId, JobState, JobStatus, Path, Result, TaskAttemptId, TaskEvent,
    TaskKind, TaskReport, Text,
};
use crate::ports::{Provider, Runner, Session, Submission, async_trait};
use crate::sim::client_context::ClientContext;
use crate::trace::{Accepted, Actor, Call, CallRecord, Effect, EventKind};

pub(super) struct TracedProvider {
    pub(super) cx: Arc<ClientContext>,
    pub(super) inner: Arc<dyn Provider>,
}

#[async_trait]
impl Provider for TracedProvider {
    fn name(&self) -> Text {
        self.inner.name()
    }

    async fn create(
        &self,
        session: &Session,
        address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        let runner = self.inner.create(session, address, conf).await?;
        Ok(runner.map(|inner| Arc::new(TracedRunner { cx: self.cx.clone(), inner }) as _))
    }
}

struct TracedRunner {
    cx: Arc<ClientContext>,
    inner: Arc<dyn Runner>,
}

impl TracedRunner {
    fn call<T: Reply, F: Future<Output = Result<T>>>(
        &self,
        record: CallRecord,
        forward: impl FnOnce() -> F,
    ) -> impl Future<Output = Result<T>> {
        self.call_and_annotate(record, forward, |_, _| {})
    }

    /// `annotate` adds to the trace what a successful reply says.
    async fn call_and_annotate<T: Reply, F: Future<Output = Result<T>>>(
        &self,
        record: CallRecord,
        forward: impl FnOnce() -> F,
        annotate: impl FnOnce(&T, PendingCall<'_>),
    ) -> Result<T> {
        let cx = &*self.cx;
        let begun = cx.lock_state().map(|mut state| state.cluster.begin_call(cx.actor(), record));
        let Some(mut call) = begun else { return cx.halt().await };
        let perform = |call: OpenCall| async move {
            let result = forward().await;
            let state = &mut *cx.engine.lock_for_client(cx.client)?;
            Ok(result.inspect(|reply| annotate(reply, PendingCall { state, call: &call })))
        };
        let origin = CallOrigin { client: cx.client, timeout: None };
        if let Ok(result) = cx.engine.complete_call(origin, &mut call, perform).await {
            return result;
        }
        cx.halt().await
    }
}

struct PendingCall<'a> {
    state: &'a mut State,
    call: &'a OpenCall,
}

impl State {
    /// Records the state that a runner outside the cluster reports for its job.
    #[inline]
    pub(super) fn record_foreign_job_state(&mut self, id: JobId, reported: JobState) {
        if let Some((state, _)) =
            self.foreign_jobs.get_mut(&id).filter(|(state, _)| *state != reported)
        {
            *state = reported;
            self.cluster.record(Actor::Cluster, EventKind::Job(id, reported));
        }
    }

    /// Records that a runner outside the cluster has accepted a job.
    fn add_foreign_job(&mut self, actor: Actor, submission: &Submission, status: &JobStatus) {
        let Submission { id, dir, conf, credentials } = submission;
        if self.cluster.has_job(*id) || self.foreign_jobs.contains_key(id) {
            return;
        }
        self.foreign_jobs.insert(*id, (JobState::Prep, status.about.clone()));
        let accepted = Accepted {
            id: *id,
            about: status.about.clone(),
            dir: Some(self.cluster.resolve_path(dir, conf)),
            conf: Some(conf.clone()),
            credentials: credentials.clone(),
        };
        self.cluster.record(actor, EventKind::Accepted(Box::new(accepted)));
        self.record_foreign_job_state(*id, status.state);
    }
}

#[async_trait]
impl Runner for TracedRunner {
    async fn system_dir(&self) -> Result<Path> {
        self.call(CallRecord::new(Call::RunnerSystemDir), || self.inner.system_dir()).await
    }

    async fn staging_dir(&self) -> Result<Path> {
        self.call(CallRecord::new(Call::RunnerStagingDir), || self.inner.staging_dir()).await
    }

    async fn new_job_id(&self) -> Result<JobId> {
        let annotate = |id: &JobId, PendingCall { state, call }: PendingCall<'_>| {
            state.cluster.get_record(call).job = Some(*id)
        };
        self.call_and_annotate(
            CallRecord::new(Call::RunnerNewJobId),
            || self.inner.new_job_id(),
            annotate,
        )
        .await
    }

    async fn queue_admins(&self, queue: &str) -> Result<Text> {
        self.call(CallRecord::new(Call::RunnerQueueAdmins), || self.inner.queue_admins(queue)).await
    }

    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        let cx = &*self.cx;
        if cx.engine.keeps_staging {
            cx.with_state(|state| {
                let staging =
                    Staging::new(&state.cluster, submission, state.defined.get(&cx.client));
                state.staged.insert(submission.id, staging);
            })
            .await;
        }
        let annotate = |status: &Option<JobStatus>, PendingCall { state, .. }: PendingCall<'_>| {
            status.iter().for_each(|status| state.add_foreign_job(cx.actor(), submission, status));
        };
        let record = CallRecord::about(Call::RunnerSubmitJob, submission.id);
        self.call_and_annotate(record, || self.inner.submit_job(submission), annotate).await
    }

    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        let annotate = |status: &Option<JobStatus>,
                        PendingCall { state, call }: PendingCall<'_>| {
            if let Some(status) = status {
                state.cluster.get_record(call).effect = Effect::Reported(status.state);
                state.record_foreign_job_state(id, status.state);
            }
        };
        self.call_and_annotate(
            CallRecord::about(Call::RunnerJobStatus, id),
            || self.inner.job_status(id),
            annotate,
        )
        .await
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        self.call(CallRecord::about(Call::RunnerKillJob, id), || self.inner.kill_job(id)).await
    }

    async fn task_events(&self, id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        self.call(CallRecord::about(Call::RunnerTaskEvents, id), || {
            self.inner.task_events(id, from, max)
        })
        .await
    }

    async fn task_diagnostics(&self, attempt: TaskAttemptId) -> Result<Vec<Text>> {
        let record = CallRecord::about(Call::RunnerTaskDiagnostics, attempt.task.job);
        self.call(record, || self.inner.task_diagnostics(attempt)).await
    }

    async fn task_reports(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>> {
        self.call(CallRecord::about(Call::RunnerTaskReports, id), || {
            self.inner.task_reports(id, kind)
        })
        .await
    }

    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>> {
        self.call(CallRecord::about(Call::RunnerCounters, id), || self.inner.counters(id)).await
    }

    async fn kill_task(&self, attempt: TaskAttemptId, fail: bool) -> Result<bool> {
        let record = CallRecord::about(Call::RunnerKillTask, attempt.task.job);
        self.call(record, || self.inner.kill_task(attempt, fail)).await
    }
}
