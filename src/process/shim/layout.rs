//! The memory that the supervisor shares with every process on its clock.
//!
//! Both the shim and the supervisor compile this file. All zeroes is the initial state.

#![allow(dead_code, reason = "each side uses its own half of the protocol")]

use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

/// One file holds the shim's code and, from this offset, [`Shared`].
pub(crate) const SHARED_OFFSET: usize = 1 << 20;
pub(crate) const SLOT_COUNT: usize = 8192;
pub(crate) const NS_PER_MS: i64 = 1_000_000;
/// The deadline of a timer that is not armed.
pub(crate) const NEVER: i64 = i64::MAX;
/// Interrupts a wait. It is SIGURG, which is ignored by default and may arrive spuriously anyway.
pub(crate) const WAKE_SIGNAL: i32 = 23;
/// The low bits of [`Shared::clock`], which count reads.
pub(crate) const READ_BITS: u32 = 24;
pub(crate) const READ_MASK: u64 = (1 << READ_BITS) - 1;

/// The values of [`Shared::notification`].
pub(crate) mod notification {
    /// The supervisor is awake, or does not want to be woken by the program.
    pub(crate) const NONE: u32 = 0;
    /// The supervisor waits on the futex.
    pub(crate) const AWAITED: u32 = 1;
    pub(crate) const PENDING: u32 = 2;
}

/// The values of the low byte of [`Slot::state`].
pub(crate) mod phase {
    pub(crate) const FREE: u32 = 0;
    /// The owner is filling in the slot.
    pub(crate) const CLAIMED: u32 = 1;
    pub(crate) const ACTIVE: u32 = 2;
    /// The supervisor has ended the wait.
    pub(crate) const EXPIRED: u32 = 3;
    /// The supervisor has ended the wait, and repeated the signal while the thread was blocked.
    pub(crate) const RESIGNALLED: u32 = 4;
    pub(crate) const MASK: u32 = 0xff;
}

/// The values of [`Slot::kind`].
pub(crate) mod kind {
    /// A thread sleeps.
    pub(crate) const SLEEP: u32 = 0;
    /// A thread waits on a condition variable.
    pub(crate) const CONDITION: u32 = 1;
    /// A thread waits for descriptors, a lock or a signal.
    pub(crate) const WAIT: u32 = 2;
    /// A timer for which the supervisor sends SIGALRM.
    pub(crate) const ALARM: u32 = 3;
    /// A timer that the kernel runs in real time.
    pub(crate) const KERNEL_TIMER: u32 = 4;
    /// A message: the process has started.
    pub(crate) const STARTED: u32 = 5;
    /// A message: the process has set a timeout on a socket, which the kernel runs in real time.
    pub(crate) const SOCKET_TIMEOUT: u32 = 6;
}

#[repr(C)]
pub(crate) struct Shared {
    /// Elapsed virtual milliseconds, shifted by [`READ_BITS`], plus the reads since they changed.
    pub(crate) clock: AtomicU64,
    /// Wall time minus elapsed time.
    pub(crate) wall_offset_ms: AtomicI64,
    /// The real monotonic time at which the supervisor ended, or 0. Time is real from then on.
    pub(crate) detached_at_ns: AtomicI64,
    pub(crate) supervisor_pid: AtomicI32,
    /// Nonzero if the supervisor is not the processes' ancestor, so that they must announce
    /// themselves.
    pub(crate) is_open: AtomicU32,
    /// A futex by which the supervisor learns that a wait has begun.
    pub(crate) notification: AtomicU32,
    /// No slot at or above this index has ever been used.
    pub(crate) slot_limit: AtomicU32,
    pub(crate) slots: [Slot; SLOT_COUNT],
}

/// A timed wait, a timer or a message.
#[repr(C, align(64))]
pub(crate) struct Slot {
    /// A [`phase`], and above it a generation that counts the slot's uses.
    pub(crate) state: AtomicU32,
    pub(crate) kind: AtomicU32,
    pub(crate) pid: AtomicI32,
    /// The thread id of a wait, or the key of a timer.
    pub(crate) id: AtomicI64,
    /// In elapsed virtual time.
    pub(crate) deadline_ns: AtomicI64,
    /// The length of a wait, or the period of a timer.
    pub(crate) length_ns: AtomicI64,
    /// The `timespec` that the thread has passed to the C library. The library reads it again after
    /// a signal, so the supervisor ends the wait by zeroing it and sending [`WAKE_SIGNAL`].
    pub(crate) timeout: [AtomicI64; 2],
}

impl Shared {
    pub(crate) fn get_used_slots(&self) -> &[Slot] {
        &self.slots[..SLOT_COUNT.min(self.slot_limit.load(SeqCst) as usize)]
    }
}

impl Slot {
    /// Moves the slot to `phase`, unless its state is no longer `state`.
    pub(crate) fn transition(&self, state: u32, phase: u32) -> bool {
        let generation = match phase {
            phase::CLAIMED => (state & !phase::MASK).wrapping_add(phase::MASK + 1),
            _ => state & !phase::MASK,
        };
        self.state.compare_exchange(state, generation | phase, SeqCst, SeqCst).is_ok()
    }

    pub(crate) fn get_phase(&self) -> u32 {
        self.state.load(SeqCst) & phase::MASK
    }

    pub(crate) fn free(&self) {
        self.state.fetch_and(!phase::MASK, SeqCst);
    }

    pub(crate) fn set_timeout(&self, seconds: i64, nanoseconds: i64) {
        self.timeout[0].store(seconds, SeqCst);
        self.timeout[1].store(nanoseconds, SeqCst);
    }
}
