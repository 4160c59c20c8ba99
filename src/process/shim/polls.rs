//! Waiting for file descriptors.

use core::ffi::c_int;
use core::ptr;

use crate::layout::{NS_PER_MS, kind};
use crate::sys::{self, EINTR, ETIMEDOUT, Pointer, SignalSet, Timespec, Timeval, declare_next};
use crate::wait::{Deadline, Form, remove_wake_signal};

type Mask = *const SignalSet;
type Timeout = *const Timespec;

declare_next! {
    fn ppoll(fds: Pointer, count: usize, timeout: Timeout, mask: Mask);
    fn pselect(count: c_int, read: Pointer, write: Pointer, error: Pointer, timeout: Timeout, mask: Mask);
    fn epoll_pwait(fd: c_int, events: Pointer, count: c_int, timeout_ms: c_int, mask: Mask);
    fn epoll_pwait2(fd: c_int, events: Pointer, count: c_int, timeout: Timeout, mask: Mask);
}

/// Runs `poll`, which returns the number of ready descriptors, with a virtual `timeout`.
unsafe fn wait_for_descriptors(
    timeout: Timeout,
    mask: Mask,
    mut poll: impl FnMut(Timeout, Mask) -> c_int,
) -> c_int {
    let Some(deadline) = Deadline::after(timeout).filter(|deadline| deadline.length_ns > 0) else {
        return poll(timeout, mask);
    };
    // A descriptor that is ready already needs no slot, and must not wake the supervisor.
    let ready_count = poll(&Timespec::default(), mask);
    if ready_count != 0 {
        return ready_count;
    }
    let mask = mask.as_ref().map(remove_wake_signal);
    let mask = mask.as_ref().map_or(ptr::null(), ptr::from_ref);
    let result = deadline.wait(kind::WAIT, Form::Relative, |timeout| match poll(timeout, mask) {
        0 => Err(ETIMEDOUT),
        ready_count => sys::to_result(ready_count),
    });
    match result {
        // Only a call that returns normally clears the caller's results.
        Err(ETIMEDOUT) => loop {
            match sys::to_result(poll(&Timespec::default(), mask)) {
                Err(EINTR) => {}
                result => return result.unwrap_or(-1),
            }
        },
        result => result.unwrap_or_else(sys::fail_with),
    }
}

/// Calls `function` with a timeout of `timeout_ms`, or with none if that is negative.
fn with_timeout_ms(timeout_ms: c_int, function: impl FnOnce(Timeout) -> c_int) -> c_int {
    let timeout = Timespec::from_ns(i64::from(timeout_ms) * NS_PER_MS);
    function(if timeout_ms < 0 { ptr::null() } else { &timeout })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ppoll(fds: Pointer, count: usize, timeout: Timeout, mask: Mask) -> c_int {
    wait_for_descriptors(timeout, mask, |timeout, mask| next::ppoll(fds, count, timeout, mask))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn poll(fds: Pointer, count: usize, timeout_ms: c_int) -> c_int {
    with_timeout_ms(timeout_ms, |timeout| ppoll(fds, count, timeout, ptr::null()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __poll_chk(fds: Pointer, count: usize, timeout_ms: c_int) -> c_int {
    poll(fds, count, timeout_ms)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __ppoll_chk(
    fds: Pointer,
    count: usize,
    timeout: Timeout,
    mask: Mask,
) -> c_int {
    ppoll(fds, count, timeout, mask)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pselect(
    count: c_int,
    read: Pointer,
    write: Pointer,
    error: Pointer,
    timeout: Timeout,
    mask: Mask,
) -> c_int {
    const FD_SET_SIZE: usize = 128;
    // Each call overwrites the sets, so they are restored before the next.
    let size = usize::try_from(count).map_or(usize::MAX, |count| count.div_ceil(8));
    if size > FD_SET_SIZE {
        return next::pselect(count, read, write, error, timeout, mask);
    }
    let mut sets = [read, write, error].map(|set| (set.cast::<u8>(), [0; FD_SET_SIZE]));
    for (set, copy) in sets.iter_mut().filter(|(set, _)| !set.is_null()) {
        set.copy_to(copy.as_mut_ptr(), size);
    }
    wait_for_descriptors(timeout, mask, |timeout, mask| {
        for (set, copy) in sets.iter().filter(|(set, _)| !set.is_null()) {
            set.copy_from(copy.as_ptr(), size);
        }
        next::pselect(count, read, write, error, timeout, mask)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn select(
    count: c_int,
    read: Pointer,
    write: Pointer,
    error: Pointer,
    timeout: Option<&mut Timeval>,
) -> c_int {
    let Some(timeout) = timeout else {
        return next::pselect(count, read, write, error, ptr::null(), ptr::null());
    };
    let length = timeout.to_timespec();
    let deadline = Deadline::after(&length);
    let result = pselect(count, read, write, error, &length, ptr::null());
    if let Some(deadline) = deadline {
        *timeout = Timeval::from_ns(deadline.get_remaining_ns());
    }
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn epoll_pwait2(
    fd: c_int,
    events: Pointer,
    count: c_int,
    timeout: Timeout,
    mask: Mask,
) -> c_int {
    wait_for_descriptors(timeout, mask, |timeout, mask| {
        next::epoll_pwait2(fd, events, count, timeout, mask)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn epoll_pwait(
    fd: c_int,
    events: Pointer,
    count: c_int,
    timeout_ms: c_int,
    mask: Mask,
) -> c_int {
    let poll = |timeout: Timeout, mask| {
        let timeout_ns = timeout.as_ref().and_then(|timeout| timeout.to_ns());
        let timeout_ms = timeout_ns.map_or(-1, |ns| ((ns + NS_PER_MS - 1) / NS_PER_MS) as c_int);
        next::epoll_pwait(fd, events, count, timeout_ms, mask)
    };
    with_timeout_ms(timeout_ms, |timeout| wait_for_descriptors(timeout, mask, poll))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn epoll_wait(
    fd: c_int,
    events: Pointer,
    count: c_int,
    timeout_ms: c_int,
) -> c_int {
    epoll_pwait(fd, events, count, timeout_ms, ptr::null())
}
