//! Reads the state of processes and threads from `/proc`.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};

/// How many more files the clocks of this process may keep open.
static FILE_BUDGET: LazyLock<AtomicU64> =
    LazyLock::new(|| AtomicU64::new(getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 4));

/// A short file that is read often. It is kept open, since opening costs more than reading.
pub(super) struct ProcFile {
    path: String,
    file: Option<File>,
}

impl ProcFile {
    pub(super) fn new(path: String) -> Self {
        Self { path, file: None }
    }

    pub(super) fn read<T>(&mut self, parse: impl FnOnce(&str) -> Option<T>) -> io::Result<T> {
        let mut buffer = [0; 256];
        let size = match &self.file {
            Some(file) => file.read_at(&mut buffer, 0)?,
            None => {
                let file = File::open(&self.path)?;
                let size = file.read_at(&mut buffer, 0)?;
                if FILE_BUDGET.try_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok() {
                    self.file = Some(file);
                }
                size
            }
        };
        parse(String::from_utf8_lossy(&buffer[..size]).trim_end())
            .ok_or(io::ErrorKind::InvalidData.into())
    }
}

impl Drop for ProcFile {
    fn drop(&mut self) {
        FILE_BUDGET.fetch_add(self.file.is_some().into(), Relaxed);
    }
}

/// Whether `error` says that the process or thread no longer exists.
pub(super) fn is_gone(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH))
}

/// The numeric names in a directory such as `/proc/PID/task`.
pub(super) fn list_ids(directory: &str) -> io::Result<Vec<i32>> {
    let names = fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name()));
    let names: Vec<_> = names.collect::<io::Result<_>>()?;
    Ok(names.iter().filter_map(|name| name.to_str()?.parse().ok()).collect())
}

pub(super) fn list_children(pid: i32, tid: i32) -> io::Result<Vec<i32>> {
    let text = fs::read_to_string(format!("/proc/{pid}/task/{tid}/children"))?;
    Ok(text.split_whitespace().filter_map(|id| id.parse().ok()).collect())
}

/// The fields of a `stat` file that follow the name, which may hold any character.
fn read_stat_fields(path: &str) -> io::Result<String> {
    let stat = fs::read(path)?;
    let fields = stat.rsplit(|byte| *byte == b')').next().unwrap_or_default();
    Ok(String::from_utf8_lossy(fields).trim().into())
}

/// The letter that `ps` shows for the state of a thread.
pub(super) fn read_state(pid: i32, tid: i32) -> io::Result<char> {
    Ok(read_stat_fields(&format!("/proc/{pid}/task/{tid}/stat"))?.chars().next().unwrap_or('R'))
}

/// The CPU time of a process and of the children that it has reaped.
pub(super) fn read_total_cpu_time(pid: i32) -> Duration {
    const TICK_MS: u64 = 10;
    let fields = read_stat_fields(&format!("/proc/{pid}/stat")).unwrap_or_default();
    let ticks = fields.split(' ').skip(11).take(4).filter_map(|field| field.parse::<u64>().ok());
    Duration::from_millis(ticks.sum::<u64>() * TICK_MS)
}

/// The path of the program that a process runs, or its name if the path is not readable.
pub(super) fn describe_process(pid: i32) -> String {
    match fs::read_link(format!("/proc/{pid}/exe")) {
        Ok(path) => path.display().to_string(),
        Err(_) => fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default().trim().into(),
    }
}

/// Whether the process has a shared mapping of the file with `inode`.
pub(super) fn has_shared_mapping(pid: i32, inode: u64) -> bool {
    let (maps, inode) =
        (fs::read(format!("/proc/{pid}/maps")).unwrap_or_default(), inode.to_string());
    String::from_utf8_lossy(&maps).lines().any(|line| {
        let mut fields = line.split(' ');
        fields.nth(1) == Some("rw-s") && fields.nth(2) == Some(&inode)
    })
}

/// Fails, naming the cause, if this system's `/proc` lacks what the supervisor reads.
pub(super) fn check_support() -> io::Result<()> {
    let pid = std::process::id();
    if fs::read_link("/proc/self")?.to_str() != Some(&pid.to_string()) {
        return Err(io::Error::other("/proc belongs to another PID namespace"));
    }
    for name in ["syscall", "children"] {
        let path = format!("/proc/{pid}/task/{pid}/{name}");
        fs::read(&path)
            .map_err(|error| io::Error::other(format!("cannot read {path}: {error}")))?;
    }
    match fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").as_deref().map(str::trim) {
        Ok(scope @ ("2" | "3")) => Err(io::Error::other(format!(
            "kernel.yama.ptrace_scope is {scope}, so the state of child processes cannot be read"
        ))),
        _ => Ok(()),
    }
}
