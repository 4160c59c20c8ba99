//! The result of a command as text or JSON, and its exit status.

use std::fmt;
use std::process::ExitCode;
use std::sync::Arc;

use serde_json::{Value, json};

use super::connection::Interruption;
use crate::Verdict;
use crate::cli::output::{print, print_diagnostic, print_json};
use crate::cli::status::{BAD_INPUT, CommandResult};
use crate::hadoop::{Counters, Error, JobId, JobStatus, TaskReport, Timestamp, class};
use crate::report::to_counter_map;

/// Errors in the command line, the configuration or the input, which exit with status 2.
const USAGE_ERRORS: [&str; 12] = [
    class::FILE_NOT_FOUND,
    class::HADOOP_ILLEGAL_ARGUMENT,
    class::ILLEGAL_ARGUMENT,
    class::INVALID_INPUT,
    class::INVALID_JOB_CONF,
    class::INVALID_PATH,
    class::NUMBER_FORMAT,
    class::OLD_API_INVALID_INPUT,
    class::OUTPUT_EXISTS,
    class::UNSUPPORTED,
    class::UNSUPPORTED_FILE_SYSTEM,
    class::URI_SYNTAX,
];

#[derive(Default)]
pub(super) struct JobReport {
    pub(super) verdict: Option<Verdict>,
    pub(super) id: Option<JobId>,
    pub(super) status: Option<JobStatus>,
    pub(super) tasks: Option<Vec<TaskReport>>,
    pub(super) counters: Option<Arc<Counters>>,
    pub(super) error: Option<Error>,
    pub(super) interruption: Option<Interruption>,
    /// What was done, or what to do next.
    pub(super) note: Option<String>,
}

impl JobReport {
    pub(super) fn print(&self, as_json: bool) -> CommandResult {
        match as_json {
            true => print_json(&self.to_json())?,
            false => print(self)?,
        }
        if let Some(error) = &self.error {
            print_diagnostic("error", format_args!("{error:#}"));
        }
        if let Some(note) = &self.note {
            print_diagnostic("note", note);
        }
        let is_usage_error = |error: &Error| {
            std::iter::successors(Some(error), |it| it.cause())
                .any(|it| USAGE_ERRORS.contains(&it.class()))
        };
        Ok(ExitCode::from(match (self.interruption, self.verdict, &self.error) {
            (Some(interruption), ..) => interruption.exit_status(),
            (_, Some(Verdict::Unknown), _) => 1,
            (_, _, Some(error)) if is_usage_error(error) => BAD_INPUT,
            (_, Some(Verdict::Failure), _) | (_, _, Some(_)) => 1,
            _ => 0,
        }))
    }

    fn to_json(&self) -> Value {
        let mut document =
            self.status.as_ref().map_or_else(|| json!({ "state": null }), status_to_json);
        document["id"] = json!(self.id);
        let error =
            self.error.as_ref().map(|it| json!({ "class": it.class(), "message": it.message() }));
        let extras = [
            ("verdict", self.verdict.map(|it| json!(it))),
            ("tasks", self.tasks.as_ref().map(|tasks| tasks.iter().map(task_to_json).collect())),
            ("counters", self.counters.as_ref().map(|it| json!(to_counter_map(it)))),
            ("error", error),
            ("note", self.note.as_deref().map(Value::from)),
        ];
        for (name, value) in extras {
            value.into_iter().for_each(|value| document[name] = value);
        }
        document
    }
}

fn get_diagnostics(status: &JobStatus) -> Option<&str> {
    Some(status.failure_info.trim()).filter(|text| !["", "NA"].contains(text))
}

fn filter_unset(time: Timestamp) -> Option<Timestamp> {
    Some(time).filter(|time| time.0 > 0)
}

fn status_to_json(status: &JobStatus) -> Value {
    let about = &status.about;
    json!({
        "state": status.state, "name": about.name, "user": about.user, "queue": about.queue,
        "tracking_url": about.tracking_url, "diagnostics": get_diagnostics(status),
        "map_progress": status.map_progress, "reduce_progress": status.reduce_progress,
        "start_time": filter_unset(status.start_time), "finish_time": filter_unset(status.finish_time),
    })
}

fn task_to_json(task: &TaskReport) -> Value {
    json!({
        "id": task.id, "state": task.state.to_string(), "progress": task.progress,
        "running": task.running, "successful": task.successful, "diagnostics": task.diagnostics,
    })
}

fn format_percent(fraction: f32) -> String {
    format!("{:.0}%", fraction * 100.0)
}

impl fmt::Display for JobReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(status) = &self.status {
            let (map, reduce) =
                (format_percent(status.map_progress), format_percent(status.reduce_progress));
            let rows = [
                ("Job", Some(status.id.to_text())),
                ("State", Some(status.state.to_string())),
                ("Progress", Some(format!("map {map} reduce {reduce}"))),
                ("Name", Some(status.about.name.to_string())),
                ("User", Some(status.about.user.to_string())),
                ("Queue", Some(status.about.queue.to_string())),
                ("Started", filter_unset(status.start_time).map(Timestamp::iso_8601)),
                ("Finished", filter_unset(status.finish_time).map(Timestamp::iso_8601)),
                ("URL", Some(status.about.tracking_url.to_string())),
                ("Diagnostics", get_diagnostics(status).map(String::from)),
            ];
            for (label, value) in rows {
                let Some(value) = value else { continue };
                writeln!(f, "{:<13}{value}", format!("{label}:"))?;
            }
        }
        for task in self.tasks.iter().flatten() {
            let attempt = task.running.or(task.successful).map(|it| format!("  {it}"));
            let (state, progress) = (task.state.to_string(), format_percent(task.progress));
            writeln!(f, "{}  {state:<8} {progress:>4}{}", task.id, attempt.unwrap_or_default())?;
        }
        self.counters.iter().try_for_each(|counters| writeln!(f, "{counters}"))
    }
}
