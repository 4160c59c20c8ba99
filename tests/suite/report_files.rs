//! Which files `--junit`, `--html` and `--report` replace, and how they are written.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::project::{ONE_JOB, Project};

const JSON_SCENARIO: &str = r#"{"jobs": [{"name": "a"}]}"#;

#[test]
fn no_report_replaces_an_input_a_scenario_or_a_program() {
    let project = Project::new();
    let shard = project.run("explore job.toml --seeds 1 --faults none --shard 1/1 --json").stdout;
    let files = [
        ("a.json", JSON_SCENARIO),
        ("typo.json", r#"{"jobs": [}"#),
        ("nightly.scenario", ONE_JOB),
        ("shard.json", &shard),
        ("site.toml", &format!("conf_dir = 'etc'\n{ONE_JOB}")),
        ("etc/core-site.xml", "<configuration><include href='extra'/></configuration>"),
        ("etc/extra", "<c/>"),
        ("known.txt", "# none\n"),
        ("script", "true\n"),
        ("module.py", "pass\n"),
    ];
    files.iter().for_each(|(name, content)| project.write(name, content));
    symlink("etc/extra", project.join("symbolic")).unwrap();
    fs::hard_link(project.join("etc/extra"), project.join("hard")).unwrap();
    for (arguments, reason) in [
        ("run --junit a.json job.toml", "a scenario"),
        ("run --html typo.json job.toml", "a scenario"),
        ("run --html nightly.scenario job.toml", "a scenario"),
        ("run --html new.toml job.toml", "a scenario's name"),
        ("run a.json --html ./absent/../a.json", "reads it as a.json"),
        ("run job.toml --junit etc/core-site.xml", "a site file"),
        ("run site.toml --junit symbolic", "reads it as etc/extra"),
        ("explore site.toml --depth 0 --html hard", "reads it as etc/extra"),
        ("exec site.toml --report etc/yarn-site.xml -- true", "reads it as etc/yarn-site.xml"),
        ("exec --report a.json -- true", "a scenario"),
        ("exec --report script -- sh script", "reads it as script"),
        ("exec --report script -- sh -c '. ./script; true'", "reads it as ./script"),
        ("exec --report module.py -- python3 -m module", "a program"),
        ("explore job.toml --depth 0 --junit script -- sh script", "reads it as script"),
        ("merge shard.json --junit shard.json", "reads it as shard.json"),
        ("run job.toml --junit shard.json", "the result of a search"),
        ("verify --known-failing known.txt --html known.txt -- true", "reads it as known.txt"),
        ("run --junit a.json", "required"),
    ] {
        project.assert_rejects(arguments, reason);
        for (name, content) in files {
            assert_eq!(project.read(name), content, "{arguments}");
        }
    }
}

#[test]
fn two_outputs_cannot_share_a_file() {
    let project = Project::new();
    symlink("report", project.join("link")).unwrap();
    project.assert_rejects("run job.toml --html report --junit ./report", "the same file");
    project.assert_rejects("exec --report link --html report -- true", "the same file");
    project.assert_rejects("explore job.toml --depth 0 --out report --html link", "a report");
    assert!(!project.join("report").exists());
    project.assert_rejects("run job.toml --json --html out > out", "standard output");
}

#[test]
fn bad_input_leaves_no_earlier_report() {
    let project = Project::new();
    project.write("bad.toml", "jbos = []");
    for arguments in [
        "run bad.toml --junit r.xml --html r.html",
        "run job.toml --seed many --junit r.xml --html=r.html",
        "explore absent.toml --depth 1 --junit r.xml --html r.html",
        "merge job.toml --junit r.xml --html r.html",
        "verify --timeout 0s --junit r.xml --html r.html -- true",
        "exec --junit r.xml --html r.html --report r.json -- ./absent",
    ] {
        assert_eq!(
            project.run("exec --junit r.xml --html r.html --report r.json -- true").status,
            0
        );
        assert_eq!(project.run(arguments).status, 2, "{arguments}");
        for name in ["r.xml", "r.html", "r.json"] {
            assert_eq!(project.join(name).exists(), !arguments.contains(name), "{arguments}");
        }
    }
}

#[test]
fn a_report_is_renamed_into_place_behind_its_link() {
    let project = Project::new();
    project.write("reports/r.xml", "old");
    let path = project.join("reports/r.xml");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("reports/r.xml", project.join("link")).unwrap();
    let old_file = fs::File::open(&path).unwrap();

    assert_eq!(project.run("run -q job.toml --junit link").status, 0);
    assert_eq!(std::io::read_to_string(old_file).unwrap(), "old");
    assert!(project.join("link").is_symlink() && project.read("link").contains("</testsuites>"));
    assert_eq!(fs::metadata(path).unwrap().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(project.join("reports")).unwrap().count(), 1);
}

#[test]
fn a_report_can_go_to_a_device_or_a_pipe() {
    let project = Project::new();
    let script = "set -e; mkfifo fifo; cat fifo > from-fifo &
        mrsim run -q job.toml --junit fifo --html /dev/null; wait
        mrsim run -q job.toml --junit /dev/stdout | cat > from-pipe
        mrsim run -q job.toml --junit /dev/stdout > redirected";
    assert!(project.build_shell(script).output().unwrap().status.success());
    assert!(project.read("from-fifo").ends_with("</testsuites>\n"));
    assert!(project.read("from-pipe").ends_with(&project.read("from-fifo")));
    assert_eq!(project.read("redirected"), project.read("from-pipe"));
}
