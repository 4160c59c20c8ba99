//! Timed waits on condition variables, locks, semaphores, threads and futexes.

use core::ffi::c_int;

use crate::attach::get_shared;
use crate::clocks::clock_gettime;
use crate::layout::kind;
use crate::sys::{self, CLOCK_MONOTONIC, CLOCK_REALTIME, Pointer, Timespec, declare_next};
use crate::wait::{Deadline, Form, infer_clock};

type Time = *const Timespec;

declare_next! {
    fn pthread_cond_clockwait(condition: Pointer, mutex: Pointer, clock: c_int, time: Time);
    fn pthread_mutex_clocklock(mutex: Pointer, clock: c_int, time: Time);
    fn pthread_rwlock_clockrdlock(lock: Pointer, clock: c_int, time: Time);
    fn pthread_rwlock_clockwrlock(lock: Pointer, clock: c_int, time: Time);
    fn pthread_clockjoin_np(thread: Pointer, result: Pointer, clock: c_int, time: Time);
    fn sem_clockwait(semaphore: Pointer, clock: c_int, time: Time);
    fn pthread_cond_timedwait(condition: Pointer, mutex: Pointer, time: Time);
    fn pthread_mutex_timedlock(mutex: Pointer, time: Time);
    fn pthread_rwlock_timedrdlock(lock: Pointer, time: Time);
    fn pthread_rwlock_timedwrlock(lock: Pointer, time: Time);
    fn pthread_timedjoin_np(thread: Pointer, result: Pointer, time: Time);
    fn sem_timedwait(semaphore: Pointer, time: Time);
}

/// Defines the pthread function `$with_clock`, and `$timed`, which has no clock parameter.
macro_rules! define_timed_wait {
    ($with_clock:ident, $timed:ident, ($($argument:ident),*), $kind:expr, $get_clock:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $with_clock($($argument: Pointer,)* clock: c_int, time: Time) -> c_int {
            let Some(deadline) = Deadline::at(clock, time) else {
                return next::$with_clock($($argument,)* clock, time);
            };
            let block = |timeout| match next::$with_clock($($argument,)* CLOCK_MONOTONIC, timeout) {
                0 => Ok(0),
                errno => Err(errno),
            };
            deadline.wait($kind, Form::Absolute, block).unwrap_or_else(|errno| errno)
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $timed($($argument: Pointer,)* time: Time) -> c_int {
            match get_shared() {
                Some(_) => $with_clock($($argument,)* $get_clock(time), time),
                None => next::$timed($($argument,)* time),
            }
        }
    };
    ($with_clock:ident, $timed:ident, $arguments:tt) => {
        define_timed_wait!($with_clock, $timed, $arguments, kind::WAIT, |_| CLOCK_REALTIME);
    };
}

define_timed_wait!(pthread_mutex_clocklock, pthread_mutex_timedlock, (mutex));
define_timed_wait!(pthread_rwlock_clockrdlock, pthread_rwlock_timedrdlock, (lock));
define_timed_wait!(pthread_rwlock_clockwrlock, pthread_rwlock_timedwrlock, (lock));
define_timed_wait!(pthread_clockjoin_np, pthread_timedjoin_np, (thread, result));
define_timed_wait!(
    pthread_cond_clockwait,
    pthread_cond_timedwait,
    (condition, mutex),
    kind::CONDITION,
    infer_clock
);

#[unsafe(no_mangle)]
unsafe extern "C" fn sem_clockwait(semaphore: Pointer, clock: c_int, time: Time) -> c_int {
    let Some(deadline) = Deadline::at(clock, time) else {
        return next::sem_clockwait(semaphore, clock, time);
    };
    let block = |timeout| sys::to_result(next::sem_clockwait(semaphore, CLOCK_MONOTONIC, timeout));
    deadline.wait(kind::WAIT, Form::Absolute, block).unwrap_or_else(sys::fail_with)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sem_timedwait(semaphore: Pointer, time: Time) -> c_int {
    match get_shared() {
        Some(_) => sem_clockwait(semaphore, CLOCK_REALTIME, time),
        None => next::sem_timedwait(semaphore, time),
    }
}

/// Rust's and C++'s standard libraries wait on futexes through this function. It is variadic in C,
/// which on the supported targets passes integers in the same registers.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(number: i64, a: i64, b: i64, c: i64, d: i64, e: i64, f: i64) -> i64 {
    const FUTEX_WAIT: i64 = 0;
    const FUTEX_WAIT_BITSET: i64 = 9;
    const FUTEX_CLOCK_REALTIME: i64 = 256;
    const FUTEX_OPERATION_MASK: i64 = 127;
    let timed_wait = match (number, b & FUTEX_OPERATION_MASK) {
        (sys::SYS_CLOCK_GETTIME, _) => return clock_gettime(a as c_int, b as *mut _).into(),
        (sys::SYS_FUTEX, FUTEX_WAIT) => Deadline::after(d as Time).zip(Some(Form::Relative)),
        (sys::SYS_FUTEX, FUTEX_WAIT_BITSET) => {
            let clock =
                if b & FUTEX_CLOCK_REALTIME == 0 { CLOCK_MONOTONIC } else { CLOCK_REALTIME };
            Deadline::at(clock, d as Time).zip(Some(Form::Absolute))
        }
        _ => None,
    };
    let result = match timed_wait {
        None => sys::call_kernel(number, [a, b, c, d, e, f]),
        Some((deadline, form)) => {
            let block = |timeout: Time| {
                let arguments = [a, b & !FUTEX_CLOCK_REALTIME, c, timeout as i64, e, f];
                sys::call_kernel(number, arguments).map(|_| 0)
            };
            deadline.wait(kind::WAIT, form, block).map(i64::from)
        }
    };
    result.unwrap_or_else(|errno| sys::fail_with(errno).into())
}
