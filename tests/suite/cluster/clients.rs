//! Clients' requests on running jobs, generic options, dependencies and several programs at once.

use std::collections::BTreeSet;

use mrsim::client::{Client, Tool, ToolRunner};
use mrsim::hadoop::{Configuration, JobState, Path, Result, TaskKind, TaskState};
use mrsim::ports::{Session, async_trait};

use super::{assert_scenario_passes, assert_toml_passes, build_scenario, find_first_time, secs};

#[test]
fn a_running_job_is_killed_by_its_master_which_cleans_up() {
    assert_toml_passes(
        r#"behavior.map_time = "1m"
        launcher.actions = [{ after = "20s", do = "kill-job" }]
        expect.log = ["Kill job job_1700000000000_0001 received from alice"]
        expect.no_files = ["/out/job/_temporary"]
        expect.jobs = [{ state = "KILLED", told = "failure", counters = { NUM_KILLED_MAPS = 3 } }]"#,
    );
}

#[test]
fn the_resource_manager_kills_a_job_whose_master_does_not() {
    assert_toml_passes(
        r#"behavior.map_time = "1m"
        launcher.actions = [{ after = "20s", do = "kill-job" }]
        cluster.latency.commit = "1m"
        expect.violations = ["staging-cleanup"]
        expect.log = ["was killed by user alice"]
        expect.files = ["/out/job/_temporary"]"#,
    );
}

#[test]
fn a_failed_attempt_counts_against_its_task_and_a_killed_one_does_not() {
    for (action, outcome) in [
        ("kill-task", r#"state = "SUCCEEDED", counters = { NUM_KILLED_MAPS = 1 }"#),
        ("fail-task", r#"state = "FAILED", counters = { NUM_FAILED_MAPS = 1 }"#),
    ] {
        assert_toml_passes(&format!(
            r#"conf.mapreduce.map.maxattempts = 1
            launcher.actions = [{{ do = "{action}" }}]
            expect.jobs = [{{ {outcome} }}]"#
        ));
    }
}

#[test]
fn a_map_that_has_succeeded_runs_again_if_it_is_killed_but_not_if_it_is_failed() {
    for (kills, launched) in [(true, 4), (false, 3)] {
        let scenario = build_scenario(&format!(
            r#"behavior.reduce_time = "1m"
            expect.jobs = [{{ told = "success", counters.TOTAL_LAUNCHED_MAPS = {launched} }}]"#
        ));
        assert_scenario_passes(&scenario.launch_with(move |launch| async move {
            let mut job = launch.define().await?.submit().await?;
            job.session().clock.sleep(secs(30)).await;
            let attempt = job.task_reports(TaskKind::Map).await?[0].successful.unwrap();
            if kills {
                job.kill_task(attempt).await?
            } else {
                job.fail_task(attempt).await?
            };
            job.wait_for_completion(true).await
        }));
    }
}

#[test]
fn task_reports_come_from_the_master_and_then_from_history() {
    let scenario = build_scenario(
        r#"behavior.map_time = "1m"
        expect.trace = ["am.task_reports: ok", "history.task_reports: ok"]
        expect.jobs = [{ told = "success" }]"#,
    );
    assert_scenario_passes(&scenario.launch_with(|launch| async move {
        use TaskState::{Complete, Pending, Running};
        let mut job = launch.define().await?.submit().await?;
        for (delay, map, reduce) in [(30, Running, Pending), (300, Complete, Complete)] {
            job.session().clock.sleep(secs(delay)).await;
            for (kind, states) in [(TaskKind::Map, vec![map; 3]), (TaskKind::Reduce, vec![reduce])]
            {
                let reports = job.task_reports(kind).await?;
                assert_eq!(Vec::from_iter(reports.iter().map(|task| task.state)), states);
            }
        }
        job.is_successful().await
    }));
}

#[test]
fn a_job_is_found_by_its_id_in_every_phase() {
    assert_toml_passes(
        r#"behavior.map_time = "30s"
        launcher.actions = [{ do = "look-up" }, { after = "20s", do = "look-up" }, { after = "5m", do = "look-up" }]
        expect.trace = ["am.job_report: ok", "history.job_report: ok"]
        expect.jobs = [{ told = "success" }]"#,
    );
}

#[test]
fn generic_options_reach_the_job() {
    let run = assert_toml_passes(
        r#"local_files = [{ path = "/opt/stop-words", size = 10 }]
        jobs = [{ name = "job", args = ["-D", "mapreduce.job.reduces=2", "-files", "/opt/stop-words"] }]
        expect.files = ["/out/job/part-r-00001"]"#,
    );
    let staged = &run.jobs()[0].staging.as_ref().unwrap().files;
    assert!(staged.iter().any(|(file, _)| file.path.path().ends_with("/files/stop-words")));
    assert_toml_passes(
        r#"jobs = [{ name = "job", args = ["-files", "/opt/absent"] }]
        expect.jobs = [{ accepted = false, error = "FileNotFoundException" }]"#,
    );
}

struct CopyTool(Client);

#[async_trait]
impl Tool for CopyTool {
    async fn run(&mut self, _: &Session, conf: Configuration, args: Vec<String>) -> Result<i32> {
        let mut job = self.0.job(conf);
        job.add_input(&Path::parse(&args[0])?)?;
        job.set_output(&Path::parse(&args[1])?)?;
        Ok(i32::from(!job.wait_for_completion(false).await?))
    }
}

#[test]
fn a_tool_runs_a_job_with_its_remaining_arguments() {
    let scenario = build_scenario(
        r#"expect.files = ["/copy/part-m-00002"]
        expect.jobs = [{ told = "success" }]"#,
    );
    assert_scenario_passes(&scenario.launch_with(|launch| async move {
        let runner = ToolRunner::new(launch.client().session(), launch.conf());
        let args = ["-Dmapreduce.job.reduces=0", "/in", "/copy"];
        Ok(runner.run(&mut CopyTool(launch.client().clone()), &args).await? == 0)
    }));
}

#[test]
fn a_job_reads_what_its_dependencies_wrote() {
    let run = assert_toml_passes(
        r#"jobs = [
          { name = "join", inputs = ["/out/left", "/out/right"], after = ["left", "right"] },
          { name = "left" },
          { name = "right" },
        ]
        expect.jobs = [{ told = "success", counters = { TOTAL_LAUNCHED_MAPS = 6 } }]"#,
    );
    assert!(find_first_time(&run, "0002 is accepted") < find_first_time(&run, "0001 is SUCCEEDED"));
}

#[test]
fn failure_propagates_to_dependents_only() {
    let scenario = build_scenario(
        r#"jobs = [
          { name = "a", behavior.ends = "failed" },
          { name = "b", after = ["a"] },
          { name = "c", after = ["d", "b"] },
          { name = "d" },
        ]
        expect.jobs = [
          { state = "FAILED" },
          { accepted = false, error = "depending job 0" },
          { accepted = false, error = "depending job 1" },
          { told = "success" },
        ]"#,
    );
    assert_scenario_passes(&scenario);
    assert_scenario_passes(&scenario.hardened());
}

