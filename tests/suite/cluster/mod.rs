//! The simulated servers, tested through whole runs. Most cases are scenarios with an `[expect]`.

mod clients;
mod faults;
mod hdfs;
mod jobs;
mod properties;
mod resource_manager;
mod scale;

use std::time::Duration;

use mrsim::hadoop::Timestamp;
use mrsim::{JobSpec, Run, Scenario, mib};

/// `toml` on YARN, with an input of three splits at `/in` and, unless it lists jobs, one named
/// `job`. By default a job reads `/in` and writes `/out/NAME`.
#[track_caller]
fn build_scenario(toml: &str) -> Scenario {
    let mut scenario = Scenario::from_toml(toml).unwrap_or_else(|error| panic!("{error}"));
    if scenario.jobs.is_empty() {
        scenario.jobs.push(JobSpec::new("job"));
    }
    for job in &mut scenario.jobs {
        if job.inputs.is_empty() {
            job.inputs.push("/in".into());
        }
        job.output.get_or_insert(format!("/out/{}", job.name.as_ref().unwrap()).into());
    }
    scenario.conf("mapreduce.framework.name", "yarn").file("/in", mib(300))
}

/// The run of [`build_scenario`], which must meet its `[expect]`.
#[track_caller]
fn assert_toml_passes(toml: &str) -> Run {
    assert_scenario_passes(&build_scenario(toml))
}

#[track_caller]
fn assert_scenario_passes(scenario: &Scenario) -> Run {
    let run = scenario.run(1).unwrap_or_else(|error| panic!("{error}"));
    assert!(run.passed(), "{run:?}");
    run
}

/// The times of the trace events whose description contains `text`.
fn find_event_times(run: &Run, text: &str) -> Vec<Duration> {
    let events = run.trace().events.iter();
    let matching = events.filter(|event| event.kind.to_string().contains(text));
    matching.map(|event| event.at - Timestamp::START).collect()
}

/// The time of the first trace event whose description contains `text`.
#[track_caller]
fn find_first_time(run: &Run, text: &str) -> Duration {
    *find_event_times(run, text)
        .first()
        .unwrap_or_else(|| panic!("no {text:?} in\n{}", run.trace_text()))
}

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}
