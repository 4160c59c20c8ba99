//! The source of time.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::hadoop::Timestamp;

/// The client's only source of time.
#[cfg_attr(feature = "mocks", mockall::automock)]
pub trait Clock: Send + Sync {
    /// The time now.
    fn now(&self) -> Timestamp;

    /// Waits for `duration`. Await it at once; to race it against other work, use `timeout`.
    fn sleep(&self, duration: Duration) -> Sleep;

    /// Returns a timer that expires `duration` from now, and that can be raced against other work.
    fn start_timer(&self, duration: Duration) -> Sleep;
}

impl dyn Clock + '_ {
    /// The result of `work`, or `None` if `limit` passes first.
    pub async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let timer = self.start_timer(limit);
        tokio::select! {
            biased;
            result = work => Some(result),
            () = timer => None,
        }
    }
}

/// A future that a [`Clock`] returns.
#[must_use = "nothing waits unless it is awaited"]
pub struct Sleep(Option<Pin<Box<dyn Future<Output = ()> + Send>>>);

impl Sleep {
    /// A future that is already complete.
    pub fn ready() -> Self {
        Self(None)
    }

    /// A future that completes when `timer` does.
    pub fn until(timer: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(Some(Box::pin(timer)))
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.0.as_mut().map_or(Poll::Ready(()), |timer| timer.as_mut().poll(context))
    }
}

/// tokio's time, so that simulated runs work under `#[tokio::test(start_paused = true)]`.
#[derive(Clone, Copy, Debug)]
pub struct TokioClock {
    start: Timestamp,
    origin: tokio::time::Instant,
}

impl TokioClock {
    /// A clock that shows `start` now.
    pub fn starting_at(start: Timestamp) -> Self {
        Self { start, origin: tokio::time::Instant::now() }
    }
}

impl Clock for TokioClock {
    fn now(&self) -> Timestamp {
        self.start + self.origin.elapsed()
    }

    fn sleep(&self, duration: Duration) -> Sleep {
        if duration.is_zero() { Sleep::ready() } else { self.start_timer(duration) }
    }

    fn start_timer(&self, duration: Duration) -> Sleep {
        Sleep::until(tokio::time::sleep(duration))
    }
}
