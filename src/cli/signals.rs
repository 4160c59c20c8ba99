//! Catching the signals that end a command, so that it can clean up first.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;
use std::{future, io};

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

/// The signals that ask a process to end.
pub(super) const TERMINATING: [Signal; 4] = [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT];

/// How long a write may stay blocked after a signal before it is abandoned.
const STALL_TIMEOUT: Duration = Duration::from_secs(1);

/// The number of the last caught signal, or 0. Unset while every signal has its default action.
static LAST_SIGNAL: OnceLock<Arc<AtomicUsize>> = OnceLock::new();
static OUTPUT_ABANDONED: AtomicBool = AtomicBool::new(false);

/// Signals that are caught, and so no longer end this process.
pub(super) struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    /// Catches [`TERMINATING`].
    pub(super) fn listen() -> io::Result<Self> {
        Self::listen_to(TERMINATING)
    }

    /// Catches `signals`. SIGHUP stays ignored under `nohup`, for this process and its children.
    pub(super) fn listen_to(signals: impl IntoIterator<Item = Signal>) -> io::Result<Self> {
        let catch = |signal: Signal| {
            let (number, last_signal) = (signal.as_raw(), LAST_SIGNAL.get_or_init(Arc::default));
            signal_hook::flag::register_usize(number, last_signal.clone(), number as usize)?;
            Ok((signal, unix::signal(SignalKind::from_raw(number))?))
        };
        let caught =
            signals.into_iter().filter(|signal| *signal != Signal::HUP || !is_hangup_ignored());
        caught.map(catch).collect::<Result<_, _>>().map(Self)
    }

    /// Waits for the next signal.
    pub(super) async fn next(&mut self) -> Signal {
        future::poll_fn(|context| {
            let mut streams = self.0.iter_mut();
            let arrived = streams
                .find_map(|(it, stream)| stream.poll_recv(context).is_ready().then_some(*it));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

/// Whether this process was started with SIGHUP ignored, as by `nohup`.
#[expect(unsafe_code, reason = "no safe API reads the disposition of a signal")]
pub(super) fn is_hangup_ignored() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Runs `write`, which may block on a pipe that nobody reads. Fails with `TimedOut` if it stays
/// blocked after a caught signal, so that the caller can go on to handle that signal.
pub(super) fn run_interruptible(
    write: impl FnOnce() -> io::Result<()> + Send + 'static,
) -> io::Result<()> {
    let Some(last_signal) = LAST_SIGNAL.get() else { return write() };
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(write()))?;
    loop {
        let was_signalled = last_signal.load(SeqCst) != 0;
        match receiver.recv_timeout(if was_signalled { STALL_TIMEOUT } else { STALL_TIMEOUT / 10 })
        {
            Err(RecvTimeoutError::Timeout) if !was_signalled => {}
            Err(_) => {
                OUTPUT_ABANDONED.store(true, SeqCst);
                return Err(io::ErrorKind::TimedOut.into());
            }
            Ok(result) => return result,
        }
    }
}

/// Marks the signals caught so far as handled: only a new one interrupts a blocked write.
pub(super) fn clear_last_signal() {
    if let Some(last_signal) = LAST_SIGNAL.get() {
        last_signal.store(0, SeqCst);
    }
}

/// 128 plus the number of the signal, if it made the command abandon some of its output.
pub(super) fn get_interrupted_status() -> Option<u8> {
    let signal = LAST_SIGNAL.get()?.load(SeqCst);
    (signal != 0 && OUTPUT_ABANDONED.load(SeqCst)).then_some(128 + signal as u8)
}
