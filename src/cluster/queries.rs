//! Read-only access to the servers, and the queries that combine the state of several.

use std::sync::Arc;

use super::addresses::build_connect_error;
use super::hdfs::namespace::Namespace;
use super::mapreduce::{AppMaster, HistoryServer, JobEndpoint, JobReader, PhaseSummary};
use super::state::Cluster;
use super::yarn::{ApplicationDetails, AttemptReport, ResourceManagerView, Usage};
use crate::fault::FaultInjector;
use crate::hadoop::{
    ApplicationId, ApplicationState, Configuration, Counters, Error, JobId, JobStatus, Path,
    Result, SubmissionContext, TaskKind, Timestamp,
};
use crate::trace::{ClientId, Trace};

/// The progress of an application, at the granularity at which a status poll shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// The scheduler has neither accepted nor rejected the application.
    New,
    /// The master of this attempt has not registered.
    Waiting(u32),
    /// The master of this attempt is running tasks.
    Working(u32),
    /// Only the commit or abort remains.
    Ending,
    Ended,
}

/// What the REST APIs show of a job in addition to its status.
#[derive(Clone, Debug)]
pub(crate) struct JobSummary {
    pub(crate) submit_time: Timestamp,
    /// The maps, then the reduces.
    pub(crate) phases: [PhaseSummary; 2],
    /// The application attempts whose master was allocated a container.
    pub(crate) masters: Vec<AttemptReport>,
    /// The path of the staged `job.xml`, and its content when the master read it.
    pub(crate) conf: Option<(Path, Arc<Configuration>)>,
}

impl Cluster {
    /// The current virtual time.
    pub fn now(&self) -> Timestamp {
        self.context.now
    }

    /// Everything that has happened so far.
    pub fn trace(&self) -> &Trace {
        &self.context.trace
    }

    pub(crate) fn faults(&self) -> &FaultInjector {
        &self.context.faults
    }

    /// The files on HDFS.
    pub fn hdfs(&self) -> &Namespace {
        self.disk(false)
    }

    /// The files on the client's own disk if `local`, else on HDFS.
    pub fn disk(&self, local: bool) -> &Namespace {
        self.file_systems.get_namespace(local)
    }

    /// The ResourceManager's report on an application. Fails if it does not know `id`.
    pub fn get_application_details(&self, id: ApplicationId) -> Result<ApplicationDetails> {
        self.resource_manager().get_application_details(id)
    }

    /// The memory in use on each worker node.
    pub fn list_node_usage(&self) -> impl Iterator<Item = Usage> {
        self.resource_manager.list_node_usage()
    }

    /// The memory in use in each leaf queue.
    pub fn list_queue_usage(&self) -> impl Iterator<Item = Usage> {
        self.resource_manager.list_queue_usage()
    }

