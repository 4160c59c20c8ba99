//! A search's progress bar, its time limit and Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rustix::process::Signal;

use super::output::print_diagnostic;
use super::signals::{Signals, clear_last_signal};
use crate::explore::{ProgressObserver, Stage, pluralize};

/// The status of a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub(super) struct Progress {
    /// Hidden unless standard error is a terminal.
    bar: ProgressBar,
    should_stop_search: AtomicBool,
    should_stop_shrinking: AtomicBool,
}

impl Progress {
    /// The limit or the first Ctrl-C ends the search, the next the shrinking, and the third the process.
    pub(super) fn start(timeout: Option<Duration>) -> std::io::Result<Arc<Self>> {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len} {eta}");
        let progress = Arc::new(Self {
            bar: ProgressBar::no_length().with_style(style.map_err(std::io::Error::other)?),
            should_stop_search: AtomicBool::new(false),
            should_stop_shrinking: AtomicBool::new(false),
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut interrupts = runtime.block_on(async { Signals::listen_to([Signal::INT]) })?;
        let observed = progress.clone();
        let watch = async move {
            let _ = tokio::time::timeout(timeout.unwrap_or(Duration::MAX), interrupts.next()).await;
            observed.should_stop_search.store(true, Relaxed);
            interrupts.next().await;
            observed.should_stop_shrinking.store(true, Relaxed);
            interrupts.next().await;
            std::process::exit(INTERRUPTED)
        };
        std::thread::Builder::new().spawn(move || runtime.block_on(watch))?;
        Ok(progress)
    }

    pub(super) fn finish(&self) {
        // The Ctrl-C that ended the search must not also truncate its result.
        clear_last_signal();
        self.bar.finish_and_clear();
    }
}

impl ProgressObserver for Progress {
    fn on_stage_start(&self, stage: Stage, size: u64) {
        let (title, unit) = match stage {
            Stage::Depth(faults) => (format!("depth {faults}"), "schedule"),
            Stage::Seeds => ("seeds".into(), "schedule"),
            Stage::Shrinking => ("shrinking".into(), "finding"),
        };
        if self.bar.is_hidden() {
            return print_diagnostic(&title, pluralize(size, unit));
        }
        self.bar.reset();
        self.bar.set_length(size);
        self.bar.set_message(title);
    }

    fn on_progress(&self, count: u64) {
        self.bar.inc(count);
    }

    fn should_stop_search(&self) -> bool {
        self.should_stop_search.load(Relaxed)
    }

    fn should_stop_shrinking(&self) -> bool {
        self.should_stop_shrinking.load(Relaxed)
    }
}
