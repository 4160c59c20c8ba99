//! The files in `fixtures/released`, which version 0.1.0 wrote, still open and mean the same.

use std::fs;

use mrsim::Scenario;
use mrsim::explore::Exploration;
use serde_json::Value;

use crate::fixtures::FIXTURES;

fn read_json<T: serde::de::DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&fs::read(format!("{FIXTURES}/released/{name}")).unwrap()).unwrap()
}

fn load_scenario(name: &str) -> Scenario {
    Scenario::load(format!("{FIXTURES}/released/{name}")).unwrap()
}

#[test]
fn scenarios_still_pass() {
    for scenario in ["job.toml", "every-key.toml"].map(load_scenario) {
        let run = scenario.run(scenario.seed).unwrap();
        assert!(run.passed(), "{run:?}");
    }
}

#[test]
fn each_finding_replays_to_its_violation() {
    let entries = fs::read_dir(format!("{FIXTURES}/released/findings")).unwrap();
    let paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert_eq!(paths.len(), 7);
    for path in paths {
        let scenario = Scenario::load(&path).unwrap();
        let run = scenario.run(scenario.seed).unwrap();
        let invariant = path.file_stem().unwrap().to_str().unwrap();
        assert!(run.violated().contains(&invariant), "{invariant}: {run:?}");
        assert_eq!(run.unfired().count(), 0, "{invariant}");
    }
}

#[test]
fn shards_merge_and_their_findings_replay() {
    let shards: [Exploration; 2] = ["shard-1.json", "shard-2.json"].map(read_json);
    let run_count = shards[0].runs + shards[1].runs;
    let merged = Exploration::merge(shards).unwrap();
    assert!(merged.complete && merged.runs == run_count && !merged.findings.is_empty());
    for finding in &merged.findings {
        let run = merged.scenario_of(finding).run(finding.seed).unwrap();
        assert!(run.violated().contains(&finding.invariant.as_str()), "{finding}");
    }
}

/// Asserts that `current` has every key of `released`, with a value of the same type.
fn assert_same_shape(released: &Value, current: &Value, path: &str) {
    assert_eq!(std::mem::discriminant(released), std::mem::discriminant(current), "{path}");
    for (key, value) in released.as_object().into_iter().flatten() {
        assert_same_shape(value, &current[key], &format!("{path}.{key}"));
    }
    if let Some(first_item) = released.get(0) {
        assert_same_shape(first_item, &current[0], &format!("{path}[0]"));
    }
}

#[test]
fn a_result_keeps_its_keys() {
    let current = serde_json::to_value(load_scenario("job.toml").run(0).unwrap().report()).unwrap();
    assert_same_shape(&read_json("result.json"), &current, "result");
}
