//! The handle through which every protocol reaches the served cluster.

mod calls;
mod timeline;

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::outages::Outages;
use super::poll_time::PollTracker;
use super::time::ServedClock;
use super::{Addresses, Options, Time};
use crate::cluster::{Behavior, Cluster, Identity, OpenCall, Setup};
use crate::engine::{EXTERNAL_CLIENT, Engine, Plan, Run, State, create_files};
use crate::fault::Fault;
use crate::hadoop::{Configuration, Error, Result, Text, User};
use crate::process::VirtualClock;
use crate::scenario::{FileSpec, ScenarioError};
use crate::trace::{Actor, ClientEvent, ClientId, EventKind};

/// How often the cluster is advanced while no call arrives, since a fault's time can come on the
/// wall clock.
const REFRESH_INTERVAL: Duration = Duration::from_millis(20);

/// What to do with a client's request.
#[derive(Debug)]
pub(crate) enum Answer<T> {
    /// Send this value or this exception.
    Reply(Result<T>),
    /// Close the connection without a reply.
    Drop,
}

/// A handle on the served cluster. Clones share it.
///
/// The closures that its methods take run with the cluster locked, so of the backend they may use only
/// `addresses`, `conf`, `default_user`, `get_behavior` and `memory_limit`.
#[derive(Clone)]
pub(crate) struct Backend(Arc<Shared>);

struct Shared {
    plan: Plan,
    addresses: Addresses,
    outages: Outages,
    options: Options,
    /// The behaviors that `POST /next-job` has queued, the next one last.
    queued_behaviors: Mutex<Vec<Arc<Behavior>>>,
    current: Mutex<Arc<Epoch>>,
    crashed: watch::Sender<bool>,
    /// The clock of the programs, under [`Time::Virtual`].
    virtual_clock: OnceLock<VirtualClock>,
    /// Messages for the user about that clock.
    notices: mpsc::UnboundedSender<String>,
}

/// The cluster from one reset to the next.
struct Epoch {
    engine: Arc<Engine>,
    clock: Arc<ServedClock>,
    poll_tracker: Mutex<PollTracker>,
    /// Set by the reset, which releases the calls that faults hold.
    is_reset: watch::Sender<bool>,
    /// Each call whose reply is being withheld holds a clone.
    held_calls: Arc<()>,
    /// The real time at which the virtual clock last jumped.
    jumped_at: Mutex<Instant>,
    /// Set once the program has exceeded a limit. It completes "the program was still waiting".
    overdue: watch::Sender<Option<String>>,
}

impl Epoch {
    fn new(plan: &Plan, options: &Options, is_polling: bool) -> Arc<Self> {
        let clock = Arc::new(ServedClock::new(options.time, is_polling));
        let engine = Engine::new(plan, options.seed.unwrap_or_default(), &[], clock.clone(), false);
        Arc::new(Self {
            engine,
            clock,
            poll_tracker: Mutex::default(),
            is_reset: Default::default(),
            held_calls: Arc::default(),
            jumped_at: Instant::now().into(),
            overdue: Default::default(),
        })
    }
}

impl Backend {
    pub(super) fn new(
        plan: Plan,
        addresses: Addresses,
        outages: Outages,
        options: Options,
        notices: mpsc::UnboundedSender<String>,
    ) -> Self {
        let current = Mutex::new(Epoch::new(&plan, &options, false));
        let (queued_behaviors, crashed, virtual_clock) = Default::default();
        let shared = Shared {
            plan,
            addresses,
            outages,
            options,
            queued_behaviors,
            current,
            crashed,
            virtual_clock,
            notices,
        };
        let backend = Self(Arc::new(shared));
        backend.refresh();
        backend
    }

    /// Where each server listens.
    pub(crate) fn addresses(&self) -> &Addresses {
        &self.0.addresses
    }

    /// The servers' configuration.
    pub(crate) fn conf(&self) -> &Configuration {
        &self.0.plan.0.conf
    }

    /// What never changes about the cluster.
    pub(crate) fn setup(&self) -> &Setup {
        &self.0.plan.0.initial_state.setup
    }

    /// The scenario's user.
    pub(crate) fn default_user(&self) -> &Text {
        &self.0.plan.0.user
    }

    pub(super) fn get_aliases(&self) -> &crate::trace::AddressAliases {
        &self.0.plan.0.aliases
    }

    /// The cluster until the next reset, for a client in this process.
    pub(super) fn engine(&self) -> Arc<Engine> {
        self.0.current.lock().engine.clone()
    }

