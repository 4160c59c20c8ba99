//! Submissions: every field of the result, and every call, reads included.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use mrsim::Scenario;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{check_all, read_json, same};

#[test]
fn submissions_match_hadoop() {
    check_all("submit", check);
}

fn check(file: &Path) -> Result<(), String> {
    let mut case = read_json(file);
    // As it is written: of a deprecated key and its successor, the later one counts.
    let text = fs::read_to_string(file).unwrap();
    let parts: BTreeMap<&str, &RawValue> = serde_json::from_str(&text).unwrap();
    let run = Scenario::from_json(parts["scenario"].get())
        .and_then(|scenario| scenario.submit_only().run(0))
        .map_err(|error| error.to_string())?;
    let mut ours = serde_json::to_value(run.report()).unwrap();
    let recorded = &mut case["expected"];
    for result in [&mut *recorded, &mut ours] {
        result["jobs"].as_array_mut().unwrap().iter_mut().for_each(remove_third_party_messages);
    }
    compare("result", recorded, &ours)
}

/// The JDK and a regex library word these messages, not Hadoop.
fn remove_third_party_messages(job: &mut Value) {
    let Some(error) = job["error"].as_object_mut() else { return };
    let contains =
        |field: &str, text| error[field].as_str().is_some_and(|value| value.contains(text));
    if contains("class", "NumberFormatException") || contains("message", "Illegal file pattern") {
        error.remove("message");
    }
}

/// Reports the first difference. Our report has more fields than a recording, but no more settings.
fn compare(field_path: &str, recorded: &Value, ours: &Value) -> Result<(), String> {
    match (recorded, ours) {
        (Value::Object(fields), Value::Object(_)) if !field_path.ends_with(".conf") => {
            let absent_unless_set = ["fs", "fault", "dir"];
            (fields.keys().map(String::as_str).chain(absent_unless_set)).try_for_each(|key| {
                compare(&format!("{field_path}.{key}"), &recorded[key], &ours[key])
            })
        }
        (Value::Array(recorded), Value::Array(ours)) => {
            for (index, (recorded, ours)) in recorded.iter().zip(ours).enumerate() {
                compare(&format!("{field_path}[{index}]"), recorded, ours)?;
            }
            same(&format!("length of {field_path}"), &recorded.len().into(), &ours.len().into())
        }
        _ => same(field_path, recorded, ours),
    }
}
