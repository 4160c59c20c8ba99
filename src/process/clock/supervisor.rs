//! Decides when the clock moves, and which wait ends.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::descriptors::{Descriptors, Obstacle};
use super::layout::{READ_BITS, READ_MASK};
use super::memory::SharedMemory;
use super::procfs::describe_process;
use super::runtimes::WaitClass;
use super::stall::Stall;
use super::tree::Tree;
use super::waits::{Wait, read_waits};
use crate::process::timeline::{Timeline, TimelineStatus};

/// Later deadlines mean "forever". It also keeps the clock within its bits.
const HORIZON_MS: u64 = 10 * 365 * 24 * 3600 * 1000;
/// Jumps to replies that end no wait skip the costly check of descriptors, up to this much in all.
const UNCHECKED_LIMIT_MS: u64 = 100;
/// The real time between two rounds of ending overdue housekeeping waits.
const HOUSEKEEPING_INTERVAL: Duration = Duration::from_millis(100);
/// After this many backoffs with nothing else running, the thread is polling for something later.
const BACKOFF_LIMIT: u32 = 200;
/// The most time that passes between two snapshots if the tree ran in between.
const ACTIVE_INTERVAL_LIMIT: Duration = Duration::from_millis(2);
/// How long time passes at the real rate before the user is told why.
const NOTICE_DELAY: Duration = Duration::from_secs(10);

/// What a step found, which decides how soon the next one is due.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    /// It ended a wait, or let the server reply.
    Woke,
    /// Something runs, and a deadline or a reply is pending.
    Busy,
    /// Nothing changes for this long, unless a thread wakes or the supervisor is notified.
    Waiting(Duration),
}

pub(super) struct Supervisor {
    memory: Arc<SharedMemory>,
    timeline: Box<dyn Timeline>,
    /// Whether the program runs behind a guard. Otherwise processes join and leave at any time.
    has_guard: bool,
    pub(super) tree: Tree,
    descriptors: Descriptors,
    elapsed_ms: u64,
    /// The cluster's time at elapsed time 0.
    wall_offset_ms: i64,
    /// The clock reads in earlier milliseconds.
    read_count: u64,
    /// Real time that has passed and has not been added to the clock.
    credit: Duration,
    /// While time passes at the real rate: the last snapshot's time and the tree's CPU time.
    real_rate: Option<(Instant, u64)>,
    /// The real time that has passed while a deadline was waiting for an external wait.
    external_time: Duration,
    stall: Option<Stall>,
    unchecked_ms: u64,
    housekeeping_at: Instant,
    /// When each backoff was first seen.
    backoffs: BTreeMap<(i32, u32), Instant>,
    /// The thread of the last backoff that ended, and the count since another thread ran.
    backoff_streak: (i32, u32),
    /// Whether the clock moved the cluster at the last step.
    is_shared: bool,
    /// Whether the cluster has been told to follow polls.
    is_polling: bool,
    has_reported_polling: bool,
}

impl Supervisor {
    pub(super) fn new(
        memory: Arc<SharedMemory>,
        timeline: Box<dyn Timeline>,
        server_tid: i32,
    ) -> Self {
        let wall_offset_ms = timeline.get_status().now_ms.cast_signed();
        memory.wall_offset_ms.store(wall_offset_ms, SeqCst);
        memory.is_open.store(1, SeqCst);
        timeline.set_polling(true);
        Self {
            memory,
            timeline,
            has_guard: false,
            tree: Tree::new(server_tid),
            descriptors: Descriptors::new(),
            elapsed_ms: 0,
            wall_offset_ms,
            read_count: 0,
            credit: Duration::ZERO,
            real_rate: None,
            external_time: Duration::ZERO,
            stall: None,
            unchecked_ms: 0,
            housekeeping_at: Instant::now(),
            backoffs: BTreeMap::new(),
            backoff_streak: (0, 0),
            is_shared: false,
            is_polling: true,
            has_reported_polling: false,
        }
    }

    /// From now on, only the descendants of a guard are on the clock.
    pub(super) fn expect_guard(&mut self) {
        self.has_guard = true;
        self.memory.is_open.store(0, SeqCst);
        self.update_polling();
    }

    /// Adds the processes that have announced themselves.
    pub(super) fn admit_processes(&mut self) {
        read_waits(&self.memory, &mut self.tree);
        self.update_polling();
    }

