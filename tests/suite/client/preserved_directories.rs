//! `mapreduce.task.files.preserve.*`: the master, the hardened client and `staging-cleanup` agree.

use mrsim::cluster::Ending;
use mrsim::{Call, ClientMode, Fault, Scenario, Verdict};

use crate::fixtures::{JOB_DIR, behavior_ending_as, one_job, path, secs, with_local_runner};

const FAILED_TASKS: &str = "mapreduce.task.files.preserve.failedtasks";
const FILE_PATTERN: &str = "mapreduce.task.files.preserve.filepattern";

#[track_caller]
fn assert_directory_remains(scenario: &Scenario, expected: bool) {
    for mode in [ClientMode::Hadoop, ClientMode::Hardened] {
        let run = scenario.clone().client(mode).run(0).unwrap();
        assert_eq!(run.violations(), [], "{mode:?}");
        let remains = run.cluster().hdfs().exists(&path(JOB_DIR).child("job.xml"));
        assert_eq!(remains, expected, "{mode:?}: {run:?}");
    }
}

#[test]
fn the_settings_decide_however_the_job_ends() {
    let init_fails = one_job().conf("mapreduce.job.split.metainfo.maxsize", 1);
    let endings = [Ending::Succeeded, Ending::Failed, Ending::Killed];
    let scenarios = endings.map(|ends| one_job().behavior(behavior_ending_as(ends)));
    for scenario in scenarios.into_iter().chain([init_fails]) {
        for (key, value, expected) in [
            (FAILED_TASKS, "true", true),
            (FAILED_TASKS, "false", false),
            (FILE_PATTERN, "_0001$", true),
            (FILE_PATTERN, "_0002$", false),
        ] {
            assert_directory_remains(&scenario.clone().conf(key, value), expected);
        }
    }
}

#[test]
fn a_failed_submission_deletes_the_directory() {
    let scenario = one_job().conf(FAILED_TASKS, "true");
    assert_directory_remains(&scenario.clone().conf("mapreduce.job.queuename", "missing"), false);
    let submit_fails = Fault::on(Call::RunnerQueueAdmins).error();
    assert_directory_remains(&scenario.fault(submit_fails), false);
}

#[test]
fn a_job_that_fails_before_its_submission_returns_keeps_the_directory() {
    let late_reply = Fault::on(Call::RunnerSubmitJob).nth(1).delay(secs(3600)).after_effect();
    let scenario =
        one_job().conf(FAILED_TASKS, "true").behavior(behavior_ending_as(Ending::Failed));
    let run = scenario.hardened().fault(late_reply).run(0).unwrap();
    assert!(run.passed() && run.jobs()[0].told == Some(Verdict::Failure), "{run:?}");
    assert!(run.cluster().hdfs().exists(&path(JOB_DIR)));
}

#[test]
fn the_local_runner_ignores_the_settings() {
    let run = with_local_runner(one_job()).conf(FAILED_TASKS, "true").run(0).unwrap();
    let mut deletes = run.trace().calls().filter(|(.., record)| record.call == Call::FsDelete);
    assert!(deletes.any(|(.., record)| record.local), "{run:?}");
}
