//! Scenarios and settings that several topics start from.

use std::sync::Arc;
use std::time::Duration;

use mrsim::cluster::{Behavior, Ending};
use mrsim::hadoop::{Path, Result};
use mrsim::ports::FileSystem;
use mrsim::scenario::Launch;
use mrsim::{Call, JobSpec, Run, Scenario, Verdict, mib};
use proptest::test_runner::{Config, RngSeed};

/// The job directory of the first job that Alice submits to YARN.
pub(crate) const JOB_DIR: &str = "/tmp/hadoop-yarn/staging/alice/.staging/job_1700000000000_0001";

pub(crate) const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");

pub(crate) fn job() -> JobSpec {
    JobSpec::new("wordcount").input("/in").output("/out").jar("/wc.jar")
}

/// A YARN cluster with the files that [`job`] needs.
pub(crate) fn cluster() -> Scenario {
    Scenario::yarn().file("/in/part-0", mib(200)).local_file("/wc.jar", 1024)
}

pub(crate) fn one_job() -> Scenario {
    cluster().job(job())
}

pub(crate) fn with_local_runner(scenario: Scenario) -> Scenario {
    scenario.conf("mapreduce.framework.name", "local")
}

pub(crate) fn load_typical_scenario() -> Scenario {
    Scenario::load(format!("{FIXTURES}/typical.json")).unwrap()
}

pub(crate) fn behavior_ending_as(ends: Ending) -> Behavior {
    Behavior { ends, ..Behavior::default() }
}

pub(crate) fn path(text: &str) -> Path {
    Path::parse(text).unwrap()
}

pub(crate) fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// Settings under which a property test tries the same cases every time.
pub(crate) fn seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!(
        { snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true },
        { insta::assert_snapshot!(name, text) }
    );
}

/// Hadoop's client then waits for a server's reply for ever.
pub(crate) fn without_timeouts(scenario: Scenario) -> Scenario {
    scenario.conf("ipc.client.rpc-timeout.ms", "0")
}

/// Runs `program` as the launcher of the scenario's job. It must get to its end without an error.
#[track_caller]
pub(crate) fn run_with_launcher<F>(
    scenario: Scenario,
    program: impl Fn(Launch) -> F + Send + Sync + 'static,
) -> Run
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let launcher = move |launch| {
        let work = program(launch);
        async { work.await.map(|()| true) }
    };
    let run = scenario.launch_with(launcher).run(0).unwrap();
    assert_eq!((run.jobs()[0].told, &run.jobs()[0].error), (Some(Verdict::Success), &None));
    run
}

pub(crate) fn hdfs(launch: &Launch) -> Arc<dyn FileSystem> {
    launch.client().session().file_system(&path("/"), &launch.conf()).unwrap()
}

pub(crate) fn count_calls(run: &Run, call: Call) -> usize {
    run.trace().calls().filter(|(.., record)| record.call == call).count()
}