    /// `user`, whom `real_user` may be impersonating. `lease_holder` is the name that a client of
    /// HDFS gives itself, or empty; callers with the same name share their leases.
    pub(crate) fn make_identity(
        &self,
        user: &str,
        real_user: Option<&str>,
        lease_holder: &str,
    ) -> Arc<Identity> {
        let holder = foldhash::quality::FixedState::default().hash_one(lease_holder) >> 1;
        if !lease_holder.is_empty() {
            let machine = self.addresses().namenode.ip().to_string().into();
            self.with_cluster(|cluster| {
                cluster.namenode_mut().namespace_mut().name_client(
                    holder,
                    lease_holder.into(),
                    machine,
                )
            });
        }
        let real_user = real_user.filter(|real| !real.is_empty() && *real != user).map(Text::from);
        Arc::new(self.0.plan.0.make_identity(&User { real_user, ..User::new(user) }, holder))
    }

    /// How the next application of this name behaves.
    pub(crate) fn get_behavior(&self, name: &str) -> Arc<Behavior> {
        let listed = || self.find_job(name).map_or(&self.0.plan.0.behavior, |(_, it)| it).clone();
        self.0.queued_behaviors.lock().last().cloned().unwrap_or_else(listed)
    }

    fn get_client_id(&self, name: &str) -> ClientId {
        self.find_job(name).map_or(EXTERNAL_CLIENT, |(client, _)| *client)
    }

    fn find_job(&self, name: &str) -> Option<&(ClientId, Arc<Behavior>)> {
        self.0.plan.0.jobs_by_name.as_ref()?.get(name)
    }

    /// The maximum number of bytes of file content that HDFS keeps in memory.
    pub(crate) fn memory_limit(&self) -> u64 {
        self.0.options.memory_limit
    }

    /// Applies `action` to the cluster without fault matching or a trace record.
    pub(crate) fn with_cluster<T>(&self, action: impl FnOnce(&mut Cluster) -> T) -> T {
        self.with_state(|_, state| action(&mut state.cluster))
    }

    /// Records `error` in the trace if it refuses something that is not simulated.
    pub(crate) fn record_unsimulated(&self, error: &Error) {
        if let Some(error) = error.find_unsimulated() {
            let event = EventKind::Unsimulated(error.clone());
            self.with_cluster(|cluster| cluster.record(Actor::Cluster, event));
        }
    }

    /// Handles the events that are due, and opens or closes ports accordingly.
    fn refresh(&self) {
        self.with_cluster(|_| ());
    }

    /// Advances the cluster periodically under `Time::Wall`, so that outages begin and end on time.
    /// It never returns.
    pub(super) async fn follow_wall_clock(self) {
        loop {
            tokio::time::sleep(REFRESH_INTERVAL).await;
            if matches!(self.get_time_mode(), Time::Wall(_)) {
                self.refresh();
            }
        }
    }

    /// Advances time after a poll that names no job, such as a list of applications. Call it once
    /// the reply has been built.
    pub(crate) fn advance_after_poll(&self) {
        self.with_state(|epoch, state| {
            if epoch.clock.get_effective_mode() == Time::Polls {
                epoch.poll_tracker.lock().handle_poll(&mut state.cluster, None);
            }
        });
    }

    /// Applies `action` to the current state, under the lock that a reset also takes.
    fn with_state<T>(&self, action: impl FnOnce(&Arc<Epoch>, &mut State) -> T) -> T {
        let epoch = self.0.current.lock();
        let mut state = epoch.engine.lock_state().expect("only a replaced epoch loses its state");
        let now = state.cluster.now();
        state.cluster.namenode_mut().expire_leases(now);
        let result = action(&epoch, &mut state);
        self.0
            .outages
            .update_ports(&state.cluster, epoch.clock.get_effective_mode() == Time::Polls);
        if state.cluster.has_crashed(EXTERNAL_CLIENT) {
            self.0.crashed.send_replace(true);
        }
        result
    }

    /// Returns when a `crash-client` fault has fired.
    pub(super) async fn crashed(&self) {
        let mut crashed = self.0.crashed.subscribe();
        while tokio::time::timeout(REFRESH_INTERVAL, crashed.wait_for(|it| *it)).await.is_err() {
            self.refresh();
        }
    }

    /// Adds a fault, and returns its id.
    pub(super) fn add_fault(&self, fault: Fault) -> Result<usize, ScenarioError> {
        self.0.options.check_fault(&fault)?;
        self.0.plan.check_fault(&fault)?;
        Ok(self.with_cluster(|cluster| {
            let rule = cluster.add_fault(fault);
            // A fault whose `at` has passed fires now.
            cluster.advance(cluster.now());
            rule
        }))
    }

