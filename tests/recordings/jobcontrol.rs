//! What `JobControl` does in each round, over scripted jobs.

use std::collections::BTreeMap;

use mrsim::client::{ControlledJob, ControlledState, JobControl, JobKey};
use mrsim::hadoop::Result;
use mrsim::ports::ClientMode;
use serde_json::{Value, json};

use super::scripted::{CaseContext, as_list, run_case, text};
use crate::{check_all, read_json, same};

/// The recorder stopped the thread after this many rounds.
const MAX_ROUNDS: usize = 12;

type Keys = BTreeMap<String, JobKey>;

fn define(context: &CaseContext, case: &Value) -> (JobControl, Keys) {
    let mut control = JobControl::new(&context.session, "flow");
    let mut keys = Keys::new();
    for spec in as_list(&case["jobs"]) {
        let name = text(&spec["name"]);
        let job = context.job(&name, spec, format!("{name} "));
        let is_added = spec.get("not_added").is_none();
        keys.insert(name, if is_added { control.add(job) } else { control.hold(job) });
    }
    for spec in as_list(&case["jobs"]) {
        for dependency in as_list(&spec["after"]) {
            control.add_dependency(keys[&text(&spec["name"])], keys[&text(dependency)]);
        }
    }
    (control, keys)
}

async fn perform_action(control: &mut JobControl, keys: &Keys, action: &Value) -> Result<()> {
    let job = || keys[&text(&action["job"])];
    match action["do"].as_str() {
        Some("kill") => control.kill(job()).await?,
        Some("fail") => control.fail(job(), &text(&action["message"])).await?,
        Some("stop") => control.stop(),
        Some("suspend") => control.suspend(),
        Some("resume") => control.resume(),
        _ => panic!("unknown action {action}"),
    }
    Ok(())
}

async fn replay(context: &CaseContext, case: &Value) -> Value {
    let (mut control, keys) = define(context, case);
    let (mut rounds, mut action_errors) = (Vec::new(), Vec::new());
    let error = loop {
        match control.step().await {
            Ok(true) => {}
            ended => break ended.err().map(|error| error.to_string()),
        }
        let states = keys.iter().map(|(name, key)| (name, control[*key].state().to_string()));
        rounds.push(json!({"calls": context.take_calls(), "states": BTreeMap::from_iter(states)}));
        for action in
            as_list(&case["actions"]).iter().filter(|it| it["after_round"] == rounds.len())
        {
            let acted = perform_action(&mut control, &keys, action).await;
            action_errors.extend(acted.err().map(|error| error.to_string()));
        }
        if control.all_finished() || rounds.len() == MAX_ROUNDS {
            control.stop();
        }
    };
    let names = |jobs: &[JobKey]| Vec::from_iter(jobs.iter().map(|key| control[*key].name()));
    let describe = |key: JobKey| {
        json!({
            "control_id": control[key].control_id(),
            "job_id": control[key].job_id(),
            "state": control[key].state().to_string(),
            "message": control.message(key),
        })
    };
    json!({
        "error": error,
        "action_errors": action_errors,
        "all_finished": control.all_finished(),
        "thread_state": control.state().to_string(),
        "successful": names(control.successful()),
        "failed": names(control.failed()),
        "jobs": BTreeMap::from_iter(keys.iter().map(|(name, key)| (name, describe(*key)))),
        "rounds": rounds,
        "log": context.log(|it| it.starts_with("jobcontrol.").then(|| format!("mapreduce.lib.{it}"))),
    })
}

