//! Every fault on the cluster, triggered by time and by a call.

use super::{assert_toml_passes, build_scenario, find_event_times, find_first_time, secs};

/// The trace text that each fault kind causes while maps are running. The job takes a minute.
const EFFECTS: [(&str, &str); 9] = [
    ("rm-restart", "0001 is forgotten"),
    ("rm-failover", "Failing over to rm2"),
    ("am-crash", "fs.mkdirs /out/job/_temporary/2"),
    ("node-loss", "fs.mkdirs /out/job/_temporary/2"),
    ("task-fail", "_0, Status : FAILED"),
    ("safe-mode", "Name node is in safe mode"),
    ("history-down", "history.sim:10020 failed on connection exception"),
    ("clock-jump", "Unauthorized request to start container"),
    ("token-cancel", "can't be found in cache"),
];

#[test]
fn each_kind_fires_by_time_and_by_call() {
    let job = r#"behavior.map_time = "1m"
        conf.mapreduce.client.progressmonitor.pollinterval = 20000"#;
    let baseline = assert_toml_passes(job);
    for (kind, effect) in EFFECTS {
        assert_eq!(find_event_times(&baseline, effect), [std::time::Duration::ZERO; 0]);
        for trigger in [r#"at = "20s""#, r#"on = "am.job_report", nth = 1"#] {
            let run = build_scenario(&format!(
                r#"{job}
                faults = [{{ {trigger}, do = "{kind}" }}]"#
            ))
            .run(1)
            .unwrap();
            let fired_at = find_first_time(&run, &format!("{kind} strikes"));
            let expected = if trigger.starts_with("at") {
                secs(20)
            } else {
                find_first_time(&run, "am.job_report")
            };
            assert_eq!((fired_at, run.unfired().count()), (expected, 0), "{kind}");
            assert!(find_first_time(&run, effect) >= fired_at, "{kind}");
        }
    }
    let is_cluster_fault = <mrsim::FaultKind as strum::VariantArray>::VARIANTS
        .iter()
        .filter(|it| it.is_cluster_fault());
    assert!(is_cluster_fault.map(ToString::to_string).eq(EFFECTS.map(|(kind, _)| kind)));
}

#[test]
fn an_outage_ends_after_its_duration() {
    for kind in
        ["rm-restart", "rm-failover", "node-loss", "safe-mode", "history-down", "clock-jump"]
    {
        let run = assert_toml_passes(&format!(
            r#"cluster.nodes = 1
            conf.mapreduce.client.progressmonitor.pollinterval = 60000
            jobs = [{{ name = "job", start = "21m" }}]
            faults = [{{ at = "0s", do = "{kind}", for = "20m" }}]
            expect.jobs = [{{ told = "success" }}]"#
        ));
        assert!(run.elapsed() < secs(23 * 60), "{kind}");
    }
}

#[test]
fn a_fault_without_a_target_is_deferred_until_its_job_runs() {
    let run = assert_toml_passes(
        r#"jobs = [{ name = "a" }, { name = "b" }]
        faults = [{ at = "0s", do = "task-fail", job = "b", message = "Error: disk full" }]
        expect.log = ["Error: disk full"]"#,
    );
    assert_eq!(
        Vec::from_iter(run.jobs().iter().map(|job| job.counter("NUM_FAILED_MAPS"))),
        [None, Some(1)]
    );
}

#[test]
fn a_fault_that_never_has_a_target_fails_the_run() {
    let run = build_scenario(r#"faults = [{ at = "1m", do = "am-crash" }]"#).run(1).unwrap();
    assert_eq!((run.unfired().count(), run.passed()), (1, false));
}

#[test]
fn a_call_by_a_task_can_trigger_a_cluster_fault() {
    assert_toml_passes(
        r#"faults = [{ on = "fs.rename", by = "task", nth = 1, do = "am-crash" }]
        expect.trace = ["fs.mkdirs /out/job/_temporary/2"]
        expect.files = ["/out/job/part-r-00000", "/out/job/_SUCCESS"]"#,
    );
}