    /// Examines the tree once, and moves the clock if it may.
    pub(super) fn step(&mut self) -> Progress {
        let memory = self.memory.clone();
        let is_blocked = self.tree.scan();
        let process_count = self.tree.processes.len();
        let waits = read_waits(&memory, &mut self.tree);
        let is_blocked = is_blocked
            && self.tree.processes.len() == process_count
            && self.tree.identify_programs(memory.inode);
        let status = self.synchronize();
        if status.is_stopped {
            return Progress::Waiting(Duration::MAX);
        }
        let pending: Vec<Wait> =
            waits.iter().copied().filter(|it| it.is_pending(&self.tree)).collect();
        let next = self.find_next(&pending, status);
        let has_backoff = self.end_runtime_waits(&pending);
        if !is_blocked || has_backoff || waits.iter().any(Wait::repeat_signal) {
            let progress = self.continue_stall(&pending, next);
            // A wait of a thread that has not been listed yet is not pending.
            let is_urgent = has_backoff
                || waits
                    .iter()
                    .any(|it| it.class == WaitClass::Program && it.get_deadline_ms() < HORIZON_MS);
            return if is_urgent { Progress::Busy } else { progress };
        }
        let obstacle = self.find_obstacle(&waits, &pending, next);
        if matches!(obstacle, Some(Obstacle::Activity)) || !self.tree.confirm() {
            return self.continue_stall(&pending, next);
        }
        self.stall = None;
        if self.update_polling() {
            return Progress::Woke;
        }
        match (next, obstacle) {
            // Once the program has ended, the run must not depend on when its caller notices.
            _ if !self.tree.has_programs() => {
                self.real_rate = None;
                Progress::Waiting(Duration::MAX)
            }
            (Some(next), None) if self.is_shared => {
                (self.real_rate, self.credit) = (None, Duration::ZERO);
                self.advance_to(next.time_ms, next.wait, true);
                Progress::Woke
            }
            (next, obstacle) => self.pass_real_time(next, obstacle),
        }
    }

    /// Keeps the wall time from falling behind the cluster's, and returns the cluster's status.
    fn synchronize(&mut self) -> TimelineStatus {
        let status = self.timeline.get_status();
        if status.now_ms > self.get_wall_ms() {
            self.follow_cluster();
        }
        self.is_shared = status.is_shared;
        status
    }

    /// Sets the wall time to the cluster's. The monotonic time stays, so that polls, a request to
    /// advance or a reset end no timeout.
    pub(super) fn follow_cluster(&mut self) {
        let now_ms = self.timeline.get_status().now_ms;
        self.wall_offset_ms = now_ms.cast_signed() - self.elapsed_ms.cast_signed();
        self.memory.wall_offset_ms.store(self.wall_offset_ms, SeqCst);
    }

    fn get_wall_ms(&self) -> u64 {
        self.elapsed_ms.saturating_add_signed(self.wall_offset_ms)
    }