#[test]
fn job_control_matches_hadoop() {
    check_all("jobcontrol", |file| {
        let mut case = read_json(file);
        let ours = run_case(ClientMode::Hadoop, async |context| replay(context, &case).await);
        if case["hadoop_defect"] == true {
            // Hadoop runs out of memory on a job that depends on itself. mrsim reports the cycle.
            assert!(text(&case["expected"]["error"]).starts_with("java.lang.OutOfMemoryError"));
            let name = text(&case["jobs"][0]["name"]);
            case["expected"]["error"] =
                json!("java.lang.IllegalArgumentException: job control has circular dependency");
            case["expected"]["log"] = json!([{
                "level": "ERROR",
                "logger": "mapreduce.lib.jobcontrol.JobControl",
                "message": format!("Job control has circular dependency for the  job {name}"),
            }]);
        }
        // There is no Java stack to print.
        for job in case["expected"]["jobs"].as_object_mut().unwrap().values_mut() {
            job["message"] = text(&job["message"]).trim_end_matches("\n<stack>").into();
        }
        (case["expected"].as_object().unwrap().iter())
            .try_for_each(|(field, recorded)| same(field, recorded, &ours[field]))
    });
}

/// Layers of `width` jobs, each of which waits for the whole layer before it.
fn build_layers(
    context: &CaseContext,
    width: usize,
    depth: usize,
    first: &Value,
) -> (JobControl, Vec<JobKey>) {
    let rest = json!({"statuses": [{"state": "RUNNING"}, {"state": "SUCCEEDED"}]});
    let mut control = JobControl::new(&context.session, "flow");
    let mut layer = Vec::new();
    for level in 0..depth {
        let script = if level == 0 { first } else { &rest };
        let job =
            || ControlledJob::new(context.job("job", script, String::new())).after(layer.clone());
        layer = (0..width).map(|_| control.add(job())).collect();
    }
    (control, layer)
}

#[test]
fn polls_grow_linearly_with_the_number_of_jobs() {
    let script = json!({"statuses": [{"state": "SUCCEEDED"}]});
    for (mode, width, depth) in [(ClientMode::Hadoop, 1, 2000), (ClientMode::Hardened, 10, 50)] {
        run_case(mode, async |context| {
            let (mut control, _) = build_layers(context, width, depth, &script);
            control.run().await.unwrap();
            assert_eq!(control.successful().len(), width * depth);
            let most_calls = if mode == ClientMode::Hadoop { 4 } else { 3 } * width * depth;
            assert!(context.take_calls().len() <= most_calls);
        });
    }
}

#[test]
fn a_failure_propagates_through_a_chain_of_ten_thousand() {
    run_case(ClientMode::Hadoop, async |context| {
        let (mut control, last) =
            build_layers(context, 1, 10_000, &json!({"statuses": [{"state": "FAILED"}]}));
        control.run().await.unwrap();
        assert_eq!(control.failed().len(), 10_000);
        assert_eq!(control[last[0]].state(), ControlledState::DependentFailed);
        let message = control.message(last[0]);
        assert!(message.starts_with("depending job 0 with jobID flow9998 failed. depending job 0"));
        assert!(message.ends_with("with jobID flow0 failed. Job failed!"));
    });
}

#[test]
fn the_hardened_client_fails_no_job_for_a_failed_poll() {
    let script = json!({"statuses": [{"throw": "reset"}, {"null": true}, {"state": "SUCCEEDED"}]});
    run_case(ClientMode::Hardened, async |context| {
        let (mut control, _) = build_layers(context, 1, 2, &script);
        control.run().await.unwrap();
        assert_eq!(control.successful().len(), 2);
        assert!(!context.take_calls().contains(&"kill_job".to_owned()));
    });
}

#[test]
fn run_names_a_cycle_and_a_job_that_can_never_start() {
    let run = |jobs: Value| {
        let case = json!({"jobs": jobs});
        run_case(ClientMode::Hadoop, async |context| {
            define(context, &case).0.run().await.unwrap_err()
        })
    };
    let cycle = run(json!([
        {"name": "tail", "after": ["a"]}, {"name": "a", "after": ["b"]}, {"name": "b", "after": ["a"]},
    ]));
    assert_eq!(cycle.cause().unwrap().message(), "a waits for b waits for a");
    let stuck = run(json!([{"name": "a", "not_added": true}, {"name": "b", "after": ["a"]}]));
    assert_eq!(stuck.message(), "b waits for a job that was never added");
}
