//! The hardened monitoring loop. It is bounded in time, and only the job's state decides its
//! result.

use std::time::Duration;

use super::LOGGER;
use crate::client::{Job, Observer};
use crate::hadoop::{JobState, Result};
use crate::log;

const EVENTS_PER_PAGE: u32 = 100;

/// Limits the pages fetched in one poll, in case a runner returns events without end.
const MAX_PAGES: u32 = 10_000;

/// After this many consecutive failures, task events are not fetched again until the job ends.
const MAX_EVENT_FAILURES: u32 = 3;

pub(in crate::client) async fn watch(
    job: &mut Job,
    observer: &mut dyn Observer,
    interval: Duration,
) -> Result<bool> {
    let (mut has_seen_start, mut next_event, mut event_failures) = (false, 0, 0);
    loop {
        let state = job.status().await?.state;
        if state != JobState::Prep {
            if !std::mem::replace(&mut has_seen_start, true) {
                observer.running(&job.status);
            }
            observer.progress(&job.status);
            if event_failures < MAX_EVENT_FAILURES || state.is_final() {
                let reported = report_events(job, observer, &mut next_event).await;
                let has_failed = log_and_discard_error(job, "task events", reported).is_none();
                event_failures = if has_failed { event_failures + 1 } else { 0 };
            }
        }
        if state.is_final() {
            break;
        }
        job.sleep_until_next_poll(interval).await?;
    }
    observer.ended(&job.status);
    if let Some(Some(counters)) = log_and_discard_error(job, "counters", job.counters().await) {
        observer.counters(&counters);
    }
    Ok(job.status.state == JobState::Succeeded)
}

/// Reports all task events from index `next` on, and advances `next`.
async fn report_events(job: &Job, observer: &mut dyn Observer, next: &mut u32) -> Result<()> {
    let mut has_diagnostics = true;
    for _ in 0..MAX_PAGES {
        let page = job.task_events(*next, EVENTS_PER_PAGE).await?;
        for event in &page {
            *next = next.saturating_add(1);
            observer.task_event(event);
            if has_diagnostics && observer.wants_diagnostics(event) {
                match log_and_discard_error(
                    job,
                    "diagnostics",
                    job.task_diagnostics(event.attempt).await,
                ) {
                    Some(diagnostics) => observer.diagnostics(event.attempt, &diagnostics),
                    None => has_diagnostics = false,
                }
            }
        }
        if page.len() < EVENTS_PER_PAGE as usize {
            break;
        }
    }
    Ok(())
}

/// Logs and discards the error of a call that the verdict does not depend on.
fn log_and_discard_error<T>(job: &Job, description: &'static str, result: Result<T>) -> Option<T> {
    let id = job.id();
    result
        .map_err(|error| {
            log!(job.session(), Warn, LOGGER, "Going on without the {description} of {id}: {error}")
        })
        .ok()
}
