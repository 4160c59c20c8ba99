//! Masters, tasks, commits and history.

use super::{
    assert_scenario_passes, assert_toml_passes, build_scenario, find_event_times, find_first_time,
    secs,
};

#[test]
fn a_task_has_four_attempts() {
    assert_toml_passes(
        r#"behavior.failures = [{ task = "map", index = 1, attempts = 3, message = "Error: bad" }]
        expect.log = ["_m_000001_2, Status : FAILED", "Error: bad"]
        expect.jobs = [{ told = "success", counters = { NUM_FAILED_MAPS = 3, TOTAL_LAUNCHED_MAPS = 6 } }]"#,
    );
    assert_toml_passes(
        r#"behavior.failures = [{ task = "reduce" }]
        expect.log = ["Job failed as tasks failed. failedMaps:0 failedReduces:1"]
        expect.no_files = ["/out/job/_SUCCESS", "/out/job/_temporary"]
        expect.jobs = [{ state = "FAILED", counters = { NUM_FAILED_REDUCES = 4 } }]"#,
    );
}

#[test]
fn a_percentage_of_the_tasks_may_fail() {
    for (percent, state) in [(33, "FAILED"), (34, "SUCCEEDED")] {
        assert_toml_passes(&format!(
            r#"conf.mapreduce.map.failures.maxpercent = {percent}
            behavior.failures = [{{ task = "map", index = 0 }}]
            expect.jobs = [{{ state = "{state}" }}]"#
        ));
    }
}

#[test]
fn a_task_larger_than_any_container_kills_the_job() {
    assert_toml_passes(
        r#"conf.mapreduce.reduce.memory.mb = 9000
        expect.log = ["The required REDUCE capability is more than the supported max container"]
        expect.jobs = [{ state = "KILLED", told = "failure" }]"#,
    );
}

#[test]
fn a_second_master_keeps_finished_tasks_unless_recovery_is_off() {
    for (reduces, algorithm) in [(0, 1), (0, 2), (1, 1), (1, 2)] {
        // One map at a time, and the master crashes during the third.
        let scenario = build_scenario(&format!(
            r#"cluster = {{ nodes = 1, node_memory = "3GiB" }}
            conf.mapreduce.fileoutputcommitter.algorithm.version = {algorithm}
            jobs = [{{ name = "job", reduces = {reduces}, behavior.map_time = "20s" }}]
            faults = [{{ at = "55s", do = "am-crash" }}]
            expect.no_files = ["/out/job/_temporary"]
            expect.jobs = [{{ told = "success" }}]"#
        ));
        for (recovers, reads) in [(true, 3), (false, 5)] {
            let run = assert_scenario_passes(
                &scenario.clone().conf("yarn.app.mapreduce.am.job.recovery.enable", recovers),
            );
            assert_eq!(find_event_times(&run, "fs.open /in:").len(), reads);
            assert_eq!(
                find_first_time(&run, "fs.delete /out/job/_temporary:") < secs(60),
                !recovers
            );
            let parts = run.cluster().hdfs().paths().into_iter().filter(|it| it.contains("/part-"));
            assert_eq!(parts.count(), if reduces == 0 { 3 } else { 1 });
        }
    }
}

#[test]
fn a_lost_node_expires_after_ten_minutes_and_its_maps_run_again() {
    let run = assert_toml_passes(
        r#"conf.mapreduce.client.progressmonitor.pollinterval = 30000
        behavior.map_time = "1m"
        faults = [{ at = "20s", do = "node-loss", node = "h2" }]
        files = [{ path = "/one", size = 10, hosts = [["h2"]] }]
        jobs = [{ name = "job", inputs = ["/one"] }]
        expect.jobs = [{ told = "success", counters = { NUM_KILLED_MAPS = 1, TOTAL_LAUNCHED_MAPS = 2 } }]"#,
    );
    assert!((secs(680)..secs(690)).contains(&find_first_time(&run, "is SUCCEEDED")));
}

#[test]
fn a_finished_map_runs_again_if_its_node_is_lost_before_the_reduces_end() {
    assert_toml_passes(
        r#"behavior.reduce_time = "1m"
        faults = [{ at = "20s", do = "node-loss", node = "h2", for = "5s" }]
        files = [{ path = "/one", size = 10, hosts = [["h2"]] }]
        jobs = [{ name = "job", inputs = ["/one"] }]
        expect.jobs = [{ told = "success", counters = { TOTAL_LAUNCHED_MAPS = 2, TOTAL_LAUNCHED_REDUCES = 1 } }]"#,
    );
}

#[test]
fn a_master_on_a_lost_node_does_not_count_towards_the_attempt_limit() {
    assert_toml_passes(
        r#"conf.mapreduce.am.max-attempts = 1
        behavior.map_time = "30s"
        faults = [{ at = "10s", do = "node-loss", for = "5s" }]
        expect.trace = ["node-loss strikes h1", "fs.mkdirs /out/job/_temporary/2"]
        expect.jobs = [{ told = "success" }]"#,
    );
}

