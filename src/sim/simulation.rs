//! A run in progress, on the virtual clock or on tokio's.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use std::time::Duration;

use super::executor::Executor;
use super::launch;
use crate::cluster::Cluster;
use crate::engine::{Engine, Plan, Run, State, StateGuard};
use crate::fault::Fault;
use crate::hadoop::Timestamp;
use crate::ports::{Clock, TokioClock};
use crate::scenario::ScenarioError;
use crate::trace::{Actor, ClientId, EventKind};
use crate::units::SimDuration;

/// A run that a test advances step by step.
///
/// ```
/// use std::time::Duration;
/// use mrsim::{JobSpec, Scenario};
///
/// let job = JobSpec::new("wordcount").input("/in").output("/out");
/// let mut simulation = Scenario::yarn().file("/in", 100).job(job).start(7)?;
///
/// simulation.run_to(Duration::from_secs(5));
/// assert!(simulation.exists("/out/_temporary"));
/// simulation.run_until_idle();
/// assert!(simulation.exists("/out/_SUCCESS"));
/// assert!(simulation.finish().passed());
/// # Ok::<(), mrsim::ScenarioError>(())
/// ```
pub struct Simulation {
    engine: Arc<Engine>,
    executor: Executor,
    seed: u64,
}

impl Simulation {
    pub(super) fn new(plan: &Plan, seed: u64, extra_faults: &[Fault], keeps_staging: bool) -> Self {
        let mut executor = Executor::new(seed, plan.0.initial_state.setup.step_budget);
        let engine =
            Engine::new(plan, seed, extra_faults, Arc::new(executor.clock.clone()), keeps_staging);
        // A user's launcher or provider may await several sleeps at once.
        let is_sequential =
            plan.0.extensions.launcher.is_none() && plan.0.extensions.providers.is_empty();
        for index in 0..plan.0.programs.len() {
            executor.spawn(launch::create_program(engine.clone(), index), is_sequential);
        }
        Self { engine, executor, seed }
    }

    /// The virtual time since the start.
    pub fn elapsed(&self) -> Duration {
        self.executor.clock.now() - Timestamp::START
    }

    /// Passes the current cluster, with its files, capacity and trace, to `inspect`.
    pub fn inspect<T>(&self, inspect: impl FnOnce(&Cluster) -> T) -> T {
        inspect(&self.state().cluster)
    }

    /// Whether `path` is on HDFS now.
    pub fn exists(&self, path: &str) -> bool {
        crate::hadoop::Path::parse(path)
            .is_ok_and(|path| self.inspect(|cluster| cluster.hdfs().exists(&path)))
    }

    /// Adds a fault. It counts calls from now, but `at` still counts from the start of the run.
    pub fn add_fault(&mut self, fault: Fault) -> Result<(), ScenarioError> {
        Plan(self.engine.plan.clone()).check_fault(&fault)?;
        self.state().cluster.add_fault(fault);
        Ok(())
    }

    /// Performs one step: a client runs until it waits, or the cluster handles an event. Returns
    /// false if nothing is left to do before the deadline.
    pub fn step(&mut self) -> bool {
        let limit =
            if self.executor.is_done() { Timestamp::NEVER } else { self.engine.get_deadline() };
        let cluster_next = self.state().cluster.next_event_at().filter(|next| *next <= limit);
        let client_next = self.executor.get_next_ready_time().filter(|next| *next <= limit);
        let Some(next) = client_next.into_iter().chain(cluster_next).min() else { return false };
        self.executor.clock.advance(next);
        if client_next == Some(next) {
            self.executor.poll_one(next);
        }
        true
    }

    /// Runs until `time` from the start, whatever the deadline.
    pub fn run_to(&mut self, time: Duration) {
        let time = Timestamp::START + time;
        self.executor.run_until(time);
        self.executor.clock.advance(time);
    }

    /// Runs until neither the clients nor the cluster have anything left to do.
    pub fn run_until_idle(&mut self) {
        self.run_clients();
        while self.step() {}
    }

    /// Runs the clients to their end, drains the cluster and checks the invariants.
    pub fn finish(mut self) -> Run {
        self.run_clients();
        finish_run(&self.engine, self.seed, self.executor.is_over_budget())
    }

