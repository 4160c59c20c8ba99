//! The requests that application masters and the history server handle.

use std::sync::Arc;

use super::envelope::{Request, Server, requests};
use crate::cluster::{
    AttemptReport, Cluster, Identity, JobCommand, JobEndpoint, JobSummary, TaskAttemptReport,
};
use crate::fault::Reply;
use crate::hadoop::{
    Configuration, CounterGroup, Counters, Error, JobId, JobStatus, Path, Result,
    SubmissionContext, TaskAttemptId, TaskEvent, TaskId, TaskKind, TaskReport, Text, Timestamp,
};
use crate::trace::{Call, CallRecord};

impl Server for JobEndpoint {
    /// Each request looks up its job on the server, which fails if that is down.
    fn check_available(self, _: &Cluster, _: &Identity) -> Result<()> {
        Ok(())
    }
}

fn select_call(server: JobEndpoint, on_master: Call, on_history: Call) -> Call {
    if server == JobEndpoint::History { on_history } else { on_master }
}

requests! {
    |cluster, server: JobEndpoint, caller|

    /// Gets the part of [`GetJob`]'s reply that a job client uses.
    GetJobStatus { id: JobId } -> Option<JobStatus>,
    traced as select_call(server, Call::AmJobReport, Call::HistoryJobReport), for *id => {
        cluster.get_job_status(server, id)
    }

    GetJob { id: JobId } -> Option<JobView>,
    traced as select_call(server, Call::AmJobReport, Call::HistoryJobReport), for *id => {
        let job = cluster.get_job_status(server, id)?.zip(cluster.get_submission(id).cloned());
        Ok(job.map(|(status, context)| {
            JobView { status, context, masters: cluster.list_master_attempts(id) }
        }))
    }

    /// Only valid inside [`ForKnownJob`].
    GetJobSummary { id: JobId } -> JobSummary,
    traced as select_call(server, Call::AmJobReport, Call::HistoryJobReport), for *id => {
        get_summary(cluster, id)
    }

    /// Gets the path and the content of `job.xml`. Only valid inside [`ForKnownJob`].
    GetJobConf { id: JobId } -> (Path, Arc<Configuration>),
    traced as select_call(server, Call::AmJobConf, Call::HistoryJobConf), for *id => {
        let conf = get_summary(cluster, id)?.conf;
        conf.ok_or_else(|| Error::io(format!("unable to load configuration for job: {id}")))
    }

    /// Gets `None` if the server has no counters for the job.
    GetCounters { id: JobId } -> Option<Arc<Counters>>,
    traced as select_call(server, Call::AmCounters, Call::HistoryCounters), for *id => {
        cluster.require_job(server, id)?.get_counters()
    }

    /// Gets the counters of the whole job, and those of its map tasks.
    GetCountersByPhase { id: JobId } -> (Vec<CounterGroup>, Counters),
    traced as select_call(server, Call::AmCounters, Call::HistoryCounters), for *id => {
        let job = cluster.require_job(server, id)?;
        Ok((job.list_counter_groups()?, job.get_map_counters()?))
    }

    /// Gets up to `max` task completion events, starting at index `from`.
    GetTaskEvents { id: JobId, from: u32, max: u32 } -> Vec<TaskEvent>,
    traced as select_call(server, Call::AmTaskEvents, Call::HistoryTaskEvents), for *id => {
        Ok(cluster.require_job(server, id)?.list_task_events(from, max))
    }

    GetDiagnostics { id: TaskAttemptId } -> Vec<Text>,
    traced as select_call(server, Call::AmTaskDiagnostics, Call::HistoryTaskDiagnostics),
    for id.task.job => {
        cluster.require_job(server, id.task.job)?.get_diagnostics(id)
    }

    /// Gets the tasks of `kind`, or all tasks.
    GetTasks { id: JobId, kind: Option<TaskKind> } -> Vec<TaskView>,
    traced as select_call(server, Call::AmTaskReports, Call::HistoryTaskReports), for *id => {
        let job = cluster.require_job(server, id)?;
        let kinds = [TaskKind::Map, TaskKind::Reduce].into_iter();
        (kinds.filter(|it| kind.is_none_or(|kind| kind == *it)))
            .flat_map(|kind| job.list_tasks(kind))
            .map(|task| Ok(TaskView { attempts: job.list_attempts(task.id)?, task }))
            .collect()
    }

    GetTask { id: TaskId } -> TaskView,
    traced as select_call(server, Call::AmTaskReports, Call::HistoryTaskReports), for id.job => {
        let job = cluster.require_job(server, id.job)?;
        Ok(TaskView { task: job.get_task(id)?, attempts: job.list_attempts(id)? })
    }

    GetTaskAttempt { id: TaskAttemptId } -> TaskAttemptReport,
    traced as select_call(server, Call::AmTaskReports, Call::HistoryTaskReports),
    for id.task.job => {
        cluster.require_job(server, id.task.job)?.get_attempt(id)
    }

    KillJob { id: JobId } -> (),
    traced as select_call(server, Call::AmKillJob, Call::HistoryKillJob), for *id => {
        cluster.execute_job_command(server, id, JobCommand::KillJob, caller)
    }

    KillTask { id: TaskId } -> (),
    traced as select_call(server, Call::AmKillTask, Call::HistoryKillTask), for id.job => {
        cluster.execute_job_command(server, id.job, JobCommand::KillTask(id), caller)
    }

    /// Ends an attempt. With `fail`, it counts against its task's limit.
    KillTaskAttempt { id: TaskAttemptId, fail: bool } -> (),
    traced as select_call(server, Call::AmKillTask, Call::HistoryKillTask), for id.task.job => {
        let command = if fail { JobCommand::FailAttempt(id) } else { JobCommand::KillAttempt(id) };
        cluster.execute_job_command(server, id.task.job, command, caller)
    }
}

