//! Logs the calls on the runner under test, and converts hangs and panics to errors.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::call_log::{CallLog, is_fatal, new_fatal_error};
use super::intent::Intent;
use crate::hadoop::{
    Configuration, Counters, JobId, JobStatus, Path, Result, TaskAttemptId, TaskEvent, TaskKind,
    TaskReport, Text, Timestamp, Token,
};
use crate::ports::{Clock, Runner, RunnerMetrics, Submission};
use crate::units::SimDuration;

/// A call that keeps waking itself stops virtual time and would never time out, so it counts as
/// hung after this many polls.
const MAX_POLLS: u32 = 200_000;

#[derive(Clone)]
pub(super) struct CallMonitor {
    pub(super) call_log: CallLog,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) limit: Duration,
}

impl CallMonitor {
    pub(super) async fn call<T: Summarize>(
        &self,
        method: &'static str,
        arguments: String,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let call = format!("{method}({arguments})");
        let mut result = self.call_log.begin(method, &call).map(|()| None);
        if result.is_ok() {
            let response = self.clock.timeout(self.limit, catch_panic(work)).await.flatten();
            self.call_log.end(method, response.is_none());
            result = response.transpose();
        }
        let hang = || new_fatal_error(format!("no answer within {}", SimDuration(self.limit)));
        let result = result.and_then(|response| response.ok_or_else(hang));
        match &result {
            Ok(response) => self.call_log.record(format!("{call} -> {}", response.summarize())),
            Err(error) if is_fatal(error) => {
                if self.call_log.fatal_error().is_none() {
                    let message = format!("{call}: {}", error.message());
                    self.call_log.set_fatal_error(&new_fatal_error(
                        message.lines().next().unwrap_or_default(),
                    ));
                    message.lines().for_each(|line| self.call_log.record(line));
                }
            }
            Err(error) => self.call_log.record(format!("{call} throws {error:#}")),
        }
        result
    }
}

/// The result of `work`, with a panic as an error. `None` if it spins.
async fn catch_panic<T>(work: impl Future<Output = Result<T>>) -> Option<Result<T>> {
    let (mut work, mut polls) = (pin!(work), 0..MAX_POLLS);
    poll_fn(|task_context| {
        match catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(task_context))) {
            Ok(Poll::Pending) if polls.next().is_none() => Poll::Ready(None),
            Ok(poll) => poll.map(Some),
            Err(panic) => Poll::Ready(Some(Err(new_fatal_error(format!(
                "the runner panicked: {}",
                get_panic_message(&*panic)
            ))))),
        }
    })
    .await
}

fn get_panic_message(panic: &(dyn Any + Send)) -> &str {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    panic.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("no message")
}

/// A runner whose calls go through a [`CallMonitor`].
#[derive(Clone)]
pub(super) struct MonitoredRunner {
    pub(super) runner: Arc<dyn Runner>,
    /// The configuration after the provider's `create`, which the runner's jobs start from.
    pub(super) conf: Configuration,
    pub(super) monitor: CallMonitor,
}

macro_rules! monitored {
    ($($method:ident($($argument:ident: $type:ty),*) -> $response:ty;)*) => {
        impl MonitoredRunner {$(
            pub(super) async fn $method(&self, $($argument: $type),*) -> Result<$response> {
                let summaries: &[String] = &[$($argument.summarize()),*];
                let work = async { self.runner.$method($($argument),*).await };
                self.monitor.call(stringify!($method), summaries.join(", "), work).await
            }
        )*}
    };
}

monitored! {
    system_dir() -> Path;
    staging_dir() -> Path;
    new_job_id() -> JobId;
    queue_admins(queue: &str) -> Text;
    submit_job(submission: &Submission) -> Option<JobStatus>;
    job_status(id: JobId) -> Option<JobStatus>;
    kill_job(id: JobId) -> ();
    task_events(id: JobId, from: u32, max: u32) -> Vec<TaskEvent>;
    task_diagnostics(attempt: TaskAttemptId) -> Vec<Text>;
    task_reports(id: JobId, kind: TaskKind) -> Vec<TaskReport>;
    counters(id: JobId) -> Option<Arc<Counters>>;
    kill_task(attempt: TaskAttemptId, fail: bool) -> bool;
    set_priority(id: JobId, priority: i32) -> ();
    all_jobs() -> Option<Vec<JobStatus>>;
    queues() -> Option<Vec<Text>>;
    queue(name: &str) -> Option<Text>;
    metrics() -> Option<RunnerMetrics>;
    delegation_token(renewer: &str) -> Option<Token>;
    renew_token(token: &Token) -> Timestamp;
    cancel_token(token: &Token) -> ();
}

/// Formats an argument or a result for the call log.
pub(super) trait Summarize {
    fn summarize(&self) -> String;
}

macro_rules! summarize {
    ($($($type:ty),+ => |$it:pat_param| $text:expr;)*) => {$($(
        impl Summarize for $type {
            fn summarize(&self) -> String {
                let $it = self;
                $text
            }
        }
    )+)*};
}

summarize! {
    bool, i32, u32, JobId, TaskAttemptId, Path, Timestamp => |it| it.to_string();
    str, Text, TaskKind, RunnerMetrics => |it| format!("{it:?}");
    () => |_| "ok".into();
    Arc<dyn Runner> => |_| "a runner".into();
    Token => |it| format!("a token of kind {:?}", it.kind);
    TaskEvent => |it| format!("{} {}", it.attempt, it.status);
    TaskReport => |it| format!("{} {}", it.id, it.state);
    Arc<Counters> => |it| format!("{} counters", it.len());
    Submission => |it| {
        let intent = it.conf.raw(Intent::KEY).unwrap_or_default();
        format!("{}, {}, meant to {intent}", it.id, it.dir)
    };
    JobStatus => |it| {
        let JobStatus { id, state, map_progress, reduce_progress, .. } = it;
        format!("{id} {state}, map {map_progress:.2}, reduce {reduce_progress:.2}")
    };
}

impl<T: Summarize> Summarize for Option<T> {
    fn summarize(&self) -> String {
        self.as_ref().map_or("null".into(), T::summarize)
    }
}

impl<T: Summarize> Summarize for Vec<T> {
    fn summarize(&self) -> String {
        format!("[{}]", self.iter().map(T::summarize).collect::<Vec<_>>().join("; "))
    }
}
