//! The life cycle of a job's master: launch, registration, the end of the job, exit and failure.

use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;

use super::behavior::Behavior;
use super::job::{AttemptOutcome, Job};
use super::job_plan::JobPlan;
use super::master_context::{JobSubmission, MasterContext, parse_job_conf};
use crate::cluster::addresses::CLIENT_ADDRESS;
use crate::cluster::context::Context;
use crate::cluster::timers::{MasterId, MasterIndex, MasterStep, Timer};
use crate::cluster::yarn::{Localizer, MasterEvent, MasterFailure, NodeManager};
use crate::hadoop::{
    Configuration, JobMetadata, JobState, Result, TaskAttemptId, TaskId, Text, Timestamp,
    preserves_job_directory,
};
use crate::trace::{Actor, Call, CallRecord, EventKind};

/// How long a master keeps answering clients after it has unregistered.
const EXIT_DELAY: Duration = Duration::from_secs(5);

/// A master commits only within this time of its last successful heartbeat, because the
/// ResourceManager may have replaced it since.
const COMMIT_WINDOW: Duration = Duration::from_secs(10);

/// The exit status of a master in which an event handler has thrown an exception.
const DISPATCHER_FAILURE_STATUS: i32 = 255;

/// The successive master processes of one job. `job` outlives a process, for the next to recover.
#[derive(Clone, Debug)]
pub(crate) struct AppMaster {
    id: MasterId,
    submission: Arc<JobSubmission>,
    pub(super) about: Arc<JobMetadata>,
    process: Process,
    /// The node of the latest process.
    node: Option<usize>,
    /// The `job.xml` that the latest process read under YARN.
    conf: Option<Arc<Configuration>>,
    job: Option<Job>,
    final_state: Option<JobState>,
    pub(super) unregistered: bool,
    /// Whether the job directory remains after the job.
    preserves_directory: bool,
    submit_time: Timestamp,
    pub(super) finish_time: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Process {
    Stopped,
    /// The container has been allocated, and the master has not registered.
    Starting {
        allocated_at: Timestamp,
    },
    Running,
}

/// A client's request that changes a running job.
#[derive(Clone, Copy)]
pub(crate) enum JobCommand {
    KillJob,
    /// Kills a task without starting another attempt.
    KillTask(TaskId),
    KillAttempt(TaskAttemptId),
    /// Unlike a killed attempt, a failed one counts towards the task's attempt limit.
    FailAttempt(TaskAttemptId),
}

impl AppMaster {
    pub(super) fn new(
        index: MasterIndex,
        submission: JobSubmission,
        about: Arc<JobMetadata>,
        now: Timestamp,
    ) -> Self {
        Self {
            id: MasterId { index, attempt: 0 },
            submission: Arc::new(submission),
            about,
            process: Process::Stopped,
            node: None,
            conf: None,
            job: None,
            final_state: None,
            unregistered: false,
            preserves_directory: false,
            submit_time: now,
            finish_time: Timestamp(0),
        }
    }

    pub(in crate::cluster) fn id(&self) -> MasterId {
        self.id
    }

    pub(crate) fn submission(&self) -> &JobSubmission {
        &self.submission
    }

    /// The node of the latest process, running or not; `None` for a local job.
    pub(crate) fn node(&self) -> Option<usize> {
        self.node
    }

    pub(crate) fn conf(&self) -> Option<&Arc<Configuration>> {
        self.conf.as_ref()
    }

    pub(crate) fn job(&self) -> Option<&Job> {
        self.job.as_ref()
    }

    pub(crate) fn final_state(&self) -> Option<JobState> {
        self.final_state
    }

    pub(crate) fn submit_time(&self) -> Timestamp {
        self.submit_time
    }

    /// Whether a process is starting or running, and the job has not ended.
    pub(super) fn is_active(&self) -> bool {
        self.process != Process::Stopped && self.final_state.is_none()
    }

    /// Whether the master has started and its node responds.
    pub(crate) fn is_responsive(&self, nodes: &[NodeManager]) -> bool {
        self.process == Process::Running && self.node.is_none_or(|node| nodes[node].is_responsive())
    }

