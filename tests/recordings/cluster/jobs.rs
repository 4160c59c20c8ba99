//! The cases with whole jobs, which our port of Hadoop's client launches in this process.

use std::collections::BTreeMap;

use mrsim::JobOutcome;
use mrsim::Run;
use serde_json::{Value, json};

use super::{assert_replies_match, read_transcript, scenario, toml, yarn};

#[test]
fn jobs_end_as_on_a_real_cluster() {
    replay("jobs");
}

#[test]
fn a_job_outlives_a_failover_as_on_a_real_cluster() {
    replay("failover");
}

fn replay(cases: &str) {
    let mut actual = BTreeMap::new();
    for (name, case) in toml(cases).as_object_mut().unwrap() {
        for job in case["jobs"].as_array_mut().unwrap() {
            let output = format!("/data/{}", job["name"].as_str().unwrap());
            let job = job.as_object_mut().unwrap();
            job.entry("inputs").or_insert(json!(["/data/in"]));
            job.entry("output").or_insert(output.into());
            job.entry("reduces").or_insert(0.into());
        }
        let run = scenario(case.clone()).run(0).unwrap();
        for (job, spec) in run.jobs().iter().zip(case["jobs"].as_array().unwrap()) {
            let key = |field| format!("{name}/{}.{field}", job.name);
            actual.extend(outcome(&run, job, spec).map(|(field, reply)| (key(field), reply)));
        }
    }
    assert_replies_match(read_transcript(cases).into_iter().map(|(key, recorded)| {
        let reply = actual.remove(&key).unwrap();
        (key, recorded, reply)
    }));
}

fn outcome(run: &Run, job: &JobOutcome, spec: &Value) -> [(&'static str, String); 8] {
    let report = serde_json::to_value(run.report()).unwrap();
    let has_file = |end: String| {
        let mut paths = report["files"].as_array().unwrap().iter();
        paths.any(|path| path.as_str().unwrap().ends_with(&end)).to_string()
    };
    let id = job.id.map_or("no id".into(), |id| id.to_string());
    let ending = format!("Job {id} failed with state ");
    let mut log = report["log"].as_array().unwrap().iter();
    let failure = log.find_map(|line| line["message"].as_str()?.strip_prefix(&ending));
    let error = job.error.as_ref().map(|error| format!("{}: {}", error.class(), error.message()));
    let maps = job.counter("TOTAL_LAUNCHED_MAPS").map(|maps| maps.to_string());
    [
        ("submitted", job.submitted.to_string()),
        ("told", json!(job.told).as_str().unwrap_or("nothing").into()),
        ("error", error.unwrap_or("-".into())),
        ("failure", failure.unwrap_or("-").into()),
        ("maps", maps.unwrap_or("no counters".into())),
        ("application", application(run, job).unwrap_or("-".into())),
        ("staging", has_file(format!("/.staging/{id}"))),
        ("output", has_file(format!("{}/_SUCCESS", spec["output"].as_str().unwrap()))),
    ]
}

/// The ResourceManager's report at the end.
fn application(run: &Run, job: &JobOutcome) -> Option<String> {
    let details = match run.cluster().get_application_details(job.id?.application()?) {
        Ok(details) => details,
        Err(unknown) => return Some(unknown.to_string()),
    };
    let (report, about) = (&details.report, &details.report.about);
    // Of one that is left waiting, only the reason was recorded.
    if !report.state.is_final() {
        return Some(report.diagnostics.to_string());
    }
    let (state, final_status) = (report.state.to_string(), report.final_status.to_string());
    let kind = &details.context.application_type;
    Some(yarn::describe([
        &state,
        &final_status,
        kind,
        &about.user,
        &about.queue,
        &about.name,
        &report.diagnostics,
    ]))
}
