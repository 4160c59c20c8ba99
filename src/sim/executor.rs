//! Runs tasks on virtual time. The seed chooses among those that are ready together.

use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use parking_lot::Mutex;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::SplitMix64;

use super::clock::VirtualClock;
use crate::hadoop::Timestamp;
use crate::ports::Clock;
use crate::scenario::BoxFuture;

pub(super) struct Executor {
    pub(super) clock: VirtualClock,
    tasks: Vec<Option<Task>>,
    unfinished_count: usize,
    ready: Arc<Mutex<Vec<usize>>>,
    rng: SplitMix64,
    polls_left: usize,
}

struct Task {
    future: BoxFuture<()>,
    waker: Waker,
    /// Whether it is known to await one sleep at a time.
    is_sequential: bool,
}

struct TaskWaker {
    task: usize,
    ready: Arc<Mutex<Vec<usize>>>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.ready.lock().push(self.task);
    }
}

impl Executor {
    pub(super) fn new(seed: u64, step_budget: usize) -> Self {
        Self {
            clock: VirtualClock::new(step_budget),
            tasks: Vec::new(),
            unfinished_count: 0,
            ready: Arc::default(),
            rng: SplitMix64::seed_from_u64(seed),
            polls_left: step_budget,
        }
    }

    pub(super) fn spawn(&mut self, future: BoxFuture<()>, is_sequential: bool) {
        let (task, ready) = (self.tasks.len(), self.ready.clone());
        self.tasks.push(Some(Task {
            future,
            waker: Arc::new(TaskWaker { task, ready }).into(),
            is_sequential,
        }));
        self.ready.lock().push(task);
        self.unfinished_count += 1;
    }

    pub(super) fn is_done(&self) -> bool {
        self.unfinished_count == 0
    }

    pub(super) fn is_over_budget(&self) -> bool {
        self.polls_left == 0
    }

    /// The earliest time at which a task is ready.
    pub(super) fn get_next_ready_time(&self) -> Option<Timestamp> {
        match self.is_done() || self.is_over_budget() {
            true => None,
            false if self.ready.lock().is_empty() => self.clock.get_next_timer_time(),
            false => Some(self.clock.now()),
        }
    }

    /// Runs tasks until none can run by `limit`.
    pub(super) fn run_until(&mut self, limit: Timestamp) {
        while let Some(next) = self.get_next_ready_time().filter(|next| *next <= limit) {
            self.clock.advance(next);
            self.poll_one(limit);
        }
    }

    /// Polls one ready task. If it is the only one, its sleeps may advance the clock to just before
    /// `limit` without suspending it.
    pub(super) fn poll_one(&mut self, limit: Timestamp) {
        let (index, is_only_task) = {
            let mut ready = self.ready.lock();
            match ready.len() {
                0 => return,
                1 => (ready.swap_remove(0), true),
                ready_count => (
                    ready.swap_remove(self.rng.random_range(0..ready_count as u32) as usize),
                    false,
                ),
            }
        };
        self.polls_left -= 1;
        let Some(task) = &mut self.tasks[index] else { return };
        self.clock.set_fast_forward_limit(if is_only_task && task.is_sequential {
            limit
        } else {
            Timestamp(0)
        });
        let poll = task.future.as_mut().poll(&mut Context::from_waker(&task.waker));
        self.clock.set_fast_forward_limit(Timestamp(0));
        if poll.is_ready() {
            self.tasks[index] = None;
            self.unfinished_count -= 1;
        }
    }
}
