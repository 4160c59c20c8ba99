//! Reading scenario files: what people really write is understood, and nothing makes it panic.

use mrsim::{Scenario, ScenarioError};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::fixtures::{FIXTURES, one_job, seeded_config};

fn load_every_key() -> Scenario {
    Scenario::load(format!("{FIXTURES}/every-key.toml")).unwrap()
}

fn load(name: &str, bytes: &[u8]) -> Result<Scenario, ScenarioError> {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(name), bytes).unwrap();
    Scenario::load(dir.path().join(name))
}

#[test]
fn every_key_has_its_effect_and_reads_back() {
    let mut scenario = load_every_key();
    let run = scenario.run(3).unwrap();
    assert!(run.passed(), "{run:?}");
    scenario.seed = u64::MAX;
    let json = serde_json::to_string(&scenario).unwrap();
    for copy in [Scenario::from_toml(&scenario.to_toml().unwrap()), Scenario::from_json(&json)] {
        let copy = copy.unwrap();
        assert_eq!(serde_json::to_string(&copy).unwrap(), json);
        assert_eq!(copy.run(3).unwrap().hash(), run.hash());
    }
}

#[test]
fn keys_that_start_each_other_keep_their_order_in_toml() {
    let scenario = one_job().conf("z.b", "1").conf("z", "\"\n").conf("a", "é");
    assert_eq!(Scenario::from_toml(&scenario.to_toml().unwrap()).unwrap().conf, scenario.conf);
}

#[test]
fn editors_encodings_and_line_ends_are_read() {
    for (name, text) in
        [("s.toml", "# x\r\nname = \"数据 é\"\r\n"), ("s.txt", "\r\n{\"name\": \"数据 é\"}")]
    {
        let marked = format!("\u{feff}{text}");
        let little: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<_> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(load(name, bytes).unwrap().name, "数据 é");
        }
    }
    assert_eq!(Scenario::from_json("\u{feff}{\"seed\": 1}").unwrap().seed, 1);
    assert_eq!(load("latin.toml", b"\nname = \"caf\xe9\"").unwrap_err().line(), Some(2));
    let unmarked: Vec<_> = "seed = 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(load("wide.toml", &unmarked).unwrap_err().message().ends_with("as UTF-8"));
    assert!(load("mac.toml", b"seed = 1\rname = 'a'").unwrap_err().message().contains("CRLF"));
}

#[test]
fn unambiguous_notations_are_accepted() {
    let read = |value: Value| Scenario::from_json(&value.to_string()).unwrap().to_toml().unwrap();
    let loose = json!({
        "name": 2024, "seed": "7", "client": "Hardened", "concurrent": "True", "cluster": null,
        "conf": {"a": null, "b": {"c": 1}, "b.c": 2},
        "files": {"path": "/in", "size": "300 MB", "mode": 644, "hosts": null, "replication": 2.0},
        "jobs": [{"inputs": "/in", "reduces": " 3", "jar": null, "libjars": null, "start": "1 Min"}],
        "expect": {"violations": "no-orphan", "jobs": [{"state": "failed"}]},
    });
    let strict = json!({
        "name": "2024", "seed": 7, "client": "hardened", "concurrent": true, "conf": {"b.c": "2"},
        "files": [{"path": "/in", "size": 300_000_000, "mode": "644", "replication": 2}],
        "jobs": [{"inputs": ["/in"], "reduces": 3, "start": "60s"}],
        "expect": {"violations": ["no-orphan"], "jobs": [{"state": "FAILED"}]},
    });
    assert_eq!(read(loose), read(strict));
    let dated = Scenario::from_toml("conf.run.date = 2024-01-31").unwrap();
    assert_eq!(dated.conf.get("run.date").unwrap(), "2024-01-31");
}

#[test]
fn deep_nesting_and_long_cycles_are_refused() {
    for (open, close) in [("[", "]"), ("{a=", "}")] {
        let deep = format!("conf = {}1{}", open.repeat(50_000), close.repeat(50_000));
        assert_eq!(Scenario::from_toml(&deep).unwrap_err().line(), Some(1));
    }
    assert!(Scenario::from_toml(&format!("conf{} = 1", ".a".repeat(50_000))).is_err());
    assert!(Scenario::from_json(&"{\"conf\":".repeat(50_000)).is_err());
    let job = |n| mrsim::JobSpec::new(format!("j{n}")).after(format!("j{}", (n + 1) % 5000));
    let error = (0..5000).map(job).fold(Scenario::yarn(), Scenario::job).run(0).unwrap_err();
    assert!(error.message().ends_with("j9 after ... after j0"), "{error}");
}