    /// Begins to start the process of `attempt` in a container on `node`.
    pub(crate) fn launch(&mut self, attempt: u32, node: usize, cx: &mut MasterContext) {
        (self.id.attempt, self.node) = (attempt, Some(node));
        self.process = Process::Starting { allocated_at: cx.context.now };
        let delay = cx.context.sample_duration(cx.setup.latency.master_start);
        cx.schedule_step(delay, self.id, MasterStep::Start);
    }

    /// Starts a job of the local runner, inside the client's process.
    pub(crate) fn launch_locally(&mut self, cx: &mut MasterContext) {
        (self.id.attempt, self.process) = (1, Process::Running);
        match self.read_conf(cx) {
            Ok(conf) => self.start_job(&conf, Localizer::default(), cx),
            Err(error) => self.fail_initialization(error.to_string(), cx),
        }
    }

    /// Starts the next task in a container that the scheduler has allocated on `node`.
    pub(crate) fn launch_task(&mut self, node: usize, cx: &mut MasterContext) {
        if let Some(job) = &mut self.job {
            job.launch_next_task(Some(node), cx);
        }
    }

    pub(in crate::cluster) fn handle_step(&mut self, step: MasterStep, cx: &mut MasterContext) {
        let outage = cx.yarn.as_ref().and_then(|yarn| yarn.get_outage_duration(cx.context.now));
        let is_commit_unsafe =
            outage > Some(COMMIT_WINDOW) && self.job.as_ref().is_some_and(Job::is_committing);
        let is_responsive = self.is_responsive(cx.nodes);
        let timer = Timer::Master(self.id, step);
        match (step, self.process, self.node) {
            (MasterStep::Start, Process::Starting { allocated_at }, Some(node))
                if cx.nodes[node].is_responsive() =>
            {
                if outage.is_some() {
                    cx.context.timers.defer(timer);
                } else if let Err(failure) = self.start(node, allocated_at, cx) {
                    self.report_failure(failure, cx);
                }
            }
            (MasterStep::CompleteTask { task, attempt }, ..) if is_responsive => {
                if let Some(job) = &mut self.job {
                    job.complete_task(task, attempt, cx);
                }
            }
            (MasterStep::FinishJob, Process::Running, _) if is_commit_unsafe => {
                cx.context.timers.defer(timer);
            }
            (MasterStep::FinishJob, ..) if is_responsive => self.finish_job(cx),
            (MasterStep::Unregister, Process::Running, _) if outage.is_some() => {
                cx.context.timers.defer(timer);
            }
            (MasterStep::Unregister, Process::Running, _) => self.unregister(cx),
            (MasterStep::Exit, ..) => {
                if let Some(yarn) = &mut cx.yarn {
                    yarn.report_exit(cx.context.now);
                }
            }
            _ => {}
        }
    }

    fn start(
        &mut self,
        node: usize,
        allocated_at: Timestamp,
        cx: &mut MasterContext,
    ) -> Result<(), MasterFailure> {
        (cx.nodes[node].check_container_token(allocated_at, cx.context.now))
            .map_err(MasterFailure::LaunchRejected)?;
        let submission = &*self.submission;
        let resources =
            submission.submission_context().into_iter().flat_map(|it| &it.local_resources);
        let mut localizer = Localizer::default();
        (localizer.localize(
            node,
            resources,
            &mut cx.create_file_client(submission, Actor::Master),
        ))
        .map_err(MasterFailure::LocalizationFailed)?;
        if self.id.attempt <= submission.behavior.master_failures {
            return Err(MasterFailure::Exited { status: 1, stderr: String::new() });
        }
        let conf = submission.is_map_reduce().then(|| self.read_conf(cx)).transpose();
        self.conf = conf.map_err(|error| MasterFailure::Exited {
            status: 1,
            stderr: format!("Error starting MRAppMaster: {error}\n"),
        })?;

        self.process = Process::Running;
        if let Some(yarn) = &mut cx.yarn {
            yarn.register(cx.context);
        }
        match (self.conf.clone(), &mut self.job) {
            // The master only reports the commit of an earlier attempt, and answers no client. It
            // deletes the job directory as the node's user, which HDFS refuses.
            (Some(_), Some(job)) if job.committed_before_crash => {
                self.preserves_directory = true;
                job.diagnostics = "Job commit succeeded in a prior MRAppMaster attempt before it \
                                   crashed. Recovering."
                    .into();
                self.finish_job(cx);
                self.handle_step(MasterStep::Exit, cx);
            }
            (Some(conf), _) => self.start_job(&conf, localizer, cx),
            (None, _) => self.start_generic_application(cx),
        }
        Ok(())
    }

