//! Application states, capacity, queues, restarts and eviction.

use mrsim::hadoop::ApplicationState::{self, *};
use mrsim::trace::EventKind;
use mrsim::{Call, Run};

use super::{
    assert_scenario_passes, assert_toml_passes, build_scenario, find_event_times, find_first_time,
    secs,
};

fn list_states(run: &Run) -> Vec<ApplicationState> {
    let state = |kind: &EventKind| match kind {
        EventKind::Application(_, state) => Some(*state),
        _ => None,
    };
    run.trace().events.iter().filter_map(|event| state(&event.kind)).collect()
}

#[test]
fn an_application_goes_through_every_state() {
    let [start, rest] = [[New, NewSaving, Submitted], [Accepted, Running, Finished]];
    assert_eq!(list_states(&assert_toml_passes("")), [start, rest].concat());

    let failed_job = assert_toml_passes(
        r#"behavior.ends = "failed"
        expect.jobs = [{ state = "FAILED" }]"#,
    );
    assert_eq!(list_states(&failed_job).last(), Some(&Finished));

    let rejected = assert_toml_passes(r#"conf.mapreduce.job.queuename = "nowhere""#);
    assert_eq!(list_states(&rejected), [&start[..], &[Failed]].concat());

    let killed = assert_toml_passes(
        r#"launcher.actions = [{ do = "kill-job" }]
        expect.violations = ["staging-cleanup"]"#,
    );
    assert_eq!(list_states(&killed), [&start[..], &[Accepted, Killed]].concat());

    let retried = assert_toml_passes(r#"faults = [{ at = "0s", do = "am-crash" }]"#);
    assert_eq!(list_states(&retried), [&start[..], &[Accepted, Running], &rest].concat());
}

#[test]
fn reports_can_lag_behind_the_job() {
    let run = assert_toml_passes(
        r#"cluster.latency.rm_lag = "1m"
        expect.jobs = [{ told = "success" }]"#,
    );
    assert_eq!(
        find_first_time(&run, "is FINISHED") - find_first_time(&run, "is SUCCEEDED"),
        secs(60)
    );
}

#[test]
fn tasks_wait_for_memory() {
    let run_with = |memory| {
        assert_toml_passes(&format!(
            r#"cluster = {{ nodes = 1, node_memory = "{memory}" }}
            behavior = {{ map_time = "100s", reduce_time = "0s" }}"#
        ))
    };
    let waves = ["3GiB", "4GiB", "5GiB"].map(|memory| run_with(memory).elapsed().as_secs() / 100);
    assert_eq!(waves, [3, 2, 1]);
}

#[test]
fn a_job_waits_for_a_share_of_the_masters_limit() {
    let starts_before_the_other_ends = |share| {
        let run = assert_toml_passes(&format!(
            r#"concurrent = true
            cluster = {{ nodes = 2, queues = [{{ name = "default", am_share = {share} }}] }}
            jobs = [{{ name = "a" }}, {{ name = "b", start = "1s" }}]"#
        ));
        find_first_time(&run, "0002 is RUNNING") < find_first_time(&run, "0001 is FINISHED")
    };
    assert_eq!([0.1, 0.25].map(starts_before_the_other_ends), [false, true]);
}

#[test]
fn a_small_master_is_activated_before_one_that_is_over_the_limit() {
    let run = assert_toml_passes(
        r#"concurrent = true
        jobs = [
          { name = "long", behavior.map_time = "1m" },
          { name = "large", start = "1s", conf.yarn.app.mapreduce.am.resource.mb = 4096 },
          { name = "small", start = "2s" },
        ]"#,
    );
    assert!(find_first_time(&run, "0003 is FINISHED") < find_first_time(&run, "0002 is RUNNING"));
}

#[test]
fn priority_counts_only_up_to_the_clusters_maximum() {
    let overtakes = |maximum| {
        let run = assert_toml_passes(&format!(
            r#"concurrent = true
            cluster.nodes = 1
            conf.yarn.cluster.max-application-priority = {maximum}
            jobs = [
              {{ name = "running" }},
              {{ name = "normal", start = "1s" }},
              {{ name = "urgent", start = "2s", conf.mapreduce.job.priority = "HIGH" }},
            ]"#
        ));
        find_first_time(&run, "0003 is RUNNING") < find_first_time(&run, "0002 is RUNNING")
    };
    assert_eq!([0, 10].map(overtakes), [false, true]);
}

#[test]
fn a_queue_stays_under_its_maximum_capacity() {
    let mut simulation = build_scenario(r#"behavior.map_time = "1m"
        cluster.queues = [{ name = "default", capacity = 10, max_capacity = 12.5 }, { name = "b" }]"#)
        .start(1).unwrap();
    simulation.run_to(secs(30));
    let used =
        simulation.inspect(|it| Vec::from_iter(it.list_queue_usage().map(|queue| queue.used_mb)));
    assert_eq!(used, [4096, 0]);
    assert!(simulation.finish().passed());
}

#[test]
fn diagnostics_report_an_empty_cluster() {
    assert_toml_passes(
        r#"deadline = "1m"
        cluster.nodes = 0
        expect.violations = ["bounded-wait"]
        expect.trace = ["Skipping AM assignment as cluster resource is empty."]"#,
    );
}

#[test]
fn acls_admit_users_groups_and_administrators() {
    let queue = r#"concurrent = true
        users = [{ name = "cy", groups = ["etl"] }]
        cluster.queues = [{ name = "default", submit_acl = "bob etl", admin_acl = "dee" }]
        jobs = [
          { name = "a" },
          { name = "b", user = "bob", output = "out" },
          { name = "c", user = "cy", output = "out" },
          { name = "d", user = "dee", output = "out" },
        ]"#;
    let accepted = |run: Run| Vec::from_iter(run.jobs().iter().map(|job| job.accepted));
    assert_eq!(accepted(assert_toml_passes(queue)), [false, true, true, true]);
    assert_eq!(
        accepted(assert_scenario_passes(&build_scenario(queue).conf("yarn.acl.enable", false))),
        [true; 4]
    );
}

#[test]
fn size_and_acl_are_refused_at_once_and_the_rest_later() {
    let cases = [
        ("yarn.app.mapreduce.am.resource.mb", "9000", false, "Requested resource type=[memory-mb]"),
        ("yarn.app.mapreduce.am.resource.cpu-vcores", "5", false, "resource type=[vcores]"),
        ("mapreduce.job.queuename", "closed", false, "does not have permission to submit"),
        ("mapreduce.job.queuename", "nowhere", true, "to unknown queue: nowhere"),
        ("mapreduce.job.queuename", "eu", true, "to non-leaf queue : eu"),
        ("mapreduce.job.queuename", "etl", true, "to ambiguous queue: etl"),
        ("mapreduce.job.queuename", "eu.etl", true, "Queue root.eu.etl is STOPPED"),
        ("mapreduce.job.queuename", "root.us.etl", true, "already has 0 applications"),
    ];
    let cluster = build_scenario(
        r#"cluster.queues = [
          { name = "default" },
          { name = "closed", submit_acl = " " },
          { name = "eu.etl", stopped = true },
          { name = "us.etl", max_applications = 0 },
        ]"#,
    );
    for (key, value, is_late, text) in cases {
        let run = assert_scenario_passes(&cluster.clone().conf(key, value));
        let (.., submit) = run.trace().calls().find(|(.., it)| it.call == Call::RmSubmit).unwrap();
        assert_eq!((submit.error().is_none(), run.jobs()[0].accepted), (is_late, is_late));
        assert!(run.jobs()[0].error.as_ref().unwrap().mentions(text), "{run:?}");
    }
}

#[test]
fn a_full_queue_accepts_again_when_a_job_ends() {
    assert_toml_passes(
        r#"cluster.queues = [{ name = "default", max_applications = 1 }]
        jobs = [
          { name = "a", launcher.wait = "none" },
          { name = "b", launcher = { retries = 1, retry_delay = "1m" } },
        ]
        expect.log = ["already has 1 applications"]
        expect.jobs = [{ name = "b", told = "success" }]"#,
    );
}

#[test]
fn the_same_id_twice_is_one_application() {
    let run = assert_toml_passes(
        r#"faults = [{ on = "rm.submit", nth = 1, do = "lose-reply" }]
        expect.jobs = [{ told = "success" }]"#,
    );
    assert_eq!(["rm.submit: ", "is accepted"].map(|it| find_event_times(&run, it).len()), [2, 1]);
}

#[test]
fn master_attempts_stop_at_the_lower_of_two_limits() {
    let get_log = |job_limit: u32, rm_limit: u32| {
        let run = build_scenario("behavior.master_failures = 9")
            .conf("mapreduce.am.max-attempts", job_limit)
            .conf("yarn.resourcemanager.am.max-attempts", rm_limit);
        run.run(1).unwrap().log()
    };
    assert!(get_log(5, 3).contains("failed 3 times due to AM Container"));
    assert!(get_log(1, 3).contains("failed 1 times (global limit =3; local limit is =1) due to"));
    assert_toml_passes(
        r#"behavior.master_failures = 1
        expect.trace = ["fs.mkdirs /out/job/_temporary/2"]
        expect.jobs = [{ told = "success" }]"#,
    );
}

#[test]
fn a_restart_without_recovery_ends_jobs_and_changes_ids() {
    let run = assert_toml_passes(
        r#"client = "hardened"
        jobs = [{ name = "a", behavior.map_time = "5m" }, { name = "b" }]
        faults = [{ at = "20s", do = "rm-restart" }]
        expect.jobs = [{ state = "KILLED", told = "unknown" }, { told = "success" }]"#,
    );
    assert_eq!(run.jobs()[1].id.unwrap().to_string(), "job_1700000030000_0001");
}

#[test]
fn a_restart_with_recovery_keeps_running_work() {
    assert_toml_passes(
        r#"conf.yarn.resourcemanager.recovery.enabled = true
        behavior.map_time = "1m"
        faults = [{ at = "20s", do = "rm-restart" }, { at = "40s", do = "rm-restart" }]
        expect.jobs = [{ told = "success", counters = { TOTAL_LAUNCHED_MAPS = 3 } }]"#,
    );
}

#[test]
fn a_master_does_not_commit_long_after_its_last_heartbeat() {
    let run = assert_toml_passes(
        r#"conf.yarn.resourcemanager.recovery.enabled = true
        jobs = [{ name = "a", reduces = 0, behavior.map_time = "1m" }]
        faults = [{ at = "20s", do = "rm-restart", for = "5m" }]"#,
    );
    assert_eq!(find_first_time(&run, "_SUCCESS"), secs(320));
}

#[test]
fn a_client_follows_two_failovers() {
    assert_toml_passes(
        r#"jobs = [{ name = "a" }, { name = "b", start = "2m" }]
        faults = [{ at = "1s", do = "rm-failover" }, { at = "1m", do = "rm-failover" }]
        expect.log = ["Failing over to rm2"]
        expect.jobs = [{ told = "success" }, { told = "success" }]"#,
    );
}

#[test]
fn the_oldest_ended_application_is_forgotten_but_history_knows_it() {
    let run = assert_toml_passes(
        r#"conf.yarn.resourcemanager.max-completed-applications = 1
        jobs = [
          { name = "a", program = "a", launcher.actions = [{ after = "5m", do = "look-up" }] },
          { name = "b", start = "1m" },
        ]
        expect.log = ["Could not get Job info from RM"]
        expect.jobs = [{ told = "success" }]"#,
    );
    assert_eq!(find_event_times(&run, "is forgotten"), find_event_times(&run, "0002 is FINISHED"));
    assert_eq!(find_event_times(&run, "0001 is forgotten").len(), 1);
}
