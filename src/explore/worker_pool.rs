//! The threads of a search, and the observer of their progress.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rayon::ThreadPoolBuilder;

use super::statistics::SearchStatistics;
use super::{Error, Subject, subject};
use crate::{Fault, Run};

/// The stack size of a main thread, because the futures of a debug build are large.
const STACK_BYTES: usize = 8 << 20;

/// A part of a search whose size is known before it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The schedules of exactly this many faults.
    Depth(u32),
    /// The random schedules.
    Seeds,
    /// Shrinking the findings.
    Shrinking,
}

/// Observes a search and can cancel it. Every thread calls it. `()` is the observer that does nothing.
pub trait ProgressObserver: Sync {
    /// A stage of `size` schedules or findings is about to start.
    fn on_stage_start(&self, _stage: Stage, _size: u64) {}

    /// `count` more schedules or findings of the current stage are done.
    fn on_progress(&self, _count: u64) {}

    /// Whether to stop searching. What was found is still shrunk. A run that ends after this has
    /// turned true is not counted, since the same signal may have cut it short.
    fn should_stop_search(&self) -> bool {
        false
    }

    /// Whether to stop shrinking, and report the findings as they are.
    fn should_stop_shrinking(&self) -> bool {
        false
    }
}

impl ProgressObserver for () {}

pub(super) struct WorkerPool<'a, S> {
    pub(super) new_subject: &'a (dyn Fn() -> Result<S, Error> + Sync),
    pub(super) observer: &'a dyn ProgressObserver,
    pub(super) threads: usize,
}

/// One thread's own state.
pub(super) struct Worker<'a, S> {
    pub(super) subject: S,
    pub(super) statistics: SearchStatistics,
    pub(super) observer: &'a dyn ProgressObserver,
}

impl<S: Subject> Worker<'_, S> {
    /// One run, unless the search has been stopped.
    pub(super) fn run(&mut self, seed: u64, faults: &[Fault]) -> Result<Option<Run>, Error> {
        if self.observer.should_stop_search() {
            return Ok(None);
        }
        let run = subject::run(&mut self.subject, seed, faults);
        if self.observer.should_stop_search() { Ok(None) } else { run.map(Some) }
    }
}

impl<'a, S: Subject> WorkerPool<'a, S> {
    pub(super) fn create_worker(&self) -> Result<Worker<'a, S>, Error> {
        Ok(Worker {
            subject: (self.new_subject)()?,
            statistics: SearchStatistics::default(),
            observer: self.observer,
        })
    }

    /// Calls `work` on `0..count` in order, in batches of up to `max_batch_size`, until it returns
    /// false. Of several errors it returns that of the earliest batch, as one thread would.
    pub(super) fn run_batches(
        &self,
        count: u64,
        max_batch_size: u64,
        work: impl Fn(&mut Worker<'a, S>, Range<u64>) -> Result<bool, Error> + Sync,
    ) -> Result<SearchStatistics, Error> {
        let mut total = SearchStatistics::default();
        let threads = (self.threads as u64).min(count);
        if threads == 0 {
            return Ok(total);
        }
        let batch_size = (count / (threads * 64)).clamp(1, max_batch_size);
        let (next, failed) = (AtomicU64::new(0), AtomicBool::new(false));
        let run_worker = || {
            let mut worker = self.create_worker().map_err(|error| (0, error))?;
            while !failed.load(Relaxed) {
                let start = next.fetch_add(batch_size, Relaxed);
                let range = start..start.saturating_add(batch_size).min(count);
                if range.is_empty() || !work(&mut worker, range).map_err(|error| (start, error))? {
                    break;
                }
            }
            Ok(worker.statistics)
        };
        let builder =
            ThreadPoolBuilder::new().num_threads(threads as usize).stack_size(STACK_BYTES);
        let to_error = |error| Error::Usage(format!("cannot start {threads} threads: {error}"));
        let pool = builder.build().map_err(to_error)?;
        // A parallel iterator would not do: a subject is not `Send`, and batches must start in order.
        let mut results =
            pool.broadcast(|_| run_worker().inspect_err(|_| failed.store(true, Relaxed)));
        results.sort_by_key(|result| result.as_ref().err().map(|(start, _)| *start));
        for result in results {
            total.merge(result.map_err(|(_, error)| error)?);
        }
        Ok(total)
    }
}
