//! The parts of the C library's and the kernel's interface that the shim uses, on 64-bit Linux.

use core::arch::asm;
use core::ffi::{c_char, c_int, c_void};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

pub(crate) const EINTR: c_int = 4;
pub(crate) const EAGAIN: c_int = 11;
pub(crate) const ENOSYS: c_int = 38;
pub(crate) const ETIMEDOUT: c_int = 110;
pub(crate) const CLOCK_REALTIME: c_int = 0;
pub(crate) const CLOCK_MONOTONIC: c_int = 1;
pub(crate) const TIMER_ABSTIME: c_int = 1;
pub(crate) const NS_PER_SECOND: i64 = 1_000_000_000;
pub(crate) const SYS_FUTEX: i64 = if cfg!(target_arch = "x86_64") { 202 } else { 98 };
pub(crate) const SYS_CLOCK_GETTIME: i64 = if cfg!(target_arch = "x86_64") { 228 } else { 113 };
pub(crate) const SYS_GETTID: i64 = if cfg!(target_arch = "x86_64") { 186 } else { 178 };

pub(crate) type Pointer = *mut c_void;
pub(crate) type SignalSet = [u64; 16];

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Timespec {
    pub(crate) seconds: i64,
    pub(crate) nanoseconds: i64,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Timeval {
    pub(crate) seconds: i64,
    pub(crate) microseconds: i64,
}

#[repr(C)]
#[derive(Default)]
pub(crate) struct SignalAction {
    pub(crate) handler: usize,
    pub(crate) mask: SignalSet,
    pub(crate) flags: c_int,
    pub(crate) restorer: usize,
}

impl Timespec {
    pub(crate) fn from_ns(ns: i64) -> Self {
        Self { seconds: ns.max(0) / NS_PER_SECOND, nanoseconds: ns.max(0) % NS_PER_SECOND }
    }

    /// `None` for a value that the kernel refuses.
    pub(crate) fn to_ns(self) -> Option<i64> {
        let is_valid = self.seconds >= 0 && (0..NS_PER_SECOND).contains(&self.nanoseconds);
        is_valid
            .then(|| self.seconds.saturating_mul(NS_PER_SECOND).saturating_add(self.nanoseconds))
    }
}

impl Timeval {
    pub(crate) fn from_ns(ns: i64) -> Self {
        let Timespec { seconds, nanoseconds } = Timespec::from_ns(ns);
        Self { seconds, microseconds: nanoseconds / 1000 }
    }

    pub(crate) fn to_timespec(self) -> Timespec {
        let seconds = self.seconds.saturating_add(self.microseconds / 1_000_000);
        Timespec { seconds, nanoseconds: self.microseconds % 1_000_000 * 1000 }
    }
}

#[link(name = "c")]
unsafe extern "C" {
    pub(crate) static environ: *const *const c_char;
    #[cfg(panic = "abort")]
    pub(crate) fn abort() -> !;
    pub(crate) fn close(fd: c_int) -> c_int;
    pub(crate) fn dladdr(address: *const c_void, info: *mut [*const c_char; 4]) -> c_int;
    pub(crate) fn dlsym(handle: isize, name: *const c_char) -> Pointer;
    pub(crate) safe fn getpid() -> c_int;
    pub(crate) fn kill(pid: c_int, signal: c_int) -> c_int;
    pub(crate) fn mmap(
        at: usize,
        size: usize,
        mode: c_int,
        flags: c_int,
        fd: c_int,
        offset: usize,
    ) -> Pointer;
    pub(crate) fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub(crate) fn prctl(option: c_int, ...) -> c_int;
    pub(crate) fn pthread_sigmask(how: c_int, set: &SignalSet, old: *mut SignalSet) -> c_int;
    pub(crate) fn sigaction(
        signal: c_int,
        new: *const SignalAction,
        old: *mut SignalAction,
    ) -> c_int;
    safe fn __errno_location() -> *mut c_int;
}

/// The address of a function in the libraries that follow the shim.
pub(crate) struct Symbol {
    /// Ends in a NUL.
    name: &'static str,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self { name, address: AtomicPtr::new(core::ptr::null_mut()) }
    }

    /// Null if no library defines it.
    pub(crate) fn resolve(&self) -> Pointer {
        const RTLD_NEXT: isize = -1;
        if self.address.load(Relaxed).is_null() {
            self.address.store(unsafe { dlsym(RTLD_NEXT, self.name.as_ptr().cast()) }, Relaxed);
        }
        self.address.load(Relaxed)
    }
}

/// Declares, in a module `next`, the definitions of functions that follow the shim's in the lookup
/// order, which are normally the C library's.
macro_rules! declare_next {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        mod next {
            use super::*;

            struct Functions {
                $($name: crate::sys::Symbol,)*
            }

            static FUNCTIONS: Functions = Functions {
                $($name: crate::sys::Symbol::new(concat!(stringify!($name), "\0")),)*
            };

            $(pub(super) unsafe fn $name($($argument: $type),*) -> c_int {
                type Function = unsafe extern "C" fn($($type),*) -> c_int;
                match core::mem::transmute::<Pointer, Option<Function>>(FUNCTIONS.$name.resolve()) {
                    Some(function) => function($($argument),*),
                    None => crate::sys::fail_with(crate::sys::ENOSYS),
                }
            })*

            // A later lookup would wait for a thread in `dlopen`, which may be waiting for this one.
            #[used]
            #[unsafe(link_section = ".init_array")]
            static CONSTRUCTOR: extern "C" fn() = {
                extern "C" fn resolve_all() {
                    $(FUNCTIONS.$name.resolve();)*
                }
                resolve_all
            };
        }
    };
}
pub(crate) use declare_next;

pub(crate) fn get_errno() -> c_int {
    unsafe { *__errno_location() }
}

/// Sets `errno` and returns -1.
pub(crate) fn fail_with(errno: c_int) -> c_int {
    unsafe { *__errno_location() = errno };
    -1
}

/// Converts the C convention, -1 and `errno`, to a `Result`.
pub(crate) fn to_result(value: c_int) -> Result<c_int, c_int> {
    if value < 0 { Err(get_errno()) } else { Ok(value) }
}

/// Makes a system call without the C library's `syscall`, which the shim replaces.
pub(crate) unsafe fn call_kernel(number: i64, arguments: [i64; 6]) -> Result<i64, c_int> {
    let [a, b, c, d, e, f] = arguments;
    let result: i64;
    #[cfg(target_arch = "x86_64")]
    asm!("syscall", inlateout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c,
        in("r10") d, in("r8") e, in("r9") f, lateout("rcx") _, lateout("r11") _, options(nostack));
    #[cfg(target_arch = "aarch64")]
    asm!("svc 0", in("x8") number, inlateout("x0") a => result, in("x1") b, in("x2") c,
        in("x3") d, in("x4") e, in("x5") f, options(nostack));
    if (-4095..0).contains(&result) { Err(-result as c_int) } else { Ok(result) }
}

/// The real monotonic time.
pub(crate) fn read_real_ns() -> i64 {
    let mut time = Timespec::default();
    let arguments = [CLOCK_MONOTONIC.into(), &raw mut time as i64, 0, 0, 0, 0];
    let _ = unsafe { call_kernel(SYS_CLOCK_GETTIME, arguments) };
    time.seconds * NS_PER_SECOND + time.nanoseconds
}
