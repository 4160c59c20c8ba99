//! A scenario as it applies to external programs.

use super::{Addresses, Options};
use crate::engine::Plan;
use crate::scenario::{Scenario, ScenarioError};

/// The plan of `scenario` for a cluster at `addresses`.
pub(super) fn plan(
    scenario: &Scenario,
    addresses: &Addresses,
    options: &Options,
) -> Result<Plan, ScenarioError> {
    check(scenario, options).map_err(|error| scenario.locate(error))?;
    let mut served = scenario.clone().conf("fs.defaultFS", addresses.hdfs_url());
    served.local_files.clear();
    served.providers = None;
    Plan::new(&served, Some(addresses.to_endpoints())).map_err(|error| scenario.locate(error))
}

fn check(scenario: &Scenario, options: &Options) -> Result<(), ScenarioError> {
    const OUTPUT_NOT_OBSERVED: &str = "cannot apply: what an outside program prints is not seen";
    let refuse = |key: &str, reason: &str| {
        Err(ScenarioError::new(format!("`{key}` {reason}")).at_keys([key]))
    };
    if scenario.submit_only {
        return refuse("submit_only", "cannot apply: an outside program brings its own runner");
    } else if !scenario.expect.log.is_empty() {
        return refuse("log", OUTPUT_NOT_OBSERVED);
    } else if scenario.expect.jobs.iter().any(|job| job.error.is_some()) {
        return refuse("error", OUTPUT_NOT_OBSERVED);
    }
    scenario.faults.iter().try_for_each(|fault| options.check_fault(fault))
}
