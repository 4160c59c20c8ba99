//! The served cluster's side of the virtual clock, and the limits on a program's waiting.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::Instant;

use super::{Backend, Epoch, REFRESH_INTERVAL, Shared};
use crate::engine::{EXTERNAL_CLIENT, State};
use crate::hadoop::Timestamp;
use crate::process::{Timeline, TimelineStatus, VirtualClock};
use crate::serve::Time;
use crate::units::SimDuration;

/// A program that does nothing for this long, with no call in progress, pauses on purpose.
const MIN_PAUSE: Duration = Duration::from_secs(3600);
/// Pauses postpone the default deadline only within this time from the start.
const PAUSE_LIMIT: Duration = Duration::from_secs(30 * 24 * 3600);

impl Backend {
    /// Starts the programs' clock. It must be called on the thread that serves the cluster.
    pub(in crate::serve) fn start_virtual_clock(&self) -> io::Result<()> {
        let clock = VirtualClock::start(HubTimeline(Arc::downgrade(&self.0)))?;
        self.0.virtual_clock.get_or_init(|| clock);
        Ok(())
    }

    pub(in crate::serve) fn get_virtual_clock(&self) -> Option<&VirtualClock> {
        self.0.virtual_clock.get()
    }

    pub(super) fn notify_virtual_clock(&self) {
        self.get_virtual_clock().inspect(|clock| clock.notify());
    }

    /// Runs `change`, which sets the cluster's time. The cluster must not be locked.
    pub(super) fn change_time<T>(&self, change: impl FnOnce() -> T) -> T {
        match self.get_virtual_clock() {
            Some(clock) => clock.change_time(change),
            None => change(),
        }
    }

    /// Returns when the program has exceeded the deadline, `max_steps` or the watchdog, with a text
    /// that completes "the program was still waiting".
    pub(in crate::serve) async fn wait_until_overdue(&self) -> String {
        loop {
            let epoch = self.0.current.lock().clone();
            let mut overdue = epoch.overdue.subscribe();
            let wait = tokio::time::timeout(REFRESH_INTERVAL, overdue.wait_for(Option::is_some));
            if let Ok(Ok(text)) = wait.await {
                return text.clone().unwrap_or_default();
            }
            // The deadline is real time for a program whose own time is.
            let is_virtual = epoch.clock.get_effective_mode() == Time::Virtual;
            let deadline = self.0.plan.0.deadline.filter(|_| !is_virtual);
            let limit = deadline.into_iter().chain(self.0.plan.0.watchdog).min();
            if let Some(limit) = limit.filter(|limit| epoch.jumped_at.lock().elapsed() >= *limit) {
                let detail = if is_virtual { " in which the clock could not jump" } else { "" };
                return format!("after {} of real time{detail}", SimDuration(limit));
            }
        }
    }

    /// The time at which a program that is still running is stopped, if the caller can stop it.
    fn get_deadline(&self, state: &State) -> Option<Timestamp> {
        self.0.options.ends_client.then(|| state.get_deadline(&self.0.plan.0))
    }

    fn get_timeline_status(&self, epoch: &Epoch, state: &State) -> TimelineStatus {
        let is_shared = epoch.clock.get_effective_mode() == Time::Virtual;
        // A call that hangs lasts until the deadline.
        let hang_end = || self.get_deadline(state).filter(|_| epoch.has_held_call());
        let next_event = epoch.clock.get_next_deadline().or_else(hang_end).filter(|_| is_shared);
        TimelineStatus {
            now_ms: state.cluster.now().0,
            next_event_ms: next_event.map(|time| time.0),
            is_shared,
            is_stopped: state.cluster.has_crashed(EXTERNAL_CLIENT)
                || epoch.overdue.borrow().is_some(),
        }
    }

    /// Advances to `time`, or to the deadline if that comes first. Returns whether it ended a sleep.
    fn advance_timeline(&self, epoch: &Epoch, state: &mut State, time: Timestamp) -> bool {
        let now = state.cluster.now();
        if time >= now + MIN_PAUSE && !epoch.has_held_call() {
            state.pauses_until = time.min(Timestamp::START + PAUSE_LIMIT);
        }
        // The cluster's activity on the way postpones the default deadline.
        while let Some(deadline) = self.get_deadline(state).filter(|deadline| *deadline <= time) {
            if deadline <= state.cluster.now() {
                let elapsed = SimDuration(state.cluster.now() - Timestamp::START);
                epoch.overdue.send_replace(Some(format!("at the deadline, after {elapsed}")));
                return false;
            }
            state.cluster.advance(deadline);
        }
        state.cluster.advance(time);
        if self.0.options.ends_client && state.cluster.is_over_budget() {
            let text = format!("when the run had used up its {} steps", self.setup().step_budget);
            epoch.overdue.send_replace(Some(text));
            return false;
        }
        epoch.clock.set(Time::Virtual, state.cluster.now())
    }
}

impl Epoch {
    fn has_held_call(&self) -> bool {
        Arc::strong_count(&self.held_calls) > 1
    }
}

/// The hub owns the clock, and stops it before it is dropped.
struct HubTimeline(Weak<Shared>);

impl HubTimeline {
    fn get_hub(&self) -> Backend {
        Backend(self.0.upgrade().expect("the clock is stopped before the hub is dropped"))
    }
}

impl Timeline for HubTimeline {
    fn get_status(&self) -> TimelineStatus {
        let backend = self.get_hub();
        backend.with_state(|epoch, state| backend.get_timeline_status(epoch, state))
    }

    fn advance_to(&self, time_ms: u64, is_jump: bool) -> bool {
        let backend = self.get_hub();
        backend.with_state(|epoch, state| {
            if is_jump {
                *epoch.jumped_at.lock() = Instant::now();
            }
            let has_ended_sleep = backend.advance_timeline(epoch, state, Timestamp(time_ms));
            has_ended_sleep || backend.get_timeline_status(epoch, state).is_stopped
        })
    }

    fn set_polling(&self, is_polling: bool) {
        self.get_hub().with_state(|epoch, state| {
            epoch.clock.set_polling(is_polling);
            epoch.clock.set(epoch.clock.get_mode(), state.cluster.now());
        });
    }

    fn is_served(&self, address: SocketAddr) -> bool {
        self.get_hub().addresses().contains(address)
    }

    fn report(&self, notice: String) {
        // The receiver ends with the server.
        let _ = self.get_hub().0.notices.send(notice);
    }
}
