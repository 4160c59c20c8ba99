//! Random schedules. Each seed has its own kinds of fault, and aims them at calls that are made.

use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::fault_matrix::{FaultKindSet, affects_call_site, supports_from};
use super::settings::SearchContext;
use super::sites::{self, Site};
use super::statistics::SearchStatistics;
use super::worker_pool::{Worker, WorkerPool};
use super::{Error, Stage, Subject};
use crate::hadoop::{Text, Timestamp, class};
use crate::trace::Service;
use crate::units::{Offset, SimDuration};
use crate::{Fault, FaultKind, Run};

const MAX_BATCH_SIZE: u64 = 256;
const MAX_FAULTS: usize = 8;

/// How many calls after a fault count as the client's recovery from it.
const RECOVERY_CALL_COUNT: usize = 4;

/// From less than a poll to more than any of Hadoop's timeouts.
const DURATIONS: [SimDuration; 6] = [
    SimDuration::millis(300),
    SimDuration::secs(3),
    SimDuration::secs(45),
    SimDuration::secs(150),
    SimDuration::secs(11 * 60),
    SimDuration::secs(40 * 60),
];

const CLOCK_OFFSETS_MS: [i64; 5] = [-3_600_000, -30_000, 30_000, 900_000, 8 * 86_400_000];

pub(super) fn search<S: Subject>(
    pool: &WorkerPool<'_, S>,
    mut first_worker: Worker<'_, S>,
    context: SearchContext<'_>,
    count: u64,
) -> Result<SearchStatistics, Error> {
    let owned = context.shard.count_owned(count);
    let has_faults = context.matrix.kinds() != FaultKindSet::default();
    let fault_free_run =
        if has_faults { first_worker.run(context.settings.seed, &[])? } else { None };
    let first_sites =
        fault_free_run.as_ref().map(|run| sites::list_sites(run.trace())).unwrap_or_default();
    let first_sites = select_target_sites(&first_sites, context);

    pool.observer.on_stage_start(Stage::Seeds, owned);
    let mut total = pool.run_batches(owned, MAX_BATCH_SIZE, |worker, batch| {
        for unit in batch.clone() {
            if !try_seed(worker, context, &first_sites, context.shard.to_global_index(unit))? {
                return Ok(false);
            }
        }
        worker.observer.on_progress(batch.end - batch.start);
        Ok(true)
    })?;
    total.get_level_mut(0).schedules = owned;
    Ok(total)
}

fn select_target_sites<'a>(sites: &[Site<'a>], context: SearchContext<'_>) -> Vec<Site<'a>> {
    let kept = sites::list_free_sites(sites)
        .filter(|(_, is_repeat)| context.settings.every_poll || !is_repeat);
    kept.map(|(site, _)| *site).collect()
}

/// Grows one schedule: each round adds faults among the calls that the last round led to.
fn try_seed<S: Subject>(
    worker: &mut Worker<'_, S>,
    context: SearchContext<'_>,
    first_sites: &[Site<'_>],
    number: u64,
) -> Result<bool, Error> {
    let seed = context.settings.seed.wrapping_add(number);
    let mut generator = ScheduleGenerator::new(seed, context);
    let (mut faults, mut counted) = (Vec::new(), Vec::new());
    // Some seeds only vary the timing.
    if !first_sites.is_empty() && !generator.one_in(32) {
        generator.add_fault(&mut faults, first_sites);
    }
    loop {
        let Some(run) = worker.run(seed, &faults)? else { return Ok(false) };
        let length = faults.len();
        worker.statistics.record_violations(&run, &faults, &[number, length as u64], &mut counted);
        if (1..MAX_FAULTS).contains(&length) && generator.one_in(2) {
            generator.add_following_fault(&mut faults, &run);
        }
        if faults.len() == length {
            worker.statistics.record_run(&run, &faults, 0);
            return Ok(true);
        }
        worker.statistics.aiming_runs += 1;
    }
}

/// A schedule with one fault for each of `picks` that finds an eligible call.
#[cfg(feature = "proptest")]
pub(crate) fn generate_schedule(
    scenario: &crate::Scenario,
    kinds: Option<&[FaultKind]>,
    picks: &[u64],
) -> Result<Vec<Fault>, Error> {
    let mut subject = super::Simulated::new(scenario)?;
    let matrix = super::fault_matrix::FaultMatrix::new(&mut subject, kinds, &[])?;
    let settings = super::settings::Settings::new(super::Method::Seeds(1));
    let context =
        SearchContext { settings: &settings, matrix: &matrix, shard: super::Shard::WHOLE };
    let (mut run, mut faults) = (subject.run(scenario.seed, &[])?, Vec::new());
    for pick in picks {
        let mut longer = faults.clone();
        ScheduleGenerator::new(*pick, context).add_following_fault(&mut longer, &run);
        let next = subject.run(scenario.seed, &longer)?;
        if next.cluster().faults().list_rules().skip(scenario.faults.len()).all(|(.., fired)| fired)
        {
            (run, faults) = (next, longer);
        }
    }
    Ok(faults)
}

/// The random choices of one seed.
struct ScheduleGenerator<'a> {
    rng: Xoshiro256PlusPlus,
    kinds: FaultKindSet,
    context: SearchContext<'a>,
}