    fn read_conf(&self, cx: &mut MasterContext) -> Result<Arc<Configuration>> {
        parse_job_conf(&cx.read_staged_file(&self.submission, "job.xml")?)
    }

    fn start_job(&mut self, conf: &Configuration, localizer: Localizer, cx: &mut MasterContext) {
        // The local runner always deletes the job directory.
        let preserves =
            if self.submission.is_local() { Ok(false) } else { preserves_job_directory(conf) };
        self.preserves_directory = preserves != Ok(false);
        match preserves.and_then(|_| JobPlan::read(&self.submission, self.id.attempt, conf, cx)) {
            Ok(plan) => {
                let mut job = Job::new(self.submission.clone(), self.id, cx.context.now);
                job.initialize(plan, localizer, self.job.as_ref());
                self.job.insert(job).start(cx);
            }
            Err(error) => self.fail_initialization(format!("Job init failed : {error}"), cx),
        }
    }

    fn fail_initialization(&mut self, diagnostics: String, cx: &mut MasterContext) {
        let job = self.job.insert(Job::new(self.submission.clone(), self.id, cx.context.now));
        job.diagnostics = diagnostics;
        job.schedule_finish(JobState::Failed, cx);
    }

    /// Runs an application that is not a MapReduce job: it has only a duration and an outcome.
    fn start_generic_application(&mut self, cx: &mut MasterContext) {
        let duration = cx.context.sample_duration(self.submission.behavior.get_run_time());
        let job = self.job.insert(Job::new(self.submission.clone(), self.id, cx.context.now));
        job.pending_state = Some(self.submission.behavior.ends.to_job_state());
        job.planned_end = cx.context.now + duration;
        cx.schedule_step(duration, self.id, MasterStep::FinishJob);
    }

    /// Commits or aborts the job, and sets its final state.
    fn finish_job(&mut self, cx: &mut MasterContext) {
        // A kill during the commit schedules this step a second time.
        let Some(job) = self.job.as_mut().filter(|_| self.final_state.is_none()) else { return };
        let Some(state) = job.commit_or_abort(cx) else { return };
        let (actor, now) = (Actor::Master(self.submission.client), cx.context.now);
        let Some(yarn) = &mut cx.yarn else {
            self.set_final_state(state, actor, cx.context);
            return self.unregister(cx);
        };
        // After the commit, a master sums the counters for the history file, and exits if they
        // exceed a limit. Hadoop reports the cause only in the master's log; here it is traced.
        if state == JobState::Succeeded
            && let Some(error) = job.find_counter_limit_error()
        {
            let record = CallRecord::about(Call::AmCounters, self.submission.id);
            let _ = cx.context.execute_call(actor, record, |_, _| Err::<(), _>(error));
            job.committed_before_crash = true;
            let (status, stderr) = (DISPATCHER_FAILURE_STATUS, String::new());
            return yarn.report_failure(MasterFailure::Exited { status, stderr }, cx.context);
        }
        yarn.set_final_state(state, job.diagnostics.as_str().into(), now);
        if self.submission.is_map_reduce() {
            cx.history_server.add_job(self.id.index, now);
        }
        self.set_final_state(state, actor, cx.context);
        self.handle_step(MasterStep::Unregister, cx);
    }

