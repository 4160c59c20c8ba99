//! The state of a job under one master process: its tasks, their attempts and its progress.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, OnceLock};

use super::job_plan::JobPlan;
use super::master_context::JobSubmission;
use crate::cluster::timers::MasterId;
use crate::cluster::yarn::{ContainerRequest, Localizer};
use crate::hadoop::{
    Counters, Error, IndexMap, JobState, Reason, Result, Split, TaskAttemptId, TaskEvent,
    TaskEventStatus, TaskId, TaskKind, TaskState, Text, Timestamp,
};

/// The YARN priorities of map containers and of reduce containers.
pub(super) const CONTAINER_PRIORITIES: [i32; 2] = [20, 10];

/// The task attempts of master attempt `n` are numbered from `(n - 1) * ATTEMPTS_PER_MASTER`.
const ATTEMPTS_PER_MASTER: u32 = 1000;

/// The interval at which a task reports its progress to the master.
const PROGRESS_INTERVAL_MS: u64 = 3000;

/// A `task` parameter is an index into `tasks`.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub(super) submission: Arc<JobSubmission>,
    pub(super) master: MasterId,
    /// `None` if initialization failed, or if the application is not a MapReduce job.
    pub(super) plan: Option<JobPlan>,
    pub(super) localizer: Localizer,
    /// The maps, then the reduces.
    pub(super) tasks: Vec<Task>,
    /// Indexed by [`TaskKind`].
    pub(super) phases: [Phase; 2],
    /// The running tasks, each with the diagnostics with which its attempt is going to fail.
    pub(super) running: IndexMap<u32, Option<Text>>,
    pub(super) events: Vec<TaskEvent>,
    /// The failed and killed attempts with their diagnostics, by task and attempt number.
    pub(super) unsuccessful_attempts: BTreeMap<(u32, u32), (Task, Text)>,
    /// The numbers of data-local, rack-local and other map attempts.
    pub(super) locality_counts: [i64; 3],
    /// The final state, once it is decided and only the commit or abort remains.
    pub(super) pending_state: Option<JobState>,
    pub(super) diagnostics: String,
    /// Whether a master committed the output and then exited without unregistering.
    pub(super) committed_before_crash: bool,
    pub(super) start_time: Timestamp,
    /// When an application that is not a MapReduce job ends.
    pub(super) planned_end: Timestamp,
    pub(super) final_counters: OnceLock<Result<Arc<Counters>>>,
}

/// The maps or the reduces of a job.
#[derive(Clone, Debug, Default)]
pub(super) struct Phase {
    pub(super) task_count: u32,
    pub(super) pending: VecDeque<u32>,
    pub(super) succeeded: u32,
    pub(super) failed: u32,
    pub(super) killed: u32,
    pub(super) launched_attempts: i64,
    pub(super) failed_attempts: i64,
    pub(super) killed_attempts: i64,
    pub(super) total_run_time_ms: i64,
}

/// A task and its latest attempt.
#[derive(Clone, Debug)]
pub(super) struct Task {
    pub(super) state: TaskState,
    pub(super) attempt: u32,
    pub(super) next_attempt: u32,
    pub(super) failure_count: u32,
    /// `None` if the attempt runs in the master's process.
    pub(super) node: Option<usize>,
    pub(super) container_number: u32,
    pub(super) start_time: Timestamp,
    /// While the attempt runs, its planned end.
    pub(super) end_time: Timestamp,
    pub(super) records_read: u64,
}

/// How an attempt ends, with its diagnostics.
pub(super) enum AttemptOutcome {
    Succeeded,
    Failed(Text),
    Killed(Text),
}

/// The master attempt, counted from 1, that started the task attempt `number`.
pub(super) fn get_master_attempt(number: u32) -> u32 {
    number / ATTEMPTS_PER_MASTER + 1
}

pub(super) fn build_unknown_attempt_error(id: TaskAttemptId) -> Error {
    Error::io(format!("Unknown TaskAttempt {id}")).with_reason(Reason::UnknownTaskAttempt)
}