/// The JSON pointers of everything in `value`.
fn list_pointers(value: &Value, here: &str) -> Vec<String> {
    let children: Vec<(String, _)> = match value {
        Value::Array(items) => (0..).map(|n| n.to_string()).zip(items).collect(),
        Value::Object(entries) => {
            entries.iter().map(|(key, it)| (key.replace('/', "~1"), it)).collect()
        }
        _ => Vec::new(),
    };
    let below =
        children.iter().flat_map(|(key, child)| list_pointers(child, &format!("{here}/{key}")));
    below.chain([here.into()]).collect()
}

fn generate_edge_value() -> impl Strategy<Value = Value> {
    let values = json!([
        0,
        1,
        -1,
        65_535,
        i32::MAX,
        u32::MAX,
        i64::MAX,
        i64::MIN,
        u64::MAX,
        1e300,
        0.5,
        null,
        true,
        [],
        {},
        "",
        " ",
        "/",
        "//",
        ".",
        "/..",
        "a:b",
        "*",
        "{",
        "[",
        "#",
        ",",
        "${my.zone}",
        "\u{0}",
        "名",
        "s3a://b/c",
        "0s",
        "1ms",
        "3650d",
        "-3650d",
        "0s..3650d",
        "1PiB",
        "/in",
        "/out",
        "first",
    ]);
    select(values.as_array().unwrap().clone())
}

/// Settings that hold numbers which the client or the cluster calculates with.
const NUMERIC_KEYS: &[&str] = &[
    "dfs.blocksize",
    "dfs.replication",
    "dfs.namenode.delegation.token.renew-interval",
    "ipc.client.rpc-timeout.ms",
    "mapreduce.am.max-attempts",
    "mapreduce.client.completion.pollinterval",
    "mapreduce.client.submit.file.replication",
    "mapreduce.input.fileinputformat.split.minsize",
    "mapreduce.job.cache.limit.max-resources-mb",
    "mapreduce.job.counters.max",
    "mapreduce.job.reduces",
    "mapreduce.map.cpu.vcores",
    "mapreduce.map.maxattempts",
    "mapreduce.map.memory.mb",
    "yarn.app.mapreduce.am.resource.mb",
    "yarn.app.mapreduce.am.staging-dir",
    "yarn.nodemanager.resource.memory-mb",
    "yarn.resourcemanager.connect.retry-interval.ms",
    "yarn.resourcemanager.max-completed-applications",
    "yarn.scheduler.capacity.maximum-am-resource-percent",
    "yarn.scheduler.maximum-allocation-mb",
    "yarn.scheduler.minimum-allocation-mb",
];

/// Either it runs and can be reported and saved, or the error has a line.
fn assert_runs_or_names_line(document: &Value) {
    let text = serde_json::to_string_pretty(document).unwrap();
    match Scenario::from_json(&text).and_then(|it| Ok((it.clone().max_steps(5000).run(0)?, it))) {
        Ok((run, scenario)) => {
            assert!(run.summary().contains("invariants held"));
            serde_json::to_writer(std::io::sink(), &run.report()).unwrap();
            let saved = scenario.to_toml().unwrap();
            assert_eq!(Scenario::from_toml(&saved).unwrap().to_toml().unwrap(), saved);
        }
        Err(error) => assert!(error.line().is_some() || !document.is_object(), "{error}"),
    }
}

proptest! {
    #![proptest_config(seeded_config(400))]

    #[test]
    fn no_value_anywhere_makes_it_panic(pointer_index: Index, value in generate_edge_value(), hadoop: bool) {
        let mut document = serde_json::to_value(load_every_key()).unwrap();
        document["client"] = json!(if hadoop { "hadoop" } else { "hardened" });
        let pointer = pointer_index.get(&list_pointers(&document, "")).clone();
        *document.pointer_mut(&pointer).unwrap() = value;
        assert_runs_or_names_line(&document);
    }
}

#[test]
fn no_extreme_setting_makes_it_panic() {
    for key in NUMERIC_KEYS {
        for value in [json!(0), json!(-1), json!(i32::MAX), json!(i64::MAX), json!("x")] {
            assert_runs_or_names_line(
                &serde_json::to_value(
                    one_job().conf(*key, value.as_str().map_or(value.to_string(), String::from)),
                )
                .unwrap(),
            );
        }
    }
}
