//! `nohup`, stalled pipes, and what ends `mrsim serve`.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::project::Project;

/// Starts `command`, and reads its first line.
fn start(mut command: Command) -> (Child, String, BufReader<ChildStdout>) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut stdout, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut line).unwrap();
    (child, line, stdout)
}

fn send_signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// Whether the server that printed `addresses` is up after it has had time to notice any change.
#[expect(clippy::disallowed_methods, reason = "the server polls its parent in real time")]
fn is_still_serving(addresses: &str) -> bool {
    std::thread::sleep(Duration::from_millis(400));
    let variables: Value = serde_json::from_str(addresses).unwrap();
    std::fs::exists(variables["HADOOP_CONF_DIR"].as_str().unwrap()).unwrap()
}

#[test]
fn nohup_keeps_the_server_and_the_command_alive() {
    let project = Project::new();
    let (mut server, addresses, _) = start(project.build_shell("exec nohup mrsim serve"));
    send_signal(&server, Signal::HUP);
    let survived = is_still_serving(&addresses);
    send_signal(&server, Signal::TERM);
    assert!(server.wait().unwrap().success() && survived);

    let script = "exec nohup mrsim exec -- sh -c 'kill -HUP $$ $PPID; echo alive'";
    let (mut exec, line, _) = start(project.build_shell(script));
    assert!(exec.wait().unwrap().success() && line == "alive\n");
}

#[test]
fn the_server_ends_when_its_fixture_is_killed() {
    // Like a fixture, `timeout` is no shell and stays the server's parent.
    let project = Project::new();
    let (mut parent, addresses, mut stdout) =
        start(project.build_shell("exec timeout 600 mrsim serve"));
    parent.kill().unwrap();
    parent.wait().unwrap();
    // The pipe ends when the server has exited.
    stdout.read_to_end(&mut Vec::new()).unwrap();
    assert!(!is_still_serving(&addresses));
}

#[test]
fn the_server_outlives_the_thread_or_shell_that_started_it() {
    let project = Project::new();
    let command = project.build_command("serve");
    let (mut server, addresses, _) = std::thread::spawn(|| start(command)).join().unwrap();
    let survived = is_still_serving(&addresses);
    send_signal(&server, Signal::TERM);
    assert!(server.wait().unwrap().success() && survived);

    let mut command = project.build_shell("mrsim serve & echo $! > pid; read line");
    command.stdin(Stdio::piped());
    let (mut shell, addresses, _) = start(command);
    shell.wait().unwrap();
    let survived = is_still_serving(&addresses);
    let server = Pid::from_raw(project.read("pid").trim().parse().unwrap()).unwrap();
    kill_process(server, Signal::TERM).unwrap();
    assert!(survived);
}

#[test]
fn a_signal_ends_a_command_whose_reader_has_stalled() {
    let project = Project::new();
    // Each command prints this name, which is larger than a pipe's buffer.
    let name = "x".repeat(1 << 20);
    project.write(
        "long.toml",
        format!("name = '{name}'\nenv.NAME = '{name}'\n{}", crate::project::ONE_JOB),
    );
    project.write("named.toml", format!("name = '{name}'"));
    for (arguments, signal) in [
        ("serve long.toml", Signal::TERM),
        ("exec named.toml --html /dev/stdout -- true", Signal::TERM),
        ("explore long.toml --depth 0 --json", Signal::INT),
    ] {
        let mut command = project.build_command(arguments);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        send_signal(&child, signal);
        let status = child.wait().unwrap();
        assert_eq!(
            (status.code(), status.signal()),
            (Some(128 + signal.as_raw()), None),
            "{arguments}"
        );
    }
}
