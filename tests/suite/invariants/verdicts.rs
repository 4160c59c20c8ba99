//! The invariants on the verdict and the error that the caller receives.

use mrsim::check::{Findings, InvariantResult};
use mrsim::cluster::Ending;
use mrsim::hadoop::{Error, class};
use mrsim::trace::{Event, EventKind, ReportedOutcome};
use mrsim::{Call, Fault, FaultKind, Invariant, JobSpec, Scenario, Verdict};

use super::support::{
    assert_edit_violates, assert_only_first_violates, calls, check_edited_trace, get_messages,
    insert_before_verdict, job_xml_fails, remove_client_events, run_job, told, unknown,
};
use crate::fixtures::{JOB_DIR, behavior_ending_as, hdfs, job, one_job, path};

#[test]
fn a_client_that_only_uses_the_ports_is_checked_by_its_calls() {
    let check_calls_only =
        |scenario: Scenario| check_edited_trace(&scenario.run(0).unwrap(), remove_client_events);
    let delete = Fault::on(Call::FsDelete).nth(1).error();
    let cause = Invariant::CausePreserved;
    assert_eq!(
        check_calls_only(job_xml_fails()).get_invariant_result(cause),
        InvariantResult::Held
    );
    assert_eq!(
        check_calls_only(job_xml_fails().fault(delete.clone())).get_invariant_result(cause),
        InvariantResult::Violated
    );

    let inverts_verdict =
        one_job().launch_with(|launch| async move { run_job(&launch).await.map(|it| !it) });
    assert_eq!(
        check_calls_only(inverts_verdict).get_invariant_result(Invariant::TrueVerdict),
        InvariantResult::Violated
    );

    let tries_again = (one_job().fault(Fault::on(Call::FsCreate).nth(1).error()).fault(delete))
        .launch_with(|launch| async move {
            run_job(&launch).await.unwrap_err();
            run_job(&launch).await
        });
    assert_eq!(
        get_messages(&check_calls_only(tries_again).violations, Invariant::StagingCleanup),
        [format!("{JOB_DIR} remains after its submission failed")]
    );
}

#[test]
fn each_job_that_is_left_running_is_an_orphan_even_with_no_directory() {
    let abandons_three = one_job().launch_with(|launch| async move {
        for _ in 0..3 {
            launch.define().await?.submit().await?;
        }
        Ok(false)
    });
    let Findings { violations, .. } =
        check_edited_trace(&abandons_three.run(0).unwrap(), |events| {
            remove_client_events(events);
            events.retain(|event| event.call().is_none_or(|it| it.call != Call::FsMkdirs));
        });
    assert_eq!(get_messages(&violations, Invariant::NoOrphan).len(), 3);
    assert_eq!(get_messages(&violations, Invariant::SingleRun).len(), 2);
}

#[test]
fn a_cause_with_no_message_is_known_by_its_class() {
    let rethrowing = |wrap: fn(Error) -> Error| {
        (one_job().fault(Fault::on(Call::FsCreate).error().class(class::EOF).message("")))
            .launch_with(move |launch| async move { run_job(&launch).await.map_err(wrap) })
    };
    let swallows = rethrowing(|_| Error::io("no"));
    for tells in [rethrowing(|cause| cause), rethrowing(|cause| Error::io(cause.to_string()))] {
        assert_only_first_violates(Invariant::CausePreserved, swallows.clone(), tells);
    }
}

#[test]
fn cause_preserved() {
    let undeletable = job_xml_fails().fault(Fault::on(Call::FsDelete).error());
    assert_only_first_violates(
        Invariant::CausePreserved,
        undeletable.clone(),
        undeletable.hardened(),
    );
    let rethrowing = |wrap: fn(Error) -> Error| {
        job_xml_fails()
            .launch_with(move |launch| async move { run_job(&launch).await.map_err(wrap) })
    };
    let (swallows, wraps) =
        (rethrowing(|_| Error::io("no")), rethrowing(|cause| Error::io("no").caused_by(cause)));
    assert_only_first_violates(Invariant::CausePreserved, swallows, wraps);
}