impl Phase {
    pub(super) fn count_ended(&self) -> u32 {
        self.succeeded + self.failed + self.killed
    }

    /// Whether every task has succeeded or failed. As in Hadoop, a killed task does not count.
    fn is_complete(&self) -> bool {
        self.succeeded + self.failed >= self.task_count
    }
}

impl Task {
    pub(super) fn get_run_time_ms(&self) -> u64 {
        self.end_time.0.saturating_sub(self.start_time.0)
    }

    /// The progress that the task has reported by `now`, from 0 to 1.
    pub(super) fn get_progress(&self, now: Timestamp) -> f32 {
        match self.state {
            TaskState::Pending => 0.0,
            TaskState::Running => {
                let elapsed_ms = now.0.saturating_sub(self.start_time.0);
                let reported_ms = elapsed_ms / PROGRESS_INTERVAL_MS * PROGRESS_INTERVAL_MS;
                (reported_ms as f32 / self.get_run_time_ms().max(1) as f32).min(1.0)
            }
            _ => 1.0,
        }
    }
}

impl Job {
    /// A job without tasks.
    pub(super) fn new(submission: Arc<JobSubmission>, master: MasterId, now: Timestamp) -> Self {
        Self {
            submission,
            master,
            plan: None,
            localizer: Localizer::default(),
            tasks: Vec::new(),
            phases: Default::default(),
            running: IndexMap::default(),
            events: Vec::new(),
            unsuccessful_attempts: BTreeMap::new(),
            locality_counts: [0; 3],
            pending_state: None,
            diagnostics: String::new(),
            committed_before_crash: false,
            start_time: now,
            planned_end: Timestamp(0),
            final_counters: OnceLock::new(),
        }
    }

    /// Creates the tasks of `plan`, and recovers those that succeeded in `previous` if it allows.
    pub(super) fn initialize(
        &mut self,
        plan: JobPlan,
        localizer: Localizer,
        previous: Option<&Job>,
    ) {
        let first_attempt = (self.master.attempt - 1).saturating_mul(ATTEMPTS_PER_MASTER);
        let task = Task {
            state: TaskState::Pending,
            attempt: first_attempt,
            next_attempt: first_attempt,
            failure_count: 0,
            node: None,
            container_number: 1,
            start_time: Timestamp(0),
            end_time: Timestamp(0),
            records_read: 0,
        };
        let map_count = plan.splits.len() as u32;
        let task_count = map_count + plan.reduce_count;
        self.tasks = vec![task; task_count as usize];
        self.phases = [0..map_count, map_count..task_count].map(|tasks| Phase {
            task_count: tasks.len() as u32,
            pending: tasks.collect(),
            ..Phase::default()
        });
        if let Some(previous) = previous
            && plan.recovers_tasks
            && previous.tasks.len() == self.tasks.len()
        {
            self.recover_tasks(previous, first_attempt);
        }
        (self.plan, self.localizer) = (Some(plan), localizer);
    }

    fn recover_tasks(&mut self, previous: &Job, next_attempt: u32) {
        self.locality_counts = previous.locality_counts;
        for (task, recovered) in (0..).zip(&previous.tasks) {
            if recovered.state == TaskState::Complete {
                self.tasks[task as usize] = Task { next_attempt, ..recovered.clone() };
                let phase = self.get_phase_mut(task);
                phase.succeeded += 1;
                phase.launched_attempts += 1;
                self.push_task_event(task, TaskEventStatus::Succeeded);
            }
        }
        for phase in &mut self.phases {
            phase.pending.retain(|task| self.tasks[*task as usize].state == TaskState::Pending);
        }
    }

    pub(super) fn get_task_id(&self, task: u32) -> TaskId {
        let job = self.submission.id;
        match task.checked_sub(self.phases[0].task_count) {
            None => TaskId { job, kind: TaskKind::Map, index: task },
            Some(index) => TaskId { job, kind: TaskKind::Reduce, index },
        }
    }

    pub(super) fn get_attempt_id(&self, task: u32) -> TaskAttemptId {
        TaskAttemptId { task: self.get_task_id(task), number: self.tasks[task as usize].attempt }
    }

