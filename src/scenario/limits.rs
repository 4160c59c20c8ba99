//! How much a scenario may list. See docs/limits.md.

use super::{Scenario, ScenarioError};
use crate::client::TaskBudget;
use crate::cluster::{MAX_REDUCES, STEP_BUDGET};

/// The maximum length of each list.
const LIST_LIMITS: [(&str, usize); 4] =
    [("jobs", 100_000), ("faults", 10_000), ("users", 10_000), ("queues", 10_000)];

/// Rejects a `length` over the limit of the list under `key`.
pub(super) fn check_list_length(key: &str, length: usize) -> Result<(), ScenarioError> {
    match LIST_LIMITS.iter().find(|(list, limit)| *list == key && length > *limit) {
        Some((_, limit)) => {
            let message = format!("{length} {key} are over the limit of {limit}");
            Err(ScenarioError::new(message).at_keys([key]))
        }
        None => Ok(()),
    }
}

impl Scenario {
    pub(crate) fn check_lists(&self) -> Result<(), ScenarioError> {
        check_list_length("jobs", self.jobs.len())?;
        check_list_length("faults", self.faults.len())?;
        check_list_length("users", self.users.len())?;
        check_list_length("queues", self.cluster.queues.len())?;
        // Maps are counted as each job is submitted; these are known before anything runs.
        let reduces = self.jobs.iter().filter_map(|job| job.reduces);
        let reduces = reduces.map(|count| u64::from(count.min(MAX_REDUCES as u32))).sum();
        (TaskBudget::new(self.get_max_tasks(), u64::MAX).consume(0, reduces))
            .map_err(|reason| ScenarioError::new(reason.message()).at_keys(["jobs"]))
    }

    /// How many tasks all jobs together may have: more could not end within the run's steps.
    pub(crate) fn get_max_tasks(&self) -> u64 {
        u64::from(self.max_steps.unwrap_or(0)).max(STEP_BUDGET as u64) / 2
    }
}