#[test]
fn no_orphan() {
    let reporting_failure = |kills: bool| {
        one_job().launch_with(move |launch| async move {
            let mut job = launch.define().await?.submit().await?;
            if kills {
                job.kill().await?;
            }
            Ok(false)
        })
    };
    assert_only_first_violates(
        Invariant::NoOrphan,
        reporting_failure(false),
        reporting_failure(true),
    );
}

#[test]
fn the_evidence_of_an_orphan_includes_a_null_reply() {
    let run = one_job().fault(Fault::on(Call::RunnerJobStatus).does(FaultKind::Null));
    let run = run.run(0).unwrap();
    let orphan = run.violations().iter().find(|found| found.invariant == "no-orphan").unwrap();
    let proof = orphan.events.iter().filter_map(|at| Some(run.trace().events[*at].call()?.call));
    assert_eq!(Vec::from_iter(proof), [Call::RunnerSubmitJob, Call::RunnerJobStatus]);
}

#[test]
fn single_run() {
    let twice = |scenario: Scenario| {
        scenario.launch_with(|launch| async move {
            run_job(&launch).await?;
            hdfs(&launch).delete(&path("/out"), true).await?;
            run_job(&launch).await
        })
    };
    assert_only_first_violates(
        Invariant::SingleRun,
        twice(one_job()),
        twice(one_job().behavior(behavior_ending_as(Ending::Failed))),
    );
    let beside = |other: JobSpec| one_job().job(other).concurrent();
    assert_only_first_violates(Invariant::SingleRun, beside(job()), beside(job().output("/other")));

    let resent = one_job().fault(Fault::on(Call::RmSubmit).nth(1).lose_reply()).run(0).unwrap();
    assert_eq!(resent.trace().calls().filter(|(.., it)| it.call == Call::RmSubmit).count(), 2);
    assert_eq!(resent.get_invariant_result(Invariant::SingleRun), InvariantResult::Held);
}

#[test]
fn true_verdict() {
    let claiming = |ends, claim: bool| {
        let scenario = one_job().behavior(behavior_ending_as(ends));
        scenario.launch_with(move |launch| async move { run_job(&launch).await.map(|_| claim) })
    };
    for (ends, truth) in
        [(Ending::Succeeded, true), (Ending::Failed, false), (Ending::Killed, false)]
    {
        assert_only_first_violates(
            Invariant::TrueVerdict,
            claiming(ends, !truth),
            claiming(ends, truth),
        );
    }
    let reports_early = one_job().launch_with(|launch| async move {
        launch.define().await?.submit().await?;
        Ok(true)
    });
    assert_only_first_violates(Invariant::TrueVerdict, reports_early.clone(), one_job());
    assert_eq!(reports_early.submit_only().run(0).unwrap().violations(), []);
}

#[test]
fn one_verdict_on_several_jobs_is_success_only_if_the_last_try_of_each_succeeded() {
    let claiming = |kills_first: bool, second_name: &'static str, claim: bool| {
        one_job().launch_with(move |launch| async move {
            let mut first = launch.define().await?.submit().await?;
            if kills_first {
                first.kill().await?;
            }
            first.wait_for_completion(false).await?;
            hdfs(&launch).delete(&path("/out"), true).await?;
            let mut second = launch.define().await?;
            second.set_name(second_name);
            second.wait_for_completion(false).await.map(|_| claim)
        })
    };
    let verdict = Invariant::TrueVerdict;
    assert_only_first_violates(
        verdict,
        claiming(true, "other", true),
        claiming(true, "wordcount", true),
    );
    assert_only_first_violates(
        verdict,
        claiming(false, "other", false),
        claiming(false, "other", true),
    );
    let truth = claiming(true, "other", false).run(0).unwrap();
    assert_ne!(truth.get_invariant_result(verdict), InvariantResult::Violated);
}