#[test]
fn a_cycle_is_refused_before_anything_runs() {
    let scenario = build_scenario(
        r#"jobs = [{ name = "free" }, { name = "a", after = ["b"] }, { name = "b", after = ["a"] }]"#,
    );
    let error = scenario.run(1).unwrap_err().to_string();
    assert!(error.contains("circular dependency: a after b after a"), "{error}");
}

#[test]
fn the_seed_decides_how_programs_interleave() {
    let scenario = build_scenario(
        r#"concurrent = true
        jobs = [{ name = "a" }, { name = "b" }, { name = "c" }]"#,
    )
    .plan()
    .unwrap();
    let order = |seed| {
        let run = scenario.run(seed, &[]);
        assert!(
            run.passed() && run.jobs().iter().all(|job| job.state == Some(JobState::Succeeded))
        );
        Vec::from_iter(run.jobs().iter().map(|job| job.id.unwrap().to_string()))
    };
    assert_eq!(BTreeSet::from_iter((0..40).map(order)).len(), 6);
    assert_eq!(scenario.run(3, &[]).hash(), scenario.run(3, &[]).hash());
}

#[test]
fn a_crash_ends_one_program_and_leaves_its_job_running() {
    let run = assert_toml_passes(
        r#"concurrent = true
        jobs = [{ name = "a" }, { name = "b" }]
        faults = [{ at = "2s", do = "crash-client", job = "a" }]
        expect.jobs = [{ state = "SUCCEEDED" }, { told = "success" }]"#,
    );
    assert_eq!(run.jobs()[0].told, None);
}
