//! Assertions about invariants, and functions that edit a trace.

use mrsim::check::{Evidence, Findings, InvariantResult, check};
use mrsim::hadoop::{Error, Result, class};
use mrsim::scenario::Launch;
use mrsim::trace::{CallRecord, ClientEvent, Event, EventKind, ProviderAttempt, ReportedOutcome};
use mrsim::{Call, Fault, Invariant, Run, Scenario, Violation};

use crate::fixtures::one_job;

/// Asserts that `invariant` is violated in the first scenario, and holds in the second.
#[track_caller]
pub(crate) fn assert_only_first_violates(
    invariant: Invariant,
    broken: Scenario,
    near_miss: Scenario,
) {
    for (scenario, result) in
        [(broken, InvariantResult::Violated), (near_miss, InvariantResult::Held)]
    {
        let run = scenario.run(1).unwrap();
        assert_eq!(run.get_invariant_result(invariant), result, "{run:?}");
        assert!(run.violations().iter().all(|violation| !violation.events.is_empty()));
    }
}

/// Asserts that `invariant` holds in `run`, and is violated after `edit` has changed its trace.
#[track_caller]
pub(crate) fn assert_edit_violates(
    invariant: Invariant,
    run: &Run,
    edit: impl FnOnce(&mut Vec<Event>),
) {
    assert_eq!(run.get_invariant_result(invariant), InvariantResult::Held, "{run:?}");
    let findings = check_edited_trace(run, edit);
    assert_eq!(findings.get_invariant_result(invariant), InvariantResult::Violated, "{findings:?}");
}

/// Checks the invariants against the trace of `run` as changed by `edit`.
pub(crate) fn check_edited_trace(run: &Run, edit: impl FnOnce(&mut Vec<Event>)) -> Findings {
    let mut trace = run.trace().clone();
    edit(&mut trace.events);
    check(&Evidence { trace: &trace, ..run.evidence() }, &[])
}

pub(crate) fn get_messages(violations: &[Violation], invariant: Invariant) -> Vec<&str> {
    let found = violations.iter().filter(|found| found.invariant == invariant.name());
    found.map(|found| found.message.as_str()).collect()
}

/// Removes the client's own events other than its verdict, as for a client that only uses the
/// ports.
pub(crate) fn remove_client_events(events: &mut Vec<Event>) {
    events.retain(|event| match &event.kind {
        EventKind::Client(said) => matches!(said, ClientEvent::Reported(_)),
        _ => true,
    });
}

/// Inserts an event of `kind` just before the first verdict.
pub(crate) fn insert_before_verdict(events: &mut Vec<Event>, kind: EventKind) {
    let is_told = |event: &Event| matches!(event.kind, EventKind::Client(ClientEvent::Reported(_)));
    let at = events.iter().position(is_told).unwrap();
    events.insert(at, Event { kind, ..events[at].clone() });
}

pub(crate) fn unknown(text: &str) -> Error {
    Error::new(class::OUTCOME_UNKNOWN, text)
}

pub(crate) fn told(events: &mut [Event]) -> &mut ReportedOutcome {
    let mut told = events.iter_mut().filter_map(|event| match &mut event.kind {
        EventKind::Client(ClientEvent::Reported(told)) => Some(told),
        _ => None,
    });
    told.next().unwrap()
}

pub(crate) fn get_provider_attempts(events: &mut [Event]) -> Vec<&mut ProviderAttempt> {
    let asked = events.iter_mut().filter_map(|event| match &mut event.kind {
        EventKind::Client(ClientEvent::Provider(asked)) => Some(asked),
        _ => None,
    });
    asked.collect()
}

pub(crate) fn calls(events: &mut [Event]) -> impl DoubleEndedIterator<Item = &mut CallRecord> {
    events.iter_mut().filter_map(|event| match &mut event.kind {
        EventKind::Call(record) => Some(record),
        _ => None,
    })
}

pub(crate) async fn run_job(launch: &Launch) -> Result<bool> {
    launch.define().await?.wait_for_completion(false).await
}

pub(crate) fn job_xml_fails() -> Scenario {
    one_job().fault(Fault::on(Call::FsCreate).path("**/job.xml").error().message("disk full"))
}
