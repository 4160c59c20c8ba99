//! `mrsim verify`, on small shell programs. The Python and Java runners are in tests/interop.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

/// Enough of a runner for the checks of providers and ids. Its first argument is a command that it
/// runs when the framework name is unset.
const RUNNER: &str = r#"
while read -r line; do
  id=${line#*'"id":'}; id=${id%%,*}
  case $line in
    *'"method":"hello"'*) result='{"protocol":1,"name":"<b>sh</b>","framework":"sh"}' ;;
    *'"method":"create"'*'"mapreduce.framework.name":"sh"'*) result='{"runner":"only"}' ;;
    *'"method":"create"'*'"mapreduce.framework.name":null'*) result=null; eval "$1" ;;
    *'"method":"create"'*) result=null ;;
    *'"method":"new_job_id"'*) result="\"job_$$_$id\"" ;;
    *) result='"file:/nowhere"' ;;
  esac
  printf '{"id":%s,"result":%s}\n' "$id" "$result"
done
"#;
const UNSET: &str = "provider/declines-unset-name";

fn run_verify(dir: &Path, args: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mrsim"));
    command.current_dir(dir).env("TMPDIR", dir).arg("verify").args(args).output().unwrap()
}

fn verify_runner(dir: &Path, options: &[&str], failure: &str) -> Output {
    let filter = ["--filter", "provider/,ids/unique"];
    run_verify(dir, &[&filter, options, &["--", "sh", "-c", RUNNER, "sh", failure]].concat())
}

/// The name and the evidence of each check that failed.
fn list_failures(output: &Output) -> Vec<(String, String)> {
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let failed = report["checks"].as_array().unwrap().iter().filter(|it| it["grade"] == "fail");
    failed
        .map(|it| {
            (it["name"].as_str().unwrap().into(), format!("{} {}", it["detail"], it["calls"]))
        })
        .collect()
}

#[test]
fn a_program_is_graded_in_four_formats() {
    let dir = tempfile::tempdir().unwrap();
    let read = |name| std::fs::read_to_string(dir.path().join(name)).unwrap();
    let text = verify_runner(dir.path(), &["--junit", "j.xml", "--html", "h.html"], "");
    assert_eq!(text.status.code(), Some(0));
    insta::with_settings!({ snapshot_path => "../../snapshots" }, {
        insta::assert_snapshot!(String::from_utf8(text.stdout).unwrap());
    });
    assert!(read("j.xml").contains("tests=\"11\" failures=\"0\" errors=\"0\" skipped=\"1\""));
    assert!(read("h.html").contains("&lt;b&gt;sh") && !read("h.html").contains("<b>sh"));
    assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 2, "a temporary directory is left");

    let json = verify_runner(dir.path(), &["--json"], "result='{\"runner\":1}'");
    assert_eq!(json.status.code(), Some(1));
    assert_eq!(list_failures(&json).into_iter().map(|it| it.0).collect::<Vec<_>>(), [UNSET]);
}

#[test]
fn a_crash_or_invalid_output_fails_one_check() {
    let dir = tempfile::tempdir().unwrap();
    for (failure, evidence) in [
        ("echo out of luck >&2; exit 3", "exited with status 3"),
        ("echo out of luck >&2; exit 3", "standard error: out of luck"),
        ("echo Starting up", "standard output: Starting up"),
        (r"printf '\377\033[2J\n'", "not a JSON object"),
        ("id=0", "not the reply to request"),
        ("result=7", "a malformed `result`"),
        ("cat /dev/zero", "a line of 4 MiB or more"),
    ] {
        let output = verify_runner(dir.path(), &["--json", "--timeout", "1m"], failure);
        let [(name, found)] = &list_failures(&output)[..] else { panic!("{failure}: {output:?}") };
        assert_eq!(name, UNSET);
        assert!(found.contains(evidence), "{failure}: {found}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_hang_fails_its_check_and_leaves_no_process() {
    let dir = tempfile::tempdir().unwrap();
    let hang = "sleep 1000 & echo $$ $! > ids; wait";
    let output = verify_runner(dir.path(), &["--json", "--timeout", "3s"], hang);
    let [(name, evidence)] = &list_failures(&output)[..] else { panic!("{output:?}") };
    assert!(name == UNSET && evidence.contains("no answer within 3s"), "{name}: {evidence}");
    for id in std::fs::read_to_string(dir.path().join("ids")).unwrap().split_whitespace() {
        assert!(!Path::new("/proc").join(id).exists());
    }
}

#[test]
fn a_program_without_a_handshake_fails_every_check() {
    let dir = tempfile::tempdir().unwrap();
    for program in ["true", "cat", "yes"] {
        let output = run_verify(dir.path(), &["--json", "--", program]);
        assert_eq!(output.status.code(), Some(1));
        assert_eq!(list_failures(&output).len(), super::verify::list_checks().len(), "{program}");
    }
}

#[test]
fn the_known_failing_list_must_be_exact() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("known"), format!("# Falcon does this too\n\n{UNSET}\n"))
        .unwrap();
    let status = |failure| verify_runner(dir.path(), &["--known-failing", "known"], failure).status;
    assert_eq!(status("result='{\"runner\":1}'").code(), Some(0));
    assert_eq!(status("").code(), Some(1));
}

#[test]
fn bad_usage_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let reply_with = |reply| ["--", "sh", "-c", "read line; echo \"$0\"", reply];
    for (args, message) in [
        (&[][..], "required arguments"),
        (&["--java", "x.jar"], "--framework"),
        (&["--java", "x.jar", "--framework", "x", "--", "true"], "cannot be used with"),
        (&["--filter", "no-such", "--", "true"], "no check matches `no-such`"),
        (&["--known-failing", "absent", "--", "true"], "cannot read absent"),
        (&["--timeout", "0s", "--", "true"], "more than 0"),
        (&["--", "./absent"], "cannot run ./absent"),
        (&reply_with(r#"{"id":1,"result":{"protocol":2}}"#), "speaks version 2"),
        (&reply_with(r#"{"id":1,"result":{"protocol":1}}"#), "names no framework"),
        (
            &reply_with(r#"{"id":1,"error":{"message":"no licence"}}"#),
            "refuses to start: no licence",
        ),
    ] {
        let output = run_verify(dir.path(), args);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && errors.contains(message),
            "{args:?}: {output:?}"
        );
    }
}