/// Performs `request` only if the server knows the job `id`, as the REST APIs do.
pub(crate) struct ForKnownJob<R> {
    pub(crate) id: JobId,
    pub(crate) request: R,
}

impl<R: Request<JobEndpoint>> Request<JobEndpoint> for ForKnownJob<R> {
    type Reply = Option<JobReply<R::Reply>>;

    fn to_record(&self, server: JobEndpoint) -> CallRecord {
        self.request.to_record(server)
    }

    fn apply(
        self,
        cluster: &mut Cluster,
        server: JobEndpoint,
        caller: &Identity,
    ) -> Result<Self::Reply> {
        let Some(status) = cluster.get_job_status(server, self.id)? else { return Ok(None) };
        let value = self.request.apply(cluster, server, caller)?;
        Ok(Some(JobReply { value, status, now: cluster.now() }))
    }
}

/// The address of the history server, for requests that name no job.
#[derive(Clone, Copy)]
pub(crate) struct History;

impl Server for History {
    fn check_available(self, cluster: &Cluster, _: &Identity) -> Result<()> {
        cluster.history_server().check_reachable()
    }
}

requests! {
    |cluster, server: History, caller|

    /// Stands for any request whose reply does not depend on the cluster's state.
    PingHistory -> (), traced as Call::HistoryInfo => { Ok(()) }

    /// Lists the jobs in the history, oldest first.
    ListJobs -> Vec<(JobStatus, JobSummary)>, traced as Call::HistoryList => {
        let jobs = cluster.list_history_jobs()?.into_iter();
        Ok(jobs.filter_map(|job| cluster.summarize_job(job.id).map(|it| (job, it))).collect())
    }
}

pub(crate) struct JobView {
    pub(crate) status: JobStatus,
    pub(crate) context: Arc<SubmissionContext>,
    /// The application's attempts, oldest first.
    pub(crate) masters: Vec<AttemptReport>,
}

pub(crate) struct TaskView {
    pub(crate) task: TaskReport,
    /// The attempts that have been launched, oldest first.
    pub(crate) attempts: Vec<TaskAttemptReport>,
}

/// The reply to a request about a job, with the job's status and the time of the reply.
pub(crate) struct JobReply<T> {
    pub(crate) value: T,
    pub(crate) status: JobStatus,
    pub(crate) now: Timestamp,
}

impl Reply for JobSummary {}
impl Reply for TaskView {}
impl Reply for TaskAttemptReport {}
impl Reply for (Path, Arc<Configuration>) {}
impl Reply for (Vec<CounterGroup>, Counters) {}

fn get_summary(cluster: &Cluster, id: JobId) -> Result<JobSummary> {
    cluster.summarize_job(id).ok_or_else(|| Error::io(format!("Unknown Job {id}")))
}
