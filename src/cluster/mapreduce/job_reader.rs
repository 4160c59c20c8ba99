//! The reports on a job that its master, the history server and the local runner give to clients.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::app_master::AppMaster;
use super::job::{Job, Task, build_unknown_attempt_error, get_master_attempt};
use crate::hadoop::{
    CounterGroup, Counters, JobId, JobState, JobStatus, Result, TaskAttemptId, TaskEvent, TaskId,
    TaskKind, TaskReport, TaskState, Text, Timestamp, counter_group,
};

/// The server that a client asks about a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JobEndpoint {
    /// The master of this job with this attempt number.
    Master(JobId, u32),
    History,
    /// The local runner.
    Local,
}

/// A job as `endpoint` reports it at `now`.
#[derive(Clone, Copy)]
pub(crate) struct JobReader<'a> {
    master: &'a AppMaster,
    job: &'a Job,
    endpoint: JobEndpoint,
    node_names: &'a [Text],
    now: Timestamp,
}

/// The maps or the reduces of a job, under its latest master.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PhaseSummary {
    pub(crate) tasks: u32,
    pub(crate) pending: u32,
    pub(crate) running: u32,
    pub(crate) succeeded: u32,
    /// From 0 to 1.
    pub(crate) progress: f32,
    pub(crate) failed_attempts: i64,
    pub(crate) killed_attempts: i64,
    /// The mean run time of the attempts that succeeded.
    pub(crate) average_ms: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TaskAttemptReport {
    pub(crate) id: TaskAttemptId,
    /// Never `Pending`.
    pub(crate) state: TaskState,
    /// From 0 to 1.
    pub(crate) progress: f32,
    pub(crate) start_time: Timestamp,
    /// 0 if the attempt has not ended.
    pub(crate) finish_time: Timestamp,
    pub(crate) diagnostics: Text,
    /// `None` if the attempt ran in the master's process.
    pub(crate) node: Option<Text>,
    /// The number of the attempt's container, among those of `master_attempt`.
    pub(crate) container: u32,
    /// Counts from 1.
    pub(crate) master_attempt: u32,
}

impl<'a> JobReader<'a> {
    /// `None` until a process of `master` has started the job.
    pub(in crate::cluster) fn new(
        master: &'a AppMaster,
        endpoint: JobEndpoint,
        node_names: &'a [Text],
        now: Timestamp,
    ) -> Option<Self> {
        Some(Self { master, job: master.job()?, endpoint, node_names, now })
    }

