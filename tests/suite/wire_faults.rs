//! What the real Hadoop client was seen to do under each fault, and what the hardened one does.

use std::time::Duration;

use mrsim::cluster::{Behavior, QuotaSpec};
use mrsim::hadoop::{Error, class};
use mrsim::trace::Actor;
use mrsim::units::DurationRange;
use mrsim::{Call, Fault, FaultKind, FileSpec, JobSpec, Run, Scenario, Verdict, mib};

/// The number of the report at each of the three steps within `submit`, and of the next one.
const STEP_A: u32 = 1;
const STEP_B: u32 = 2;
const STEP_C: u32 = 3;
const LATER: u32 = 4;

const HOUR: Duration = Duration::from_secs(3600);
const STAGING: &str = "/tmp/hadoop-yarn/staging/alice/.staging";

/// A job that is admitted at once, with 11 tries for each call to the ResourceManager.
fn build_wordcount() -> Scenario {
    let mut scenario = Scenario::yarn()
        .conf("yarn.resourcemanager.connect.retry-interval.ms", 20)
        .conf("yarn.resourcemanager.connect.max-wait.ms", 200)
        .file("/data/in/part-0", mib(300))
        .job(JobSpec::new("wordcount").input("/data/in").output("/data/out"));
    scenario.cluster.latency.admission = DurationRange::millis(0, 0);
    scenario
}

/// Polls so seldom that the master has exited by the second poll.
fn build_slow_poller() -> Scenario {
    build_wordcount().conf("mapreduce.client.progressmonitor.pollinterval", 120_000)
}

fn with_late_history(mut scenario: Scenario) -> Scenario {
    scenario.cluster.history_delay = HOUR.into();
    scenario
}

fn build_not_found_at(step: u32) -> Scenario {
    build_wordcount()
        .fault(Fault::on(Call::RmReport).nth(step).error().class(class::APPLICATION_NOT_FOUND))
}

/// Asserts that the hardened client reports `verdict` with no violation. Returns Hadoop's run.
#[track_caller]
fn run_both_clients(verdict: Verdict, scenario: Scenario) -> Run {
    let hardened = scenario.clone().hardened().run(1).unwrap();
    assert!(
        hardened.violations().is_empty() && get_verdict(&hardened) == Some(verdict),
        "{hardened:?}"
    );
    scenario.run(1).unwrap()
}

fn get_verdict(run: &Run) -> Option<Verdict> {
    run.jobs()[0].told
}

#[track_caller]
fn get_error(run: &Run) -> &Error {
    run.jobs()[0].error.as_ref().unwrap_or_else(|| panic!("no error in {run:?}"))
}

/// How often the client made `call`.
fn count_calls(run: &Run, call: Call) -> u32 {
    let by_client = run.trace().calls().filter(|(_, event, _)| event.actor == Actor::Client(0));
    by_client.filter(|(.., record)| record.call == call).count() as u32
}

/// Also checks that Hadoop never tries to kill what it leaves behind.
#[track_caller]
fn deletes_job_dir(run: &Run) -> bool {
    assert_eq!(count_calls(run, Call::RmKill) + count_calls(run, Call::AmKillJob), 0);
    count_calls(run, Call::FsDelete) > 0
}

#[test]
fn a_submit_whose_reply_is_lost_is_sent_again() {
    let lost = Fault::on(Call::RmSubmit).nth(1).lose_reply();
    let run = run_both_clients(Verdict::Success, build_wordcount().fault(lost));
    assert_eq!((get_verdict(&run), count_calls(&run, Call::RmSubmit)), (Some(Verdict::Success), 2));
    assert!(run.passed(), "{run:?}");
}

#[test]
fn losing_every_submit_reply_deletes_a_live_job_dir() {
    let lost = Fault::on(Call::RmSubmit).lose_reply();
    let run = run_both_clients(Verdict::Success, build_wordcount().fault(lost));
    assert_eq!((get_error(&run).class(), count_calls(&run, Call::RmSubmit)), (class::EOF, 11));
    assert_eq!(run.violated(), ["live-staging", "no-orphan"]);
}

#[test]
fn an_application_not_found_at_step_a_is_submitted_again() {
    let run = run_both_clients(Verdict::Success, build_not_found_at(STEP_A));
    assert!(run.log().contains("Re-submit application application_"));
    assert_eq!((get_verdict(&run), count_calls(&run, Call::RmSubmit)), (Some(Verdict::Success), 2));
}

