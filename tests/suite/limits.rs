//! Input past each limit of docs/limits.md is refused by name, under a cap on memory and CPU time.

use std::process::Command;

use mrsim::hadoop::class;
use mrsim::{Call, Fault};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixtures::one_job;

fn create_directory_with(name: &str, text: &str) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(name), text).unwrap();
    dir
}

#[track_caller]
fn assert_rejects(dir: &TempDir, args: &str, error_message: &str) {
    let capped = format!("ulimit -v 1500000; ulimit -t 60; exec \"$0\" {args}");
    let mut command = Command::new("sh");
    let output = command
        .args(["-c", &capped, env!("CARGO_BIN_EXE_mrsim")])
        .current_dir(dir)
        .output()
        .unwrap();
    let stderr_text = String::from_utf8(output.stderr).unwrap();
    assert!(stderr_text.len() < 2000, "{error_message}: {} bytes", stderr_text.len());
    assert!(stderr_text.contains(error_message), "{error_message}: {stderr_text}");
    assert_eq!((output.status.code(), output.stdout), (Some(2), Vec::new()), "{stderr_text}");
}

#[track_caller]
fn assert_rejects_text(scenario: &str, error_message: &str) {
    assert_rejects(&create_directory_with("s", scenario), "run s", error_message);
}

/// `keys` over a scenario with one small file and one job.
#[track_caller]
fn assert_rejects_keys(keys: Value, error_message: &str) {
    let mut scenario =
        json!({ "files": { "path": "/in/a", "size": 1 }, "jobs": build_job(json!({})) });
    scenario.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    assert_rejects_text(&scenario.to_string(), error_message);
}

fn build_job(mut keys: Value) -> Value {
    let usual = keys.as_object_mut().unwrap();
    usual.entry("inputs").or_insert("/in".into());
    usual.entry("output").or_insert("/out".into());
    keys
}

#[test]
fn scenario_files() {
    let dir = create_directory_with("s", "");
    std::fs::File::create(dir.path().join("s")).unwrap().set_len(1 << 40).unwrap();
    assert_rejects(&dir, "run s", "over the limit of 128 MiB");
    assert_rejects_text(&format!("jobs = [{}]", "{},".repeat(5_000_001)), "10000000 values");
    assert_rejects_text(&format!("conf = {}", "[".repeat(100_000)), "nested too deeply");
    assert_rejects_text(&format!("conf{} = 1", ".a".repeat(100_000)), "nested too deeply");
    assert_rejects_text(&"{\"conf\":".repeat(100_000), "nested too deeply");
    assert_rejects_keys(json!({ "conf": { "k".repeat(1025): 1 } }), "limit of 1024 bytes");
}

#[test]
fn lists() {
    let jobs = format!("{{\"jobs\": [{}{{}}]}}", "{},".repeat(3_000_000));
    assert_rejects_text(&jobs, "3000001 jobs are over the limit of 100000");
    let many = |item: Value| vec![item; 10_001];
    let fault = json!({ "on": "fs.list", "do": "error" });
    assert_rejects_keys(json!({ "faults": many(fault) }), "faults are over the limit of 10000");
    let named = many(json!({ "name": "a" }));
    assert_rejects_keys(json!({ "users": named }), "users are over the limit of 10000");
    assert_rejects_keys(json!({ "cluster": { "queues": named } }), "queues are over the limit");
    assert_rejects_keys(json!({ "cluster": { "nodes": 10_001 } }), "over the limit of 10000");
    assert_rejects_keys(json!({ "launcher": { "retries": 10_001 } }), "over the limit of 10000");
    assert_rejects_keys(json!({ "deadline": "11 years" }), "over the limit of ten years");
}

#[test]
fn files() {
    let set = |path: &str| json!({ "path": path, "count": 1_500_000 });
    for (files, error_message) in [
        (json!({ "path": "/{n}", "count": 2_000_001 }), "over the limit of 2000000"),
        (json!([set("/a/{n}"), set("/b/{n}")]), "3000000 files are over the limit of 2000000"),
        (set("/{n}/a/b"), "4500000 files and directories are over the limit of 4000000"),
        (set(&format!("/{{n}}{}", "a".repeat(200))), "bytes of paths are over the limit"),
        (json!({ "path": "/a".repeat(100_000) }), "Limit 8000 characters, 1000 levels"),
        (json!({ "path": "/a", "size": "2PiB" }), "over the limit of 1PiB"),
        (json!({ "path": "/a", "size": "1PiB" }), "blocks, over the limit of 4000000"),
    ] {
        assert_rejects_keys(json!({ "files": files }), error_message);
    }
}