    fn set_final_state(&mut self, state: JobState, actor: Actor, context: &mut Context) {
        (self.final_state, self.finish_time) = (Some(state), context.now);
        context.record(actor, EventKind::Job(self.submission.id, state));
    }

    fn unregister(&mut self, cx: &mut MasterContext) {
        self.unregistered = true;
        // The deletion comes first, because the ResourceManager cancels the job's tokens next.
        if let Some(directory) = &self.submission.directory
            && !self.preserves_directory
        {
            // Hadoop only logs a failure here. The trace has the failed call.
            let _ = (cx.create_file_client(&self.submission, Actor::Master))
                .delete_recursively(directory);
        }
        if let Some(yarn) = &mut cx.yarn {
            yarn.unregister(cx.context);
            cx.schedule_step(EXIT_DELAY, self.id, MasterStep::Exit);
        }
    }

    /// Ends the master's container before its job has ended.
    pub(crate) fn report_failure(&mut self, failure: MasterFailure, cx: &mut MasterContext) {
        if let Some(yarn) = &mut cx.yarn {
            yarn.report_failure(failure, cx.context);
        }
    }

    pub(crate) fn handle_event(&mut self, event: MasterEvent, now: Timestamp) {
        match event {
            MasterEvent::ContainersKilled => {
                self.process = Process::Stopped;
                self.job.iter_mut().for_each(|job| job.interrupt_running_tasks(now));
            }
            MasterEvent::Terminated(state) => {
                (self.final_state, self.finish_time) = (Some(state), now)
            }
            MasterEvent::Moved(about) => self.about = about,
        }
    }

    /// The client process in which this local job runs has crashed.
    pub(crate) fn handle_client_crash(&mut self, context: &mut Context) {
        self.handle_event(MasterEvent::ContainersKilled, context.now);
        self.set_final_state(JobState::Killed, Actor::Cluster, context);
    }

    /// The ResourceManager has noticed that the containers on `node` are gone.
    pub(crate) fn handle_node_loss(&mut self, node: usize, cx: &mut MasterContext) {
        if self.node == Some(node) {
            self.report_failure(MasterFailure::NodeLost, cx);
        } else if let (Process::Running, Some(_), Some(job)) =
            (self.process, self.node, &mut self.job)
        {
            job.reschedule_tasks_on_node(node, cx);
        }
    }

    pub(crate) fn has_running_task(&self) -> bool {
        self.job.as_ref().is_some_and(|job| !job.running.is_empty())
    }

    /// Fails the attempt of a random running task, with `message` as its diagnostics.
    pub(crate) fn fail_random_task(&mut self, message: Option<Text>, cx: &mut MasterContext) {
        let Some(job) = self.job.as_mut().filter(|job| !job.running.is_empty()) else { return };
        let position = cx.context.rng.random_range(0..job.running.len() as u32);
        let task = job.running.keys()[position as usize];
        job.end_attempt(task, AttemptOutcome::Failed(message.unwrap_or(Behavior::TASK_ERROR)), cx);
    }

    /// Executes a command of `user`. Fails if it names an unknown task or attempt.
    pub(crate) fn execute_command(
        &mut self,
        command: JobCommand,
        user: &str,
        cx: &mut MasterContext,
    ) -> Result<()> {
        let Some(job) = &mut self.job else { return Ok(()) };
        let describe = |verb: &str, id: TaskAttemptId| {
            smol_str::format_smolstr!(
                "{verb} task attempt {id} received from {user} (auth:SIMPLE) at {CLIENT_ADDRESS}"
            )
        };
        match command {
            JobCommand::KillJob if self.final_state.is_some() => {}
            JobCommand::KillJob => job.kill(user, cx),
            JobCommand::KillTask(id) => job.kill_task(job.require_task(id)?, cx),
            JobCommand::KillAttempt(id) => {
                job.terminate_attempt(id, AttemptOutcome::Killed(describe("Kill", id)), cx)?;
            }
            JobCommand::FailAttempt(id) => {
                job.terminate_attempt(id, AttemptOutcome::Failed(describe("Fail", id)), cx)?;
            }
        }
        Ok(())
    }
}
