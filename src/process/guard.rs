//! The process that stands between `mrsim` and a command.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;
use std::{fs, io};

use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::process::Command;

/// How often the guard checks that its parent is alive.
const PARENT_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The file in the conf dir in which the guard records why the command could not be started.
pub(super) const SPAWN_ERROR_FILE: &str = "not-started";

/// Runs a command and adopts its orphaned descendants. It kills them all when the command exits,
/// when it is told to, or when its own parent is gone.
pub(crate) struct Guard {
    pub(super) parent: i32,
    /// The parent's process group, which the command joins so that it can use the terminal.
    pub(super) group: i32,
    pub(super) conf_dir: PathBuf,
    /// The command's `LD_PRELOAD`, if not empty. The guard itself stays in real time.
    pub(super) preload: OsString,
    pub(super) command: Vec<OsString>,
}

impl Guard {
    /// Tells the guard to kill everything. It passes other signals on.
    pub(crate) const KILL_ALL: Signal = Signal::USR1;

    pub(super) fn to_arguments(&self) -> Vec<OsString> {
        let ids = [self.parent, self.group].map(|id| id.to_string().into());
        let paths = [self.conf_dir.clone().into(), self.preload.clone()];
        [&ids[..], &paths, &self.command].concat()
    }

    /// Reads the arguments that [`Child`](super::Child) passes after `guard --`.
    pub(crate) fn from_arguments(arguments: &[OsString]) -> Option<Self> {
        let ([parent, group, conf_dir, preload], command @ [_, ..]) =
            arguments.split_first_chunk()?
        else {
            return None;
        };
        Some(Self {
            parent: parent.to_str()?.parse().ok()?,
            group: group.to_str()?.parse().ok()?,
            conf_dir: conf_dir.into(),
            preload: preload.clone(),
            command: command.into(),
        })
    }

    /// Returns the command's status once no descendant is left. `next_signal` yields the signals
    /// that this process catches, which must include [`Self::KILL_ALL`].
    pub(crate) async fn run(&self, next_signal: impl AsyncFnMut() -> Signal) -> io::Result<u8> {
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let status = self.run_command(next_signal).await;
        // Each exit may reparent more orphans to the guard, so repeat until no child is left.
        while !matches!(process::wait(WaitOptions::NOHANG), Err(rustix::io::Errno::CHILD)) {
            signal_processes(list_descendants(), Signal::KILL);
            let _ = process::wait(WaitOptions::empty());
        }
        if self.is_orphan() && self.conf_dir.file_name().is_some_and(is_generated) {
            // The server that would have removed it has exited, so a failure cannot be reported.
            let _ = fs::remove_dir_all(&self.conf_dir);
        }
        status
    }

    async fn run_command(&self, mut next_signal: impl AsyncFnMut() -> Signal) -> io::Result<u8> {
        let (program, arguments) = (&self.command[0], &self.command[1..]);
        let mut command = Command::new(program);
        command.args(arguments);
        if !self.preload.is_empty() {
            command.env("LD_PRELOAD", &self.preload);
        }
        // A group that began outside this process's namespace has the id 0 here.
        if self.group != 0 {
            command.process_group(self.group);
        }
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                let error = format!("cannot run {}: {error}", program.display());
                return fs::write(self.conf_dir.join(SPAWN_ERROR_FILE), error).map(|()| 0);
            }
        };
        let command_pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let list_all_processes = || {
            list_descendants().into_iter().filter(|id| Some(*id) != command_pid).chain(command_pid)
        };
        // Parents first: a shell that saw its child die would go on to its next command.
        let kill_all =
            || signal_processes(command_pid.into_iter().chain(list_descendants()), Signal::KILL);
        loop {
            tokio::select! {
                biased;
                status = child.wait() => return status.map(to_shell_status),
                signal = next_signal() => match signal {
                    Self::KILL_ALL => kill_all(),
                    _ => signal_processes(list_all_processes(), signal),
                },
                () = tokio::time::sleep(PARENT_POLL_INTERVAL) => if self.is_orphan() {
                    kill_all();
                },
            }
        }
    }

    fn is_orphan(&self) -> bool {
        Pid::as_raw(process::getppid()) != self.parent
    }
}

/// The exit code, or 128 and the number of the signal.
pub(super) fn to_shell_status(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8
}

pub(super) fn signal_processes(processes: impl IntoIterator<Item = Pid>, signal: Signal) {
    for id in processes {
        // It may have ended since it was listed.
        let _ = process::kill_process(id, signal);
    }
}

fn is_generated(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"mrsim-conf-")
}

/// Every descendant of this process. Empty on a system without `/proc`.
fn list_descendants() -> Vec<Pid> {
    let mut children: BTreeMap<i32, Vec<Pid>> = BTreeMap::new();
    let with_parent = |entry: fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The command name, which ends at the last parenthesis, may contain any bytes.
        let fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        Some((id, fields.split_whitespace().nth(1)?.parse().ok()?))
    };
    for (id, parent) in
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent)
    {
        children.entry(parent).or_default().push(id);
    }
    let mut found = vec![process::getpid()];
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(&parent.as_raw_pid()).unwrap_or_default());
        next += 1;
    }
    found.split_off(1)
}