    /// Runs until every program has ended, or the deadline has come.
    fn run_clients(&mut self) {
        while !self.executor.is_done() && !self.executor.is_over_budget() {
            let deadline = self.engine.get_deadline();
            self.executor.run_until(deadline);
            if self.executor.is_done() || self.executor.is_over_budget() {
                return;
            }
            self.executor.clock.advance(deadline);
            if self.engine.get_deadline() <= self.executor.clock.now() {
                return;
            }
        }
    }

    fn state(&self) -> StateGuard<'_> {
        self.engine.lock_state().expect("only `finish` ends the run, and it takes the simulation")
    }
}

pub(crate) async fn run_on_tokio(plan: &Plan, seed: u64, extra_faults: &[Fault]) -> Run {
    let engine = Engine::new(
        plan,
        seed,
        extra_faults,
        Arc::new(TokioClock::starting_at(Timestamp::START)),
        true,
    );
    // Tokio's paused clock does not advance while a task spins, so the polls are limited too.
    let (polls, budget) = (Arc::new(AtomicUsize::new(0)), plan.0.initial_state.setup.step_budget);
    let limit_polls = |index| {
        let (polls, mut program) = (polls.clone(), launch::create_program(engine.clone(), index));
        poll_fn(move |context| match polls.fetch_add(1, Relaxed) < budget {
            true => program.as_mut().poll(context),
            false => Poll::Ready(()),
        })
    };
    let mut programs: tokio::task::JoinSet<()> =
        (0..plan.0.programs.len()).map(limit_polls).collect();
    while let Some(remaining) =
        Some(engine.get_deadline() - engine.clock.now()).filter(|remaining| !remaining.is_zero())
    {
        match engine.clock.timeout(remaining, programs.join_next()).await {
            Some(None) => break,
            Some(Some(Err(failure))) if failure.is_panic() => {
                std::panic::resume_unwind(failure.into_panic())
            }
            _ => {}
        }
    }
    finish_run(&engine, seed, polls.load(Relaxed) > budget)
}

/// Records the clients that are still waiting, drains the cluster and checks the invariants.
fn finish_run(engine: &Engine, seed: u64, exceeded_poll_limit: bool) -> Run {
    let mut state = engine.take_state().expect("a run is concluded once");
    let all_ended = state.finished_programs.len() == engine.plan.programs.len();
    let end = state.last_finish.filter(|_| all_ended).unwrap_or(state.cluster.now());
    let (elapsed, budget) = (end - Timestamp::START, engine.plan.initial_state.setup.step_budget);
    if !all_ended {
        let end_reason = match exceeded_poll_limit || state.cluster.is_over_budget() {
            true => format!("when the run had used up its {budget} steps"),
            false => format!("at the deadline, after {}", SimDuration(elapsed)),
        };
        for (client, waits_for) in find_waiting_clients(engine, &state) {
            let text = format!("the caller was still waiting {end_reason}: {waits_for}");
            state.cluster.record(Actor::Client(client), EventKind::Overdue(text.into()));
        }
    }
    state.cluster.drain();
    if all_ended && state.cluster.is_over_budget() {
        let text =
            format!("the cluster was still busy when the run had used up its {budget} steps");
        state.cluster.record(Actor::Cluster, EventKind::Overdue(text.into()));
    }
    Run::new(Plan(engine.plan.clone()), seed, elapsed, *state)
}

/// For each program that has not ended, the client that was active last and what it waits for.
fn find_waiting_clients(engine: &Engine, state: &State) -> Vec<(ClientId, String)> {
    let (plan, cluster) = (&*engine.plan, &state.cluster);
    let mut is_reported = vec![false; plan.programs.len()];
    state.finished_programs.iter().for_each(|index| is_reported[*index] = true);
    let mut waiting = Vec::new();
    let mut claim_program = |client: ClientId| {
        let is_reported = &mut is_reported[plan.initial_state.programs[client as usize] as usize];
        !std::mem::replace(is_reported, true) && !cluster.has_crashed(client)
    };
    for event in cluster.trace().events.iter().rev() {
        let (Actor::Client(client), Some(record)) = (event.actor, event.call()) else { continue };
        if claim_program(client) {
            waiting.push((client, cluster.describe_wait(record)));
        }
    }
    let without_calls =
        plan.programs.iter().map(|program| program.jobs[0]).filter(|client| claim_program(*client));
    waiting.extend(
        without_calls.map(|client| (client, "it had made no call".into())).collect::<Vec<_>>(),
    );
    waiting.sort();
    waiting
}
