//! What a search runs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::Error;
use crate::engine::Plan;
use crate::{Fault, FaultKind, Run, Scenario, ScenarioError};

/// Anything that turns a seed and extra faults into a run. Each thread makes its own.
pub trait Subject {
    /// Runs the scenario to its end, with `faults` after its own.
    fn run(&mut self, seed: u64, faults: &[Fault]) -> Result<Run, Error>;

    /// Rejects a fault that cannot apply. The result may depend on its kind, call and actor.
    fn check(&mut self, fault: &Fault) -> Result<(), Error>;
}

/// Runs `subject` once. A panic, or a use of something that is not simulated, is an error.
pub(super) fn run(subject: &mut impl Subject, seed: u64, faults: &[Fault]) -> Result<Run, Error> {
    let run =
        catch_unwind(AssertUnwindSafe(|| subject.run(seed, faults))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let message = text.or(panic.downcast_ref().copied()).unwrap_or("no message").into();
            Err(Error::Panic { seed, faults: faults.to_vec(), message })
        })?;
    run.check_limits()?;
    Ok(run)
}

/// A scenario turns on a standby or tokens if it has a fault of such a kind.
const CLUSTER_CHANGING_KINDS: [FaultKind; 2] = [FaultKind::RmFailover, FaultKind::TokenCancel];

/// A scenario, run in this process on virtual time.
pub struct Simulated<'a> {
    scenario: &'a Scenario,
    /// Indexed by the bit set of the [`CLUSTER_CHANGING_KINDS`] in a schedule.
    plans: [Option<Result<Plan, ScenarioError>>; 1 << CLUSTER_CHANGING_KINDS.len()],
}

impl<'a> Simulated<'a> {
    /// Checks `scenario` and builds its starting state.
    pub fn new(scenario: &'a Scenario) -> Result<Self, Error> {
        Ok(Self { scenario, plans: [Some(Ok(scenario.plan()?)), None, None, None] })
    }

    /// The plan that the scenario would have if `faults` were among its own, but without them.
    fn get_plan(&mut self, faults: &[Fault]) -> Result<&Plan, Error> {
        let used = CLUSTER_CHANGING_KINDS.map(|kind| faults.iter().any(|fault| fault.kind == kind));
        let variant = used.iter().fold(0, |bits, used| bits << 1 | usize::from(*used));
        let plan = self.plans[variant].get_or_insert_with(|| {
            let kinds = CLUSTER_CHANGING_KINDS.into_iter().zip(used).filter(|(_, used)| *used);
            let extra = kinds.map(|(kind, _)| Fault::at(Duration::ZERO).does(kind));
            let plan = extra.fold(self.scenario.clone(), Scenario::fault).plan()?;
            Ok(plan.truncate_faults(self.scenario.faults.len()))
        });
        plan.as_ref().map_err(|error| error.clone().into())
    }
}

impl Subject for Simulated<'_> {
    fn run(&mut self, seed: u64, faults: &[Fault]) -> Result<Run, Error> {
        Ok(self.get_plan(faults)?.run(seed, faults))
    }

    fn check(&mut self, fault: &Fault) -> Result<(), Error> {
        Ok(self.get_plan(std::slice::from_ref(fault))?.check_fault(fault)?)
    }
}