impl<'a> ScheduleGenerator<'a> {
    fn new(seed: u64, context: SearchContext<'a>) -> Self {
        /// Decorrelates this generator from that of the run, which has the same seed.
        const STREAM: u64 = 0x6661_756c_7473;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed ^ STREAM);
        // A small set makes rare combinations likely, and a large set mixes different kinds.
        let (all, mut kinds) = (context.matrix.kinds().0, 0);
        while kinds == 0 && all != 0 {
            kinds = (0..rng.random_range(1..=3_u32)).fold(all, |set, _| set & rng.random::<u32>());
        }
        Self { rng, kinds: FaultKindSet(kinds), context }
    }

    fn one_in(&mut self, chances: u32) -> bool {
        self.rng.random_ratio(1, chances)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        choices.choose(&mut self.rng).copied()
    }

    /// One of `choices`, or in one case of three the default.
    fn pick_or_default<T: Copy>(&mut self, choices: &[T]) -> Option<T> {
        self.pick(choices).filter(|_| !self.one_in(3))
    }

    /// Adds a fault among the calls that `run` made after the last of `faults`.
    fn add_following_fault(&mut self, faults: &mut Vec<Fault>, run: &Run) {
        let all = sites::list_sites(run.trace());
        let later = select_target_sites(sites::get_sites_after(&all, faults.last()), self.context);
        self.add_fault(faults, &later);
    }

    /// Adds a fault, if any of the seed's kinds fits one of `sites`.
    fn add_fault(&mut self, faults: &mut Vec<Fault>, sites: &[Site<'_>]) {
        let mut kinds: Vec<_> = self.kinds.iter().collect();
        while let Some(kind) = self.pick(&kinds) {
            if let Some(site) = self.choose_call_site(kind, sites, !faults.is_empty()) {
                return faults.push(self.build_fault(kind, site));
            }
            kinds.retain(|other| *other != kind);
        }
    }

    fn choose_call_site<'s>(
        &mut self,
        kind: FaultKind,
        sites: &[Site<'s>],
        follows: bool,
    ) -> Option<Site<'s>> {
        let matrix = self.context.matrix;
        let is_eligible = |site: &&Site<'_>| {
            matrix.get_kinds_on(site.by, site.call).contains(kind) && affects_call_site(kind, site)
        };
        let mut candidates: Vec<_> = sites.iter().filter(is_eligible).collect();
        if follows && self.one_in(2) {
            candidates.truncate(RECOVERY_CALL_COUNT);
        } else if self.one_in(2) {
            // A call that is made once gets the same chance as one that is made fifty times.
            let mut names: Vec<_> =
                candidates.iter().map(|site| (site.by as u8, site.call)).collect();
            names.sort_unstable();
            names.dedup();
            let name = self.pick(&names)?;
            candidates.retain(|site| (site.by as u8, site.call) == name);
        }
        self.pick(&candidates).copied()
    }

    fn build_fault(&mut self, kind: FaultKind, site: Site<'_>) -> Fault {
        use FaultKind::*;
        let trigger = if !self.context.settings.one_shot && supports_from(kind) && self.one_in(4) {
            if self.one_in(2) { site.trigger_onward() } else { site.trigger_onward_on_path() }
        } else if kind.is_cluster_fault()
            && self.context.settings.calls.is_empty()
            && self.one_in(2)
        {
            let jitter = Duration::from_millis(self.rng.random_range(0..1000));
            Fault::at(site.at - Timestamp::START + jitter)
        } else {
            site.trigger_once()
        };
        let mut fault = trigger.does(kind);
        let has_timing = kind.is_cluster_fault() || matches!(kind, Delay | CrashClient);
        if has_timing && fault.on.is_some() && self.one_in(2) {
            fault = fault.after_effect();
        }
        match kind {
            Error if site.call.service() != Service::Runner && !site.local && self.one_in(3) => {
                fault.class = self.pick(&[class::CONNECT, class::SOCKET_TIMEOUT]).map(Text::from);
            }
            Delay | RmRestart | RmFailover | NodeLoss | SafeMode | HistoryDown => {
                fault.lasts = self.pick_or_default(&DURATIONS);
            }
            ClockJump => {
                fault.lasts = self.pick_or_default(&DURATIONS);
                fault.offset =
                    self.pick_or_default(&CLOCK_OFFSETS_MS).map(|millis| Offset { millis });
                fault.node = self.one_in(3).then(|| Text::new_inline("namenode"));
            }
            _ => {}
        }
        fault
    }
}
