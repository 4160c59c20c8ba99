//! The hardened client violates no invariant, and recovers from any single transient fault.

use mrsim::scenario::{Action, ActionKind, Launcher, Wait};
use mrsim::strategy::with_faults;
use mrsim::units::SimDuration;
use mrsim::{Call, Fault, FaultKind, Run, Scenario, Verdict};
use proptest::prelude::*;

use crate::fixtures::{
    JOB_DIR, load_typical_scenario, one_job, path, secs, seeded_config, with_local_runner,
};
use crate::generated::{list_client_calls, list_transient_faults, picks, run_with_picks, scenario};

const ACTION_KINDS: [ActionKind; 4] =
    [ActionKind::KillJob, ActionKind::KillTask, ActionKind::FailTask, ActionKind::LookUp];

/// Hardened scenarios whose launcher performs up to three actions and retries up to twice.
fn scenario_with_launcher() -> impl Strategy<Value = Scenario> {
    let action = (prop::sample::select(&ACTION_KINDS[..]), 0..20_u64)
        .prop_map(|(kind, seconds)| Action { kind, after: SimDuration::secs(seconds) });
    let wait = prop::sample::select(&[Wait::Verbose, Wait::Quiet][..]);
    (scenario(), prop::collection::vec(action, 0..=3), 0..=2_u32, wait).prop_map(
        |(mut scenario, actions, retries, wait)| {
            scenario.launcher = Launcher { actions, retries, wait, ..Launcher::default() };
            scenario.hardened()
        },
    )
}

fn one_job_with_action(kind: ActionKind, seconds: u64) -> Scenario {
    let mut scenario = one_job().hardened();
    scenario.launcher.actions.push(Action { kind, after: SimDuration::secs(seconds) });
    scenario
}

fn has_same_outcome(run: &Run, baseline: &Run) -> bool {
    let (job, expected) = (&run.jobs()[0], &baseline.jobs()[0]);
    run.passed() && (job.told, job.state) == (expected.told, expected.state)
}

fn assert_recovers_from_every_fault(scenario: Scenario, told: Verdict) {
    let plan = scenario.hardened().plan().unwrap();
    let baseline = plan.run(0, &[]);
    assert_eq!(baseline.jobs()[0].told, Some(told));
    let faults: Vec<Fault> =
        list_client_calls(&baseline).into_iter().flat_map(list_transient_faults).collect();
    assert!(faults.len() > 200);
    let failed = faults.iter().filter_map(|fault| {
        let run = plan.run(0, std::slice::from_ref(fault));
        (!has_same_outcome(&run, &baseline)).then(|| format!("{fault}\n{}", run.summary()))
    });
    let failed: Vec<_> = failed.collect();
    assert!(failed.is_empty(), "{} of {}:\n{}", failed.len(), faults.len(), failed.join("\n"));
}

#[test]
fn survives_every_fault_on_yarn() {
    assert_recovers_from_every_fault(load_typical_scenario(), Verdict::Success);
}

#[test]
fn survives_every_fault_locally() {
    assert_recovers_from_every_fault(with_local_runner(load_typical_scenario()), Verdict::Success);
}

#[test]
fn survives_every_fault_when_only_submitting() {
    assert_recovers_from_every_fault(load_typical_scenario().submit_only(), Verdict::Submitted);
}

proptest! {
    #![proptest_config(seeded_config(192))]

    #[test]
    fn one_transient_fault_changes_no_outcome(scenario in scenario(), seed: u64, call: prop::sample::Index, kind: prop::sample::Index) {
        let scenario = scenario.hardened();
        let (run, faults) = run_with_picks(&scenario, seed, &[(call, kind, false)]);
        prop_assert!(has_same_outcome(&run, &scenario.run(seed).unwrap()), "{}\n{run:?}", faults[0]);
    }

    #[test]
    fn no_schedule_breaks_an_invariant(scenario in scenario(), seed: u64, picks in picks(4)) {
        let (run, faults) = run_with_picks(&scenario.hardened(), seed, &picks);
        let faults: Vec<_> = faults.iter().map(Fault::to_string).collect();
        prop_assert!(run.violations().is_empty(), "{faults:?}\n{}", run.summary());
    }

    #[test]
    fn no_call_faults_break_an_invariant_with_actions_and_retries(scenario in scenario_with_launcher(), seed: u64, picks in picks(3)) {
        let (run, faults) = run_with_picks(&scenario, seed, &picks);
        let faults: Vec<_> = faults.iter().map(Fault::to_string).collect();
        prop_assert!(run.violations().is_empty(), "{faults:?}\n{}", run.summary());
    }

    #[test]
    fn no_fault_of_any_kind_breaks_an_invariant_with_actions_and_retries(scenario in with_faults(scenario_with_launcher(), None, 1..=3)) {
        let run = scenario.run(scenario.seed).unwrap();
        prop_assert!(run.violations().is_empty(), "{}\n{}", scenario.to_toml().unwrap(), run.summary());
    }
}

