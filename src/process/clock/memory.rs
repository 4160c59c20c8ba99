//! The file in memory that holds the shim and the shared state, and the calls that need `unsafe`.

#![allow(unsafe_code, reason = "shared memory and these system calls have no safe interface")]

use std::fs::File;
use std::io::{self, Write};
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::ptr::{self, NonNull};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use super::layout::{SHARED_OFFSET, Shared};

const SHIM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libshim.so"));
const _: () = assert!(SHIM.len() <= SHARED_OFFSET);

pub(super) struct SharedMemory {
    file: File,
    pub(super) inode: u64,
    shared: NonNull<Shared>,
}

// SAFETY: `Shared` consists of atomics.
unsafe impl Send for SharedMemory {}
// SAFETY: as above.
unsafe impl Sync for SharedMemory {}

impl SharedMemory {
    pub(super) fn create() -> io::Result<Self> {
        let mut file = File::from(memfd_create("mrsim-clock", MemfdFlags::CLOEXEC)?);
        file.write_all(SHIM)?;
        file.set_len((SHARED_OFFSET + size_of::<Shared>()) as u64)?;
        let (access, offset) = (ProtFlags::READ | ProtFlags::WRITE, SHARED_OFFSET as u64);
        // SAFETY: the kernel chooses the address, so no existing mapping is replaced.
        let address = unsafe {
            mmap(ptr::null_mut(), size_of::<Shared>(), access, MapFlags::SHARED, &file, offset)?
        };
        let shared = NonNull::new(address.cast()).expect("a mapping is not at address 0");
        Ok(Self { inode: file.metadata()?.ino(), file, shared })
    }

    /// The path at which the user's other processes can open the file.
    pub(super) fn get_path(&self) -> String {
        format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd())
    }
}

impl Deref for SharedMemory {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        // SAFETY: the mapping lives as long as `self`, and any bytes are a valid `Shared`.
        unsafe { self.shared.as_ref() }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: no reference into the mapping outlives `self`.
        let _ = unsafe { munmap(self.shared.as_ptr().cast(), size_of::<Shared>()) };
    }
}

/// The CPU time of all threads of process `pid`. `None` once it has been reaped.
pub(super) fn read_process_cpu_ns(pid: i32) -> Option<u64> {
    read_clock_ns((!pid << 3) | 2)
}

/// The CPU time of one thread of this process.
pub(super) fn read_thread_cpu_ns(tid: i32) -> Option<u64> {
    read_clock_ns((!tid << 3) | 6)
}

pub(super) fn read_monotonic_ns() -> u64 {
    read_clock_ns(libc::CLOCK_MONOTONIC).expect("the monotonic clock exists")
}

fn read_clock_ns(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing.
    let result = unsafe { libc::clock_gettime(clock, &mut time) };
    (result == 0).then_some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// Does nothing if the thread has ended.
pub(super) fn signal_thread(pid: i32, tid: i32, signal: i32) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::syscall(libc::SYS_tgkill, pid, tid, signal) };
}
