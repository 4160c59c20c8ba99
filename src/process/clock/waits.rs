//! The supervisor's side of the slots: reading waits and timers, and ending them.

use std::sync::atomic::Ordering::SeqCst;

use rustix::process::{Pid, Signal, kill_process};

use super::layout::{NEVER, NS_PER_MS, Shared, Slot, WAKE_SIGNAL, kind, phase};
use super::memory::{read_process_cpu_ns, signal_thread};
use super::runtimes::{ThreadRole, WaitClass};
use super::tree::Tree;

/// A copy of a slot that holds a thread's timed wait or a process's timer.
#[derive(Clone, Copy)]
pub(super) struct Wait<'a> {
    slot: &'a Slot,
    state: u32,
    kind: u32,
    pub(super) pid: i32,
    /// Meaningless for a timer.
    pub(super) tid: i32,
    pub(super) deadline_ns: i64,
    pub(super) length_ns: i64,
    pub(super) class: WaitClass,
}

/// Reads all slots. It applies messages to `tree`, and frees the slots of processes that are gone.
pub(super) fn read_waits<'a>(shared: &'a Shared, tree: &mut Tree) -> Vec<Wait<'a>> {
    let read_wait = |slot: &'a Slot| {
        let state = slot.state.load(SeqCst);
        if state & phase::MASK < phase::ACTIVE {
            return None;
        }
        let (kind, pid, tid) =
            (slot.kind.load(SeqCst), slot.pid.load(SeqCst), slot.id.load(SeqCst) as i32);
        let (deadline_ns, length_ns) = (slot.deadline_ns.load(SeqCst), slot.length_ns.load(SeqCst));
        if slot.state.load(SeqCst) != state {
            return None;
        }
        if pid <= 0 || !tree.processes.contains_key(&pid) && read_process_cpu_ns(pid).is_none() {
            slot.transition(state, phase::FREE);
            return None;
        }
        let process = tree.add(pid);
        let class = match kind {
            kind::STARTED | kind::SOCKET_TIMEOUT => {
                process.has_socket_timeouts |= kind == kind::SOCKET_TIMEOUT;
                slot.transition(state, phase::FREE);
                return None;
            }
            kind::ALARM | kind::KERNEL_TIMER => WaitClass::Program,
            _ => {
                let role = process.threads.get(&tid).map_or(ThreadRole::Program, |it| it.role);
                WaitClass::of(pid, process.is_jvm, role, kind, length_ns)
            }
        };
        Some(Wait { slot, state, kind, pid, tid, deadline_ns, length_ns, class })
    };
    shared.get_used_slots().iter().filter_map(read_wait).collect()
}

impl Wait<'_> {
    /// Identifies this use of the slot.
    pub(super) fn get_key(&self) -> (i32, u32) {
        (self.tid, self.state)
    }

    fn is_timer(&self) -> bool {
        matches!(self.kind, kind::ALARM | kind::KERNEL_TIMER)
    }

    pub(super) fn is_of_thread(&self, tid: i32) -> bool {
        !self.is_timer() && self.tid == tid
    }

    /// Whether the wait has yet to end, and its owner still exists. A killed process, or a
    /// cancelled thread, leaves its slot behind.
    pub(super) fn is_pending(&self, tree: &Tree) -> bool {
        let threads = tree.processes.get(&self.pid).map(|process| &process.threads);
        let has_owner = threads.is_some_and(|threads| match self.is_timer() {
            true => !threads.is_empty(),
            false => threads.contains_key(&self.tid),
        });
        has_owner && self.state & phase::MASK == phase::ACTIVE && self.deadline_ns != NEVER
    }

    pub(super) fn is_kernel_timer(&self) -> bool {
        self.kind == kind::KERNEL_TIMER
    }

    /// The first whole millisecond that is not before the deadline.
    pub(super) fn get_deadline_ms(&self) -> u64 {
        (self.deadline_ns.max(0) as u64).div_ceil(NS_PER_MS as u64)
    }

    /// Ends the wait with a timeout, or fires the timer, unless the owner has changed the slot.
    pub(super) fn expire(&self, now_ms: u64) {
        if self.is_timer() {
            let next_ns = match self.length_ns {
                ..=0 => NEVER,
                period_ns => {
                    self.deadline_ns.saturating_add(period_ns).max(now_ms as i64 * NS_PER_MS + 1)
                }
            };
            let result =
                self.slot.deadline_ns.compare_exchange(self.deadline_ns, next_ns, SeqCst, SeqCst);
            if let (Ok(_), kind::ALARM, Some(pid)) = (result, self.kind, Pid::from_raw(self.pid)) {
                let _ = kill_process(pid, Signal::ALARM);
            }
        } else {
            self.interrupt();
        }
    }

    /// Wakes the thread of a wait. It does nothing to a timer.
    pub(super) fn interrupt(&self) {
        if !self.is_timer() && self.slot.transition(self.state, phase::EXPIRED) {
            self.slot.set_timeout(0, 0);
            signal_thread(self.pid, self.tid, WAKE_SIGNAL);
        }
    }

    /// Signals a blocked thread whose wait has expired, once: the first signal may have arrived just
    /// before it blocked. Returns whether it did.
    pub(super) fn repeat_signal(&self) -> bool {
        let is_repeated = self.state & phase::MASK == phase::EXPIRED
            && self.slot.transition(self.state, phase::RESIGNALLED);
        if is_repeated {
            signal_thread(self.pid, self.tid, WAKE_SIGNAL);
        }
        is_repeated
    }
}
