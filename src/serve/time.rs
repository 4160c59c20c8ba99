//! How the time of a served cluster passes.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::hadoop::Timestamp;
use crate::ports::{Clock, Sleep};

/// What moves a served cluster's time. Except under `Virtual`, the clients' own time is real.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Time {
    /// Clients' polls do, so that any job ends in a few, and the same requests give the same trace.
    #[default]
    Polls,
    /// Only [`Server::advance`](super::Server::advance) and the control API do.
    Manual,
    /// The wall clock does, at this many virtual seconds for each real one.
    Wall(f64),
    /// Programs that are started with [`Server::env`](super::Server::env) share the cluster's
    /// clock, which jumps whenever all of them wait. While none runs, polls move it.
    Virtual,
}

impl Time {
    const MAX_SPEED: f64 = 1e6;

    /// The mode of this name. A speed is for `wall` only, where it is 1 by default.
    pub fn named(mode: &str, speed: Option<f64>) -> Result<Self, String> {
        match (mode, speed) {
            ("polls", None) => Ok(Self::Polls),
            ("virtual", None) => Ok(Self::Virtual),
            ("manual", None) => Ok(Self::Manual),
            ("wall", speed) => Self::Wall(speed.unwrap_or(1.0)).checked(),
            ("virtual" | "polls" | "manual", _) => {
                Err(format!("a speed is for `wall` time, not `{mode}`"))
            }
            _ => Err(format!("unknown time mode `{mode}`; valid: virtual, polls, manual, wall")),
        }
    }

    pub(super) fn checked(self) -> Result<Self, String> {
        match self {
            Self::Wall(speed) if !(speed > 0.0 && speed <= Self::MAX_SPEED) => {
                Err(format!("the speed must be above 0 and at most {}", Self::MAX_SPEED))
            }
            _ => Ok(self),
        }
    }
}

/// Gives the minimum time of the cluster. Its sleeps are real, except under [`Time::Virtual`].
pub(super) struct ServedClock(Mutex<ClockState>);

struct ClockState {
    mode: Time,
    /// Whether [`Time::Virtual`] has fallen back to [`Time::Polls`].
    is_polling: bool,
    start: Timestamp,
    since: Instant,
    /// By deadline: where to send the part of each virtual sleep that must pass in real time.
    sleepers: BTreeMap<Timestamp, Vec<oneshot::Sender<Duration>>>,
}

impl ClockState {
    fn get_effective_mode(&self) -> Time {
        if self.mode == Time::Virtual && self.is_polling { Time::Polls } else { self.mode }
    }
}

impl ServedClock {
    pub(super) fn new(mode: Time, is_polling: bool) -> Self {
        let (start, since, sleepers) = (Timestamp::START, Instant::now(), BTreeMap::new());
        Self(Mutex::new(ClockState { mode, is_polling, start, since, sleepers }))
    }

    /// The mode that was chosen.
    pub(super) fn get_mode(&self) -> Time {
        self.0.lock().mode
    }

    /// The mode that is in force.
    pub(super) fn get_effective_mode(&self) -> Time {
        self.0.lock().get_effective_mode()
    }

    pub(super) fn is_polling(&self) -> bool {
        self.0.lock().is_polling
    }

    /// Takes effect on sleeps at the next call of [`Self::set`].
    pub(super) fn set_polling(&self, is_polling: bool) {
        self.0.lock().is_polling = is_polling;
    }

    /// Continues from `now` in `mode`. Returns whether that ended a virtual sleep.
    pub(super) fn set(&self, mode: Time, now: Timestamp) -> bool {
        let mut state = self.0.lock();
        (state.mode, state.start, state.since) = (mode, now, Instant::now());
        let last = if state.get_effective_mode() == Time::Virtual { now } else { Timestamp::NEVER };
        let mut has_ended_sleep = false;
        for (deadline, senders) in state.sleepers.extract_if(..=last, |_, _| true) {
            for sender in senders {
                has_ended_sleep |= sender.send(deadline.max(now) - now).is_ok();
            }
        }
        has_ended_sleep
    }

    /// When the next virtual sleep ends.
    pub(super) fn get_next_deadline(&self) -> Option<Timestamp> {
        self.0.lock().sleepers.keys().next().copied()
    }
}

impl Clock for ServedClock {
    fn now(&self) -> Timestamp {
        match &*self.0.lock() {
            ClockState { mode: Time::Wall(speed), start, since, .. } => {
                *start + since.elapsed().mul_f64(*speed)
            }
            state => state.start,
        }
    }

    fn sleep(&self, duration: Duration) -> Sleep {
        self.start_timer(duration)
    }

    fn start_timer(&self, duration: Duration) -> Sleep {
        let mut state = self.0.lock();
        if state.get_effective_mode() != Time::Virtual {
            return Sleep::until(tokio::time::sleep(duration));
        } else if duration.is_zero() {
            return Sleep::ready();
        }
        let ((sender, receiver), deadline) = (oneshot::channel(), state.start + duration);
        state.sleepers.entry(deadline).or_default().push(sender);
        Sleep::until(async {
            if let Ok(rest) = receiver.await
                && !rest.is_zero()
            {
                tokio::time::sleep(rest).await;
            }
        })
    }
}
