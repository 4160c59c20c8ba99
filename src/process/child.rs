//! A child process that, with all of its descendants, never outlives `mrsim`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::{fs, io};

use rustix::process::{self, Pid, Signal};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use super::guard::{Guard, SPAWN_ERROR_FILE, signal_processes, to_shell_status};

/// How a child's standard streams are connected.
#[derive(Clone, Copy)]
pub(crate) enum Output {
    /// They are inherited from this process.
    Inherited,
    /// They are `/dev/null`.
    Discarded,
    /// They are pipes; see [`Child::take_pipes`].
    Piped,
}

/// A running command, behind its [`Guard`].
pub(crate) struct Child {
    guard: tokio::process::Child,
    conf_dir: PathBuf,
}

impl Child {
    /// Starts `command` with the variables of a server added to the environment. The guard is
    /// this executable's `guard` command.
    pub(crate) fn spawn(
        command: &[OsString],
        env: &BTreeMap<String, String>,
        output: Output,
    ) -> io::Result<Self> {
        let mut env = env.clone();
        let settings = Guard {
            parent: process::getpid().as_raw_pid(),
            group: process::getpgrp().as_raw_pid(),
            conf_dir: env.get("HADOOP_CONF_DIR").map(PathBuf::from).unwrap_or_default(),
            preload: env.remove("LD_PRELOAD").unwrap_or_default().into(),
            command: command.into(),
        };
        let mut guard = Command::new(std::env::current_exe()?);
        // In a group of its own, the guard survives a kill of this one.
        guard.args(["guard", "--"]).args(settings.to_arguments()).envs(env).process_group(0);
        let stream = match output {
            Output::Inherited => Stdio::inherit,
            Output::Discarded => Stdio::null,
            Output::Piped => Stdio::piped,
        };
        guard.stdin(stream()).stdout(stream()).stderr(stream());
        Ok(Self { guard: guard.spawn()?, conf_dir: settings.conf_dir })
    }

    /// `None` once the guard has been reaped.
    pub(crate) fn get_guard_pid(&self) -> Option<Pid> {
        Pid::from_raw(self.guard.id()?.cast_signed())
    }

    /// The command's standard streams, if they are piped.
    pub(crate) fn take_pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
        Some((self.guard.stdin.take()?, self.guard.stdout.take()?, self.guard.stderr.take()?))
    }

    /// The command's status as a shell reports it, once it and all that it started are gone.
    pub(crate) async fn wait(&mut self) -> io::Result<u8> {
        let status = self.guard.wait().await?;
        match fs::read_to_string(self.conf_dir.join(SPAWN_ERROR_FILE)) {
            Ok(error) => Err(io::Error::other(error)),
            Err(_) => Ok(to_shell_status(status)),
        }
    }

    /// Sends `signal` to the command and its descendants.
    pub(crate) fn send_signal(&self, signal: Signal) {
        signal_processes(self.get_guard_pid(), signal);
    }

    /// Kills the command and its descendants, and waits for them.
    pub(crate) async fn kill(&mut self) -> io::Result<u8> {
        self.send_signal(Guard::KILL_ALL);
        self.wait().await
    }
}