    pub(in crate::cluster) fn master(&self) -> &'a AppMaster {
        self.master
    }

    pub(crate) fn get_status(&self) -> JobStatus {
        let Self { master, job, endpoint, .. } = *self;
        // A master reports RUNNING until it has unregistered.
        let final_state = (master.final_state())
            .filter(|_| master.unregistered || endpoint == JobEndpoint::History);
        let state = final_state.unwrap_or(JobState::Running);
        let mut status = JobStatus::new(job.submission.id, state, master.about.clone());
        [status.map_progress, status.reduce_progress] = job.get_progress(self.now);
        status.uber = job.plan.as_ref().is_some_and(|plan| plan.uber);
        if endpoint != JobEndpoint::Local {
            status.start_time = job.start_time;
            status.finish_time = final_state.map_or(Timestamp(0), |_| master.finish_time);
            status.failure_info = final_state.map_or("", |_| &job.diagnostics).into();
        }
        status
    }

    /// `None` if the master that committed the job exited before it wrote the counters. The history
    /// file of a job that did not succeed has none either.
    pub(crate) fn get_counters(&self) -> Result<Option<Arc<Counters>>> {
        let get_counters = || self.job.get_counters(self.master.final_state());
        let is_missing = self.job.committed_before_crash || self.is_unsuccessful_in_history();
        (!is_missing).then(get_counters).transpose()
    }

    /// The job's counters or, if the history file lacks them, the sums of its tasks' counters.
    pub(crate) fn list_counter_groups(&self) -> Result<Vec<CounterGroup>> {
        if !self.is_unsuccessful_in_history() {
            return Ok(self.get_counters()?.unwrap_or_default().groups());
        }
        let mut groups = self.job.get_counters(self.master.final_state())?.groups();
        groups.retain(|group| group.name != counter_group::JOB);
        Ok(groups)
    }

    fn is_unsuccessful_in_history(&self) -> bool {
        self.endpoint == JobEndpoint::History
            && self.master.final_state() != Some(JobState::Succeeded)
    }

    pub(crate) fn get_map_counters(&self) -> Result<Counters> {
        self.job.compute_counters(TaskKind::Map, self.master.final_state())
    }

    /// At most `max_count` task completion events, starting at index `start`.
    pub(crate) fn list_task_events(&self, start: u32, max_count: u32) -> Vec<TaskEvent> {
        let events = self.job.events.get(start as usize..).unwrap_or_default();
        events[..events.len().min(max_count as usize)].to_vec()
    }

    pub(crate) fn list_tasks(&self, kind: TaskKind) -> Vec<TaskReport> {
        self.job.get_task_range(kind).map(|task| self.build_task_report(task)).collect()
    }

    pub(crate) fn get_task(&self, id: TaskId) -> Result<TaskReport> {
        Ok(self.build_task_report(self.job.require_task(id)?))
    }

    fn build_task_report(&self, task: u32) -> TaskReport {
        let entry = &self.job.tasks[task as usize];
        let attempt_if = |state| (entry.state == state).then(|| self.job.get_attempt_id(task));
        let has_ended = !matches!(entry.state, TaskState::Pending | TaskState::Running);
        let attempts = self.job.unsuccessful_attempts.range((task, 0)..=(task, u32::MAX));
        TaskReport {
            id: self.job.get_task_id(task),
            state: match (self.endpoint, entry.state) {
                // A history file has the same event for a failed task and a killed task.
                (JobEndpoint::History, TaskState::Killed) => TaskState::Failed,
                (_, state) => state,
            },
            progress: entry.get_progress(self.now),
            start_time: entry.start_time,
            finish_time: if has_ended { entry.end_time } else { Timestamp(0) },
            running: attempt_if(TaskState::Running),
            successful: attempt_if(TaskState::Complete),
            diagnostics: attempts.map(|(_, (_, diagnostics))| diagnostics.clone()).collect(),
        }
    }

    pub(crate) fn get_diagnostics(&self, id: TaskAttemptId) -> Result<Vec<Text>> {
        let attempt =
            self.job.unsuccessful_attempts.get(&(self.job.require_attempt(id)?, id.number));
        let diagnostics = attempt.map(|(_, diagnostics)| diagnostics.clone());
        // A history file has an empty message for a successful attempt.
        let default = (self.endpoint == JobEndpoint::History).then(Text::default);
        Ok(Vec::from_iter(diagnostics.or(default)))
    }

    pub(crate) fn get_attempt(&self, id: TaskAttemptId) -> Result<TaskAttemptReport> {
        let report = self.build_attempt_report(self.job.require_task(id.task)?, id.number);
        report.ok_or_else(|| build_unknown_attempt_error(id))
    }

    /// The attempts of a task that have been launched, oldest first.
    pub(crate) fn list_attempts(&self, id: TaskId) -> Result<Vec<TaskAttemptReport>> {
        let task = self.job.require_task(id)?;
        let unsuccessful = self.job.unsuccessful_attempts.range((task, 0)..=(task, u32::MAX));
        let latest = self.job.tasks[task as usize].attempt;
        let numbers: BTreeSet<_> = unsuccessful.map(|(key, _)| key.1).chain([latest]).collect();
        Ok(numbers
            .into_iter()
            .filter_map(|number| self.build_attempt_report(task, number))
            .collect())
    }

    /// The attempts that failed or were killed under the latest master, ordered by task.
    pub(crate) fn list_unsuccessful_attempts(&self) -> Vec<TaskAttemptReport> {
        let keys = self.job.unsuccessful_attempts.keys();
        keys.filter_map(|&(task, number)| self.build_attempt_report(task, number)).collect()
    }

    fn build_attempt_report(&self, task: u32, number: u32) -> Option<TaskAttemptReport> {
        let latest = Some(&self.job.tasks[task as usize]).filter(|entry| {
            entry.attempt == number
                && matches!(entry.state, TaskState::Running | TaskState::Complete)
        });
        let unsuccessful = self.job.unsuccessful_attempts.get(&(task, number));
        let attempt = latest.or(unsuccessful.map(|(attempt, _)| attempt))?;
        let is_running = attempt.state == TaskState::Running;
        Some(TaskAttemptReport {
            id: TaskAttemptId { task: self.job.get_task_id(task), number },
            state: attempt.state,
            progress: attempt.get_progress(self.now),
            start_time: attempt.start_time,
            finish_time: if is_running { Timestamp(0) } else { attempt.end_time },
            diagnostics: unsuccessful
                .map(|(_, diagnostics)| diagnostics.clone())
                .unwrap_or_default(),
            node: attempt.node.map(|node| self.node_names[node].clone()),
            container: attempt.container_number,
            master_attempt: get_master_attempt(number),
        })
    }

    pub(crate) fn summarize_phase(&self, kind: TaskKind) -> PhaseSummary {
        let phase = &self.job.phases[kind as usize];
        let tasks_in = |state| {
            let tasks = self.job.get_task_range(kind).map(|task| &self.job.tasks[task as usize]);
            tasks.filter(move |task| task.state == state)
        };
        let total_ms: u64 = tasks_in(TaskState::Complete).map(Task::get_run_time_ms).sum();
        PhaseSummary {
            tasks: phase.task_count,
            pending: tasks_in(TaskState::Pending).count() as u32,
            running: tasks_in(TaskState::Running).count() as u32,
            succeeded: phase.succeeded,
            progress: self.job.get_progress(self.now)[kind as usize],
            failed_attempts: phase.failed_attempts,
            killed_attempts: phase.killed_attempts,
            average_ms: total_ms / u64::from(phase.succeeded.max(1)),
        }
    }
}