#[test]
fn an_application_not_found_at_step_b_fails_the_submission() {
    let run = run_both_clients(Verdict::Success, build_not_found_at(STEP_B));
    assert_eq!((get_error(&run).class(), count_calls(&run, Call::RmSubmit)), (class::IO, 1));
    assert!(get_error(&run).message().starts_with(class::APPLICATION_NOT_FOUND));
    assert!(deletes_job_dir(&run));
}

#[test]
fn an_application_not_found_at_step_c_could_not_be_launched() {
    let run = run_both_clients(Verdict::Success, build_not_found_at(STEP_C));
    assert_eq!(get_error(&run).message(), "Could not launch job");
    assert!(deletes_job_dir(&run));
}

#[test]
fn an_application_not_found_later_has_no_status() {
    let run = run_both_clients(Verdict::Success, build_not_found_at(LATER));
    assert_eq!(get_error(&run).message(), "Job status not available ");
    assert_eq!(count_calls(&run, Call::RmSubmit), 1);
    assert!(!deletes_job_dir(&run));
}

#[test]
fn permanently_failing_reports_delete_the_job_dir_only_within_submit() {
    for (step, tries) in [(STEP_A, 11), (STEP_B, 11), (STEP_C, 33), (LATER, 33)] {
        let failing = Fault::on(Call::RmReport).from(step).error();
        let run = run_both_clients(Verdict::Success, build_wordcount().fault(failing));
        assert_eq!(count_calls(&run, Call::RmReport), step - 1 + tries, "from report {step}");
        assert_eq!(get_error(&run).class(), class::IO);
        assert_eq!(deletes_job_dir(&run), step < LATER);
        assert_eq!(run.violated().contains(&"live-staging"), step < LATER);
    }
}

#[test]
fn a_yarn_exception_at_step_a_is_not_retried() {
    let failing = Fault::on(Call::RmReport).error().class(class::YARN);
    let run = run_both_clients(Verdict::Success, build_wordcount().fault(failing));
    assert_eq!(count_calls(&run, Call::RmReport), 1);
    assert!(deletes_job_dir(&run));
}

#[test]
fn failing_reports_go_unnoticed_while_the_master_answers() {
    let report_count = count_calls(&build_wordcount().run(1).unwrap(), Call::RmReport);
    let failing = Fault::on(Call::RmReport).from(report_count + 1).error();
    let run = run_both_clients(Verdict::Success, build_wordcount().fault(failing));
    assert_eq!((get_verdict(&run), run.unfired().count()), (Some(Verdict::Success), 1));
}

#[test]
fn an_application_that_is_never_admitted_is_polled_without_end() {
    let mut stuck = build_wordcount();
    stuck.cluster.latency.admission = DurationRange::millis(360_000_000, 360_000_000);
    let run = stuck.clone().deadline(Duration::from_secs(60)).run(1).unwrap();
    assert_eq!(run.violated(), ["bounded-wait"]);
    assert!(run.log().contains("Application submission is not finished"));

    let limited = stuck.conf("yarn.client.application-client-protocol.poll-timeout-ms", 1000);
    let run = run_both_clients(Verdict::Failure, limited);
    assert!(get_error(&run).mentions("Timed out while waiting for application"));
    assert!(deletes_job_dir(&run));
}

#[test]
fn a_refused_submission_carries_the_reason() {
    let too_large = build_wordcount().conf("yarn.app.mapreduce.am.resource.mb", 1 << 20);
    let unknown_queue = build_wordcount().conf("mapreduce.job.queuename", "nope");
    for (scenario, reason) in
        [(too_large, "Invalid resource request"), (unknown_queue, "unknown queue: nope")]
    {
        let hardened = scenario.clone().hardened().run(1).unwrap();
        let run = run_both_clients(Verdict::Failure, scenario);
        for run in [&run, &hardened] {
            assert!(
                get_error(run).is(class::IO) && get_error(run).message().contains(reason),
                "{run:?}"
            );
            assert_eq!(count_calls(run, Call::RmSubmit), 1);
        }
        assert!(deletes_job_dir(&run));
    }
}

