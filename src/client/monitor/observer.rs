//! Reporting a job's progress: the trait, and Hadoop's log lines.

use std::fmt;
use std::sync::Arc;

use crate::client::policy::Policies;
use crate::hadoop::{
    Configuration, Counters, Error, JobId, JobState, JobStatus, Key, Result, TaskAttemptId,
    TaskEvent, TaskEventStatus, Text,
};
use crate::log;
use crate::ports::{Events, Session};

pub(in crate::client) const LOGGER: &str = "mapreduce.Job";
const FILTER: Key = Key::new("mapreduce.client.output.filter");

/// Receives progress from [`Job::watch`](crate::client::Job::watch), in the order of the methods.
///
/// ```
/// use mrsim::client::Observer;
/// use mrsim::hadoop::JobStatus;
///
/// struct Bar;
///
/// impl Observer for Bar {
///     fn progress(&mut self, status: &JobStatus) {
///         eprint!("\r{:<40}", "#".repeat((status.map_progress * 40.0) as usize));
///     }
/// }
/// ```
#[expect(unused_variables, reason = "the names document the arguments")]
pub trait Observer: Send {
    /// Watching begins.
    fn started(&mut self, id: JobId) {}

    /// The job has left PREP.
    fn running(&mut self, status: &JobStatus) {}

    /// The status at each poll after that, changed or not.
    fn progress(&mut self, status: &JobStatus) {}

    /// An attempt has ended.
    fn task_event(&mut self, event: &TaskEvent) {}

    /// Whether to fetch the diagnostics of that attempt, which costs a call.
    fn wants_diagnostics(&self, event: &TaskEvent) -> bool {
        event.status == TaskEventStatus::Failed
    }

    /// The diagnostics of that attempt.
    fn diagnostics(&mut self, attempt: TaskAttemptId, diagnostics: &[Text]) {}

    /// The status that decides the verdict.
    fn ended(&mut self, status: &JobStatus) {}

    /// The final counters, if the runner has any.
    fn counters(&mut self, counters: &Arc<Counters>) {}
}

/// Which task events are printed.
#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
enum Filter {
    None,
    Killed,
    Failed,
    Succeeded,
    All,
}

impl Filter {
    fn read(conf: &Configuration) -> Result<Self> {
        let name = conf.get_or(FILTER, "FAILED")?;
        name.parse().map_err(|_| {
            Error::illegal_argument(format!(
                "No enum constant org.apache.hadoop.mapreduce.Job.TaskStatusFilter.{name}"
            ))
        })
    }
}

/// A fraction as a whole percentage. Two are equal when they print the same.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Percent(u64);

impl Percent {
    fn of(fraction: f32) -> Self {
        let percent = (f64::from(fraction) * 100.0).round();
        Self(if percent.is_nan() { f64::NAN } else { percent }.to_bits())
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match f64::from_bits(self.0) {
            f64::INFINITY => f.write_str("Infinity%"),
            f64::NEG_INFINITY => f.write_str("-Infinity%"),
            percent => write!(f, "{percent}%"),
        }
    }
}

/// The observer that writes Hadoop's lines to a session's log.
pub struct ProgressLog {
    events: Arc<dyn Events>,
    filter: Filter,
    last_logged: Option<(Percent, Percent)>,
}

impl ProgressLog {
    /// Prints the task events that `mapreduce.client.output.filter` names.
    pub fn new(session: &Session, conf: &Configuration) -> Result<Self> {
        let filter = Policies::for_session(session).input.apply_default(
            session,
            Filter::read(conf),
            Filter::Failed,
        )?;
        Ok(Self { events: session.events.clone(), filter, last_logged: None })
    }
}

impl Observer for ProgressLog {
    fn started(&mut self, id: JobId) {
        log!(self, Info, LOGGER, "Running job: {id}");
    }

    fn running(&mut self, &JobStatus { id, uber, .. }: &JobStatus) {
        log!(self, Info, LOGGER, "Job {id} running in uber mode : {uber}");
    }

    fn progress(&mut self, status: &JobStatus) {
        let (map, reduce) = (Percent::of(status.map_progress), Percent::of(status.reduce_progress));
        if self.last_logged.replace((map, reduce)) != Some((map, reduce)) {
            log!(self, Info, LOGGER, " map {map} reduce {reduce}");
        }
    }

    fn task_event(&mut self, &TaskEvent { attempt, status, .. }: &TaskEvent) {
        if matches!(
            (self.filter, status),
            (Filter::All, _)
                | (Filter::Failed, TaskEventStatus::Failed)
                | (Filter::Killed, TaskEventStatus::Killed)
                | (Filter::Succeeded, TaskEventStatus::Succeeded)
        ) {
            log!(self, Info, LOGGER, "Task Id : {attempt}, Status : {status}");
        }
    }

    fn wants_diagnostics(&self, event: &TaskEvent) -> bool {
        self.filter == Filter::Failed && event.status == TaskEventStatus::Failed
    }

    fn diagnostics(&mut self, _attempt: TaskAttemptId, diagnostics: &[Text]) {
        for text in diagnostics {
            let text = text.clone();
            log!(self, Stderr, LOGGER, "{text}");
        }
    }

    fn ended(&mut self, status: &JobStatus) {
        let (id, state) = (status.id, status.state);
        if state == JobState::Succeeded {
            log!(self, Info, LOGGER, "Job {id} completed successfully");
        } else {
            let reason = status.failure_info.clone();
            log!(self, Info, LOGGER, "Job {id} failed with state {state} due to: {reason}");
        }
    }

    fn counters(&mut self, counters: &Arc<Counters>) {
        let counters = counters.clone();
        log!(self, Info, LOGGER, "{counters}");
    }
}
