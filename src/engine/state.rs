//! The state that all clients of one run share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;

use super::plan::{Plan, PlanData};
use super::staging::Staging;
use crate::client::TaskBudget;
use crate::cluster::{Cluster, MAX_REDUCES};
use crate::fault::Fault;
use crate::hadoop::{Configuration, JobId, JobMetadata, JobState, Map, Timestamp};
use crate::ports::Clock;
use crate::trace::ClientId;

/// How long the cluster may be idle before clients that are still waiting time out.
const IDLE_DEADLINE: Duration = Duration::from_secs(8 * 3600);

pub(crate) struct Engine {
    pub(crate) plan: Arc<PlanData>,
    pub(crate) clock: Arc<dyn Clock>,
    /// Whether to keep a snapshot of each job directory.
    pub(crate) keeps_staging: bool,
    pub(crate) tasks: Arc<TaskBudget>,
    random: AtomicU64,
    /// `None` once the run has ended.
    state: Mutex<Option<Box<State>>>,
}

/// The client can no longer act: it has crashed, or the run has ended or reached `max_steps`.
pub(crate) struct Halted;

pub(crate) type StateGuard<'a> = MappedMutexGuard<'a, State>;

#[derive(Clone)]
pub(crate) struct State {
    pub(crate) cluster: Cluster,
    /// Jobs of runners that are not part of the cluster, as they were last seen.
    pub(crate) foreign_jobs: Map<JobId, (JobState, Arc<JobMetadata>)>,
    /// By client: the configuration just before its latest submission.
    pub(crate) defined: Map<ClientId, Configuration>,
    pub(crate) staged: Map<JobId, Staging>,
    /// The indices in the plan of the programs that have ended or crashed.
    pub(crate) finished_programs: Vec<usize>,
    /// When the last of `finished_programs` ended.
    pub(crate) last_finish: Option<Timestamp>,
    /// The end of the latest pause that the scenario prescribes for a launcher.
    pub(crate) pauses_until: Timestamp,
}

impl Engine {
    pub(crate) fn new(
        plan: &Plan,
        seed: u64,
        extra_faults: &[Fault],
        clock: Arc<dyn Clock>,
        keeps_staging: bool,
    ) -> Arc<Self> {
        let mut seeds = SplitMix64::seed_from_u64(!seed);
        let mut cluster = Cluster::new(&plan.0.initial_state, seeds.next_u64());
        for fault in plan.0.faults.iter().chain(extra_faults) {
            cluster.add_fault(fault.clone());
        }
        let state = State {
            cluster,
            foreign_jobs: Map::default(),
            defined: Map::default(),
            staged: Map::default(),
            finished_programs: Vec::new(),
            last_finish: None,
            pauses_until: Timestamp::START,
        };
        let (random, state) = (seeds.next_u64().into(), Mutex::new(Some(Box::new(state))));
        let tasks = Arc::new(TaskBudget::new(plan.0.most_tasks, MAX_REDUCES as u64));
        Arc::new(Self { plan: plan.0.clone(), clock, keeps_staging, tasks, random, state })
    }

    /// Locks the state and advances the cluster to the clock's time. `None` once the run has ended.
    #[inline]
    pub(crate) fn lock_state(&self) -> Option<StateGuard<'_>> {
        let mut state =
            MutexGuard::try_map(self.state.lock(), |state| state.as_deref_mut()).ok()?;
        state.cluster.advance(self.clock.now());
        Some(state)
    }

    /// Locks the state for an action of `client`.
    pub(crate) fn lock_for_client(&self, client: ClientId) -> Result<StateGuard<'_>, Halted> {
        let may_act = |state: &StateGuard<'_>| {
            !state.cluster.has_crashed(client) && !state.cluster.is_over_budget()
        };
        self.lock_state().filter(may_act).ok_or(Halted)
    }

    /// Draws the time that the next call takes to reach its server.
    pub(crate) fn pick_latency(&self) -> Duration {
        self.plan.initial_state.setup.latency.call.pick(self.next_random())
    }

    /// Ends the run. Later calls fail with [`Halted`].
    pub(crate) fn take_state(&self) -> Option<Box<State>> {
        drop(self.lock_state());
        self.state.lock().take()
    }

    /// The next seeded random number for latencies and keys. It does not take the lock.
    pub(crate) fn next_random(&self) -> u64 {
        const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;
        let counter = self.random.load(Relaxed);
        self.random.store(counter.wrapping_add(GOLDEN_GAMMA), Relaxed);
        SplitMix64::from_seed(counter.to_le_bytes()).next_u64()
    }

    /// The time at which waiting clients time out.
    pub(crate) fn get_deadline(&self) -> Timestamp {
        self.lock_state().map_or(Timestamp::START, |state| state.get_deadline(&self.plan))
    }
}

impl State {
    /// The scenario's `deadline`, or else [`IDLE_DEADLINE`] after the cluster's last activity.
    pub(crate) fn get_deadline(&self, plan: &PlanData) -> Timestamp {
        if let Some(deadline) = plan.deadline {
            return Timestamp::START + deadline;
        }
        let busy = self.cluster.next_event_at().unwrap_or(self.cluster.last_event_at());
        busy.max(self.pauses_until) + IDLE_DEADLINE
    }
}
