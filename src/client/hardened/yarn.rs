//! Job queries of the hardened client: each server that may know the job is tried once.

use std::sync::Arc;

use super::retry::Failures;
use crate::client::errors::get_application_id;
use crate::client::yarn::{JobServer, Reply, Route, Router, report_to_status};
use crate::hadoop::{
    ApplicationReport, ApplicationState, Error, FinalStatus, JobId, JobState, JobStatus, Result,
};
use crate::ports::JobService;

/// Fetches a job's status, which is final only once the application has ended. An unknown job is an
/// `ApplicationNotFoundException`, which distinguishes it from a null reply.
pub(in crate::client) async fn fetch_status(router: &Router, id: JobId) -> Result<JobStatus> {
    let master = match router.get_cached_route(id) {
        Some(Route::JobServer(job_server)) if job_server.master_attempt.is_some() => {
            Some(job_server)
        }
        _ => None,
    };
    let (from_master, master_failure) = match fetch_job_report(router, master.as_deref(), id).await
    {
        Ok(Some(status)) if !status.state.is_final() => return Ok(status),
        Ok(status) => (status, None),
        Err(error) => (None, Some(error)),
    };
    let report = match (router.rm.report(get_application_id(id)?).await, &from_master) {
        (Ok(report), _) => report,
        // A master reports a final state only after it has unregistered.
        (Err(_), Some(status)) => return Ok(status.clone()),
        (Err(error), None) => {
            let error = master_failure.into_iter().fold(error, Error::suppressing);
            return match fetch_history_status(router, id).await {
                Ok(status) => status.ok_or(error),
                Err(history_error) => {
                    let message = format!("{error}; the history server cannot be asked either");
                    Err(Error::io(message).caused_by(error).suppressing(history_error))
                }
            };
        }
    };
    let state = get_job_state(&report);
    let detailed = match report.state {
        _ if from_master.is_some() => from_master,
        ApplicationState::Running => match router.route_to_master(&report) {
            Ok(Some(Route::JobServer(job_server)))
                if !is_same_server(master.as_ref(), &job_server) =>
            {
                fetch_job_report(router, Some(&job_server), id).await.ok().flatten()
            }
            _ => None,
        },
        ApplicationState::Finished => {
            router.log_redirect(&report);
            router.set_cached_route(id, None);
            fetch_history_status(router, id).await.ok().flatten()
        }
        _ => {
            router.set_cached_route(id, None);
            None
        }
    };
    Ok(match detailed {
        Some(status) if !state.is_final() && status.state.is_final() => {
            JobStatus { state, ..status }
        }
        Some(status) if !state.is_final() || status.state == state => status,
        _ => estimate_status(&report, state),
    })
}

/// Sends `request` to the cached server, and if that fails, to the one that the ResourceManager
/// names.
pub(in crate::client) async fn query<T>(
    router: &Router,
    id: JobId,
    request: impl for<'a> Fn(&'a (dyn JobService + 'static)) -> Reply<'a, T>,
    fallback: fn(JobStatus) -> T,
) -> Result<T> {
    let mut failures = Failures::default();
    let mut failed = None;
    if let Some(Route::JobServer(job_server)) = router.get_cached_route(id) {
        match job_server.server.call(router.session(), &request).await {
            Ok(reply) => return Ok(reply),
            Err(error) => {
                failures.record(error.clone());
                failed = Some((job_server, error));
            }
        }
    }
    let reply = match (router.look_up_route(id).await, failed) {
        (Ok(Route::JobServer(job_server)), Some((old, error)))
            if is_same_server(Some(&old), &job_server) =>
        {
            Err(error)
        }
        (Ok(Route::JobServer(job_server)), _) => {
            job_server.server.call(router.session(), &request).await
        }
        (Ok(Route::Report(status)), _) => Ok(fallback(status)),
        (Err(error), _) => Err(error),
    };
    reply.map_err(|error| failures.combine_with(error))
}

fn is_same_server(old: Option<&Arc<JobServer>>, new: &JobServer) -> bool {
    old.is_some_and(|old| old.master_attempt == new.master_attempt)
}

async fn fetch_job_report(
    router: &Router,
    job_server: Option<&JobServer>,
    id: JobId,
) -> Result<Option<JobStatus>> {
    let Some(job_server) = job_server else { return Ok(None) };
    job_server.server.call(router.session(), |service| service.job_report(id)).await
}

async fn fetch_history_status(router: &Router, id: JobId) -> Result<Option<JobStatus>> {
    let status = fetch_job_report(router, router.history.as_deref(), id).await?;
    let status = status.filter(|status| status.state.is_final());
    if status.is_some() {
        router.set_cached_route(id, router.history.clone().map(Route::JobServer));
    }
    Ok(status)
}

fn get_job_state(report: &ApplicationReport) -> JobState {
    match (report.state, report.final_status) {
        (ApplicationState::Running, _) => JobState::Running,
        (ApplicationState::Finished, FinalStatus::Succeeded) => JobState::Succeeded,
        (ApplicationState::Finished, FinalStatus::Killed) | (ApplicationState::Killed, _) => {
            JobState::Killed
        }
        (ApplicationState::Finished | ApplicationState::Failed, _) => JobState::Failed,
        _ => JobState::Prep,
    }
}

/// Estimates a status from the ResourceManager's report, whose diagnostics also explain a pending
/// job.
fn estimate_status(report: &ApplicationReport, state: JobState) -> JobStatus {
    // A master reports 5% for set-up, 45% for each phase and 5% for the commit.
    let phase = |start: f32| match state {
        JobState::Running => ((report.progress - start) / 0.45).clamp(0.0, 1.0),
        JobState::Succeeded => 1.0,
        _ => 0.0,
    };
    JobStatus {
        map_progress: phase(0.05),
        reduce_progress: phase(0.5),
        failure_info: report.diagnostics.clone(),
        ..report_to_status(report, state)
    }
}
