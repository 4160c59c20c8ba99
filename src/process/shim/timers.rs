//! Timers. Those that only raise SIGALRM are virtual. The kernel runs the others in real time, and
//! the supervisor is told of them so that it does not jump past them.

use core::ffi::{c_int, c_uint};
use core::sync::atomic::Ordering::SeqCst;

use crate::attach::{INTERVAL_TIMER_KEY, get_shared, publish};
use crate::clocks::{get_origin_ns, read_elapsed_ns};
use crate::layout::{NEVER, Shared, Slot, kind, phase};
use crate::sys::{self, Pointer, TIMER_ABSTIME, Timespec, Timeval, declare_next};
use crate::wait::{Deadline, infer_clock};

const ITIMER_REAL: c_int = 0;

/// A timer's period, and the time until it next expires.
type Setting = [Timespec; 2];

declare_next! {
    fn setitimer(which: c_int, new: *const [Timeval; 2], old: *mut [Timeval; 2]);
    fn getitimer(which: c_int, current: *mut [Timeval; 2]);
    fn timer_create(clock: c_int, event: Pointer, timer: *mut i64);
    fn timer_settime(timer: i64, flags: c_int, new: *const Setting, old: *mut Setting);
    fn timer_gettime(timer: i64, current: *mut Setting);
    fn timer_delete(timer: i64);
    fn timerfd_settime(fd: c_int, flags: c_int, new: *const Setting, old: *mut Setting);
    fn setsockopt(fd: c_int, level: c_int, name: c_int, value: Pointer, size: c_uint);
}

#[derive(Clone, Copy)]
struct Timer {
    shared: &'static Shared,
    slot: &'static Slot,
}

impl Timer {
    fn find(key: i64) -> Option<Self> {
        let (shared, pid) = (get_shared()?, sys::getpid());
        let slot = shared.get_used_slots().iter().find(|slot| {
            slot.get_phase() == phase::ACTIVE
                && matches!(slot.kind.load(SeqCst), kind::ALARM | kind::KERNEL_TIMER)
                && (slot.pid.load(SeqCst), slot.id.load(SeqCst)) == (pid, key)
        })?;
        Some(Self { shared, slot })
    }

    fn find_or_create(key: i64, kind: u32) -> Option<Self> {
        let shared = get_shared()?;
        Self::find(key)
            .or_else(|| Some(Self { shared, slot: publish(shared, kind, key, NEVER, 0)? }))
    }

    fn is_virtual(&self) -> bool {
        self.slot.kind.load(SeqCst) == kind::ALARM
    }

    fn get_setting(self) -> Setting {
        let remaining_ns = match self.slot.deadline_ns.load(SeqCst) {
            NEVER => 0,
            deadline_ns => (deadline_ns - read_elapsed_ns(self.shared)).max(1000),
        };
        [self.slot.length_ns.load(SeqCst), remaining_ns].map(Timespec::from_ns)
    }

    /// Applies `setting`, and returns it in relative form. `None` if it is invalid.
    unsafe fn set(self, flags: c_int, setting: *const Setting) -> Option<Setting> {
        let [period, value] = *setting.as_ref()?;
        let deadline = match flags & TIMER_ABSTIME {
            0 => Deadline::after(&value)?,
            _ => Deadline::at(infer_clock(&value), &value)?,
        };
        let is_armed = value.to_ns()? > 0;
        self.slot.length_ns.store(period.to_ns()?, SeqCst);
        self.slot.deadline_ns.store(if is_armed { deadline.at_ns } else { NEVER }, SeqCst);
        Some([period, if is_armed { Timespec::from_ns(deadline.length_ns.max(1)) } else { value }])
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn setitimer(
    which: c_int,
    new: *const [Timeval; 2],
    old: *mut [Timeval; 2],
) -> c_int {
    if which == ITIMER_REAL
        && let Some(timer) = Timer::find_or_create(INTERVAL_TIMER_KEY, kind::ALARM)
        && let Some(new) = new.as_ref().map(|new| new.map(Timeval::to_timespec))
        && (old.is_null() || getitimer(which, old) == 0)
        && timer.set(0, &new).is_some()
    {
        return 0;
    }
    next::setitimer(which, new, old)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getitimer(which: c_int, current: *mut [Timeval; 2]) -> c_int {
    let Some(timer) = Timer::find(INTERVAL_TIMER_KEY).filter(|_| which == ITIMER_REAL) else {
        return next::getitimer(which, current);
    };
    *current = timer.get_setting().map(|time| Timeval::from_ns(time.to_ns().unwrap_or_default()));
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn alarm(seconds: c_uint) -> c_uint {
    let mut old = [Timeval::default(); 2];
    let new = [Timeval::default(), Timeval { seconds: seconds.into(), microseconds: 0 }];
    setitimer(ITIMER_REAL, &new, &mut old);
    old[1].seconds as c_uint + c_uint::from(old[1].microseconds > 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timer_create(clock: c_int, event: Pointer, timer: &mut i64) -> c_int {
    // The older version of the function writes only four bytes.
    *timer = 0;
    let result = next::timer_create(clock, event, timer);
    if result == 0 && get_shared().and_then(|shared| get_origin_ns(shared, clock)).is_some() {
        let kind = if event.is_null() { kind::ALARM } else { kind::KERNEL_TIMER };
        Timer::find_or_create(*timer, kind);
    }
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timer_settime(
    key: i64,
    flags: c_int,
    new: *const Setting,
    old: *mut Setting,
) -> c_int {
    let Some(timer) = Timer::find(key) else { return next::timer_settime(key, flags, new, old) };
    let previous = timer.get_setting();
    match timer.set(flags, new) {
        None => next::timer_settime(key, flags, new, old),
        Some(relative) if !timer.is_virtual() => next::timer_settime(key, 0, &relative, old),
        Some(_) if old.is_null() => 0,
        Some(_) => {
            *old = previous;
            0
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timer_gettime(key: i64, current: *mut Setting) -> c_int {
    let Some(timer) = Timer::find(key).filter(Timer::is_virtual) else {
        return next::timer_gettime(key, current);
    };
    *current = timer.get_setting();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timer_delete(key: i64) -> c_int {
    if let Some(timer) = Timer::find(key) {
        timer.slot.free();
    }
    next::timer_delete(key)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timerfd_settime(
    fd: c_int,
    flags: c_int,
    new: *const Setting,
    old: *mut Setting,
) -> c_int {
    // No POSIX timer has a key in this range.
    let key = i64::MAX - i64::from(fd.max(0));
    match Timer::find_or_create(key, kind::KERNEL_TIMER).and_then(|timer| timer.set(flags, new)) {
        Some(relative) => next::timerfd_settime(fd, 0, &relative, old),
        None => next::timerfd_settime(fd, flags, new, old),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn setsockopt(
    fd: c_int,
    level: c_int,
    name: c_int,
    value: Pointer,
    size: c_uint,
) -> c_int {
    const SOL_SOCKET: c_int = 1;
    const SO_RCVTIMEO: c_int = 20;
    const SO_SNDTIMEO: c_int = 21;
    let result = next::setsockopt(fd, level, name, value, size);
    if matches!((result, level, name), (0, SOL_SOCKET, SO_RCVTIMEO | SO_SNDTIMEO))
        && value.cast::<[i64; 2]>().read_unaligned() != [0; 2]
        && let Some(shared) = get_shared()
    {
        publish(shared, kind::SOCKET_TIMEOUT, 0, NEVER, 0);
    }
    result
}
