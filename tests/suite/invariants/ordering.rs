//! The invariants on the order and duration of steps, and user-defined invariants.

use mrsim::check::{Evidence, InvariantResult, check};
use mrsim::cluster::Ending;
use mrsim::hadoop::{ApplicationState, Error, JobState};
use mrsim::trace::{CallRecord, ClientEvent, Effect, Event, EventKind, Outcome, ProviderAnswer};
use mrsim::{Call, Fault, FaultKind, Invariant, JobSpec, Scenario};

use super::support::{
    assert_edit_violates, assert_only_first_violates, calls, check_edited_trace, get_messages,
    get_provider_attempts, job_xml_fails, run_job,
};
use crate::fixtures::{
    behavior_ending_as, cluster, hdfs, one_job, path, secs, with_local_runner, without_timeouts,
};

#[test]
fn an_output_that_is_gone_when_the_client_looks_need_not_be_refused() {
    let run = one_job().run(0).unwrap();
    let result = |seen: Outcome| {
        let findings = check_edited_trace(&run, |events| {
            let is_status_call = |call: &&mut CallRecord| call.call == Call::FsStatus;
            calls(events).find(is_status_call).unwrap().outcome = seen;
            let is_start = |event: &Event| {
                matches!(event.kind, EventKind::Client(ClientEvent::Submitting { .. }))
            };
            let at = events.iter().position(is_start).unwrap();
            events.insert(at + 1, Event { kind: EventKind::OutputExists, ..events[at].clone() });
        });
        findings.get_invariant_result(Invariant::OutputRejection)
    };
    assert_eq!(result(Outcome::Missing), InvariantResult::Held);
    assert_eq!(result(Outcome::Ok), InvariantResult::Violated);
}

#[test]
fn output_rejection() {
    let exists = one_job().file("/out/old", 1);
    let unset = cluster().job(JobSpec::new("job").input("/in"));
    for (scenario, call) in [(&exists, Call::FsDelete), (&unset, Call::RunnerNewJobId)] {
        assert_edit_violates(Invariant::OutputRejection, &scenario.run(0).unwrap(), |events| {
            calls(events).next().unwrap().call = call;
        });
    }
    for tries_again in [true, false] {
        let clears_it = exists.clone().launch_with(move |launch| async move {
            let refusal = run_job(&launch).await;
            hdfs(&launch).delete(&path("/out"), true).await?;
            if tries_again { run_job(&launch).await } else { refusal }
        });
        assert_eq!(clears_it.run(0).unwrap().violations(), []);
    }
}

#[test]
fn provider_order() {
    let second_wins = with_local_runner(one_job()).run(0).unwrap();
    let order = Invariant::ProviderOrder;
    let continues_after_accept = check_edited_trace(&second_wins, |events| {
        get_provider_attempts(events)[0].answer = ProviderAnswer::Picked
    });
    assert_eq!(
        get_messages(&continues_after_accept.violations, order),
        ["provider 2 was tried after provider 1 had accepted"]
    );
    assert_edit_violates(order, &second_wins, |events| {
        get_provider_attempts(events)
            .into_iter()
            .for_each(|asked| asked.position = 1 - asked.position);
    });
    let none_wins = one_job().conf("mapreduce.framework.name", "other").run(0).unwrap();
    assert_edit_violates(order, &none_wins, |events| {
        get_provider_attempts(events).into_iter().for_each(|asked| asked.of = 3)
    });
    assert_edit_violates(order, &none_wins, |events| {
        get_provider_attempts(events)[0].answer =
            ProviderAnswer::Failed(Error::io("never reported"));
    });
}

