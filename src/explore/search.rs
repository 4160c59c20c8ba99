//! The builder of a search, and its execution.

use std::num::NonZero;

use parking_lot::Mutex;

use super::fault_matrix::FaultMatrix;
use super::settings::{SearchContext, Settings};
use super::worker_pool::WorkerPool;
use super::{
    Error, Exploration, Finding, Method, ProgressObserver, Shard, Simulated, Stage, Subject,
};
use super::{depth, seeds, shrink};
use crate::hadoop::Text;
use crate::{FaultKind, Scenario};

/// A search for violations.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    /// Its `seed` and `faults` are set when the search runs.
    settings: Settings,
    seed: Option<u64>,
    kinds: Option<Vec<FaultKind>>,
    threads: Option<usize>,
    shard: Option<Shard>,
}

impl Search {
    const MAX_DEPTH: u32 = 32;
    const MAX_SEEDS: u64 = 1 << 60;
    const MAX_THREADS: usize = 1024;

    /// Tries every schedule of up to `faults` faults, each on a call made after the one before.
    pub fn depth(faults: u32) -> Self {
        Self::new(Method::Depth(faults))
    }

    /// Tries `count` random schedules, each with a seed of its own.
    pub fn seeds(count: u64) -> Self {
        Self::new(Method::Seeds(count))
    }

    pub(crate) fn new(method: Method) -> Self {
        let settings = Settings::new(method);
        Self { settings, seed: None, kinds: None, threads: None, shard: None }
    }

    /// Sets the seed of a search by depth, or the first of the seeds. By default the scenario's.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Uses only these kinds of fault, not every kind that can apply.
    pub fn faults(self, kinds: impl IntoIterator<Item = FaultKind>) -> Self {
        Self { kinds: Some(kinds.into_iter().collect()), ..self }
    }

    /// Puts faults only on these calls: names, or globs such as `rm.*`.
    pub fn calls(mut self, globs: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        self.settings.calls = globs.into_iter().map(Into::into).collect();
        self
    }

    /// Leaves lasting faults out.
    pub fn one_shot(self) -> Self {
        Self { settings: Settings { one_shot: true, ..self.settings }, ..self }
    }

    /// Tries every one of a series of identical polls, not just its first two and last two.
    pub fn every_poll(self) -> Self {
        Self { settings: Settings { every_poll: true, ..self.settings }, ..self }
    }

    /// Sets the number of threads; one for each core by default. It does not affect the result.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Does one part of the work. [`Exploration::merge`] joins the parts.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard: Some(shard), ..self }
    }

    /// Searches `scenario`, with any Rust code that it holds.
    pub fn run(&self, scenario: &Scenario) -> Result<Exploration, Error> {
        self.run_on(scenario, || Simulated::new(scenario), &())
    }

    /// Searches what `new_subject` makes, once for each thread and stage. `scenario` gives the
    /// expectations, and is what findings are saved as.
    pub fn run_on<S: Subject>(
        &self,
        scenario: &Scenario,
        new_subject: impl Fn() -> Result<S, Error> + Sync,
        observer: &dyn ProgressObserver,
    ) -> Result<Exploration, Error> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = self.threads.unwrap_or_else(|| cores().min(Self::MAX_THREADS));
        self.check(threads).map_err(Error::Usage)?;
        let pool = WorkerPool { new_subject: &new_subject, observer, threads };
        let mut first_worker = pool.create_worker()?;
        let (kinds, calls) = (self.kinds.as_deref(), &self.settings.calls);
        let matrix = FaultMatrix::new(&mut first_worker.subject, kinds, calls)?;
        let (seed, faults) = (self.seed.unwrap_or(scenario.seed), matrix.kinds().iter().collect());
        let settings = Settings { seed, faults, ..self.settings.clone() };
        let shard = self.shard.unwrap_or(Shard::WHOLE);
        let context = SearchContext { settings: &settings, matrix: &matrix, shard };
        let statistics = match settings.method {
            Method::Depth(limit) => depth::search(&pool, first_worker, context, limit)?,
            Method::Seeds(count) => seeds::search(&pool, first_worker, context, count)?,
        };
        let mut exploration = Exploration::new(scenario, settings.clone(), self.shard, statistics);
        exploration.findings = shrink_all(&pool, context, exploration.findings)?;
        Ok(exploration)
    }

    fn check(&self, threads: usize) -> Result<(), String> {
        match self.settings.method {
            Method::Depth(depth) if depth > Self::MAX_DEPTH => {
                Err(format!("a depth of {depth} is over the limit of {}", Self::MAX_DEPTH))
            }
            Method::Seeds(count) if !(1..=Self::MAX_SEEDS).contains(&count) => {
                Err(format!("the number of seeds must be from 1 to {}", Self::MAX_SEEDS))
            }
            _ if !(1..=Self::MAX_THREADS).contains(&threads) => {
                Err(format!("the number of threads must be from 1 to {}", Self::MAX_THREADS))
            }
            _ => Ok(()),
        }
    }
}

fn shrink_all<S: Subject>(
    pool: &WorkerPool<'_, S>,
    context: SearchContext<'_>,
    findings: Vec<Finding>,
) -> Result<Vec<Finding>, Error> {
    let count = findings.len() as u64;
    if count > 0 {
        pool.observer.on_stage_start(Stage::Shrinking, count);
    }
    let findings: Vec<_> = findings.into_iter().map(Mutex::new).collect();
    pool.run_batches(count, 1, |worker, indices| {
        shrink::shrink(worker, context, &mut findings[indices.start as usize].lock())?;
        worker.observer.on_progress(1);
        Ok(true)
    })?;
    Ok(findings.into_iter().map(Mutex::into_inner).collect())
}