#[test]
fn late_history_turns_a_success_into_an_error() {
    let run = run_both_clients(Verdict::Success, with_late_history(build_slow_poller()));
    assert_eq!(get_error(&run).message(), "Job status not available ");
    assert_eq!(
        (count_calls(&run, Call::HistoryJobReport), run.violated()),
        (1, vec!["true-verdict"])
    );

    let dropped = Fault::on(Call::AmCounters).does(FaultKind::Drop);
    let run =
        run_both_clients(Verdict::Success, with_late_history(build_wordcount().fault(dropped)));
    assert!(get_error(&run).mentions("Unknown Job"));
    assert_eq!(
        (count_calls(&run, Call::HistoryCounters), run.violated()),
        (3, vec!["true-verdict"])
    );
}

#[test]
fn a_job_that_has_finished_by_step_a_needs_history() {
    let slow = build_wordcount()
        .fault(Fault::on(Call::RmReport).nth(STEP_A).delay(Duration::from_secs(50)));
    let run = run_both_clients(Verdict::Success, slow.clone());
    assert_eq!(get_verdict(&run), Some(Verdict::Success));
    let run = run_both_clients(Verdict::Success, with_late_history(slow));
    assert_eq!(get_error(&run).message(), "Could not launch job");
    assert!(deletes_job_dir(&run));
}

#[test]
fn history_is_tried_three_times() {
    let dropping = Fault::on(Call::HistoryJobReport).does(FaultKind::Drop);
    let refusing = Fault::at(Duration::ZERO).does(FaultKind::HistoryDown).lasting(HOUR);
    // Each try connects to a refusing server 11 times.
    for (fault, calls) in [(dropping, 3), (refusing, 33)] {
        let run = run_both_clients(Verdict::Success, build_slow_poller().fault(fault));
        assert_eq!(
            (get_error(&run).class(), count_calls(&run, Call::HistoryJobReport)),
            (class::IO, calls)
        );
    }
}

#[test]
fn a_failed_application_is_reported_from_the_resource_managers_diagnostics() {
    let behavior = Behavior { master_failures: 2, ..Behavior::default() };
    let run = run_both_clients(Verdict::Failure, build_wordcount().behavior(behavior));
    assert_eq!((get_verdict(&run), &run.jobs()[0].error), (Some(Verdict::Failure), &None));
    assert!(run.log().contains("failed with state FAILED due to: Application application_"));
    assert!(run.log().contains("Counters: 0"));
    assert_eq!(count_calls(&run, Call::HistoryJobReport), 0);
}

#[test]
fn a_master_that_refuses_connections_hangs_the_client() {
    let behavior =
        Behavior { map_time: Some(DurationRange::millis(600_000, 600_000)), ..Behavior::default() };
    let refusing = Fault::on(Call::AmJobReport).error().class(class::CONNECT);
    let scenario = build_wordcount().behavior(behavior).fault(refusing);
    let run = scenario.clone().deadline(Duration::from_secs(300)).run(1).unwrap();
    assert_eq!(run.violated(), ["bounded-wait"]);
    assert!(count_calls(&run, Call::RmReport) > 50 && !run.log().contains(" map "));

    let hardened = scenario.hardened().run(1).unwrap();
    assert!(hardened.passed() && hardened.log().contains(" map 25% reduce 0%"), "{hardened:?}");
}

#[test]
fn a_refused_create_is_not_retried() {
    let mut over_quota = build_wordcount();
    over_quota.cluster.quotas.push(QuotaSpec { path: "/tmp".into(), names: Some(6), space: None });
    let run = run_both_clients(Verdict::Failure, over_quota);
    assert!(get_error(&run).class().ends_with("NSQuotaExceededException"));
    assert_eq!((count_calls(&run, Call::FsCreate), deletes_job_dir(&run)), (1, true));
}

#[test]
fn in_safe_mode_the_failed_delete_hides_the_failed_create() {
    let safe_mode = Fault::on(Call::FsCreate).nth(1).does(FaultKind::SafeMode);
    let scenario = build_wordcount().fault(safe_mode.lasting(Duration::from_secs(300)));
    let run = run_both_clients(Verdict::Success, scenario);
    assert!(get_error(&run).is(class::SAFE_MODE) && get_error(&run).mentions("Cannot delete"));
    assert_eq!(run.violated(), ["staging-cleanup", "cause-preserved"]);
}

