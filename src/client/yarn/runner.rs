//! The `Runner` implementation for YARN.

use std::sync::Arc;
use std::time::Duration;

use super::context;
use super::defaults::{LOGGER, default_file_system, queue_admins, staging_dir, system_dir};
use super::ipc::{self, Reply};
use super::router::Router;
use crate::client::errors::{get_application_id, wrap_yarn_exception};
use crate::client::hardened;
use crate::client::policy::{Policies, StatusPolicy};
use crate::hadoop::{
    ApplicationState, Configuration, Counters, Error, JobId, JobState, JobStatus, Key, Path,
    Result, TaskAttemptId, TaskEvent, TaskKind, TaskReport, Text,
};
use crate::log;
use crate::ports::{FileSystem, JobService, Runner, Session, Submission, async_trait};

const HARD_KILL_TIMEOUT: Key = Key::new("yarn.app.mapreduce.am.hard-kill-timeout-ms");
const KILL_POLL_INTERVAL: Duration = Duration::from_secs(1);

pub(in crate::client) struct YarnRunner {
    status_policy: StatusPolicy,
    router: Router,
    default_fs: Arc<dyn FileSystem>,
    staging_dir: Result<Path>,
    hard_kill_timeout: Result<Duration>,
}

impl YarnRunner {
    pub(in crate::client) fn new(
        session: &Session,
        policies: Policies,
        conf: &Configuration,
    ) -> Result<Self> {
        Ok(Self {
            status_policy: policies.status,
            router: Router::new(session, policies.retry, conf)?,
            default_fs: default_file_system(session, conf)?,
            staging_dir: staging_dir(conf, &session.user.name),
            hard_kill_timeout: ipc::read_millis(conf, HARD_KILL_TIMEOUT, 10_000),
        })
    }

    async fn get_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        let router = &self.router;
        let mut status = match self.status_policy {
            StatusPolicy::LatestReply => {
                router.query(id, move |service| service.job_report(id), Some).await?
            }
            StatusPolicy::Supervised => {
                Some(Box::pin(hardened::yarn::fetch_status(router, id)).await?)
            }
        };
        if let Some(status) = &mut status {
            router.fill_tracking_url(id, status);
        }
        Ok(status)
    }

    /// Sends `request` to the server for job `id`. If there is none, `fallback` builds the reply.
    async fn query<T>(
        &self,
        id: JobId,
        request: impl for<'a> Fn(&'a (dyn JobService + 'static)) -> Reply<'a, T>,
        fallback: fn(JobStatus) -> T,
    ) -> Result<T> {
        match self.status_policy {
            StatusPolicy::LatestReply => self.router.query(id, request, fallback).await,
            StatusPolicy::Supervised => {
                Box::pin(hardened::yarn::query(&self.router, id, request, fallback)).await
            }
        }
    }

    /// Asks the master to kill the job, and returns the last state seen before the hard-kill
    /// timeout.
    async fn ask_master_to_kill(&self, id: JobId) -> Result<Option<JobState>> {
        let clock = &self.router.session().clock;
        self.query(id, move |master| master.kill_job(id), drop).await?;
        let mut now = clock.now();
        let deadline = now + self.hard_kill_timeout.clone()?;
        let mut state = Some(JobState::Running);
        while now < deadline && state.is_some_and(|state| !state.is_final()) {
            clock.sleep(KILL_POLL_INTERVAL).await;
            // A clock that jumps backwards must not postpone the hard kill.
            now = clock.now().max(now + KILL_POLL_INTERVAL);
            state = self.get_status(id).await?.map(|status| status.state);
        }
        Ok(state)
    }
}

#[async_trait]
impl Runner for YarnRunner {
    async fn system_dir(&self) -> Result<Path> {
        system_dir()
    }

    async fn staging_dir(&self) -> Result<Path> {
        self.staging_dir.clone()
    }

    async fn new_job_id(&self) -> Result<JobId> {
        self.router.rm.new_application().await.map(JobId::from).map_err(wrap_yarn_exception)
    }

    async fn queue_admins(&self, _queue: &str) -> Result<Text> {
        Ok(queue_admins())
    }

    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        let rm = &self.router.rm;
        let context = Arc::new(context::build(&rm.session, &self.default_fs, submission).await?);
        rm.submit(&context).await.map_err(wrap_yarn_exception)?;
        let report = rm.report(context.id).await.map_err(wrap_yarn_exception)?;
        if matches!(report.state, ApplicationState::Failed | ApplicationState::Killed) {
            return Err(Error::io(format!("Failed to run job : {}", report.diagnostics)));
        }
        self.get_status(submission.id).await
    }

    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        self.get_status(id).await
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        let (rm, application) = (&self.router.rm, get_application_id(id)?);
        let is_supervised = self.status_policy == StatusPolicy::Supervised;
        let mut state = match self.get_status(id).await {
            Ok(status) => status.map(|status| status.state),
            // The ResourceManager can kill the application even if no status is available.
            Err(_) if is_supervised => Some(JobState::Prep),
            Err(error) => return Err(error),
        };
        if state == Some(JobState::Running) {
            match self.ask_master_to_kill(id).await {
                Ok(Some(last)) if last.is_final() => return Ok(()),
                // A master that cannot unregister reports RUNNING indefinitely, so drop the route
                // to it.
                Ok(_) if is_supervised => self.router.set_cached_route(id, None),
                Ok(last) => state = last,
                Err(error) => {
                    log!(
                        rm.session,
                        Debug,
                        LOGGER,
                        "Error when checking for application status: {error}"
                    );
                }
            }
        }
        if state.is_none()
            && rm.report(application).await.map_err(wrap_yarn_exception)?.state.is_final()
        {
            return Ok(());
        }
        rm.kill(application).await.map_err(wrap_yarn_exception)
    }

    async fn task_events(&self, id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        self.query(id, move |service| service.task_events(id, from, max), |_| Vec::new()).await
    }

    async fn task_diagnostics(&self, attempt: TaskAttemptId) -> Result<Vec<Text>> {
        let (id, blank) = (attempt.task.job, |_| vec![Text::default()]);
        self.query(id, move |service| service.task_diagnostics(attempt), blank).await
    }

    async fn task_reports(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>> {
        self.query(id, move |service| service.task_reports(id, kind), |_| Vec::new()).await
    }

    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>> {
        self.query(id, move |service| service.counters(id), |_| Some(Arc::default())).await
    }

    async fn kill_task(&self, attempt: TaskAttemptId, fail: bool) -> Result<bool> {
        let id = attempt.task.job;
        self.query(id, move |service| service.kill_task(attempt, fail), drop).await?;
        Ok(true)
    }
}
