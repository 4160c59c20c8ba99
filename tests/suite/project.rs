//! A temporary directory to run the `mrsim` command in.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A scenario with one job that succeeds.
pub(crate) const ONE_JOB: &str = "conf.mapreduce.framework.name = 'yarn'
files = [{ path = '/in', size = 1 }]
jobs = [{ name = 'count', inputs = ['/in'], output = '/out' }]
";

pub(crate) struct Project(TempDir);

/// The result of a command that exited.
#[derive(Debug, PartialEq)]
pub(crate) struct CommandResult {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    /// A project with [`ONE_JOB`] in `job.toml`.
    pub(crate) fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("job.toml", ONE_JOB);
        project
    }

    pub(crate) fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.join(name).parent().unwrap()).unwrap();
        fs::write(self.join(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.join(name)).unwrap()
    }

    /// A shell that runs `script` here, with `mrsim` on its PATH.
    #[expect(clippy::disallowed_methods, reason = "the script needs the system's programs too")]
    pub(crate) fn build_shell(&self, script: &str) -> Command {
        let binary = PathBuf::from(env!("CARGO_BIN_EXE_mrsim"));
        let path =
            format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.0).env("PATH", path);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command
    }

    /// `mrsim` with `arguments` in a shell's syntax. It replaces that shell, and keeps its id.
    pub(crate) fn build_command(&self, arguments: &str) -> Command {
        self.build_shell(&format!("exec mrsim {arguments}"))
    }

    pub(crate) fn run(&self, arguments: &str) -> CommandResult {
        let output = self.build_command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        CommandResult { status: output.status.code().unwrap(), stdout, stderr }
    }

    /// The exit status and the JSON document on standard output.
    pub(crate) fn run_json(&self, arguments: &str) -> (i32, Value) {
        let result = self.run(arguments);
        let document =
            serde_json::from_str(&result.stdout).unwrap_or_else(|_| panic!("{result:?}"));
        (result.status, document)
    }

    /// Asserts exit status 2, no result, and `reason` on standard error.
    #[track_caller]
    pub(crate) fn assert_rejects(&self, arguments: &str, reason: &str) {
        let result = self.run(arguments);
        let is_rejected = result.status == 2 && result.stdout.is_empty();
        assert!(is_rejected && result.stderr.contains(reason), "{arguments}: {result:?}");
    }
}
