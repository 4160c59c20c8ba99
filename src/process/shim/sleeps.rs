//! Sleeping, and waiting for a signal.

use core::ffi::{c_int, c_uint};
use core::ptr;

use crate::layout::kind;
use crate::sys::{self, CLOCK_MONOTONIC, EAGAIN, ETIMEDOUT, Pointer, SignalSet, TIMER_ABSTIME};
use crate::sys::{Timespec, declare_next};
use crate::wait::{Deadline, Form, remove_wake_signal};

declare_next! {
    fn clock_nanosleep(clock: c_int, flags: c_int, time: *const Timespec, rest: *mut Timespec);
    fn sigtimedwait(set: &SignalSet, info: Pointer, timeout: *const Timespec);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_nanosleep(
    clock: c_int,
    flags: c_int,
    time: *const Timespec,
    rest: *mut Timespec,
) -> c_int {
    let is_absolute = flags & TIMER_ABSTIME != 0;
    let deadline = Deadline::at(clock, time)
        .and_then(|absolute| if is_absolute { Some(absolute) } else { Deadline::after(time) });
    let Some(deadline) = deadline else { return next::clock_nanosleep(clock, flags, time, rest) };
    let result =
        deadline.wait(kind::SLEEP, Form::Relative, |timeout| {
            match next::clock_nanosleep(CLOCK_MONOTONIC, 0, timeout, ptr::null_mut()) {
                0 => Err(ETIMEDOUT),
                errno => Err(errno),
            }
        });
    let Some(errno) = result.err().filter(|errno| *errno != ETIMEDOUT) else { return 0 };
    if !is_absolute && let Some(rest) = rest.as_mut() {
        *rest = Timespec::from_ns(deadline.get_remaining_ns());
    }
    errno
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nanosleep(length: *const Timespec, rest: *mut Timespec) -> c_int {
    match clock_nanosleep(CLOCK_MONOTONIC, 0, length, rest) {
        0 => 0,
        errno => sys::fail_with(errno),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn usleep(microseconds: c_uint) -> c_int {
    nanosleep(&Timespec::from_ns(i64::from(microseconds) * 1000), ptr::null_mut())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sleep(seconds: c_uint) -> c_uint {
    let mut rest = Timespec::default();
    nanosleep(&Timespec { seconds: seconds.into(), nanoseconds: 0 }, &mut rest);
    rest.seconds as c_uint
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigtimedwait(
    set: &SignalSet,
    info: Pointer,
    length: *const Timespec,
) -> c_int {
    let Some(deadline) = Deadline::after(length) else {
        return next::sigtimedwait(set, info, length);
    };
    let set = remove_wake_signal(set);
    let result = deadline.wait(kind::WAIT, Form::Relative, |timeout| {
        sys::to_result(next::sigtimedwait(&set, info, timeout))
            .map_err(|errno| if errno == EAGAIN { ETIMEDOUT } else { errno })
    });
    result.unwrap_or_else(|errno| sys::fail_with(if errno == ETIMEDOUT { EAGAIN } else { errno }))
}
