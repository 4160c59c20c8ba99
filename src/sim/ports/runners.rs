//! The local runner, and the stub runner of `submit_only`, which accepts jobs and runs none.

use std::sync::Arc;

use crate::client::{YarnProvider, yarn};
use crate::cluster::{Identity, JobCommand, JobEndpoint, LOCAL_RANDOM, format_tracking_url};
use crate::hadoop::{
    Configuration, Counters, Error, JobId, JobMetadata, JobState, JobStatus, Path, Result, Text,
    class,
};
use crate::ports::{Provider, Runner, Session, Submission, async_trait};
use crate::sim::client_context::ClientContext;

fn get_job_name(submission: &Submission) -> Result<Text> {
    submission.conf.get_or("mapreduce.job.name", "")
}

/// Runs jobs inside the client, on the cluster's job model.
pub(super) struct LocalRunner {
    cx: Arc<ClientContext>,
    identity: Arc<Identity>,
    system_dir: Result<Path>,
    staging_dir: Result<Path>,
}

impl LocalRunner {
    /// Creates the local runner or, under `submit_only`, a stub with the same directories and ids.
    pub(super) fn connect(
        cx: Arc<ClientContext>,
        identity: Arc<Identity>,
        conf: &Configuration,
    ) -> Result<Arc<dyn Runner>> {
        let root = cx.engine.plan.initial_state.local.root();
        let home = root.child("home").child(&identity.caller.user);
        let resolve_local_path = |key: &str, default: &str| {
            Ok(Path::parse(&conf.get_or(key, default)?)?.qualified(root, &home))
        };
        let to_user_staging_dir = |root: Path| {
            root.child(&format!("{}{LOCAL_RANDOM}", identity.caller.user)).child(".staging")
        };
        let system_dir =
            resolve_local_path("mapreduce.jobtracker.system.dir", "/tmp/hadoop/mapred/system");
        let staging_dir = resolve_local_path(
            "mapreduce.jobtracker.staging.root.dir",
            "/tmp/hadoop/mapred/staging",
        )
        .map(to_user_staging_dir);
        Ok(match cx.engine.plan.submit_only {
            true => Arc::new(StubRunner {
                cx,
                user: identity.caller.user.clone(),
                local: true,
                system_dir,
                staging_dir,
            }),
            false => Arc::new(Self { cx, identity, system_dir, staging_dir }),
        })
    }
}

/// The ACL that allows nobody is a single space.
const NO_ADMINS: Text = Text::new_inline(" ");

#[async_trait]
impl Runner for LocalRunner {
    async fn system_dir(&self) -> Result<Path> {
        self.system_dir.clone()
    }

    async fn staging_dir(&self) -> Result<Path> {
        self.staging_dir.clone()
    }

    async fn new_job_id(&self) -> Result<JobId> {
        Ok(self.cx.with_state(|state| state.cluster.create_local_job_id()).await)
    }

    async fn queue_admins(&self, _: &str) -> Result<Text> {
        Ok(NO_ADMINS)
    }

    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        let (cx, Submission { id, dir, credentials, .. }) = (&*self.cx, submission);
        let job = (*id, dir, get_job_name(submission)?);
        let behavior = cx.get_behavior(&job.2);
        cx.with_state(|state| {
            state.cluster.submit_local_job((cx.client, &self.identity), job, credentials, behavior)
        })
        .await;
        self.job_status(*id).await
    }

    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        self.cx.with_state(|state| state.cluster.get_job_status(JobEndpoint::Local, id)).await
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        self.job_status(id).await?.ok_or_else(|| make_unknown_job_error(id))?;
        self.cx
            .with_state(|state| {
                state.cluster.execute_job_command(
                    JobEndpoint::Local,
                    id,
                    JobCommand::KillJob,
                    &self.identity,
                )
            })
            .await
    }

    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>> {
        self.cx
            .with_state(|state| state.cluster.require_job(JobEndpoint::Local, id)?.get_counters())
            .await
    }
}

fn make_unknown_job_error(id: JobId) -> Error {
    let message = format!("Trying to kill an absent job {id}");
    Error::wrapping(class::IO, Error::new(class::APPLICATION_NOT_FOUND, message))
}

/// Replaces the YARN provider under `submit_only`.
pub(super) struct StubProvider(pub(super) Arc<ClientContext>);

#[async_trait]
impl Provider for StubProvider {
    fn name(&self) -> Text {
        YarnProvider.name()
    }

    async fn create(
        &self,
        session: &Session,
        _: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        let user = &session.user.name;
        Ok(yarn::is_framework(conf)?.then(|| {
            let (system_dir, staging_dir) = (yarn::system_dir(), yarn::staging_dir(conf, user));
            Arc::new(StubRunner {
                cx: self.0.clone(),
                user: user.clone(),
                local: false,
                system_dir,
                staging_dir,
            }) as _
        }))
    }
}

/// Accepts every job, answers status and kill, and runs nothing.
struct StubRunner {
    cx: Arc<ClientContext>,
    user: Text,
    /// Whether it answers as the local runner does, or as YARN's.
    local: bool,
    system_dir: Result<Path>,
    staging_dir: Result<Path>,
}

#[async_trait]
impl Runner for StubRunner {
    async fn system_dir(&self) -> Result<Path> {
        self.system_dir.clone()
    }

    async fn staging_dir(&self) -> Result<Path> {
        self.staging_dir.clone()
    }

    async fn new_job_id(&self) -> Result<JobId> {
        let id = self.cx.with_state(|state| match self.local {
            true => state.cluster.create_local_job_id(),
            false => state.cluster.create_application_id().into(),
        });
        Ok(id.await)
    }

    async fn queue_admins(&self, _: &str) -> Result<Text> {
        Ok(if self.local { NO_ADMINS } else { yarn::queue_admins() })
    }

    /// `TracedRunner` records the job as accepted, which stores it for `job_status`.
    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        let about = JobMetadata {
            name: get_job_name(submission)?,
            user: self.user.clone(),
            queue: submission.conf.get_or("mapreduce.job.queuename", "default")?,
            tracking_url: format_tracking_url(submission.id),
        };
        Ok(Some(JobStatus::new(submission.id, JobState::Prep, Arc::new(about))))
    }

    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        let job = self.cx.with_state(|state| state.foreign_jobs.get(&id).cloned()).await;
        Ok(job.map(|(state, about)| JobStatus::new(id, state, about)))
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        self.job_status(id).await?.ok_or_else(|| make_unknown_job_error(id))?;
        self.cx.with_state(|state| state.record_foreign_job_state(id, JobState::Killed)).await;
        Ok(())
    }
}
