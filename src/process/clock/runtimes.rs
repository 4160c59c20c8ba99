//! What the supervisor knows of particular language runtimes.

use std::fs::{self, File};

use elf::ElfStream;
use elf::endian::AnyEndian;

use super::layout::{NS_PER_MS, kind};
use super::procfs::describe_process;

/// A thread's job in a JVM or in Node.js, which its name tells. Every other thread is `Program`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ThreadRole {
    Program,
    /// A JIT compiler. The program waits for it only on a mutex or at a safepoint.
    Compiler,
    /// Runs while the program is stopped at a safepoint.
    Safepoint,
    /// Compiles or collects garbage for JavaScript.
    V8Worker,
    Housekeeping,
}

impl ThreadRole {
    pub(super) fn from_name(name: &str) -> Self {
        const HOUSEKEEPING: [&str; 10] = [
            "VM Periodic Tas",
            "G1 ",
            "Monitor Deflati",
            "Sweeper thread",
            "Service Thread",
            "Common-Cleaner",
            "Shenandoah",
            "ZDirector",
            "ZStat",
            "ZUncommitter",
        ];
        match name {
            _ if name.starts_with("C1 Comp") || name.starts_with("C2 Comp") => Self::Compiler,
            _ if name == "VM Thread" || name.starts_with("GC Thread#") => Self::Safepoint,
            _ if name.ends_with("V8Worker") => Self::V8Worker,
            _ if HOUSEKEEPING.iter().any(|prefix| name.starts_with(prefix)) => Self::Housekeeping,
            _ => Self::Program,
        }
    }
}

/// How the supervisor treats a timed wait.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WaitClass {
    /// Time jumps to its deadline.
    Program,
    /// Time jumps past its deadline, and it ends some time afterwards.
    Housekeeping,
    /// A runtime yields the processor in the middle of its work. It takes real time, not virtual.
    Backoff,
}

impl WaitClass {
    pub(super) fn of(pid: i32, is_jvm: bool, role: ThreadRole, kind: u32, length_ns: i64) -> Self {
        const JVM_EXIT_POLL_NS: i64 = 10 * NS_PER_MS;
        const GIL_SWITCH_INTERVAL_NS: i64 = 5 * NS_PER_MS;
        const MAX_CALIBRATION_SLEEP_NS: i64 = 128 * NS_PER_MS;
        let is_runtime = |prefix: &str| {
            describe_process(pid).rsplit('/').next().is_some_and(|name| name.starts_with(prefix))
        };
        match (role, kind) {
            (ThreadRole::Safepoint, _) if length_ns <= JVM_EXIT_POLL_NS => Self::Backoff,
            (ThreadRole::Safepoint | ThreadRole::Housekeeping, _) => Self::Housekeeping,
            (ThreadRole::V8Worker, kind::SLEEP) => Self::Backoff,
            // V8 calibrates its cycle counter with short sleeps, on whichever thread first finds a
            // lock contended. JavaScript's own timers wait in the event loop.
            (_, kind::SLEEP) if length_ns <= MAX_CALIBRATION_SLEEP_NS && is_runtime("node") => {
                Self::Backoff
            }
            // Java's own sleeps wait on a condition variable.
            (_, kind::SLEEP) if is_jvm && length_ns <= NS_PER_MS => Self::Backoff,
            (ThreadRole::Compiler, _) => Self::Housekeeping,
            // CPython's own locks wait on a semaphore.
            (_, kind::CONDITION)
                if !is_jvm && length_ns <= GIL_SWITCH_INTERVAL_NS && is_runtime("python") =>
            {
                Self::Backoff
            }
            _ => Self::Program,
        }
    }
}

/// Whether the JVM's options make its threads wait for each compilation.
pub(super) fn has_blocking_compilation(pid: i32) -> bool {
    ["cmdline", "environ"].iter().any(|name| {
        let bytes = fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        ["-Xbatch", "-Xcomp", "-BackgroundCompilation"].iter().any(|option| text.contains(option))
    })
}

/// Go bypasses the C library, even in a program that loads it.
pub(super) fn is_go_program(pid: i32) -> bool {
    let file = File::open(format!("/proc/{pid}/exe")).ok();
    let elf = file.and_then(|file| ElfStream::<AnyEndian, _>::open_stream(file).ok());
    elf.is_some_and(|mut elf| matches!(elf.section_header_by_name(".go.buildinfo"), Ok(Some(_))))
}