#[test]
fn a_namenode_that_drops_a_call_or_asks_for_a_retry_is_not_retried() {
    let create = || Fault::on(Call::FsCreate).nth(1);
    for fault in [create().does(FaultKind::Drop), create().error().class(class::RETRIABLE)] {
        let run = run_both_clients(Verdict::Success, build_wordcount().fault(fault));
        assert_eq!(
            (get_verdict(&run), count_calls(&run, Call::FsCreate)),
            (Some(Verdict::Failure), 1)
        );
        assert!(deletes_job_dir(&run));
    }
}

#[test]
fn under_the_retry_policy_a_call_to_the_namenode_is_sent_again() {
    let retrying = |fault| {
        let policy = build_wordcount().conf("dfs.client.retry.policy.enabled", true);
        policy.conf("dfs.client.retry.policy.spec", "10,2, 20,1").fault(fault).run(1).unwrap()
    };
    let (create, baseline_count) = (
        || Fault::on(Call::FsCreate),
        count_calls(&build_wordcount().run(1).unwrap(), Call::FsCreate),
    );
    for fault in [create().nth(1).does(FaultKind::Drop), create().nth(1).lose_reply()] {
        let run = retrying(fault);
        assert_eq!(
            (get_verdict(&run), count_calls(&run, Call::FsCreate)),
            (Some(Verdict::Success), baseline_count + 1)
        );
        assert!(run.passed(), "{run:?}");
    }
    assert_eq!(count_calls(&retrying(create().does(FaultKind::Drop)), Call::FsCreate), 4);
    assert_eq!(count_calls(&retrying(create().error()), Call::FsCreate), 1);
}

#[test]
fn another_users_staging_area_is_refused_before_an_id_is_asked_for() {
    let scenario = build_wordcount().entry(FileSpec::directory(STAGING).owner("root"));
    let run = run_both_clients(Verdict::Failure, scenario);
    assert!(get_error(&run).mentions("The ownership on the staging directory"));
    assert_eq!(count_calls(&run, Call::RmNewApplication), 0);
}

#[test]
fn history_confirms_the_kill_of_a_job_whose_master_cannot_unregister() {
    let outage = Fault::on(Call::AmTaskEvents).nth(1).does(FaultKind::RmFailover);
    let run = build_wordcount().hardened().fault(outage.lasting(HOUR * 14)).run(1).unwrap();
    assert!(run.passed() && get_verdict(&run) == Some(Verdict::Failure), "{run:?}");
    assert!(get_error(&run).mentions("made no progress in state RUNNING for 6h"));
}

#[test]
fn a_stalled_job_that_cannot_be_killed_has_an_unknown_outcome() {
    let mut stuck = build_wordcount().hardened().fault(Fault::on(Call::RmKill).error());
    stuck.cluster.latency.admission = DurationRange::millis(360_000_000, 360_000_000);
    let run = stuck.run(1).unwrap();
    assert!(run.passed() && get_verdict(&run) == Some(Verdict::Unknown), "{run:?}");
    assert!(
        get_error(&run).mentions("made no progress in state PREP")
            && count_calls(&run, Call::FsDelete) == 0
    );
}

#[test]
fn a_datanode_that_drops_a_write_is_replaced() {
    let dropping =
        |fault: mrsim::fault::Trigger| build_wordcount().fault(fault.does(FaultKind::Drop));
    let once = dropping(Fault::on(Call::FsWriteBlock).nth(1)).run(1).unwrap();
    assert!(once.passed() && get_verdict(&once) == Some(Verdict::Success));
    let always = dropping(Fault::on(Call::FsWriteBlock)).run(1).unwrap();
    assert!(always.log().contains("Unable to create new block."));
    assert_eq!(
        (count_calls(&always, Call::FsWriteBlock), count_calls(&always, Call::FsDelete)),
        (4, 1)
    );
}

#[test]
fn a_file_that_never_completes_fails_the_submission_after_backing_off() {
    let incomplete = Fault::on(Call::FsClose).error().class(class::NOT_REPLICATED_YET);
    let run = build_wordcount().fault(incomplete).run(1).unwrap();
    assert!(run.log().contains("Unable to close file") && run.elapsed().as_secs() == 12);
    assert_eq!((count_calls(&run, Call::FsClose), count_calls(&run, Call::FsDelete)), (6, 1));
}