#[test]
fn globs_and_inputs() {
    let doubling = build_job(json!({ "inputs": format!("/{}", "{a/b,c/d}".repeat(400)) }));
    assert_rejects_keys(json!({ "jobs": doubling }), "expands to over the limit of 16 MiB");
    let files = json!({ "path": "/in/{n}", "count": 10_000 });
    for inputs in [json!(vec!["/in"; 10_000]), json!(format!("/in{}*", "{/,/}".repeat(14)))] {
        let keys = json!({ "files": files, "jobs": build_job(json!({ "inputs": inputs })) });
        assert_rejects_keys(keys, "over the limit of 2000000 paths");
    }
}

#[test]
fn splits_and_tasks() {
    let tiny_splits = json!({ "mapreduce.input.fileinputformat.split.maxsize": 1 });
    for client in ["hadoop", "hardened"] {
        let files = json!({ "path": "/in", "size": "1TiB" });
        let jobs = [build_job(json!({ "name": "a" })), build_job(json!({ "after": "a" }))];
        let keys = json!({ "client": client, "conf": tiny_splits, "files": files, "jobs": jobs });
        assert_rejects_keys(keys, "splits are over the limit of 4000000");
    }
    for keys in
        [json!({ "reduces": 1_000_001 }), json!({ "args": ["-D", "mapred.reduce.tasks=1000001"] })]
    {
        assert_rejects_keys(
            json!({ "jobs": build_job(keys) }),
            "reduces are over the limit of 1000000",
        );
    }
    let wide = vec![build_job(json!({ "reduces": 1_000_000 })); 1000];
    assert_rejects_keys(json!({ "jobs": wide }), "over the limit of 5000000 tasks");
    let files = json!({ "path": "/in", "size": 2_600_000 });
    let jobs = vec![build_job(json!({})); 1000];
    let keys = json!({ "submit_only": true, "conf": tiny_splits, "files": files, "jobs": jobs });
    assert_rejects_keys(keys, "over the limit of 5000000 tasks");
}

#[test]
fn more_steps_allow_more_tasks() {
    let wide = crate::fixtures::job().conf("mapreduce.job.reduces", 1_000_000);
    let scenario = vec![wide; 6].into_iter().fold(one_job().submit_only(), |all, it| all.job(it));
    assert!(scenario.run(0).unwrap_err().message().contains("5000000 tasks"));
    assert!(scenario.max_steps(13_000_000).run(0).unwrap().jobs()[6].accepted);
}

#[test]
fn an_error_that_only_reads_like_a_limit_is_a_result() {
    let fault = Fault::on(Call::FsCreate).error().class(class::UNSUPPORTED);
    assert!(one_job().fault(fault.message("over the limit")).run(0).unwrap().passed());
}

#[test]
fn site_files() {
    let laughs: String = (1..10)
        .map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)))
        .collect();
    let each = |count, item: fn(usize) -> String| (0..count).map(item).collect::<String>();
    for (text, error_message) in [
        (" ".repeat(17 << 20), "limit of 16777216 bytes"),
        (format!("<!DOCTYPE c [<!ENTITY e0 'ha'>{laughs}]><c>&e9;</c>"), "limit of 16777216 bytes"),
        (
            format!("<!DOCTYPE c [{}]><c/>", each(1001, |n| format!("<!ENTITY e{n} ''>"))),
            "1000 entities",
        ),
        ("<a>".repeat(100_000) + &"</a>".repeat(100_000), "limit of 1000 nested elements"),
        (format!("<c{}/>", each(1001, |n| format!(" a{n}=''"))), "limit of 1000 attributes"),
        (format!("<c{}/>", each(65, |n| format!(" xmlns:a{n}='a'"))), "64 namespace prefixes"),
        (
            format!("<c>{}</c>", "<include href='x'><fallback/></include>".repeat(1001)),
            "1000 includes",
        ),
    ] {
        assert_rejects(
            &create_directory_with("core-site.xml", &text),
            "conf --conf-dir .",
            error_message,
        );
    }
    let including = |next: usize| format!("<c><include href='{next}'/></c>");
    let dir = create_directory_with("core-site.xml", &including(0));
    (0..40).for_each(|n| std::fs::write(dir.path().join(n.to_string()), including(n + 1)).unwrap());
    assert_rejects(&dir, "conf --conf-dir .", "limit of 32 nested includes");
}
