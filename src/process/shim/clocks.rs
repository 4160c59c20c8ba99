//! Reading the time.

use core::ffi::c_int;
use core::sync::atomic::Ordering::SeqCst;

use crate::attach::get_shared;
use crate::layout::{NS_PER_MS, READ_BITS, READ_MASK, Shared};
use crate::sys::{self, CLOCK_REALTIME, NS_PER_SECOND, Pointer, Timespec, Timeval};

/// The monotonic time at which elapsed time is 0.
const MONOTONIC_ORIGIN_NS: i64 = 100_000 * NS_PER_SECOND;
/// The first reads in a millisecond are a microsecond apart, and later ones a nanosecond, so that a
/// measured duration is not zero. They never add up to the next millisecond.
const COARSE_READ_COUNT: i64 = 750;

/// The virtual time since the clock started.
pub(crate) fn read_elapsed_ns(shared: &Shared) -> i64 {
    let mut clock = shared.clock.load(SeqCst);
    if clock & READ_MASK < READ_MASK / 2 {
        clock = shared.clock.fetch_add(1, SeqCst) + 1;
    }
    let read_count = (clock & READ_MASK) as i64;
    let fraction_ns = (read_count.min(COARSE_READ_COUNT) * 999 + read_count).min(NS_PER_MS - 1);
    let detached_ns = match shared.detached_at_ns.load(SeqCst) {
        0 => 0,
        detached_at_ns => sys::read_real_ns() - detached_at_ns,
    };
    (clock >> READ_BITS) as i64 * NS_PER_MS + fraction_ns + detached_ns
}

/// What `clock` shows at elapsed time 0. `None` for a clock that stays real, such as CPU time.
pub(crate) fn get_origin_ns(shared: &Shared, clock: c_int) -> Option<i64> {
    match clock {
        // REALTIME, REALTIME_COARSE, TAI
        0 | 5 | 11 => Some(shared.wall_offset_ms.load(SeqCst) * NS_PER_MS),
        // MONOTONIC, MONOTONIC_RAW, MONOTONIC_COARSE, BOOTTIME
        1 | 4 | 6 | 7 => Some(MONOTONIC_ORIGIN_NS),
        _ => None,
    }
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn clock_gettime(clock: c_int, time: *mut Timespec) -> c_int {
    if let Some(shared) = get_shared()
        && let Some(origin_ns) = get_origin_ns(shared, clock)
        && !time.is_null()
    {
        *time = Timespec::from_ns(origin_ns + read_elapsed_ns(shared));
        return 0;
    }
    sys::call_kernel(sys::SYS_CLOCK_GETTIME, [clock.into(), time as i64, 0, 0, 0, 0])
        .map_or_else(sys::fail_with, |_| 0)
}

fn read_wall_time() -> Timespec {
    let mut time = Timespec::default();
    unsafe { clock_gettime(CLOCK_REALTIME, &mut time) };
    time
}

#[unsafe(no_mangle)]
unsafe extern "C" fn gettimeofday(time: Option<&mut Timeval>, zone: Pointer) -> c_int {
    let Timespec { seconds, nanoseconds } = read_wall_time();
    if let Some(time) = time {
        *time = Timeval { seconds, microseconds: nanoseconds / 1000 };
    }
    if let Some(zone) = zone.cast::<[c_int; 2]>().as_mut() {
        *zone = [0; 2];
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn time(output: Option<&mut i64>) -> i64 {
    let seconds = read_wall_time().seconds;
    if let Some(output) = output {
        *output = seconds;
    }
    seconds
}

#[unsafe(no_mangle)]
extern "C" fn timespec_get(time: &mut Timespec, base: c_int) -> c_int {
    const TIME_UTC: c_int = 1;
    if base != TIME_UTC {
        return 0;
    }
    *time = read_wall_time();
    base
}
