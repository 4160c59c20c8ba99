//! Site files: values, typed reads, errors and warnings.

use std::path::Path;

use mrsim::hadoop::{
    ConfError, ConfErrorKind, Configuration, Environment, Error, Result, TimeUnit,
};
use serde_json::{Value, from_value, json};

use crate::{bundled, check_all, read_json, same};

/// What the recorder passed as the default of every numeric read.
const DEFAULT: i8 = -7;

#[test]
fn site_files_read_as_in_hadoop() {
    check_all("conf", check);
}

fn check(directory: &Path) -> Result<(), String> {
    let mut case = read_json(&directory.join("expected.json"));
    if let Some(difference) = find_known_difference(directory) {
        if let Some(expected) = difference.get("error") {
            let error = Configuration::from_dir(directory, Environment::default()).err();
            return same("error", expected, &json!(error.map(|error| error.kind.to_string())));
        }
        case["error"] = Value::Null;
        for (key, value) in difference["get"].as_object().unwrap() {
            assert_ne!(case["get"][key], *value, "{key} no longer differs from Hadoop");
            case["get"][key] = value.clone();
        }
    }
    let environment = Environment {
        variables: from_value(case["env"].clone()).unwrap(),
        system_properties: from_value(case["sys"].clone()).unwrap(),
    };
    let load_error = case["error"].as_str().filter(|_| case["error_key"].is_null());
    let conf = match (Configuration::from_dir(directory, environment), load_error) {
        (Ok(conf), None) => conf,
        (Err(ours), Some(recorded)) if is_same_failure(recorded, &ours) => return Ok(()),
        (ours, recorded) => return Err(format!("load: expected {recorded:?}, got {ours:?}")),
    };

    for (key, recorded) in case["get"].as_object().unwrap() {
        same(key, recorded, &json!(conf.get(key).map_err(|error| format!("{key}: {error}"))?))?;
    }
    if let Some(key) = case["error_key"].as_str() {
        same(key, &case["error"], &json!(conf.get(key).err().map(|error| error.to_string())))?;
    }
    let mut logged: Vec<_> = conf.warnings().iter().filter_map(|it| it.logged.clone()).collect();
    for read in case["typed"].as_array().into_iter().flatten() {
        let (key, kind) = (read["key"].as_str().unwrap(), read["as"].as_str().unwrap());
        let ours = match typed(&conf, key, kind, &mut logged) {
            Ok(value) => json!({ "value": value, "error": null }),
            Err(error) => json!({ "value": null, "error": error.to_string() }),
        };
        let value = match read["value"].as_str() {
            Some(text) if kind == "float" => float(text.parse().unwrap()),
            _ => read["value"].clone(),
        };
        let recorded = json!({ "value": value, "error": read["error"] });
        same(&format!("{key} as {kind}"), &recorded, &ours)?;
    }
    same("warnings", &case["warnings"], &json!(logged))
}

/// The entry that gives mrsim's result for a case in which it is known to differ from Hadoop.
fn find_known_difference(case_directory: &Path) -> Option<Value> {
    let text = std::fs::read_to_string(bundled().join("known-differences.toml")).unwrap();
    let file: Value = toml::from_str(&text).unwrap();
    file["site_files"].get(case_directory.file_name()?.to_str()?).cloned()
}

/// The wording of an XML error is the parser's own, so only its kind and file must agree.
fn is_same_failure(recorded: &str, ours: &ConfError) -> bool {
    let named_file = recorded.split_once("file:/conf/").and_then(|(_, rest)| rest.split_once('"'));
    match ours.kind {
        ConfErrorKind::MissingInclude { .. } => Error::from(ours.clone()).to_string() == recorded,
        ConfErrorKind::IncludeLoop(_) => recorded == "java.lang.StackOverflowError",
        _ => {
            (recorded.contains(".wstx.") || recorded.contains("XMLStreamException"))
                && named_file.is_none_or(|(file, _)| {
                    ours.location.file.trim_end_matches('/').ends_with(file)
                })
        }
    }
}

fn typed(conf: &Configuration, key: &str, kind: &str, logged: &mut Vec<String>) -> Result<Value> {
    Ok(match kind {
        "int" => json!(conf.get_int(key, DEFAULT.into())?),
        "long" => json!(conf.get_long(key, DEFAULT.into())?),
        "bytes" => json!(conf.get_bytes(key, DEFAULT.into())?),
        "float" => float(conf.get_float(key, DEFAULT.into())?),
        "bool_or_true" | "bool_or_false" => {
            let default = kind == "bool_or_true";
            logged.extend(conf.bool_warning(key, default));
            json!(conf.get_bool(key, default)?)
        }
        "millis" => json!(conf.get_duration(key, DEFAULT.into(), TimeUnit::Milliseconds)?),
        "seconds" => json!(conf.get_duration(key, DEFAULT.into(), TimeUnit::Seconds)?),
        "trimmed" => json!(conf.get_trimmed(key)?),
        "raw" => json!(conf.raw(key)),
        // Java has null for no items.
        "strings" => json!(Some(conf.get_strings(key)?).filter(|items| !items.is_empty())),
        "trimmed_strings" => json!(conf.get_trimmed_strings(key)?),
        _ => panic!("unknown kind of read: {kind}"),
    })
}

/// As text, so that NaN, the infinities and -0 compare exactly.
fn float(value: f32) -> Value {
    json!(format!("{value:?}"))
}