#[test]
fn provider_failures_of_an_earlier_attempt_need_not_be_reported() {
    let scenario = job_xml_fails().launch_with(|launch| async move {
        let mut misconfigured = launch.define().await?;
        misconfigured.conf_mut().set("yarn.resourcemanager.ha.enabled", "true");
        assert!(misconfigured.submit().await.unwrap_err().error.mentions("Failed to use"));
        run_job(&launch).await
    });
    assert_eq!(
        scenario.run(0).unwrap().get_invariant_result(Invariant::ProviderOrder),
        InvariantResult::Held
    );
}

#[test]
fn bounded_wait() {
    let slow =
        without_timeouts(one_job()).fault(Fault::on(Call::FsMkdirs).nth(1).delay(secs(3600)));
    assert_only_first_violates(
        Invariant::BoundedWait,
        slow.clone().deadline(secs(3600)),
        slow.deadline(secs(3700)),
    );
}

#[test]
fn state_order() {
    let run = one_job().run(0).unwrap();
    let id = run.jobs()[0].id.unwrap();
    let reported = CallRecord {
        effect: Effect::Reported(JobState::Running),
        ..CallRecord::about(Call::RunnerJobStatus, id)
    };
    for kind in [
        EventKind::Job(id, JobState::Failed),
        EventKind::Application(id, ApplicationState::Running),
        EventKind::Application(id, ApplicationState::Killed),
        EventKind::Call(reported),
    ] {
        assert_edit_violates(Invariant::StateOrder, &run, |events| {
            events.push(Event { kind, ..events[0].clone() })
        });
    }
    assert_edit_violates(Invariant::StateOrder, &run, |events| {
        events
            .retain(|it| !matches!(it.kind, EventKind::Application(_, ApplicationState::Accepted)));
    });
    // An application does go back to ACCEPTED while it waits for its second master.
    let restarted = one_job().fault(Fault::at(secs(6)).does(FaultKind::AmCrash)).run(0).unwrap();
    assert_eq!(restarted.trace_text().matches("is ACCEPTED").count(), 2);
    assert_eq!(restarted.get_invariant_result(Invariant::StateOrder), InvariantResult::Held);
}

#[test]
fn the_status_of_an_earlier_job_is_not_taken_for_the_next_ones() {
    let scenario = one_job().launch_with(|launch| async move {
        let mut first = launch.define().await?.submit().await?;
        first.wait_for_completion(false).await?;
        let mut second = launch.define().await?;
        second.set_output(&path("/second"))?;
        let mut second = second.submit().await?;
        Ok(first.is_successful().await? && second.wait_for_completion(false).await?)
    });
    assert_eq!(scenario.run(0).unwrap().violations(), []);
}

#[test]
fn dependency_order() {
    let second = JobSpec::new("second").input("/in").output("/second");
    let findings = |scenario: Scenario| {
        let run = scenario.job(second.clone()).run(0).unwrap();
        let evidence = Evidence { dependencies: &[vec![], vec![0]], ..run.evidence() };
        check(&evidence, &[])
    };
    let result = |scenario| findings(scenario).get_invariant_result(Invariant::DependencyOrder);
    assert_eq!(result(one_job()), InvariantResult::Held);
    assert_eq!(result(one_job().concurrent()), InvariantResult::Violated);
    assert_eq!(
        findings(one_job().behavior(behavior_ending_as(Ending::Failed))).violations[0].message,
        "job_1700000000000_0002 started before job 1 of the scenario, which it depends on, had \
         succeeded"
    );
}

#[test]
fn a_user_defined_invariant_is_checked_and_can_be_expected() {
    let mut scenario = one_job().invariant("no-output", |evidence| {
        if evidence.cluster.hdfs().exists(&path("/out")) { Err("there is".into()) } else { Ok(()) }
    });
    let run = scenario.run(0).unwrap();
    assert_eq!((run.violated(), run.passed()), (vec!["no-output"], false));
    scenario.expect.violations.push("no-output".into());
    assert!(scenario.run(0).unwrap().passed());
    assert_eq!(scenario.submit_only().run(0).unwrap().unmet(), ["no-output was not violated"]);
}
