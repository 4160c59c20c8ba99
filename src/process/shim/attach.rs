//! Maps the shared memory into the process, and publishes slots in it.

use core::ffi::{CStr, c_char, c_int};
use core::ptr;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use crate::layout::{NEVER, SHARED_OFFSET, Shared, Slot, kind, notification, phase};
use crate::sys::{self, Pointer, SYS_FUTEX, declare_next};

declare_next! {
    fn __register_atfork(prepare: usize, parent: usize, child: extern "C" fn(), library: usize);
}

/// The key of the timer of `alarm` and `setitimer`, which alone survives `exec`.
pub(crate) const INTERVAL_TIMER_KEY: i64 = i64::MIN;

static SHARED: AtomicPtr<Shared> = AtomicPtr::new(ptr::null_mut());
static PATH: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());
static HAS_INITIALIZED: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = initialize;

/// `None` if the process could not attach, in which case all of its time is real.
pub(crate) fn get_shared() -> Option<&'static Shared> {
    // Other libraries' constructors may run before the shim's.
    if !HAS_INITIALIZED.load(Relaxed) {
        initialize();
    }
    unsafe { SHARED.load(Relaxed).as_ref() }
}

/// The shim's entry in `LD_PRELOAD`, while the supervisor runs.
pub(crate) fn get_path() -> Option<&'static CStr> {
    let is_attached = get_shared()?.detached_at_ns.load(SeqCst) == 0;
    is_attached.then(|| unsafe { CStr::from_ptr(PATH.load(Relaxed)) })
}

extern "C" fn initialize() {
    if HAS_INITIALIZED.swap(true, SeqCst) {
        return;
    }
    let errno = sys::get_errno();
    if let Some(shared) = unsafe { map_shared() } {
        // The threads and timers of the program that called `exec` are gone.
        let pid = sys::getpid();
        for slot in shared.get_used_slots() {
            let state = slot.state.load(SeqCst);
            let is_own = state & phase::MASK >= phase::ACTIVE && slot.pid.load(SeqCst) == pid;
            if is_own && slot.id.load(SeqCst) != INTERVAL_TIMER_KEY {
                slot.transition(state, phase::FREE);
            }
        }
        SHARED.store(ptr::from_ref(shared).cast_mut(), SeqCst);
        if shared.is_open.load(SeqCst) != 0 {
            announce_process();
            unsafe { next::__register_atfork(0, 0, announce_process, 0) };
        }
    }
    sys::fail_with(errno);
}

unsafe fn map_shared() -> Option<&'static Shared> {
    const O_RDWR_CLOEXEC: i32 = 0o2000002;
    const PROT_READ_WRITE: i32 = 3;
    const MAP_SHARED: i32 = 1;
    let mut info = [ptr::null(); 4];
    // Only glibc has the functions that the shim waits in.
    let is_supported = !sys::dlsym(0, c"gnu_get_libc_version".as_ptr()).is_null();
    if !is_supported || sys::dladdr((&raw const SHARED).cast(), &mut info) == 0 {
        return None;
    }
    PATH.store(info[0].cast_mut(), SeqCst);
    let fd = sys::to_result(sys::open(info[0], O_RDWR_CLOEXEC)).ok()?;
    let address = sys::mmap(0, size_of::<Shared>(), PROT_READ_WRITE, MAP_SHARED, fd, SHARED_OFFSET);
    sys::close(fd);
    (address as isize != -1).then(|| &*address.cast())
}

extern "C" fn announce_process() {
    const PR_SET_PTRACER: i32 = 0x59616d61;
    let Some(shared) = get_shared() else { return };
    // Yama lets only ancestors, and the process named here, read `/proc/PID/syscall`.
    unsafe { sys::prctl(PR_SET_PTRACER, i64::from(shared.supervisor_pid.load(SeqCst)), 0, 0, 0) };
    publish(shared, kind::STARTED, 0, NEVER, 0);
}

/// Fills in a free slot, if there is one, and notifies the supervisor.
pub(crate) fn publish(
    shared: &Shared,
    kind: u32,
    id: i64,
    deadline_ns: i64,
    length_ns: i64,
) -> Option<&Slot> {
    let (limit, slot) = (1..).zip(&shared.slots).find(|(_, slot)| {
        let state = slot.state.load(Relaxed);
        state & phase::MASK == phase::FREE && slot.transition(state, phase::CLAIMED)
    })?;
    shared.slot_limit.fetch_max(limit, SeqCst);
    slot.kind.store(kind, Relaxed);
    slot.pid.store(sys::getpid(), Relaxed);
    slot.id.store(id, Relaxed);
    slot.deadline_ns.store(deadline_ns, Relaxed);
    slot.length_ns.store(length_ns, Relaxed);
    slot.transition(slot.state.load(SeqCst), phase::ACTIVE);
    if shared.notification.swap(notification::PENDING, SeqCst) == notification::AWAITED {
        const FUTEX_WAKE: i64 = 1;
        let arguments = [shared.notification.as_ptr() as i64, FUTEX_WAKE, 1, 0, 0, 0];
        let _ = unsafe { sys::call_kernel(SYS_FUTEX, arguments) };
    }
    Some(slot)
}
