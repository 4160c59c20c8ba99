//! The one way to wait: publish the deadline, and block in the real function until it returns or
//! the supervisor interrupts it.

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::Ordering::SeqCst;

use crate::attach::{get_shared, publish};
use crate::clocks::{get_origin_ns, read_elapsed_ns};
use crate::layout::{Shared, WAKE_SIGNAL, kind, phase};
use crate::sys::{self, EINTR, ETIMEDOUT, NS_PER_SECOND, SignalAction, SignalSet, Timespec};

/// The real time after which a blocked thread checks that the supervisor still exists.
const LIVENESS_INTERVAL_NS: i64 = 10 * NS_PER_SECOND;
pub(crate) const WAKE_SIGNAL_BIT: u64 = 1 << (WAKE_SIGNAL - 1);

/// The form in which a function takes its timeout.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Relative,
    /// On the real monotonic clock.
    Absolute,
}

#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    pub(crate) shared: &'static Shared,
    /// In elapsed virtual time.
    pub(crate) at_ns: i64,
    pub(crate) length_ns: i64,
}

impl Deadline {
    /// `None` if the real function must handle the timeout: it is absent or invalid.
    pub(crate) unsafe fn after(length: *const Timespec) -> Option<Self> {
        let (shared, length_ns) = (get_shared()?, length.as_ref()?.to_ns()?);
        Some(Self { shared, at_ns: read_elapsed_ns(shared).saturating_add(length_ns), length_ns })
    }

    /// Like [`after`](Self::after), and also `None` if `clock` stays real.
    pub(crate) unsafe fn at(clock: c_int, time: *const Timespec) -> Option<Self> {
        let shared = get_shared()?;
        let at_ns = time.as_ref()?.to_ns()? - get_origin_ns(shared, clock)?;
        Some(Self { shared, at_ns, length_ns: at_ns - read_elapsed_ns(shared) })
    }

    pub(crate) fn get_remaining_ns(self) -> i64 {
        (self.at_ns - read_elapsed_ns(self.shared)).max(0)
    }

    /// Calls `block` with a real timeout until it gives a result, or the deadline has passed.
    ///
    /// Both `block` and this function report a timeout as `Err(ETIMEDOUT)`.
    pub(crate) unsafe fn wait(
        self,
        kind: u32,
        form: Form,
        mut block: impl FnMut(*const Timespec) -> Result<c_int, c_int>,
    ) -> Result<c_int, c_int> {
        let to_timeout = |length_ns: i64| match form {
            Form::Relative => Timespec::from_ns(length_ns),
            Form::Absolute => Timespec::from_ns(sys::read_real_ns().saturating_add(length_ns)),
        };
        if self.length_ns <= 0 {
            return block(&Timespec::default());
        }
        let shared = self.shared;
        let is_attached = || shared.detached_at_ns.load(SeqCst) == 0;
        while is_attached() {
            let tid = sys::call_kernel(sys::SYS_GETTID, [0; 6]).unwrap_or_default();
            let was_blocked = enable_wake_signal();
            let slot = publish(shared, kind, tid, self.at_ns, self.length_ns);
            let outcome = slot.map(|slot| {
                let timeout = to_timeout(LIVENESS_INTERVAL_NS);
                slot.set_timeout(timeout.seconds, timeout.nanoseconds);
                let is_active = || slot.get_phase() == phase::ACTIVE && is_attached();
                let result = match is_active() {
                    true => block(slot.timeout.as_ptr().cast()),
                    false => Err(ETIMEDOUT),
                };
                let has_ended = !is_active();
                slot.free();
                (result, has_ended)
            });
            if was_blocked {
                change_wake_signal_mask(SIG_BLOCK);
            }
            match outcome {
                // With no free slot the wait is real, which the supervisor detects.
                None => break,
                Some((Err(EINTR | ETIMEDOUT), true)) if is_attached() => return Err(ETIMEDOUT),
                Some((Err(ETIMEDOUT), _) | (Err(EINTR), true)) => detach_if_orphaned(shared),
                Some((result, _)) => return result,
            }
            // A notification may have been missed, so the caller must test its condition again.
            if kind == kind::CONDITION {
                return Ok(0);
            }
        }
        block(&to_timeout(self.get_remaining_ns()))
    }
}

unsafe fn detach_if_orphaned(shared: &Shared) {
    const ESRCH: c_int = 3;
    if sys::to_result(sys::kill(shared.supervisor_pid.load(SeqCst), 0)) == Err(ESRCH) {
        let _ = shared.detached_at_ns.compare_exchange(0, sys::read_real_ns(), SeqCst, SeqCst);
    }
}

const SIG_BLOCK: c_int = 0;
const SIG_UNBLOCK: c_int = 1;

/// Makes the wake signal interrupt this thread. Returns whether the thread had blocked it.
unsafe fn enable_wake_signal() -> bool {
    const SIG_IGN: usize = 1;
    const SA_RESTART_ONSTACK: c_int = 0x1800_0000;
    extern "C" fn ignore_signal(_: c_int) {}
    // Programs reset their handlers at any time. A handler of their own interrupts the wait too.
    let mut action = SignalAction::default();
    sys::sigaction(WAKE_SIGNAL, ptr::null(), &mut action);
    if action.handler <= SIG_IGN {
        let handler = ignore_signal as *const () as usize;
        let action = SignalAction { handler, flags: SA_RESTART_ONSTACK, ..Default::default() };
        sys::sigaction(WAKE_SIGNAL, &action, ptr::null_mut());
    }
    change_wake_signal_mask(SIG_UNBLOCK)
}

/// Returns whether the signal was blocked before.
unsafe fn change_wake_signal_mask(how: c_int) -> bool {
    let (mut set, mut old) = (SignalSet::default(), SignalSet::default());
    set[0] = WAKE_SIGNAL_BIT;
    sys::pthread_sigmask(how, &set, &mut old);
    old[0] & WAKE_SIGNAL_BIT != 0
}

/// A copy of `set` without the wake signal.
pub(crate) fn remove_wake_signal(set: &SignalSet) -> SignalSet {
    let mut copy = SignalSet::default();
    copy[0] = set[0] & !WAKE_SIGNAL_BIT;
    copy
}

/// The clock of an absolute `time`, for objects that do not reveal theirs. The virtual monotonic
/// clock is decades behind the wall clock, so the magnitude tells.
pub(crate) unsafe fn infer_clock(time: *const Timespec) -> c_int {
    const EARLIEST_WALL_SECONDS: i64 = 1_600_000_000;
    match time.as_ref() {
        Some(time) if time.seconds < EARLIEST_WALL_SECONDS => sys::CLOCK_MONOTONIC,
        _ => sys::CLOCK_REALTIME,
    }
}
