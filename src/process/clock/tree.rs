//! The processes on the clock, and whether all of their threads are blocked.
//!
//! Threads are read one at a time, so one may wake another that has been read already. But it must
//! run to do so. The scan is therefore a snapshot if no CPU time changes from before it to after it.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;
use std::{fs, io};

use super::memory::{read_process_cpu_ns, read_thread_cpu_ns};
use super::procfs::{self, ProcFile, is_gone};
use super::runtimes::{ThreadRole, has_blocking_compilation, is_go_program};
use super::syscalls::{Syscall, Target};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ThreadState {
    /// Running, runnable, or waiting for the disk.
    Running,
    Blocked(Syscall),
    /// Stopped, or blocked in a call that cannot be read or is not known.
    Unknown,
    Exited,
}

pub(super) struct Thread {
    pid: i32,
    tid: i32,
    syscall: ProcFile,
    schedstat: ProcFile,
    pub(super) state: ThreadState,
    pub(super) role: ThreadRole,
    /// A thread starts with its creator's name, but has its own by its first timed wait.
    is_role_final: bool,
}

impl Thread {
    fn new(pid: i32, tid: i32) -> Self {
        let [syscall, schedstat] = ["syscall", "schedstat"]
            .map(|name| ProcFile::new(format!("/proc/{pid}/task/{tid}/{name}")));
        let (state, role) = (ThreadState::Running, ThreadRole::Program);
        Self { pid, tid, syscall, schedstat, state, role, is_role_final: pid == tid }
    }

    /// Unlike `stat`, the `syscall` file shows a thread as blocked only once it is off the run queue.
    pub(super) fn read_state(&mut self) -> ThreadState {
        let previous = self.state;
        self.state = match self.syscall.read(|line| Some(Syscall::parse(line))) {
            Ok(None) => ThreadState::Running,
            Ok(Some(syscall)) if syscall.classify().is_some() => ThreadState::Blocked(syscall),
            _ => match procfs::read_state(self.pid, self.tid) {
                Ok('S' | 'T' | 't') => ThreadState::Unknown,
                Ok('Z' | 'X') => ThreadState::Exited,
                Err(error) if is_gone(&error) => ThreadState::Exited,
                _ => ThreadState::Running,
            },
        };
        if !self.is_role_final && (self.state != previous || previous == ThreadState::Running) {
            let mut name = ProcFile::new(format!("/proc/{}/task/{}/comm", self.pid, self.tid));
            self.role = name.read(|name| Some(ThreadRole::from_name(name))).unwrap_or(self.role);
            self.is_role_final = matches!(self.state, ThreadState::Blocked(call)
                if matches!(call.classify(), Some((_, true))));
        }
        self.state
    }

    fn read_cpu_ns(&mut self) -> Option<u64> {
        let cpu_ns = self.schedstat.read(|line| line.split(' ').next()?.parse().ok());
        cpu_ns.ok().filter(|cpu_ns| *cpu_ns > 0)
    }
}

#[derive(Default)]
pub(super) struct Process {
    pub(super) threads: BTreeMap<i32, Thread>,
    /// The guard is scanned, so that no wait ends while it kills the tree, but has no waits itself.
    pub(super) is_guard: bool,
    pub(super) is_jvm: bool,
    /// The shim does not see its clock reads and timeouts.
    is_off_clock: bool,
    has_exited: bool,
    pub(super) has_socket_timeouts: bool,
    /// Its CPU time at the start of the last scan.
    pub(super) cpu_ns: u64,
    /// Its CPU time when its threads and children were last listed.
    listed_cpu_ns: u64,
    /// The inode of the program for which `is_off_clock` was determined.
    program_inode: Option<u64>,
    /// Whether there has been a snapshot since then.
    is_identity_confirmed: bool,
    /// Whether its JIT compilers ran during the last scan.
    is_compiling: bool,
    has_blocking_compilation: bool,
    /// While it compiles, the CPU time of its other threads at the start of the last scan.
    other_cpu_ns: Option<u64>,
}

impl Process {
    fn read_other_cpu_ns(&mut self) -> Option<u64> {
        let others = self.threads.values_mut().filter(|it| it.role != ThreadRole::Compiler);
        others.map(Thread::read_cpu_ns).sum()
    }