    pub(super) fn get_task_kind(&self, task: u32) -> TaskKind {
        if task < self.phases[0].task_count { TaskKind::Map } else { TaskKind::Reduce }
    }

    pub(super) fn get_phase_mut(&mut self, task: u32) -> &mut Phase {
        &mut self.phases[self.get_task_kind(task) as usize]
    }

    /// The input of a map; `None` for a reduce.
    pub(super) fn get_split(&self, task: u32) -> Option<&Split> {
        self.plan.as_ref()?.splits.get(task as usize)
    }

    pub(super) fn get_task_range(&self, kind: TaskKind) -> std::ops::Range<u32> {
        let start = if kind == TaskKind::Map { 0 } else { self.phases[0].task_count };
        start..start + self.phases[kind as usize].task_count
    }

    pub(super) fn require_task(&self, id: TaskId) -> Result<u32> {
        let unknown = || Error::io(format!("Unknown Task {id}")).with_reason(Reason::UnknownTask);
        self.get_task_range(id.kind).nth(id.index as usize).ok_or_else(unknown)
    }

    /// The task of the attempt `id`. Fails if the task's attempt numbers have not reached it.
    pub(super) fn require_attempt(&self, id: TaskAttemptId) -> Result<u32> {
        let task = self.require_task(id.task)?;
        match id.number < self.tasks[task as usize].next_attempt {
            true => Ok(task),
            false => Err(build_unknown_attempt_error(id)),
        }
    }

    fn push_task_event(&mut self, task: u32, status: TaskEventStatus) {
        let run_time_ms = self.tasks[task as usize].get_run_time_ms();
        self.events.push(TaskEvent { attempt: self.get_attempt_id(task), status, run_time_ms });
    }

    /// The task to launch next. Reduces wait until every map has succeeded or failed.
    pub(super) fn find_next_task(&self) -> Option<u32> {
        let [maps, reduces] = &self.phases;
        let phase = if maps.is_complete() { reduces } else { maps };
        phase.pending.front().copied().filter(|_| self.pending_state.is_none())
    }