    /// Puts all of `files` on HDFS, or none.
    pub(super) fn add_files(&self, mut files: Vec<FileSpec>) -> Result<(), ScenarioError> {
        self.with_cluster(|cluster| {
            files.iter_mut().for_each(|file| file.mtime = file.mtime.or(Some(cluster.now().0)));
            let bytes =
                files.iter().filter_map(|file| file.content.as_ref()).map(|text| text.len() as u64);
            cluster.hdfs().check_memory_limit(bytes.sum(), self.memory_limit())?;
            let mut hdfs = cluster.hdfs().clone();
            create_files(&mut hdfs, &files, self.default_user())?;
            *cluster.namenode_mut().namespace_mut() = hdfs;
            Ok(())
        })
    }

    /// Finishes and checks a copy of the run.
    pub(super) fn check_snapshot(&self, told: Option<crate::trace::Verdict>) -> Run {
        self.finish_run(self.with_state(|_, state| state.clone()), ProgramOutcome::Exited(told))
    }

    /// Queues the behavior of one future application.
    pub(super) fn queue_behavior(&self, behavior: Behavior) {
        self.0.queued_behaviors.lock().insert(0, Arc::new(behavior));
    }

    pub(super) fn get_time_mode(&self) -> Time {
        self.0.current.lock().clock.get_effective_mode()
    }

    pub(super) fn set_time(&self, mode: Time) -> Result<(), String> {
        if mode == Time::Virtual && self.get_virtual_clock().is_none() {
            return Err("`virtual` time needs a server that was started with it".into());
        }
        self.change_time(|| {
            self.with_state(|epoch, state| epoch.clock.set(mode, state.cluster.now()))
        });
        Ok(())
    }

    /// Advances time by `length`, or without one until the cluster is idle.
    pub(super) fn advance(&self, length: Option<Duration>) {
        let advance = |epoch: &Arc<Epoch>, State { cluster, .. }: &mut State| {
            match length {
                Some(length) => cluster.advance(cluster.now() + length),
                None => cluster.drain(),
            }
            epoch.clock.set(epoch.clock.get_mode(), cluster.now());
        };
        self.change_time(|| self.with_state(advance));
    }

    /// Restores the scenario's initial state, and returns the state that it replaces.
    pub(super) fn reset(&self) -> Box<State> {
        self.change_time(|| self.replace_epoch())
    }

    fn replace_epoch(&self) -> Box<State> {
        let mut current = self.0.current.lock();
        let fresh = Epoch::new(&self.0.plan, &self.0.options, current.clock.is_polling());
        let old = std::mem::replace(&mut *current, fresh);
        self.0.queued_behaviors.lock().clear();
        self.0.crashed.send_replace(false);
        old.is_reset.send_replace(true);
        let final_state = old.engine.take_state().expect("an epoch is replaced once");
        drop(current);
        self.refresh();
        final_state
    }

    /// Records the outcome of the program in `state`, drains the cluster and checks the invariants.
    pub(super) fn finish_run(&self, mut state: State, outcome: ProgramOutcome) -> Run {
        let cluster = &mut state.cluster;
        let event = match outcome {
            _ if cluster.has_crashed(EXTERNAL_CLIENT) => None,
            ProgramOutcome::Exited(told) => told.map(|verdict| {
                EventKind::Client(ClientEvent::Reported(crate::trace::ReportedOutcome::new(
                    verdict,
                )))
            }),
            ProgramOutcome::Overdue(when) => {
                let waits_for = cluster.trace().calls().rev().find_map(|(_, event, record)| {
                    matches!(event.actor, Actor::Client(_)).then(|| cluster.describe_wait(record))
                });
                let waits_for = waits_for.as_deref().unwrap_or("it had made no call");
                let text = format!("the program was still waiting {when}: {waits_for}");
                Some(EventKind::Overdue(text.into()))
            }
        };
        if let Some(event) = event {
            cluster.record(Actor::Client(EXTERNAL_CLIENT), event);
        }
        let elapsed = cluster.now() - crate::hadoop::Timestamp::START;
        cluster.drain();
        Run::new(self.0.plan.clone(), self.0.options.seed.unwrap_or_default(), elapsed, state)
    }
}

/// How the external program ended.
pub(super) enum ProgramOutcome {
    /// With this verdict, or with none.
    Exited(Option<crate::trace::Verdict>),
    /// It was stopped. The text completes "the program was still waiting".
    Overdue(String),
}

impl Epoch {
    fn advance_after_call(&self, cluster: &mut Cluster, call: &OpenCall) {
        if self.clock.get_effective_mode() == Time::Polls {
            let record = cluster.get_record(call).clone();
            self.poll_tracker.lock().handle_call(cluster, &record);
        }
    }
}
