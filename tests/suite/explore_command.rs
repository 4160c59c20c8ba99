//! `mrsim explore` and `mrsim merge`, run as a user runs them.

use serde_json::Value;

use crate::fixtures::assert_snapshot;
use crate::project::{ONE_JOB, Project};

const SITE: &str = "<configuration><property><name>mapreduce.framework.name</name>\
    <value>yarn</value></property></configuration>";
const SCENARIO: &str = "name = 'A/b: \"c\"'
conf_dir = 'etc'
files = [{ path = '/in', size = 1 }]
jobs = [{ name = 'count', inputs = ['/in'], output = '/out' }]
expect.jobs = [{ accepted = true }]
";
const SEARCH: &str = "explore s.toml --submit-only --depth 1 --faults lose-reply --json";

fn create_project() -> Project {
    let project = Project::new();
    project.write("etc/mapred-site.xml", SITE);
    project.write("s.toml", SCENARIO);
    project
}

#[test]
fn findings_are_saved_and_replay_from_another_directory() {
    let project = create_project();
    let (status, found) = project.run_json(SEARCH);
    let findings = found["findings"].as_array().unwrap();
    assert_eq!((status, findings.len()), (1, 3));
    assert_eq!(findings[2]["scenario"], "mrsim-findings/a-b-c/no-orphan.toml");
    for finding in findings {
        let line = format!("run --json {:?}", project.join(finding["scenario"].as_str().unwrap()));
        let (status, run) = Project::new().run_json(&line);
        let mut violations = run["violations"].as_array().unwrap().iter();
        assert!(violations.any(|it| it["invariant"] == finding["invariant"]));
        assert_eq!((status, &run["unmet"]), (1, &Value::Array(Vec::new())));
    }
}

#[test]
fn only_earlier_findings_are_replaced() {
    let project = create_project();
    project.write("no-orphan.toml", "mine");
    for _ in 0..2 {
        let (_, found) = project.run_json(&format!("{SEARCH} --out ."));
        assert_eq!(found["findings"][2]["scenario"], "./no-orphan-2.toml");
    }
    assert_eq!(project.read("no-orphan.toml"), "mine");
}

/// Searches `file`, and returns the path of its last finding.
fn search_and_save(project: &Project, file: &str, options: &str) -> String {
    let search = "--submit-only --depth 1 --faults lose-reply --calls runner.submit_job --json";
    let (_, found) = project.run_json(&format!("explore {file} {search} {options}"));
    found["findings"][1]["scenario"].as_str().unwrap().into()
}

#[test]
fn different_scenarios_never_share_a_finding_file() {
    let project = Project::new();
    let cases = [
        ("a/s.toml", "", "s"),
        ("b/s.toml", "", "s-2"),
        ("c.toml", "Подсчёт слов", "подсчёт-слов"),
        ("d.toml", "集計", "集計"),
        ("e.toml", "word count", "word-count"),
        ("f.toml", "Word, count!", "word-count-2"),
        ("g.toml", "word count", "word-count-3"),
    ];
    // After an edit, each scenario replaces its own findings.
    for user in ["bob", "carol"] {
        for (index, (file, name, directory)) in cases.into_iter().enumerate() {
            project.write(file, format!("name = '{name}'\nuser = '{user}'\n{ONE_JOB}"));
            let path = search_and_save(&project, file, "");
            assert_eq!(path, format!("mrsim-findings/{directory}/no-orphan.toml"));
            assert!(project.read(&path).contains(user));
            let suffix = if index == 0 { String::new() } else { format!("-{}", index + 1) };
            let path = search_and_save(&project, file, "--out shared");
            assert_eq!(path, format!("shared/no-orphan{suffix}.toml"));
        }
    }
}