    pub(crate) fn resource_manager(&self) -> ResourceManagerView<'_> {
        self.resource_manager.as_view(&self.nodes, &self.masters, self.context.now)
    }

    pub(crate) fn history_server(&self) -> &HistoryServer {
        &self.history_server
    }

    /// When the next timer fires; `None` if there is none or the step budget is exhausted.
    pub(crate) fn next_event_at(&self) -> Option<Timestamp> {
        self.context.timers.next_at().filter(|_| !self.is_over_budget())
    }

    /// When the latest timer fired.
    pub(crate) fn last_event_at(&self) -> Timestamp {
        self.last_event_time
    }

    /// When the next fault with an `at` trigger fires.
    pub(crate) fn get_next_fault_time(&self) -> Option<Timestamp> {
        self.faults.next_at()
    }

    /// When the next timer or fault is due.
    pub(crate) fn due_at(&self) -> Option<Timestamp> {
        self.context.timers.next_at().into_iter().chain(self.faults.next_at()).min()
    }

    /// The next time at which an outage begins or ends, an application is reported as FINISHED, or
    /// `job` appears in the history.
    pub(crate) fn get_next_availability_change(&self, job: Option<JobId>) -> Option<Timestamp> {
        let master = job.and_then(|id| self.masters.find_master(id));
        let visible = master.and_then(|it| self.history_server.get_visible_time(it.id().index));
        [self.context.timers.next_availability_change_at(), self.faults.next_at(), visible]
            .into_iter()
            .flatten()
            .filter(|time| *time > self.now() && *time != Timestamp::NEVER)
            .min()
    }

    /// Whether the trace events and the fired timers together have reached the step budget.
    pub(crate) fn is_over_budget(&self) -> bool {
        self.trace().events.len() + self.context.timers.fired_count() >= self.setup.step_budget
    }

    /// Qualifies `path`. Without a scheme it is on the default filesystem of `conf`, and if it is
    /// relative it starts at the home directory of the job's user.
    pub(crate) fn resolve_path(&self, path: &Path, conf: &Configuration) -> Path {
        let default_is_local =
            conf.raw("fs.defaultFS").is_none_or(|uri| uri.trim_start().starts_with("file:"));
        let local = path.scheme().map_or(default_is_local, |scheme| scheme == "file");
        let root = self.disk(local).root();
        if path.is_absolute() {
            return path.qualified(root, root);
        }
        let user = conf.raw("mapreduce.job.user.name").unwrap_or_default();
        path.qualified(root, &root.child(if local { "home" } else { "user" }).child(user))
    }

    /// Whether `id` was ever submitted to the ResourceManager or the local runner.
    pub(crate) fn has_job(&self, id: JobId) -> bool {
        self.masters.find_master(id).is_some()
    }

    pub(crate) fn get_submitter(&self, id: JobId) -> Option<ClientId> {
        Some(self.masters.find_master(id)?.submission().client)
    }

    /// The earliest submitted job that has not ended.
    pub(crate) fn find_oldest_unfinished_job(&self) -> Option<JobId> {
        let master = self.masters.iter().find(|master| master.final_state().is_none());
        master.map(|master| master.submission().id)
    }

    /// `None` if `id` was never submitted.
    pub(crate) fn get_stage(&self, id: JobId) -> Option<Stage> {
        let master = self.masters.find_master(id)?;
        let is_finishing = master.job().is_some_and(|job| job.is_finishing(self.now()));
        Some(match self.get_application_state(master) {
            _ if master.final_state().is_some() => Stage::Ended,
            Some((ApplicationState::Running, _)) if is_finishing => Stage::Ending,
            Some((ApplicationState::Running, attempt)) => Stage::Working(attempt),
            Some((ApplicationState::Accepted, attempt)) => Stage::Waiting(attempt),
            _ => Stage::New,
        })
    }

    fn get_application_state(&self, master: &AppMaster) -> Option<(ApplicationState, u32)> {
        Some(self.resource_manager.get_state(master.submission().application_index()?))
    }

    /// The fraction of its work that the job `id` has done at `time`, if no event occurs until then.
    pub(crate) fn get_work_done(&self, id: JobId, time: Timestamp) -> f64 {
        let job = self.masters.find_master(id).and_then(AppMaster::job);
        job.map_or(0.0, |job| job.estimate_work_done(time))
    }

    /// The counters of a job, whether or not any server would report them.
    pub(crate) fn get_job_counters(&self, id: JobId) -> Option<Arc<Counters>> {
        let master = self.masters.find_master(id)?;
        master.job()?.get_counters(master.final_state()).ok()
    }

    /// The endpoint of the current attempt's master, running or not.
    pub(crate) fn get_master_endpoint(&self, id: JobId) -> JobEndpoint {
        let attempt = self.masters.find_master(id).map_or(0, |master| {
            self.get_application_state(master).map_or(master.id().attempt, |(_, attempt)| attempt)
        });
        JobEndpoint::Master(id, attempt)
    }

    /// The attempts of a job's application, even if the ResourceManager has forgotten it.
    pub(crate) fn list_master_attempts(&self, id: JobId) -> Vec<AttemptReport> {
        let index = self.masters.find_master(id).and_then(|it| it.submission().application_index());
        index.map(|index| self.resource_manager.build_attempt_reports(index)).unwrap_or_default()
    }

    /// The submission of a job's application, even if the ResourceManager has forgotten it.
    pub(crate) fn get_submission(&self, id: JobId) -> Option<&Arc<SubmissionContext>> {
        let index = self.masters.find_master(id)?.submission().application_index()?;
        Some(self.resource_manager.get_submission(index))
    }

    /// The job `id`, or `None` if `endpoint` does not know it. Fails if `endpoint` is unreachable.
    pub(crate) fn find_job(
        &self,
        endpoint: JobEndpoint,
        id: JobId,
    ) -> Result<Option<JobReader<'_>>> {
        let master = match endpoint {
            JobEndpoint::Master(own_id, attempt) => {
                (own_id == id).then_some(self.connect_to_master(own_id, attempt)?)
            }
            JobEndpoint::History => {
                self.history_server.check_reachable()?;
                self.masters.find_master(id).filter(|master| {
                    let visible = self.history_server.get_visible_time(master.id().index);
                    visible.is_some_and(|time| time <= self.now())
                })
            }
            JobEndpoint::Local => (self.masters.find_master(id))
                .filter(|it| it.submission().is_local() && it.is_responsive(&self.nodes)),
        };
        Ok(master.and_then(|it| JobReader::new(it, endpoint, &self.setup.node_names, self.now())))
    }

    /// Like [`find_job`](Self::find_job), but an unknown job is an error.
    pub(crate) fn require_job(&self, endpoint: JobEndpoint, id: JobId) -> Result<JobReader<'_>> {
        self.find_job(endpoint, id)?.ok_or_else(|| Error::io(format!("Unknown Job {id}")))
    }

    pub(crate) fn get_job_status(
        &self,
        endpoint: JobEndpoint,
        id: JobId,
    ) -> Result<Option<JobStatus>> {
        Ok(self.find_job(endpoint, id)?.map(|job| job.get_status()))
    }

    fn connect_to_master(&self, id: JobId, attempt: u32) -> Result<&AppMaster> {
        let master = self.masters.find_master(id);
        master.filter(|it| it.id().attempt == attempt && it.is_responsive(&self.nodes)).ok_or_else(
            || {
                let node = master.and_then(AppMaster::node);
                let host = node.map_or("master", |node| &self.setup.node_names[node]);
                build_connect_error(&format!("{host}:{}", 40_000 + attempt % 20_000))
            },
        )
    }

    /// The job `id` as its latest master last had it, whether or not any server would report it.
    pub(crate) fn inspect_job(&self, id: JobId) -> Option<JobReader<'_>> {
        let master = self.masters.find_master(id)?;
        let endpoint = JobEndpoint::Master(id, master.id().attempt);
        JobReader::new(master, endpoint, &self.setup.node_names, self.now())
    }

    /// `None` until a master has started the job, and for an application of another type.
    pub(crate) fn summarize_job(&self, id: JobId) -> Option<JobSummary> {
        let job = self.inspect_job(id).filter(|job| job.master().submission().is_map_reduce())?;
        let master = job.master();
        let staged = master.submission().submission_context().and_then(|it| it.resource("job.xml"));
        let mut masters = self.list_master_attempts(id);
        masters.retain(|attempt| attempt.node.is_some());
        Some(JobSummary {
            submit_time: master.submit_time(),
            phases: [TaskKind::Map, TaskKind::Reduce].map(|kind| job.summarize_phase(kind)),
            masters,
            conf: staged.map(|it| self.file_systems.qualify(&it.path)).zip(master.conf().cloned()),
        })
    }

    /// The jobs that the history server knows, in submission order. Fails if it is down.
    pub(crate) fn list_history_jobs(&self) -> Result<Vec<JobStatus>> {
        self.history_server.check_reachable()?;
        let jobs = self
            .masters
            .iter()
            .map(|it| self.get_job_status(JobEndpoint::History, it.submission().id));
        jobs.filter_map(Result::transpose).collect()
    }
}