#[test]
fn only_a_small_job_runs_inside_its_master() {
    let uber = r#"conf.mapreduce.job.ubertask.enable = true
        files = [{ path = "/small/{n}", count = 9, size = 10 }, { path = "/tenth", size = 10 }]"#;
    for (inputs, is_uber) in
        [(r#""/small""#, true), (r#""/small", "/tenth""#, false), (r#""/in""#, false)]
    {
        let run = assert_toml_passes(&format!(
            r#"{uber}
            jobs = [{{ name = "job", inputs = [{inputs}] }}]
            expect.log = ["running in uber mode : {is_uber}"]"#
        ));
        assert_eq!(run.jobs()[0].counter("TOTAL_LAUNCHED_UBERTASKS"), is_uber.then_some(10));
    }
    assert_toml_passes(&format!(
        r#"{uber}
        jobs = [{{ name = "job", inputs = ["/small"] }}]
        behavior.failures = [{{ task = "map", index = 0, attempts = 1 }}]
        expect.jobs = [{{ state = "FAILED" }}]"#
    ));
}

#[test]
fn a_file_that_changes_after_the_master_started_fails_tasks_on_other_nodes() {
    assert_toml_passes(
        r#"files = [{ path = "/lookup", size = 10 }]
        conf.mapreduce.reduce.maxattempts = 1
        cluster.nodes = 8
        [[jobs]]
        name = "reader"
        files = ["hdfs://sim:8020/lookup"]
        reduces = 4
        behavior.map_time = "30s"
        [[jobs]]
        name = "writer"
        program = "other"
        start = "15s"
        launcher.deploy = ["/lookup"]
        [expect]
        trace = ["task    fs.status /lookup"]
        jobs = [{ state = "FAILED" }, { state = "SUCCEEDED" }]"#,
    );
}

#[test]
fn the_split_metadata_limit_is_exact_and_can_be_disabled() {
    let run = assert_toml_passes("");
    let staged = &run.jobs()[0].staging.as_ref().unwrap().files;
    let (_, meta) = staged.iter().find(|(it, _)| it.path.name() == "job.splitmetainfo").unwrap();
    let size = meta.as_ref().unwrap().size() as i64;
    for (limit, state) in [(size - 1, "FAILED"), (size, "SUCCEEDED"), (-1, "SUCCEEDED")] {
        assert_toml_passes(&format!(
            r#"conf.mapreduce.job.split.metainfo.maxsize = {limit}
            expect.jobs = [{{ accepted = true, state = "{state}" }}]"#
        ));
    }
}

#[test]
fn too_many_counters_do_not_change_the_hardened_verdict() {
    assert_toml_passes(
        r#"client = "hardened"
        faults = [{ on = "runner.counters", do = "error", class = "LimitExceededException", message = "Too many counters" }]
        expect.log = ["Going on without the counters", "LimitExceededException: Too many counters"]
        expect.jobs = [{ told = "success" }]"#,
    );
}

#[test]
fn too_many_counters_end_the_master_after_its_commit() {
    for (masters, state) in [(2, "SUCCEEDED"), (1, "FAILED")] {
        for client in ["hadoop", "hardened"] {
            let run = build_scenario(&format!(
                r#"client = "{client}"
                conf.mapreduce.job.counters.max = 9
                conf.mapreduce.am.max-attempts = {masters}
                behavior.counters.Own = {{ a = 1, b = 2 }}
                expect.files = ["/out/job/_SUCCESS"]
                expect.trace = ["Too many counters: 10 max=9"]
                expect.jobs = [{{ state = "{state}" }}]"#
            ));
            let run = run.run(1).unwrap();
            let leaks: &[_] = if client == "hadoop" { &["staging-cleanup"] } else { &[] };
            assert!(run.unmet().is_empty() && run.violated() == leaks, "{run:?}");
        }
    }
}

#[test]
fn history_that_is_late_or_down_misleads_only_hadoops_client() {
    for setting in
        [r#"cluster.history_delay = "1h""#, r#"faults = [{ at = "0s", do = "history-down" }]"#]
    {
        let scenario =
            build_scenario(setting).conf("mapreduce.client.progressmonitor.pollinterval", 60_000);
        assert_eq!(scenario.run(1).unwrap().violated(), ["true-verdict"]);
        assert_eq!(
            assert_scenario_passes(&scenario.hardened()).jobs()[0].told,
            Some(mrsim::Verdict::Success)
        );
    }
}

#[test]
fn a_failed_job_leaves_finished_parts_only_under_commit_algorithm_2() {
    for (algorithm, expectation) in [(1, "no_files"), (2, "files")] {
        assert_toml_passes(&format!(
            r#"conf.mapreduce.fileoutputcommitter.algorithm.version = {algorithm}
            jobs = [{{ name = "job", reduces = 2 }}]
            behavior = {{ reduce_time = "5s", failures = [{{ task = "reduce", index = 1 }}] }}
            expect.{expectation} = ["/out/job/part-r-00000"]
            expect.jobs = [{{ state = "FAILED" }}]"#
        ));
    }
}

#[test]
fn a_commit_that_fails_fails_the_job() {
    assert_toml_passes(
        r#"faults = [{ on = "fs.create", by = "master", path = "**/_SUCCESS", do = "error" }]
        expect.log = ["Job commit failed"]
        expect.jobs = [{ state = "FAILED", told = "failure" }]"#,
    );
}

#[test]
fn a_kill_during_the_commit_aborts_it() {
    assert_toml_passes(
        r#"cluster.latency.commit = "5s"
        behavior = { map_time = "0s", reduce_time = "0s" }
        cluster.latency.master_start = "1s"
        cluster.latency.task_start = "0s"
        launcher.actions = [{ after = "4s", do = "kill-job" }]
        expect.files = ["/out/job/part-r-00000"]
        expect.no_files = ["/out/job/_SUCCESS"]
        expect.jobs = [{ state = "KILLED", told = "failure" }]"#,
    );
}