#[test]
fn a_finding_replaces_neither_the_searched_file_nor_a_link() {
    let project = Project::new();
    let first = search_and_save(&project, "job.toml", "--out .");
    let text = project.read(&first);
    std::os::unix::fs::symlink("absent", project.join("no-orphan-2.toml")).unwrap();
    assert_eq!(search_and_save(&project, &first, "--out ."), "./no-orphan-3.toml");
    assert!(project.read(&first) == text && !project.join("absent").exists());
}

#[test]
fn a_search_that_tests_nothing_fails() {
    let project = Project::new();
    let search = "explore job.toml --depth 1 --calls rm.kill --junit r.xml";
    let result = project.run(search);
    let verdict = "FAIL: 0 findings in 1 schedule; no added fault fired\n";
    assert!(result.status == 1 && result.stdout.ends_with(verdict), "{result:?}");
    assert!(project.read("r.xml").contains(r#"<failure message="no added fault fired""#));
    // A shard leaves that to the merge.
    assert_eq!(project.run(&format!("{search} --shard 1/1 --json > shard.json")).status, 0);
    assert!(project.run("merge shard.json").stdout.ends_with(verdict));
}

#[test]
fn shards_merge_to_the_whole() {
    let project = create_project();
    for index in 1..=2 {
        let output =
            project.build_command(&format!("{SEARCH} --shard {index}/2")).output().unwrap();
        project.write(&format!("{index}.json"), output.stdout);
    }
    let saved = || project.read("mrsim-findings/a-b-c/no-orphan.toml");
    let merged = (project.run_json("merge 2.json 1.json --json"), saved());
    assert_eq!(merged, (project.run_json(SEARCH), saved()));
}

#[test]
fn a_clean_search_passes_and_writes_nothing() {
    let project = create_project();
    let (status, found) = project.run_json("explore s.toml --seeds 20 --faults none --json");
    assert_eq!((status, &found["runs"], &found["injected"]), (0, &20.into(), &0.into()));
    assert!(!project.join("mrsim-findings").exists());
}

const ENDLESS: &str = "explore s.toml --seeds 1000000000000 --faults none --threads 1 --json";

#[test]
fn a_time_limit_ends_the_search() {
    let (status, found) = create_project().run_json(&format!("{ENDLESS} --time 50ms"));
    // On a busy machine the limit may come before the first schedule, and the search then fails.
    assert_eq!((status == 0, &found["complete"]), (found["runs"] != 0, &false.into()));
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_what_was_found() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let project = create_project();
    let mut search =
        project.build_command("explore s.toml --depth 9 --threads 1 --calls '*.submit*' --json");
    let mut child = search.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().starts_with("depth 2")));
    let interrupt = format!("kill -INT {}", child.id());
    assert!(project.build_shell(&interrupt).status().unwrap().success());

    let output = child.wait_with_output().unwrap();
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &found["complete"]), (Some(1), &false.into()));
    assert!(project.join(found["findings"][0]["scenario"].as_str().unwrap()).exists());
}

#[test]
fn bad_usage_is_refused() {
    let project = create_project();
    project.write("empty.toml", "");
    let rejections = [
        "explore s.toml --depth 1 --faults eror",
        "explore s.toml --depth 1 --faults am-crash --submit-only",
        "explore s.toml --depth 1 --faults null --calls fs.*",
        "explore s.toml --depth 1 --calls rm.submitt",
        "explore s.toml --depth 1 --calls rm.* --submit-only",
        "explore s.toml --depth 1 --shard 0/2",
        "explore s.toml --depth 99",
        "explore s.toml --seeds 0",
        "explore s.toml --seeds 1 --threads 5000",
        "explore empty.toml --seeds 1",
        "merge s.toml",
    ]
    .map(|line| {
        let output = project.build_command(line).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{line}");
        let stderr_text = String::from_utf8(output.stderr).unwrap();
        format!("$ mrsim {line}\n{}\n", stderr_text.lines().next().unwrap())
    });
    assert_snapshot("explore_refusals", &rejections.join("\n"));
}
