//! The methods that run a scenario or a plan in this process.

use super::Simulation;
use crate::engine::{Plan, Run};
use crate::fault::Fault;
use crate::scenario::{Scenario, ScenarioError};

impl Scenario {
    /// Validates the scenario and builds its initial state once, for any number of runs.
    pub fn plan(&self) -> Result<Plan, ScenarioError> {
        Plan::new(self, None).map_err(|error| self.locate(error))
    }

    /// Runs the scenario to its end.
    pub fn run(&self, seed: u64) -> Result<Run, ScenarioError> {
        self.within_limits(self.start(seed)?.finish())
    }

    /// Creates a run at time zero, to be advanced step by step.
    pub fn start(&self, seed: u64) -> Result<Simulation, ScenarioError> {
        Ok(self.plan()?.start(seed))
    }

    /// Runs it on tokio's clock, for code that calls `tokio::time`. Use a paused runtime:
    /// `#[tokio::test(start_paused = true)]`.
    pub async fn run_on_tokio(&self, seed: u64) -> Result<Run, ScenarioError> {
        self.within_limits(self.plan()?.run_on_tokio(seed).await)
    }

    fn within_limits(&self, run: Run) -> Result<Run, ScenarioError> {
        run.check_limits().map(|()| run).map_err(|error| self.locate(error))
    }
}

impl Plan {
    /// Creates a run at time zero, to be advanced step by step.
    pub fn start(&self, seed: u64) -> Simulation {
        Simulation::new(self, seed, &[], true)
    }

    /// Runs to the end with `extra_faults` after the scenario's own, which must pass
    /// [`check_fault`](Self::check_fault). This is the call for many runs: unlike
    /// [`start`](Self::start), it keeps no copy of what each job had staged.
    pub fn run(&self, seed: u64, extra_faults: &[Fault]) -> Run {
        Simulation::new(self, seed, extra_faults, false).finish()
    }

    /// Runs to the end on tokio's clock.
    pub async fn run_on_tokio(&self, seed: u64) -> Run {
        super::simulation::run_on_tokio(self, seed, &[]).await
    }
}