#[test]
fn a_failed_action_does_not_decide_the_verdict() {
    for (kind, fault) in [
        (ActionKind::KillTask, Fault::on(Call::RunnerKillTask).nth(1).does(FaultKind::Hang)),
        (ActionKind::KillTask, Fault::at(secs(4)).does(FaultKind::NodeLoss)),
        (ActionKind::FailTask, Fault::on(Call::RunnerTaskReports).error()),
    ] {
        let run = one_job_with_action(kind, 5).fault(fault).run(0).unwrap();
        assert!(run.passed() && run.jobs()[0].told == Some(Verdict::Success), "{run:?}");
    }
}

#[test]
fn an_action_that_waits_for_a_task_ends_at_the_stall_timeout() {
    let mut scenario = one_job_with_action(ActionKind::KillTask, 0)
        .conf("mrsim.client.stall-timeout", "10m")
        .conf("mapreduce.map.memory.mb", 8192)
        .conf("yarn.app.mapreduce.am.resource.mb", 8192);
    scenario.cluster.nodes = Some(1);
    let run = scenario.run(0).unwrap();
    let error = run.jobs()[0].error.as_ref().unwrap();
    assert!(run.passed() && error.mentions("made no progress"), "{run:?}");
}

#[test]
fn a_job_that_was_looked_up_is_still_cleaned_up() {
    let mut scenario = one_job_with_action(ActionKind::LookUp, 0);
    scenario
        .launcher
        .actions
        .push(Action { kind: ActionKind::KillJob, after: SimDuration::secs(0) });
    let run = scenario.run(0).unwrap();
    assert!(run.passed() && !run.cluster().hdfs().exists(&path(JOB_DIR)), "{run:?}");
}

#[test]
fn an_unknown_outcome_is_not_retried() {
    let outage = Fault::at(secs(3)).does(FaultKind::RmFailover).lasting(secs(2400));
    let mut scenario = one_job().hardened().fault(outage);
    scenario.launcher.retries = 2;
    let run = scenario.run(0).unwrap();
    assert!(run.passed() && run.jobs()[0].told == Some(Verdict::Unknown), "{run:?}");
}

#[test]
fn each_retry_restarts_the_idle_deadline() {
    let hang = Fault::on(Call::RunnerSubmitJob).does(FaultKind::Hang);
    let mut scenario = one_job().hardened().fault(hang);
    scenario.launcher.retries = 3;
    let run = scenario.run(0).unwrap();
    assert!(run.passed() && run.jobs()[0].told == Some(Verdict::Failure), "{run:?}");
}

#[test]
fn a_delayed_delete_that_the_cluster_refuses_is_no_violation() {
    let scenario = Scenario::from_toml(
        r#"
        client = "hardened"
        conf."mapreduce.framework.name" = "yarn"
        cluster.tokens = true
        launcher.actions = [{ do = "kill-job" }]
        users = [{ name = "bob", token = true }]
        files = [{ path = "/in/a", size = 1 }]
        jobs = [{ name = "j", user = "bob", inputs = ["/in"], output = "/user/bob/out" }]
        faults = [
          { on = "fs.delete", path = "**/job_1700000000000_0001", nth = 1, do = "delay" },
        ]"#,
    );
    let run = scenario.unwrap().run(0).unwrap();
    assert!(run.passed() && run.log().contains("InvalidToken"), "{run:?}");
}

#[test]
fn a_few_null_replies_after_a_kill_do_not_mean_an_unknown_job() {
    let mut scenario = load_typical_scenario().hardened();
    scenario
        .launcher
        .actions
        .push(Action { after: SimDuration::secs(5), kind: ActionKind::KillJob });
    let null = |nth| Fault::on(Call::RunnerJobStatus).nth(nth).does(FaultKind::Null);
    let run = (1..=4).map(null).fold(scenario, Scenario::fault).run(0).unwrap();
    assert!(run.passed() && run.jobs()[0].told == Some(Verdict::Failure), "{run:?}");
}
