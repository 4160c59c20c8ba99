//! The virtual clock of a run in process.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;

use crate::hadoop::Timestamp;
use crate::ports::{Clock, Sleep};

/// A clock that the executor advances. The only ready task can also advance it, by sleeping.
#[derive(Clone)]
pub(super) struct VirtualClock(Arc<Shared>);

struct Shared {
    now: AtomicU64,
    /// The time of the earliest timer, or `u64::MAX` if there is none.
    next_timer_ms: AtomicU64,
    /// A sleep that ends before this time and before `next_timer_ms` advances the clock at once.
    fast_forward_limit: AtomicU64,
    /// How many more zero-length sleeps return without yielding. It bounds a loop of such sleeps.
    zero_sleeps_left: AtomicU64,
    timers: Mutex<Timers>,
}

/// Timers in order of time, then of creation.
#[derive(Default)]
struct Timers {
    waiting: BTreeMap<(u64, u64), Option<Waker>>,
    created_count: u64,
}

impl Shared {
    fn update_timers<T>(&self, update: impl FnOnce(&mut Timers) -> T) -> T {
        let mut timers = self.timers.lock();
        let result = update(&mut timers);
        self.next_timer_ms
            .store(timers.waiting.first_key_value().map_or(u64::MAX, |((at, _), _)| *at), Relaxed);
        result
    }
}

impl VirtualClock {
    pub(super) fn new(step_budget: usize) -> Self {
        Self(Arc::new(Shared {
            now: Timestamp::START.0.into(),
            next_timer_ms: u64::MAX.into(),
            fast_forward_limit: 0.into(),
            zero_sleeps_left: (step_budget as u64).into(),
            timers: Mutex::default(),
        }))
    }

    pub(super) fn get_next_timer_time(&self) -> Option<Timestamp> {
        Some(Timestamp(self.0.next_timer_ms.load(Relaxed))).filter(|at| *at != Timestamp::NEVER)
    }

    /// Lets the next task's sleeps advance the clock and return at once, if they end before `limit`
    /// and before any timer. That is equivalent to suspending the task as long as it awaits one
    /// sleep at a time.
    pub(super) fn set_fast_forward_limit(&self, limit: Timestamp) {
        self.0.fast_forward_limit.store(limit.0, Relaxed);
    }

    /// Advances to `time`, and wakes the timers that are due.
    pub(super) fn advance(&self, time: Timestamp) {
        self.0.now.fetch_max(time.0, Relaxed);
        while self.0.next_timer_ms.load(Relaxed) <= time.0
            && let Some((_, waker)) = self.0.update_timers(|timers| timers.waiting.pop_first())
        {
            waker.into_iter().for_each(Waker::wake);
        }
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Timestamp {
        Timestamp(self.0.now.load(Relaxed))
    }

    fn sleep(&self, duration: Duration) -> Sleep {
        let (now, Shared { next_timer_ms, fast_forward_limit, zero_sleeps_left, .. }) =
            (self.now(), &*self.0);
        let end = now + duration;
        let is_over = match end == now {
            true => {
                zero_sleeps_left.try_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
            }
            false => end.0 < fast_forward_limit.load(Relaxed).min(next_timer_ms.load(Relaxed)),
        };
        if is_over {
            self.0.now.store(end.0, Relaxed);
            return Sleep::ready();
        }
        self.start_timer(duration)
    }

    fn start_timer(&self, duration: Duration) -> Sleep {
        let key = self.0.update_timers(|timers| {
            timers.created_count += 1;
            let key = ((self.now() + duration).0, timers.created_count);
            timers.waiting.insert(key, None);
            key
        });
        Sleep::until(Timer { clock: self.0.clone(), key })
    }
}

struct Timer {
    clock: Arc<Shared>,
    key: (u64, u64),
}

impl Timer {
    fn has_fired(&self) -> bool {
        self.clock.next_timer_ms.load(Relaxed) > self.key.0 && self.key.0 != u64::MAX
    }
}

impl Future for Timer {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.has_fired() {
            return Poll::Ready(());
        }
        match self.clock.timers.lock().waiting.get_mut(&self.key) {
            Some(waker) => {
                *waker = Some(context.waker().clone());
                Poll::Pending
            }
            None => Poll::Ready(()),
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        if !self.has_fired() {
            self.clock.update_timers(|timers| timers.waiting.remove(&self.key));
        }
    }
}
