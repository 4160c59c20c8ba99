//! The supervisor's thread, and its owner's interface.

use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::thread::futex;

use super::layout::notification;
use super::memory::{SharedMemory, read_monotonic_ns};
use super::procfs;
use super::stall::SAMPLE_INTERVAL;
use super::supervisor::{Progress, Supervisor};
use super::waits::read_waits;
use crate::process::timeline::Timeline;

/// The shortest pause between two steps. Pauses grow with the time since something happened.
const MIN_PAUSE: Duration = Duration::from_micros(40);
/// After this many notifications that led to nothing, the program's are ignored.
const NOTIFICATION_LIMIT: u32 = 8;
/// The longest pause while they are ignored.
const MAX_POLLING_PAUSE: Duration = Duration::from_millis(2);

/// A clock that processes share with a cluster.
pub(crate) struct VirtualClock {
    state: Arc<State>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

struct State {
    memory: Arc<SharedMemory>,
    supervisor: Mutex<Supervisor>,
    has_server_event: AtomicBool,
}

impl VirtualClock {
    /// Fails, naming the cause, if this system lacks something that the clock needs.
    pub(crate) fn check_support() -> io::Result<()> {
        procfs::check_support()?;
        SharedMemory::create().map(drop)
    }

    /// The calling thread must be the one that serves the cluster, and wait in `epoll` when idle.
    pub(crate) fn start(timeline: impl Timeline) -> io::Result<Self> {
        let memory = Arc::new(SharedMemory::create()?);
        memory.supervisor_pid.store(std::process::id().cast_signed(), SeqCst);
        let server_tid = rustix::thread::gettid().as_raw_pid();
        let supervisor = Supervisor::new(memory.clone(), Box::new(timeline), server_tid);
        let state = State { memory, supervisor: supervisor.into(), has_server_event: false.into() };
        let state = Arc::new(state);
        let thread_state = state.clone();
        let thread =
            thread::Builder::new().name("mrsim-clock".into()).spawn(move || thread_state.run())?;
        Ok(Self { state, thread: Some(thread).into() })
    }

    /// The entry of `LD_PRELOAD` that puts a process on this clock.
    pub(crate) fn get_shim_path(&self) -> String {
        self.state.memory.get_path()
    }

    /// Supervises the descendants of the guard that `spawn` starts. It returns the guard's pid.
    pub(crate) fn add_guard<T>(
        &self,
        spawn: impl FnOnce() -> io::Result<(T, i32)>,
    ) -> io::Result<T> {
        let mut supervisor = self.state.supervisor.lock();
        supervisor.expect_guard();
        let (guard, pid) = spawn()?;
        supervisor.tree.add(pid).is_guard = true;
        Ok(guard)
    }

    /// Makes sure, before a call is served, that the clock knows of the process that made it.
    pub(crate) fn admit_processes(&self) {
        if self.state.memory.is_open.load(SeqCst) != 0 {
            self.state.supervisor.lock().admit_processes();
        }
    }

    /// Says that the timeline has a new event.
    pub(crate) fn notify(&self) {
        self.state.has_server_event.store(true, SeqCst);
        self.state.memory.notification.store(notification::PENDING, SeqCst);
        let _ = futex::wake(&self.state.memory.notification, futex::Flags::empty(), 1);
    }

    /// Runs `change`, which sets the cluster's time, and gives the processes the same wall time.
    pub(crate) fn change_time<T>(&self, change: impl FnOnce() -> T) -> T {
        let mut supervisor = self.state.supervisor.lock();
        let result = change();
        supervisor.follow_cluster();
        result
    }

    /// Ends the supervisor's thread. The time of processes that remain is real from then on.
    pub(crate) fn stop(&self) {
        let Some(thread) = self.thread.lock().take() else { return };
        self.state.memory.detached_at_ns.store(read_monotonic_ns().cast_signed(), SeqCst);
        self.notify();
        // A panic there has been printed already.
        let _ = thread.join();
        // Each thread goes on to wait in real time for what remains.
        for wait in read_waits(&self.state.memory, &mut self.state.supervisor.lock().tree) {
            wait.interrupt();
        }
    }
}

impl State {
    fn run(&self) {
        // The default slack is longer than the shortest pause.
        let _ = rustix::thread::set_current_timer_slack(NonZero::new(1000));
        let word = &self.memory.notification;
        let (mut active_at, mut notification_count) = (Instant::now(), 0_u32);
        while self.memory.detached_at_ns.load(SeqCst) == 0 {
            let is_notified = word.swap(notification::NONE, SeqCst) == notification::PENDING;
            notification_count = notification_count.saturating_add(is_notified.into());
            if self.has_server_event.swap(false, SeqCst) {
                notification_count = 0;
            }
            let progress = self.supervisor.lock().step();
            if progress == Progress::Woke {
                notification_count = 0;
            }
            let is_listening = notification_count <= NOTIFICATION_LIMIT;
            if progress == Progress::Woke || is_notified && is_listening {
                active_at = Instant::now();
            }
            let max_pause = if is_listening { SAMPLE_INTERVAL } else { MAX_POLLING_PAUSE };
            let backoff = (active_at.elapsed() / 3).max(MIN_PAUSE);
            let pause = max_pause.min(match progress {
                // The woken thread most often ends by notifying.
                Progress::Woke => 4 * MIN_PAUSE,
                Progress::Busy => backoff,
                Progress::Waiting(length) => length.min(backoff.max(MAX_POLLING_PAUSE)),
            });
            let expected = if is_listening { notification::AWAITED } else { notification::NONE };
            let is_pending = match is_listening {
                true => {
                    word.compare_exchange(notification::NONE, expected, SeqCst, SeqCst).is_err()
                }
                false => {
                    word.swap(expected, SeqCst) != expected && self.has_server_event.load(SeqCst)
                }
            };
            if !is_pending {
                let timeout = futex::Timespec::try_from(pause).ok();
                let _ = futex::wait(word, futex::Flags::empty(), expected, timeout.as_ref());
            }
        }
    }
}