#[test]
fn success_without_a_job_needs_an_earlier_one_by_the_same_caller() {
    // Every try but the very first is refused, because the output then exists.
    let ignores_errors = |scenario: Scenario| {
        let scenario = scenario.launch_with(|launch| async move {
            run_job(&launch).await.ok();
            run_job(&launch).await.or(Ok(true))
        });
        scenario.run(0).unwrap()
    };
    assert_eq!(ignores_errors(one_job()).violations(), []);
    let second = JobSpec::new("second").input("/in").output("/out");
    assert_eq!(
        get_messages(ignores_errors(one_job().job(second)).violations(), Invariant::TrueVerdict),
        ["the caller was told success, but no runner took its job"]
    );
    let never_submits =
        job_xml_fails().launch_with(|launch| async move { run_job(&launch).await.or(Ok(true)) });
    assert_eq!(never_submits.run(0).unwrap().violated(), ["true-verdict"]);
    let other = JobSpec::new("other").input("/in").output("/other");
    assert_eq!(ignores_errors(one_job().job(other)).violations(), []);
}

#[test]
fn unknown_is_a_violation_if_a_retry_would_succeed() {
    let reports_unknown = |fault: Fault| {
        one_job().fault(fault).launch_with(|launch| async move {
            let mut job = launch.define().await?.submit().await?;
            job.counters().await.ok();
            job.status().await.ok();
            Err(unknown(&job.id().to_text()))
        })
    };
    let (verdict, status) = (Invariant::TrueVerdict, Fault::on(Call::RunnerJobStatus));
    for kind in [FaultKind::Error, FaultKind::Null] {
        let (once, always) = (status.clone().nth(1).does(kind), status.clone().does(kind));
        assert_only_first_violates(verdict, reports_unknown(once), reports_unknown(always));
    }
    let only_counters = reports_unknown(Fault::on(Call::RunnerCounters).error()).run(0).unwrap();
    assert_eq!(only_counters.get_invariant_result(verdict), InvariantResult::Violated);

    let unreachable = reports_unknown(status.error()).run(0).unwrap();
    let by_state =
        check_edited_trace(&unreachable, |events| calls(events).for_each(|call| call.fault = None));
    assert_eq!(by_state.get_invariant_result(verdict), InvariantResult::Held);
}

#[test]
fn unknown_is_true_of_a_job_that_was_forgotten_by_then() {
    let run = one_job().run(0).unwrap();
    let id = run.jobs()[0].id.unwrap();
    let result = |forget: fn(&mut Vec<Event>, EventKind)| {
        let findings = check_edited_trace(&run, |events| {
            *told(events) = ReportedOutcome::error(unknown(&id.to_text()));
            forget(events, EventKind::Forgotten(id));
        });
        findings.get_invariant_result(Invariant::TrueVerdict)
    };
    assert_eq!(result(insert_before_verdict), InvariantResult::Held);
    assert_eq!(
        result(|events, kind| events.push(Event { kind, ..events[0].clone() })),
        InvariantResult::Violated
    );
}

#[test]
fn unknown_is_true_only_with_the_id_and_a_cluster_that_cannot_tell() {
    let unknown = |text| ReportedOutcome::error(unknown(text));
    assert_edit_violates(Invariant::TrueVerdict, &one_job().run(0).unwrap(), |events| {
        *told(events) = unknown("job_1700000000000_0001");
    });
    let unreachable =
        one_job().hardened().fault(Fault::on(Call::RunnerJobStatus).error()).run(0).unwrap();
    assert_eq!(unreachable.jobs()[0].told, Some(Verdict::Unknown));
    assert_edit_violates(Invariant::TrueVerdict, &unreachable, |events| {
        *told(events) = unknown("some job")
    });
}
