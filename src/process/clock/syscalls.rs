//! What a blocked thread waits for, according to `/proc/PID/task/TID/syscall`.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

/// The system call in which a thread is blocked.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Syscall {
    pub(super) number: i64,
    arguments: [u64; 6],
}

/// What can end a system call, apart from its timeout and signals.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// Another thread or a child process, or nothing.
    Tree,
    /// The call transfers data on this descriptor, connects it or accepts on it.
    Descriptor(i32),
    Poll {
        address: u64,
        count: u64,
    },
    Select {
        addresses: [u64; 3],
        count: u64,
    },
    Epoll(i32),
}

impl Syscall {
    /// `None` for a thread that is running.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        let (number, mut arguments) = (fields.next()?.parse().ok()?, [0; 6]);
        for (argument, field) in arguments.iter_mut().zip(fields) {
            *argument = u64::from_str_radix(field.strip_prefix("0x")?, 16).ok()?;
        }
        Some(Self { number, arguments })
    }

    /// The call's target, and whether it has a timeout. `None` for calls that are not known to wait.
    pub(super) fn classify(&self) -> Option<(Target, bool)> {
        let [a, b, c, d, e, _] = self.arguments;
        let poll = Target::Poll { address: a, count: b };
        let select = Target::Select { addresses: [b, c, d], count: a };
        Some(match self.number {
            libc::SYS_futex => (Target::Tree, d != 0),
            libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_rt_sigsuspend => (Target::Tree, false),
            libc::SYS_rt_sigtimedwait => (Target::Tree, c != 0),
            libc::SYS_nanosleep | libc::SYS_clock_nanosleep => (Target::Tree, true),
            libc::SYS_ppoll => (poll, c != 0),
            libc::SYS_pselect6 => (select, e != 0),
            libc::SYS_epoll_pwait => (Target::Epoll(a as i32), d as i32 >= 0),
            libc::SYS_epoll_pwait2 => (Target::Epoll(a as i32), d != 0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_pause => (Target::Tree, false),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => (poll, c as i32 >= 0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => (select, e != 0),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => (Target::Epoll(a as i32), d as i32 >= 0),
            libc::SYS_read
            | libc::SYS_readv
            | libc::SYS_recvfrom
            | libc::SYS_recvmsg
            | libc::SYS_write
            | libc::SYS_writev
            | libc::SYS_sendto
            | libc::SYS_sendmsg
            | libc::SYS_connect
            | libc::SYS_accept
            | libc::SYS_accept4 => (Target::Descriptor(a as i32), false),
            _ => return None,
        })
    }

    /// Whether this is how glibc waits for a mutex. Condition variables use another operation.
    pub(super) fn is_lock_wait(&self) -> bool {
        let operation = (libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG) as u64;
        self.number == libc::SYS_futex && self.arguments[1] == operation
    }
}

impl Target {
    /// The descriptors of process `pid` that can end the call.
    pub(super) fn list_descriptors(self, pid: i32) -> io::Result<Vec<i32>> {
        const MAX_COUNT: u64 = 1 << 20;
        let read_memory = |address: u64, size: u64| {
            let mut bytes = vec![0; if address == 0 { 0 } else { size as usize }];
            if !bytes.is_empty() {
                File::open(format!("/proc/{pid}/mem"))?.read_exact_at(&mut bytes, address)?;
            }
            io::Result::Ok(bytes)
        };
        Ok(match self {
            Self::Tree => Vec::new(),
            Self::Descriptor(fd) => vec![fd],
            Self::Poll { address, count } => {
                let bytes = read_memory(address, count.min(MAX_COUNT) * 8)?;
                let fds = bytes.as_chunks().0.iter().step_by(2).map(|fd| i32::from_ne_bytes(*fd));
                fds.filter(|fd| *fd >= 0).collect()
            }
            Self::Select { addresses, count } => {
                let (count, mut fds) = (count.min(MAX_COUNT), Vec::new());
                for address in addresses {
                    let set = read_memory(address, count.div_ceil(8))?;
                    let is_set = |fd: &i32| {
                        set.get(*fd as usize / 8).is_some_and(|byte| byte >> (fd % 8) & 1 == 1)
                    };
                    fds.extend((0..count as i32).filter(is_set));
                }
                fds
            }
            Self::Epoll(fd) => {
                let info = fs::read_to_string(format!("/proc/{pid}/fdinfo/{fd}"))?;
                info.lines().filter_map(parse_epoll_entry).collect()
            }
        })
    }
}

/// The descriptor in a line such as `tfd: 5 events: 19 data: 5`, unless its events are disabled.
fn parse_epoll_entry(line: &str) -> Option<i32> {
    const READ_OR_WRITE: i32 = libc::EPOLLIN | libc::EPOLLPRI | libc::EPOLLOUT;
    let mut fields = line.strip_prefix("tfd:")?.split_whitespace();
    let (fd, events) = (fields.next()?.parse().ok()?, fields.nth(1)?);
    (u32::from_str_radix(events, 16).ok()? & READ_OR_WRITE as u32 != 0).then_some(fd)
}
