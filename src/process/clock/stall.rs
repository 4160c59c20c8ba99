//! Keeps a computation that waits for time itself from running forever.
//!
//! Time stands still while the tree computes. A stall is one such period. If it looks like a loop
//! on the clock, or is very long, time passes again, but no faster than the tree uses CPU time. So a
//! timeout still fires no earlier than on a real machine that is otherwise idle.

use std::time::{Duration, Instant};

pub(super) const SAMPLE_INTERVAL: Duration = Duration::from_millis(10);
/// A tree that reads the clock at least once in this much CPU time may be spinning on it.
const SPIN_READ_INTERVAL: Duration = Duration::from_micros(20);
/// It is spinning once it has kept that rate for this many reads.
const SPIN_READ_COUNT: u64 = 200_000;
/// The CPU time after which any stall lets time pass.
const CPU_LIMIT: Duration = Duration::from_secs(10);
/// The CPU time after which a call's latency passes, since a thread may be spinning on its reply.
const REPLY_CPU_LIMIT: Duration = Duration::from_millis(500);

pub(super) struct Stall {
    sampled_at: Instant,
    /// The tree's CPU time and count of clock reads at the last sample.
    previous: Option<(Duration, u64)>,
    cpu_time: Duration,
    reply_cpu_time: Duration,
    spin_read_count: u64,
}

impl Stall {
    pub(super) fn new() -> Self {
        let (cpu_time, reply_cpu_time) = Default::default();
        Self {
            sampled_at: Instant::now(),
            previous: None,
            cpu_time,
            reply_cpu_time,
            spin_read_count: 0,
        }
    }

    pub(super) fn is_sample_due(&self) -> bool {
        self.sampled_at.elapsed() >= SAMPLE_INTERVAL * if self.is_passing() { 1 } else { 5 }
    }

    fn is_passing(&self) -> bool {
        self.spin_read_count >= SPIN_READ_COUNT
            || self.cpu_time >= CPU_LIMIT
            || self.reply_cpu_time >= REPLY_CPU_LIMIT
    }

    /// Takes the tree's running totals, and returns how much time passes.
    pub(super) fn add_sample(
        &mut self,
        cpu_time: Duration,
        read_count: u64,
        has_held_call: bool,
    ) -> Duration {
        let real_time = std::mem::replace(&mut self.sampled_at, Instant::now()).elapsed();
        let (previous_cpu_time, previous_count) =
            *self.previous.get_or_insert((cpu_time, read_count));
        // CPU time is counted in ticks, so a sample may see none.
        if cpu_time == previous_cpu_time {
            return Duration::ZERO;
        }
        self.previous = Some((cpu_time, read_count));
        let cpu_time = cpu_time.saturating_sub(previous_cpu_time);
        let read_count = read_count.saturating_sub(previous_count);
        let is_dense =
            u128::from(read_count) * SPIN_READ_INTERVAL.as_nanos() >= cpu_time.as_nanos();
        self.spin_read_count = if is_dense { self.spin_read_count + read_count } else { 0 };
        self.cpu_time += cpu_time;
        self.reply_cpu_time =
            if has_held_call { self.reply_cpu_time + cpu_time } else { Duration::ZERO };
        if self.is_passing() { cpu_time.min(real_time) } else { Duration::ZERO }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time that passes in `sample_count` samples of 100 ms of CPU time, on a loaded machine.
    fn measure(sample_count: u32, reads_per_sample: u64, has_held_call: bool) -> Duration {
        let mut stall = Stall::new();
        let add_sample = |index: u32| {
            stall.sampled_at -= Duration::from_secs(1);
            let read_count = reads_per_sample * u64::from(index);
            stall.add_sample(Duration::from_millis(100) * index, read_count, has_held_call)
        };
        (0..=sample_count).map(add_sample).sum()
    }

    #[test]
    fn time_stands_still_for_a_computation_that_sometimes_reads_the_clock() {
        assert_eq!(measure(99, 4000, false), Duration::ZERO);
    }

    #[test]
    fn time_passes_no_faster_than_cpu_time_once_a_limit_is_reached() {
        assert_eq!(measure(10, 1_000_000, false), Duration::from_secs(1));
        assert_eq!(measure(109, 0, false), Duration::from_secs(1));
        assert_eq!(measure(14, 0, true), Duration::from_secs(1));
    }
}