    /// Updates the list of threads, and returns the children.
    fn list(&mut self, pid: i32) -> io::Result<Vec<i32>> {
        let tids = procfs::list_ids(&format!("/proc/{pid}/task"))?;
        self.threads.retain(|tid, _| tids.contains(tid));
        let mut children = Vec::new();
        for tid in tids {
            let thread = self.threads.entry(tid).or_insert_with(|| Thread::new(pid, tid));
            if thread.role == ThreadRole::Program {
                children.extend(procfs::list_children(pid, tid)?);
            }
        }
        self.listed_cpu_ns = self.cpu_ns;
        Ok(children)
    }

    /// Returns a thread that keeps time from jumping.
    fn find_running_thread(&mut self, pid: i32) -> Option<i32> {
        let ignores_compilers = self.other_cpu_ns.is_some();
        let mut running_compiler = None;
        for (tid, thread) in &mut self.threads {
            match (thread.read_state(), thread.role) {
                (ThreadState::Running, ThreadRole::Compiler) => running_compiler = Some(*tid),
                (ThreadState::Running, _) => return Some(*tid),
                _ => {}
            }
        }
        self.threads.retain(|_, thread| thread.state != ThreadState::Exited);
        self.has_exited = self.threads.is_empty();
        self.detect_jvm(pid);
        self.is_compiling = running_compiler.is_some() && !self.has_blocking_compilation;
        if !ignores_compilers {
            return running_compiler;
        }
        let waits_for_lock = |thread: &&Thread| {
            thread.role != ThreadRole::Compiler
                && matches!(thread.state, ThreadState::Blocked(call) if call.is_lock_wait())
        };
        self.threads.values().find(waits_for_lock).map(|thread| thread.tid)
    }

    fn detect_jvm(&mut self, pid: i32) {
        let is_jvm = self.threads.values().any(|thread| thread.role == ThreadRole::Safepoint);
        if is_jvm && !self.is_jvm {
            self.has_blocking_compilation = has_blocking_compilation(pid);
        }
        self.is_jvm = is_jvm;
    }
}

pub(super) struct Tree {
    pub(super) processes: BTreeMap<i32, Process>,
    server: Thread,
    server_cpu_ns: Option<u64>,
    last_pid_file: ProcFile,
    /// The last id that the kernel had assigned at the start of the last scan.
    last_pid: Option<u32>,
    /// The same for the last snapshot. While it is current, no thread or process is new.
    listed_last_pid: Option<u32>,
    /// The pid and tid that ended the last scan.
    pub(super) running_thread: Option<(i32, i32)>,
}

impl Tree {
    /// `server_tid` is the thread of this process that serves the cluster.
    pub(super) fn new(server_tid: i32) -> Self {
        Self {
            processes: BTreeMap::new(),
            server: Thread::new(std::process::id().cast_signed(), server_tid),
            server_cpu_ns: None,
            last_pid_file: ProcFile::new("/proc/sys/kernel/ns_last_pid".into()),
            last_pid: None,
            listed_last_pid: None,
            running_thread: None,
        }
    }

    /// Adds a process, if it is new.
    pub(super) fn add(&mut self, pid: i32) -> &mut Process {
        self.processes.entry(pid).or_insert_with(|| {
            self.listed_last_pid = None;
            Process { cpu_ns: read_process_cpu_ns(pid).unwrap_or_default(), ..Process::default() }
        })
    }

    /// The processes of the user's program that have not exited.
    pub(super) fn iter_programs(&mut self) -> impl Iterator<Item = (i32, &mut Process)> {
        let programs = self.processes.iter_mut().filter(|(_, it)| !it.is_guard);
        programs.filter(|(_, it)| !it.threads.is_empty()).map(|(pid, process)| (*pid, process))
    }

    pub(super) fn has_programs(&self) -> bool {
        self.processes.values().any(|process| !process.is_guard && !process.has_exited)
    }

    pub(super) fn find_off_clock_process(&mut self) -> Option<i32> {
        let mut programs = self.iter_programs();
        programs.find(|(_, it)| it.is_off_clock && it.is_identity_confirmed).map(|(pid, _)| pid)
    }

