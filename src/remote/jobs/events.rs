//! Synthesizes task events, which the REST API lacks, from its task and attempt records.
//!
//! Events are cached, so that their indices stay the same across masters and the history server. A
//! task list is expensive for a master, so it is fetched only when the job's attempt counts change.

use std::sync::Arc;

use futures_util::future::try_join_all;
use parking_lot::Mutex;

use super::api::JobApi;
use super::records::was_retried;
use crate::hadoop::{
    JobId, Map, Result, Set, TaskAttemptId, TaskEvent, TaskEventStatus, TaskId, TaskKind,
    TaskReport, TaskState, millis,
};
use crate::remote::http::MAX_CONCURRENT_REQUESTS;
use crate::remote::json::Json;

/// How often a phase's task list is fetched if only its count of successes changes.
const MAX_FETCHES_FOR_SUCCESSES: u64 = 20;

/// The maximum number of tasks whose attempts are fetched in one refresh of a phase.
const MAX_SEARCHED_TASKS: usize = 200;

#[derive(Default)]
pub(in crate::remote) struct EventLogs(Mutex<Map<JobId, Arc<tokio::sync::Mutex<EventLog>>>>);

#[derive(Default)]
struct EventLog {
    events: Vec<TaskEvent>,
    /// Each attempt that has an event, and whether that is its success.
    seen: Set<(TaskAttemptId, bool)>,
    /// Tasks that had ended when their attempts were fetched.
    finished_tasks: Set<TaskId>,
    /// The map phase, then the reduce phase.
    phases: [Phase; 2],
}

#[derive(Clone, Copy, Default)]
struct Phase {
    /// The counts at the last refresh.
    counts: Counts,
    /// The number of events for failed or killed attempts.
    unsuccessful_events: u64,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    tasks: u64,
    succeeded: u64,
    /// Attempts that failed or were killed.
    unsuccessful: u64,
    has_job_ended: bool,
}

impl Counts {
    fn read(job: Json<'_>, kind: &str) -> Option<Self> {
        let attempts = |end: &str| job.get(&format!("{end}{kind}Attempts")).count();
        let tasks = |what: &str| job.get(&format!("{}s{what}", kind.to_lowercase()));
        Some(Self {
            tasks: tasks("Total").parse()?,
            succeeded: tasks("Completed").count(),
            unsuccessful: attempts("failed") + attempts("killed"),
            has_job_ended: job.get("finishTime").count() > 0,
        })
    }

    fn has_changed_since(self, last: Self) -> bool {
        let new_successes = self.succeeded.abs_diff(last.succeeded);
        let is_phase_finished = self.has_job_ended || self.succeeded == self.tasks;
        self.unsuccessful != last.unsuccessful
            || new_successes > 0
                && (is_phase_finished || new_successes >= self.tasks / MAX_FETCHES_FOR_SUCCESSES)
    }
}

impl EventLogs {
    pub(super) async fn read_page(
        &self,
        api: &JobApi,
        id: JobId,
        from: usize,
        max: usize,
    ) -> Result<Vec<TaskEvent>> {
        let log = self.0.lock().entry(id).or_default().clone();
        let mut log = log.lock().await;
        if log.events.len().saturating_sub(from) < max {
            log.refresh(api, id).await?;
        }
        Ok(log.events.iter().skip(from).take(max).copied().collect())
    }
}

impl EventLog {
    async fn refresh(&mut self, api: &JobApi, id: JobId) -> Result<()> {
        let read = |json: Json<'_>| {
            let job = json.get("job");
            Some([Counts::read(job, "Map")?, Counts::read(job, "Reduce")?])
        };
        let phases = api.get(id, &[], read).await?;
        for (kind, counts) in [TaskKind::Map, TaskKind::Reduce].into_iter().zip(phases) {
            let last = self.phases[kind as usize].counts;
            if !counts.has_changed_since(last) {
                continue;
            }
            let tasks = api.fetch_tasks(id, kind).await?;
            self.find_unsuccessful_attempts(api, &tasks, counts, last).await?;
            for task in &tasks {
                let Some(attempt) = task.successful else { continue };
                let run_time_ms = millis(task.finish_time - task.start_time);
                self.add(TaskEvent { attempt, status: TaskEventStatus::Succeeded, run_time_ms });
            }
            self.phases[kind as usize].counts = counts;
        }
        Ok(())
    }

    /// Fetches attempts, most likely task first, until every failed or killed attempt has an event.
    async fn find_unsuccessful_attempts(
        &mut self,
        api: &JobApi,
        tasks: &[TaskReport],
        counts: Counts,
        last: Counts,
    ) -> Result<()> {
        let Some(phase) = tasks.first().map(|task| task.id.kind as usize) else { return Ok(()) };
        // A new master counts from 0, so its count may exclude the attempts that already have
        // events.
        let expected = (self.phases[phase].unsuccessful_events
            + counts.unsuccessful.saturating_sub(last.unsuccessful))
        .max(counts.unsuccessful);
        let mut candidates =
            Vec::from_iter(tasks.iter().filter(|it| !self.finished_tasks.contains(&it.id)));
        candidates.sort_by_key(|task| match task.state {
            TaskState::Failed => 0,
            _ if was_retried(task) => 0,
            TaskState::Running => 1,
            TaskState::Killed => 2,
            TaskState::Pending | TaskState::Complete => 3,
        });
        candidates.truncate(MAX_SEARCHED_TASKS);
        for group in candidates.chunks(MAX_CONCURRENT_REQUESTS) {
            if self.phases[phase].unsuccessful_events >= expected {
                break;
            }
            let attempts =
                try_join_all(group.iter().map(|task| api.fetch_attempts(task.id))).await?;
            for (task, attempts) in group.iter().zip(attempts) {
                let last_attempt =
                    attempts.last().map(|it| it.id).filter(|_| task.state == TaskState::Failed);
                for attempt in attempts {
                    let status = match attempt.failure {
                        None => continue,
                        Some(TaskEventStatus::Failed) if last_attempt == Some(attempt.id) => {
                            TaskEventStatus::TipFailed
                        }
                        Some(status) => status,
                    };
                    let (attempt, run_time_ms) = (attempt.id, attempt.run_time_ms);
                    let is_new = self.add(TaskEvent { attempt, status, run_time_ms });
                    self.phases[phase].unsuccessful_events += u64::from(is_new);
                }
                if !matches!(task.state, TaskState::Pending | TaskState::Running) {
                    self.finished_tasks.insert(task.id);
                }
            }
        }
        Ok(())
    }

    /// Returns false if `event` is already in the log.
    fn add(&mut self, event: TaskEvent) -> bool {
        let is_new = self.seen.insert((event.attempt, event.status == TaskEventStatus::Succeeded));
        self.events.extend(is_new.then_some(event));
        is_new
    }
}
