//! Parses jobs, tasks, attempts and counters. `None` means that the JSON has an unexpected shape.

use std::sync::Arc;

use reqwest::Url;

use crate::hadoop::{
    CounterLimits, Counters, JobId, JobMetadata, JobState, JobStatus, TaskAttemptId,
    TaskEventStatus, TaskReport, TaskState, Text,
};
use crate::remote::json::Json;

pub(super) struct Attempt {
    pub(super) id: TaskAttemptId,
    pub(super) is_running: bool,
    pub(super) has_succeeded: bool,
    /// Set if it has failed or was killed.
    pub(super) failure: Option<TaskEventStatus>,
    pub(super) run_time_ms: u64,
    pub(super) diagnostics: Option<Text>,
}

pub(super) fn parse_job(id: JobId, job: Json<'_>, tracking_url: &Url) -> Option<JobStatus> {
    let state = match job.get("state").text()?.as_str() {
        "NEW" | "INITED" => JobState::Prep,
        "ERROR" => JobState::Failed,
        other => other.parse().ok()?,
    };
    // The history server gives only counts.
    let progress = |kind: &str| {
        job.get(&format!("{kind}Progress")).fraction().unwrap_or_else(|| {
            let count = |name| job.get(&format!("{kind}s{name}")).count() as f32;
            if count("Total") == 0.0 { 1.0 } else { count("Completed") / count("Total") }
        })
    };
    let text = |name| job.get(name).text_or_empty();
    let (name, user, queue) = (text("name"), text("user"), text("queue"));
    let about =
        Arc::new(JobMetadata { name, user, queue, tracking_url: tracking_url.as_str().into() });
    let initial = JobStatus::new(job.get("id").parse().filter(|it| *it == id)?, state, about);
    Some(JobStatus {
        map_progress: progress("map"),
        reduce_progress: progress("reduce"),
        uber: job.get("uberized").parse().unwrap_or(false),
        failure_info: parse_diagnostics(job).unwrap_or_else(|| initial.failure_info.clone()),
        start_time: job.get("startTime").time(),
        finish_time: job.get("finishTime").time(),
        ..initial
    })
}

fn parse_diagnostics(record: Json<'_>) -> Option<Text> {
    record.get("diagnostics").text().filter(|text| !text.trim().is_empty())
}

pub(super) fn parse_task(task: Json<'_>) -> Option<TaskReport> {
    Some(TaskReport {
        id: task.get("id").parse()?,
        state: match task.get("state").text()?.as_str() {
            "NEW" | "SCHEDULED" => TaskState::Pending,
            "SUCCEEDED" => TaskState::Complete,
            other => other.parse().ok()?,
        },
        progress: task.get("progress").fraction().unwrap_or(0.0),
        start_time: task.get("startTime").time(),
        finish_time: task.get("finishTime").time(),
        running: None,
        successful: task.get("successfulAttempt").parse(),
        diagnostics: Vec::new(),
    })
}

/// Whether it succeeded, but not at its first attempt.
pub(super) fn was_retried(task: &TaskReport) -> bool {
    task.successful.is_some_and(|attempt| attempt.number > 0)
}

pub(super) fn parse_attempt(attempt: Json<'_>) -> Option<Attempt> {
    let state = attempt.get("state").text()?;
    Some(Attempt {
        id: attempt.get("id").parse()?,
        is_running: matches!(state.as_str(), "RUNNING" | "COMMIT_PENDING"),
        has_succeeded: state == "SUCCEEDED",
        failure: state.parse().ok().filter(|end| *end != TaskEventStatus::Succeeded),
        run_time_ms: attempt.get("elapsedTime").count(),
        diagnostics: parse_diagnostics(attempt),
    })
}

pub(super) fn parse_counters(json: Json<'_>) -> Option<Counters> {
    // The cluster has applied its own limits.
    let unlimited = u32::MAX;
    let limits = CounterLimits {
        counters: unlimited,
        groups: unlimited,
        counter_name: unlimited,
        group_name: unlimited,
    };
    let mut counters = Counters::with_limits(limits);
    for group in json.get("counterGroup").items() {
        let group_name = group.get("counterGroupName").text()?;
        for counter in group.get("counter").items() {
            let (name, value) =
                (counter.get("name").text()?, counter.get("totalCounterValue").parse()?);
            // Another version of Hadoop may have more counters in a built-in group.
            if counters.add(&group_name, &name, value).is_err() {
                counters.add(&format!("{group_name} (other)"), &name, value).ok()?;
            }
        }
    }
    Some(counters)
}