    /// Reads CPU times, and finds new threads and processes. Returns whether it found all.
    fn refresh(&mut self) -> bool {
        self.last_pid = self.last_pid_file.read(|text| text.parse().ok()).ok();
        self.server_cpu_ns = read_thread_cpu_ns(self.server.tid);
        self.processes.retain(|pid, process| {
            read_process_cpu_ns(*pid).map(|cpu_ns| process.cpu_ns = cpu_ns).is_some()
        });
        if self.last_pid.is_some() && self.last_pid == self.listed_last_pid {
            return true;
        }
        // The guard adopts orphans without running.
        let stale =
            self.processes.iter().filter(|(_, it)| it.is_guard || it.cpu_ns != it.listed_cpu_ns);
        let mut pids: Vec<i32> = stale.map(|(pid, _)| *pid).collect();
        let mut is_complete = true;
        while let Some(pid) = pids.pop() {
            match self.add(pid).list(pid) {
                Ok(children) => {
                    pids.extend(children.iter().filter(|it| !self.processes.contains_key(it)))
                }
                Err(_) => is_complete = false,
            }
        }
        is_complete
    }

    /// Whether the server and every thread were blocked when read. [`Self::confirm`] must follow.
    pub(super) fn scan(&mut self) -> bool {
        if let Some((pid, tid)) = self.running_thread
            && let Some(thread) =
                self.processes.get_mut(&pid).and_then(|it| it.threads.get_mut(&tid))
            && thread.role != ThreadRole::Compiler
            && thread.read_state() == ThreadState::Running
        {
            return false;
        }
        self.running_thread = None;
        if !self.refresh() {
            return false;
        }
        for process in self.processes.values_mut() {
            process.other_cpu_ns =
                process.is_compiling.then(|| process.read_other_cpu_ns()).flatten();
        }
        let is_server_idle = matches!(self.server.read_state(), ThreadState::Blocked(call)
            if matches!(call.classify(), Some((Target::Epoll(_), _))));
        if !is_server_idle {
            return false;
        }
        self.running_thread = (self.processes.iter_mut())
            .find_map(|(pid, process)| Some((*pid, process.find_running_thread(*pid)?)));
        self.running_thread.is_none()
    }

    /// Whether nothing has run since the scan began, which makes the scan a snapshot.
    pub(super) fn confirm(&mut self) -> bool {
        let is_unchanged = read_thread_cpu_ns(self.server.tid) == self.server_cpu_ns
            && self.processes.iter_mut().all(|(pid, process)| match process.other_cpu_ns {
                Some(before_ns) => process.read_other_cpu_ns() == Some(before_ns),
                None => read_process_cpu_ns(*pid) == Some(process.cpu_ns),
            });
        if is_unchanged {
            self.listed_last_pid = self.last_pid;
            self.processes.values_mut().for_each(|process| process.is_identity_confirmed = true);
        }
        is_unchanged
    }

    /// Updates `is_off_clock` after a scan. Returns false if a process is exiting: it may wait for
    /// the kernel then, and still shows the call in which it was killed.
    pub(super) fn identify_programs(&mut self, shared_inode: u64) -> bool {
        self.iter_programs().all(|(pid, process)| {
            let tid = process.threads.keys().next().copied().unwrap_or(pid);
            let inode = match fs::metadata(format!("/proc/{tid}/exe")) {
                Ok(file) => file.ino(),
                Err(error) if is_gone(&error) => return false,
                Err(_) => 0,
            };
            // A process that has just called `exec` has not loaded the shim yet.
            let is_doubtful = process.is_off_clock && !process.is_identity_confirmed;
            if process.program_inode.replace(inode) != Some(inode) || is_doubtful {
                process.is_off_clock =
                    !procfs::has_shared_mapping(tid, shared_inode) || is_go_program(tid);
                process.is_identity_confirmed = false;
            }
            true
        })
    }

    /// Brings the tree up to date while it runs, and returns the CPU time that it has used.
    pub(super) fn sample_cpu_time(&mut self) -> Duration {
        self.refresh();
        for (pid, process) in self.iter_programs() {
            let unnamed = process.threads.values_mut().filter(|thread| !thread.is_role_final);
            unnamed.for_each(|thread| _ = thread.read_state());
            process.detect_jvm(pid);
        }
        self.processes.keys().map(|pid| procfs::read_total_cpu_time(*pid)).sum()
    }
}