    pub(super) fn get_container_request(&self) -> Option<ContainerRequest<'_>> {
        let plan = self.plan.as_ref().filter(|plan| !plan.runs_in_master)?;
        let task = self.find_next_task()?;
        let kind = self.get_task_kind(task) as usize;
        Some(ContainerRequest {
            priority: CONTAINER_PRIORITIES[kind],
            container_count: self.phases[kind].pending.len(),
            memory_mb: plan.limits[kind].container_mb,
            preferred_hosts: self.get_split(task).map_or(&[], |split| &split.hosts),
            avoided_node: self.tasks[task as usize].node,
        })
    }

    /// Whether `task` is a map whose output an incomplete reduce needs.
    pub(super) fn is_output_needed(&self, task: u32) -> bool {
        self.pending_state.is_none()
            && self.get_task_kind(task) == TaskKind::Map
            && !self.phases[1].is_complete()
    }

    /// Whether a MapReduce job has completed its tasks, and only its commit remains.
    pub(super) fn is_committing(&self) -> bool {
        self.plan.is_some() && self.pending_state == Some(JobState::Succeeded)
    }

    /// Whether only the commit or abort remains.
    pub(crate) fn is_finishing(&self, now: Timestamp) -> bool {
        self.pending_state.is_some() && now >= self.planned_end
    }

    /// Ends the running attempt of `task`, counts its run time, and makes the task pending.
    pub(super) fn stop_attempt(&mut self, task: u32, now: Timestamp) {
        let attempt = &mut self.tasks[task as usize];
        (attempt.state, attempt.end_time) = (TaskState::Pending, now.max(attempt.start_time));
        let run_time_ms = attempt.get_run_time_ms();
        self.get_phase_mut(task).total_run_time_ms += run_time_ms as i64;
        self.running.swap_remove(&task);
    }

    /// Stops all attempts without recording an outcome, because the master's process has ended.
    pub(super) fn interrupt_running_tasks(&mut self, now: Timestamp) {
        while let Some((&task, _)) = self.running.last() {
            self.stop_attempt(task, now);
        }
    }

    /// Records the outcome of the latest attempt of `task`, and requeues the task if it may retry.
    pub(super) fn record_outcome(&mut self, task: u32, outcome: AttemptOutcome) {
        let (id, kind) = (self.get_task_id(task), self.get_task_kind(task) as usize);
        let max_attempts = self.plan.as_ref().map_or(1, |plan| plan.limits[kind].max_attempts);
        let (entry, phase) = (&mut self.tasks[task as usize], &mut self.phases[kind]);
        let mut store_attempt = |entry: &Task, state, diagnostics| {
            let attempt = Task { state, ..entry.clone() };
            self.unsuccessful_attempts.insert((task, entry.attempt), (attempt, diagnostics));
        };
        let (status, state) = match outcome {
            AttemptOutcome::Succeeded => {
                phase.succeeded += 1;
                (TaskEventStatus::Succeeded, TaskState::Complete)
            }
            AttemptOutcome::Killed(diagnostics) => {
                phase.killed_attempts += 1;
                store_attempt(entry, TaskState::Killed, diagnostics);
                (TaskEventStatus::Killed, TaskState::Pending)
            }
            AttemptOutcome::Failed(diagnostics) => {
                phase.failed_attempts += 1;
                entry.failure_count += 1;
                store_attempt(entry, TaskState::Failed, diagnostics);
                if entry.failure_count < max_attempts {
                    (TaskEventStatus::Failed, TaskState::Pending)
                } else {
                    phase.failed += 1;
                    self.diagnostics.push_str(&format!("Task failed {id}\n"));
                    (TaskEventStatus::TipFailed, TaskState::Failed)
                }
            }
        };
        entry.state = state;
        if state == TaskState::Pending {
            phase.pending.push_front(task);
        }
        self.push_task_event(task, status);
    }

    /// The reported progress of the maps and of the reduces. As in Hadoop, a task that has ended in
    /// any state counts as 1.
    pub(super) fn get_progress(&self, now: Timestamp) -> [f32; 2] {
        let mut sums = self.phases.each_ref().map(|phase| f64::from(phase.count_ended()));
        for &task in self.running.keys() {
            let progress = self.tasks[task as usize].get_progress(now);
            sums[self.get_task_kind(task) as usize] += f64::from(progress);
        }
        [0, 1].map(|kind| (sums[kind] / f64::from(self.phases[kind].task_count.max(1))) as f32)
    }

    /// The progress that the master reports to the ResourceManager: 5% for set-up, 90% for tasks.
    pub(super) fn get_overall_progress(&self, now: Timestamp) -> f32 {
        let phase_count = self.phases.iter().filter(|phase| phase.task_count > 0).count().max(1);
        0.05 + 0.9 * self.get_progress(now).iter().sum::<f32>() / phase_count as f32
    }

    /// The fraction of the work that is done at `time` if no event occurs until then. Unlike the
    /// reported progress, it is continuous in `time`.
    pub(crate) fn estimate_work_done(&self, time: Timestamp) -> f64 {
        let elapsed_fraction = |start: Timestamp, end: Timestamp| {
            (time.0.saturating_sub(start.0) as f64 / end.0.saturating_sub(start.0).max(1) as f64)
                .min(1.0)
        };
        if self.tasks.is_empty() {
            return elapsed_fraction(self.start_time, self.planned_end);
        }
        let mut sums =
            self.phases.each_ref().map(|phase| f64::from(phase.succeeded + phase.failed));
        for &task in self.running.keys() {
            let Task { start_time, end_time, .. } = self.tasks[task as usize];
            sums[self.get_task_kind(task) as usize] += elapsed_fraction(start_time, end_time);
        }
        let phases = self.phases.iter().zip(sums).filter(|(phase, _)| phase.task_count > 0);
        let fractions = phases.map(|(phase, sum)| sum / f64::from(phase.task_count));
        fractions.clone().sum::<f64>() / fractions.count() as f64
    }
}
