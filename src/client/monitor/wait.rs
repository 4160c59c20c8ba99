//! Waiting for a job.

use std::time::Duration;

use super::observer::{LOGGER, Observer, ProgressLog};
use crate::client::policy::Policies;
use crate::client::{Job, hardened};
use crate::hadoop::{Configuration, JobState, Key, Result};
use crate::log;
use crate::ports::Session;

const PROGRESS_INTERVAL: Key = Key::new("mapreduce.client.progressmonitor.pollinterval");
const COMPLETION_INTERVAL: Key = Key::new("mapreduce.client.completion.pollinterval");

/// Hadoop refreshes a status that is older than this before it prints progress.
const MAX_STATUS_AGE: Duration = Duration::from_secs(2);
const EVENTS_PER_POLL: u32 = 10;

impl Job {
    /// Waits for the job to end, reporting to `observer`. Returns true if it succeeded.
    pub async fn watch(&mut self, observer: &mut dyn Observer) -> Result<bool> {
        watch(self, observer).await
    }

    /// Waits for the job to end, logging Hadoop's progress lines. Returns true if it succeeded.
    pub async fn monitor_and_print(&mut self) -> Result<bool> {
        let mut log = ProgressLog::new(self.session(), &self.conf)?;
        self.watch(&mut log).await
    }

    /// Waits for the job to end, with progress lines if `verbose`. Returns true if it succeeded.
    pub async fn wait_for_completion(&mut self, verbose: bool) -> Result<bool> {
        if verbose {
            self.monitor_and_print().await?;
        } else {
            wait_quietly(self).await?;
        }
        self.is_successful().await
    }
}

/// The poll interval while progress is logged.
pub(in crate::client) fn read_progress_interval(
    session: &Session,
    conf: &Configuration,
) -> Result<Duration> {
    read_interval(session, conf, PROGRESS_INTERVAL, 1000, "  ")
}

/// The poll interval while nothing is logged.
fn read_completion_interval(session: &Session, conf: &Configuration) -> Result<Duration> {
    read_interval(session, conf, COMPLETION_INTERVAL, 5000, " ")
}

fn read_interval(
    session: &Session,
    conf: &Configuration,
    key: Key<'static>,
    default: u16,
    padding: &'static str,
) -> Result<Duration> {
    let millis = Policies::for_session(session).input.apply_default(
        session,
        conf.get_int(key, default.into()),
        default.into(),
    )?;
    if millis < 1 {
        log!(
            session,
            Warn,
            LOGGER,
            "{key} has been set to an invalid value;{padding}replacing with {default}"
        );
        return Ok(Duration::from_millis(default.into()));
    }
    Ok(Duration::from_millis(millis as u64))
}

async fn wait_quietly(job: &mut Job) -> Result<()> {
    let interval = read_completion_interval(job.session(), &job.conf)?;
    while !job.is_complete().await? {
        job.sleep_until_next_poll(interval).await?;
    }
    Ok(())
}

/// Makes the same status calls as Hadoop's loop, since each can fail or contradict the previous
/// one.
async fn watch(job: &mut Job, observer: &mut dyn Observer) -> Result<bool> {
    observer.started(job.id());
    let interval = read_progress_interval(job.session(), &job.conf)?;
    if job.supervisor.is_some() {
        return Box::pin(hardened::wait::watch(job, observer, interval)).await;
    }
    let (mut has_seen_end, mut has_seen_start, mut next_event) = (false, false, 0);
    while !job.is_complete().await? || !has_seen_end {
        let has_ended = job.is_complete().await?;
        if has_ended {
            has_seen_end = true;
        } else {
            job.session().clock.sleep(interval).await;
        }
        if job.status.state == JobState::Prep {
            continue;
        }
        if !has_seen_start {
            has_seen_start = true;
            observer.running(job.status().await?);
        } else if !has_ended && interval > MAX_STATUS_AGE {
            job.status().await?;
        }
        observer.progress(&job.status);
        for event in job.task_events(next_event, EVENTS_PER_POLL).await? {
            next_event = next_event.saturating_add(1);
            observer.task_event(&event);
            if observer.wants_diagnostics(&event) {
                observer.diagnostics(event.attempt, &job.task_diagnostics(event.attempt).await?);
            }
        }
    }
    let has_succeeded = job.is_successful().await?;
    observer.ended(&job.status);
    if let Some(counters) = job.counters().await? {
        observer.counters(&counters);
    }
    Ok(has_succeeded)
}
