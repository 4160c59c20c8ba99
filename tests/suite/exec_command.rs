//! `mrsim exec` and `mrsim serve`, run as a user runs them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

fn build_command(subcommand: &str, scenario: &str, args: &[&str]) -> (Command, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("s.toml"), scenario).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_mrsim"));
    command.current_dir(&dir).args([subcommand, "s.toml"]).args(args);
    (command, dir)
}

/// The exit status, standard output and standard error. It returns only when no process is left
/// that has inherited those streams.
fn run_exec(scenario: &str, args: &[&str]) -> (i32, String, String) {
    let (mut command, _dir) = build_command("exec", scenario, args);
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// Starts `command`, and reads its first line.
fn spawn_and_read_line(command: &mut Command) -> (Child, String, BufReader<ChildStdout>) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut out, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    out.read_line(&mut line).unwrap();
    (child, line.trim().into(), out)
}

fn read_remaining(mut out: impl Read) -> String {
    let mut rest = String::new();
    out.read_to_string(&mut rest).unwrap();
    rest
}

#[test]
fn serve_prints_its_variables_and_cleans_up() {
    let (mut command, _dir) = build_command("serve", "user = 'bob'", &[]);
    let (mut server, line, _) = spawn_and_read_line(&mut command);
    let env: BTreeMap<String, String> = serde_json::from_str(&line).unwrap();
    let core_site = std::fs::read_to_string(format!("{}/core-site.xml", env["HADOOP_CONF_DIR"]));
    kill_process(Pid::from_child(&server), Signal::TERM).unwrap();

    assert!(server.wait().unwrap().success());
    assert_eq!(env["HADOOP_USER_NAME"], "bob");
    assert!(core_site.unwrap().contains(&env["MRSIM_HDFS_URL"]));
    for server in ["WEBHDFS", "RM", "HISTORY", "CONTROL"] {
        assert!(env[&format!("MRSIM_{server}_URL")].starts_with("http://127.0.0.1:"));
    }
    assert!(!std::fs::exists(&env["HADOOP_CONF_DIR"]).unwrap());
}

#[test]
fn the_status_is_the_commands_and_then_the_verdicts() {
    let (status, out, _) = run_exec("", &["--", "sh", "-c", "echo $HADOOP_USER_NAME"]);
    assert_eq!((status, &*out), (0, "alice\n"));
    assert_eq!(run_exec("", &["--", "sh", "-c", "exit 7"]).0, 7);
    assert_eq!(run_exec("", &["--", "sh", "-c", "kill -KILL $$"]).0, 137);

    let (status, _, stderr_text) =
        run_exec("faults = [{ on = 'rm.submit', do = 'drop' }]", &["--", "true"]);
    assert!(status == 1 && stderr_text.contains("never fired: drop on rm.submit"), "{stderr_text}");
}

#[test]
fn a_failed_command_is_never_shown_as_a_pass() {
    let project = crate::project::Project::new();
    let result = project.run("exec --html r.html --report r.json -- sh -c 'exit 7'");
    assert!(result.stderr.starts_with("the command exited with status 7\nFAIL: "), "{result:?}");
    assert!(!result.stderr.contains("PASS") && !project.read("r.html").contains("PASS"));
    assert!(project.read("r.json").contains("\"exit_status\": 7"));
}

#[test]
fn what_cannot_apply_is_refused_before_the_command_runs() {
    for (scenario, reason) in [
        ("faults = [{ on = 'runner.submit_job', do = 'error' }]", "runner is inside"),
        ("submit_only = true", "`submit_only` cannot apply"),
        ("expect.log = ['done']", "`log` cannot apply"),
    ] {
        let (status, out, stderr_text) = run_exec(scenario, &["--", "echo", "ran"]);
        assert!(status == 2 && out.is_empty() && stderr_text.contains(reason), "{stderr_text}");
    }
    let (status, _, stderr_text) = run_exec("", &["--", "./absent"]);
    assert!(status == 2 && stderr_text.contains("cannot run ./absent"), "{stderr_text}");
}

#[test]
fn a_timeout_is_a_violation_in_the_report() {
    let args = ["--timeout", "50ms", "--report", "r.json", "--", "sh", "-c", "while :; do :; done"];
    let (mut command, dir) = build_command("exec", "", &args);
    assert_eq!(command.output().unwrap().status.code(), Some(1));
    let report = std::fs::read(dir.path().join("r.json")).unwrap();
    let report: Value = serde_json::from_slice(&report).unwrap();
    assert_eq!(report["violations"][0]["invariant"], "bounded-wait");
}

#[test]
fn signals_reach_the_command() {
    let script =
        "trap 'echo caught; exit 5' TERM; echo ready; while :; do sleep infinity & wait; done";
    let (mut command, _dir) = build_command("exec", "", &["--", "sh", "-c", script]);
    let (mut exec, _, out) = spawn_and_read_line(&mut command);
    kill_process(Pid::from_child(&exec), Signal::TERM).unwrap();
    assert_eq!((exec.wait().unwrap().code(), &*read_remaining(out)), (Some(5), "caught\n"));
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_outlives_exec() {
    const DAEMON: &str = "(setsid sh -c 'sleep infinity; echo survived' &)";
    assert_eq!(run_exec("", &["--", "sh", "-c", DAEMON]).1, "");

    let script = format!("{DAEMON}; echo $HADOOP_CONF_DIR; sleep infinity; echo survived");
    let (mut command, _dir) = build_command("exec", "", &["--", "sh", "-c", &script]);
    let (mut exec, conf_dir, out) = spawn_and_read_line(&mut command);
    exec.kill().unwrap();
    exec.wait().unwrap();
    assert_eq!(read_remaining(out), "");
    assert!(!std::fs::exists(conf_dir).unwrap());
}