    fn find_next<'a>(&self, pending: &[Wait<'a>], status: TimelineStatus) -> Option<Next<'a>> {
        let waits = pending.iter().filter(|wait| wait.class == WaitClass::Program);
        let wait = waits.min_by_key(|wait| (wait.deadline_ns, wait.tid));
        let wait = wait.map(|wait| Next { time_ms: wait.get_deadline_ms(), wait: Some(*wait) });
        let event = status.next_event_ms.map(|time_ms| Next {
            time_ms: time_ms.saturating_add_signed(-self.wall_offset_ms),
            wait: None,
        });
        // A reply comes before a timeout of the same millisecond.
        let next = event.into_iter().chain(wait).min_by_key(|next| next.time_ms);
        next.filter(|next| next.time_ms < HORIZON_MS)
    }

    fn find_obstacle(
        &mut self,
        waits: &[Wait],
        pending: &[Wait],
        next: Option<Next>,
    ) -> Option<Obstacle> {
        let length_ms = next?.time_ms.saturating_sub(self.elapsed_ms);
        if let Some(timer) = pending.iter().find(|wait| wait.is_kernel_timer()) {
            return Some(Obstacle::External(format!(
                "{} has a timer in the kernel",
                describe_process(timer.pid)
            )));
        }
        if next?.wait.is_none() && self.unchecked_ms + length_ms <= UNCHECKED_LIMIT_MS {
            self.unchecked_ms += length_ms;
            return None;
        }
        let obstacle = self.descriptors.check(&mut self.tree, waits, &*self.timeline).err();
        self.unchecked_ms = if obstacle.is_some() { UNCHECKED_LIMIT_MS } else { 0 };
        obstacle
    }

    /// Ends the backoffs and housekeeping waits that are due. Returns whether time must stand still.
    fn end_runtime_waits(&mut self, pending: &[Wait]) -> bool {
        let (now, mut has_ended_wait) = (Instant::now(), false);
        let is_housekeeping_due = now - self.housekeeping_at >= HOUSEKEEPING_INTERVAL;
        if is_housekeeping_due {
            self.housekeeping_at = now;
        }
        if self.tree.running_thread.is_some_and(|(_, tid)| tid != self.backoff_streak.0) {
            self.backoff_streak.1 = 0;
        }
        let previous = std::mem::take(&mut self.backoffs);
        for wait in pending {
            let is_due = match wait.class {
                WaitClass::Program => false,
                WaitClass::Housekeeping => {
                    is_housekeeping_due && wait.get_deadline_ms() <= self.elapsed_ms
                }
                WaitClass::Backoff => {
                    let since = previous.get(&wait.get_key()).copied().unwrap_or(now);
                    self.backoffs.insert(wait.get_key(), since);
                    let is_due = (now - since).as_nanos() as i64 >= wait.length_ns;
                    self.backoff_streak =
                        (wait.tid, self.backoff_streak.1.saturating_add(is_due.into()));
                    is_due
                }
            };
            if is_due {
                wait.expire(self.elapsed_ms);
                has_ended_wait = true;
            }
        }
        has_ended_wait || !self.backoffs.is_empty() && self.backoff_streak.1 < BACKOFF_LIMIT
    }

    /// Handles a step in which something runs.
    fn continue_stall(&mut self, pending: &[Wait], next: Option<Next>) -> Progress {
        self.real_rate = None;
        let stall = self.stall.get_or_insert_with(Stall::new);
        if stall.is_sample_due() {
            let read_count = self.read_count + (self.memory.clock.load(SeqCst) & READ_MASK);
            let is_reply_next = next.is_some_and(|next| next.wait.is_none());
            let passed = stall.add_sample(self.tree.sample_cpu_time(), read_count, is_reply_next);
            if !passed.is_zero() {
                self.advance_to(self.elapsed_ms + passed.as_millis() as u64, None, false);
                let is_due = |wait: &&Wait| wait.get_deadline_ms() <= self.elapsed_ms;
                pending.iter().filter(is_due).for_each(|wait| wait.expire(self.elapsed_ms));
            }
        }
        if next.is_some() { Progress::Busy } else { Progress::Waiting(Duration::MAX) }
    }

    /// Handles a step in which everything is blocked, but time may not jump or has nowhere to.
    fn pass_real_time(&mut self, next: Option<Next>, obstacle: Option<Obstacle>) -> Progress {
        let cpu_ns = self.tree.iter_programs().map(|(_, process)| process.cpu_ns).sum();
        let passed = match self.real_rate.replace((Instant::now(), cpu_ns)) {
            None => Duration::ZERO,
            Some((since, previous_ns)) if previous_ns == cpu_ns || !self.is_shared => {
                since.elapsed()
            }
            // The present waits may have only just begun.
            Some((since, _)) => since.elapsed().min(ACTIVE_INTERVAL_LIMIT),
        };
        if let (Some(Obstacle::External(cause)), true) = (obstacle, self.is_shared) {
            if self.external_time < NOTICE_DELAY && self.external_time + passed >= NOTICE_DELAY {
                self.timeline.report(format!("time passes at the real rate while {cause}"));
            }
            self.external_time += passed;
        }
        self.credit += passed;
        let remaining_ms =
            next.map_or(u64::MAX, |next| next.time_ms.saturating_sub(self.elapsed_ms));
        let length_ms = remaining_ms.min(self.credit.as_millis() as u64);
        self.credit -= Duration::from_millis(length_ms);
        if length_ms < remaining_ms {
            self.advance_to(self.elapsed_ms + length_ms, None, false);
            return Progress::Waiting(
                Duration::from_millis(remaining_ms - length_ms) - self.credit,
            );
        }
        // What the woken thread waits for next must not be charged with time from before.
        self.credit = self.credit.min(ACTIVE_INTERVAL_LIMIT);
        self.advance_to(self.elapsed_ms + length_ms, next.and_then(|next| next.wait), false);
        Progress::Woke
    }

    /// Moves the clock and the cluster. It ends `wait`, unless the server has to act first.
    fn advance_to(&mut self, time_ms: u64, wait: Option<Wait>, is_jump: bool) {
        // A reply may leave at once, and its receiver must not see the old time.
        if time_ms > self.elapsed_ms {
            self.elapsed_ms = time_ms;
            self.read_count += self.memory.clock.swap(time_ms << READ_BITS, SeqCst) & READ_MASK;
        }
        let has_server_work =
            self.is_shared && self.timeline.advance_to(self.get_wall_ms(), is_jump);
        if let (Some(wait), false) = (wait, has_server_work) {
            wait.expire(self.elapsed_ms);
        }
    }

    /// Lets polls move the cluster while a process is off the clock, or none may be on it. Returns
    /// whether the mode changed.
    fn update_polling(&mut self) -> bool {
        let off_clock = self.tree.find_off_clock_process();
        if let Some(pid) = off_clock
            && !std::mem::replace(&mut self.has_reported_polling, true)
        {
            self.timeline.report(format!(
                "{} cannot use the virtual clock (it is static, setuid or written in Go), so while \
                 it runs, sleeps and timeouts are real and polls move the cluster's time",
                describe_process(pid)
            ));
        }
        let is_polling = off_clock.is_some() || !self.has_guard && !self.tree.has_programs();
        if is_polling == self.is_polling {
            return false;
        }
        self.is_polling = is_polling;
        self.timeline.set_polling(is_polling);
        self.synchronize();
        self.advance_to(self.elapsed_ms, None, false);
        true
    }
}

/// The next thing that happens: the end of `wait`, or else an event of the server.
#[derive(Clone, Copy)]
struct Next<'a> {
    /// In elapsed time.
    time_ms: u64,
    wait: Option<Wait<'a>>,
}
