//! `state-order`: job and application states move only along legal edges.

use std::fmt::Display;

use super::findings::Report;
use super::trace_index::{Indexed, TraceIndex};
use crate::hadoop::{ApplicationState, JobState};
use crate::trace::{Effect, EventKind};

#[derive(Clone, Default)]
struct Latest {
    application: Option<Indexed<ApplicationState>>,
    job: Option<Indexed<JobState>>,
    reported: Option<Indexed<JobState>>,
}

pub(super) fn check(trace_index: &TraceIndex<'_>, report: &mut Report<'_>) {
    let mut latest = vec![Latest::default(); trace_index.jobs.len()];
    for &(index, job) in &trace_index.states {
        report.mark_applicable();
        let latest = &mut latest[job];
        let illegal = match &trace_index.event(index).kind {
            EventKind::Application(_, state) => check_transition(
                &mut latest.application,
                (index, *state),
                is_legal_application_transition,
                "the application of",
            ),
            EventKind::Job(_, state) => check_transition(
                &mut latest.job,
                (index, *state),
                is_legal_job_transition,
                "the job",
            ),
            EventKind::Call(record) => match record.effect {
                Effect::Reported(state) => check_transition(
                    &mut latest.reported,
                    (index, state),
                    is_legal_job_transition,
                    "the status of",
                ),
                _ => None,
            },
            _ => None,
        };
        if let Some((before, what, edge)) = illegal {
            report.add_violation(
                format!("{what} {} went {edge}", trace_index.jobs[job].id()),
                [before, index],
            );
        }
    }
}

/// Sets `latest` to `next`. For an illegal transition, returns the previous state's trace index,
/// `what` and the transition as text.
fn check_transition<S: Copy + Display>(
    latest: &mut Option<Indexed<S>>,
    next: Indexed<S>,
    is_legal: fn(S, S) -> bool,
    what: &'static str,
) -> Option<(usize, &'static str, String)> {
    let (before, from) = latest.replace(next).filter(|(_, from)| !is_legal(*from, next.1))?;
    Some((before, what, format!("from {from} to {}", next.1)))
}

/// A running job is seen as PREP again while it waits for its next master.
fn is_legal_job_transition(from: JobState, to: JobState) -> bool {
    !from.is_final() || from == to
}

fn is_legal_application_transition(from: ApplicationState, to: ApplicationState) -> bool {
    use ApplicationState::*;
    match (from, to) {
        _ if from.is_final() => false,
        (_, Failed | Killed) => true,
        (New, NewSaving) | (NewSaving, Submitted) | (Submitted | Running, Accepted) => true,
        (Accepted, Running) | (Running, Finished) => true,
        _ => false,
    }
}
