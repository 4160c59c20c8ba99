//! Runs the `mrsim` binary against a served cluster.

use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

use mrsim::serve::{Options, Server, Time};
use mrsim::{Scenario, Verdict, mib};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub(super) struct Cluster {
    pub(super) server: Server,
    pub(super) directory: TempDir,
}

pub(super) struct CommandOutput {
    pub(super) status: i32,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }
}

impl CommandOutput {
    /// Checks the exit status, and that standard error holds `text`.
    #[track_caller]
    pub(super) fn assert_exit(self, status: i32, text: &str) -> Self {
        assert!(
            self.status == status && self.stderr.contains(text),
            "{}: {}",
            self.status,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub(super) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Cluster {
    pub(super) fn new(scenario: &str, time: Time) -> Self {
        let scenario = Scenario::from_toml(scenario).unwrap().user("alice");
        let scenario = scenario.file("/data/in/part-0", mib(200));
        let server = Server::with_options(&scenario, Options { time, ..Options::default() });
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("wc.jar"), "classes").unwrap();
        Self { server: server.unwrap(), directory }
    }

    pub(super) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mrsim"));
        command.current_dir(&self.directory).env_clear().envs(self.server.env());
        command.args(line.split_whitespace());
        command
    }

    pub(super) fn run(&self, line: &str) -> CommandOutput {
        self.command(line).output().unwrap().into()
    }

    /// Sends SIGINT once standard error contains `log_line`.
    pub(super) fn run_and_interrupt(&self, line: &str, log_line: &str) -> CommandOutput {
        let mut command = self.command(line);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        lines.find(|line| line.contains(log_line)).unwrap();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let stderr = Vec::from_iter(lines).join("\n");
        CommandOutput { stderr, ..child.wait_with_output().unwrap().into() }
    }

    pub(super) fn path_exists(&self, path: &str) -> bool {
        let target = format!("/webhdfs/v1{path}?op=GETFILESTATUS&user.name=alice");
        let address = self.server.addresses().webhdfs;
        crate::http::request(address, "GET", &target, &[], b"").unwrap().status == 200
    }

    /// Finishes the run, and returns the first job of its result JSON.
    pub(super) fn finish_first_job(self) -> Value {
        let run = self.server.finish(Some(Verdict::Success));
        serde_json::to_value(run.report()).unwrap()["jobs"][0].take()
    }

    #[track_caller]
    pub(super) fn assert_invariants_hold(self, verdict: Verdict) {
        let run = self.server.finish(Some(verdict));
        assert!(run.passed(), "{:?}\n{}", run.violations(), run.trace_text());
    }
}
