//! The limit on the number of tasks in one simulated run.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::hadoop::{Error, Result};

/// Shared by a run's clients, so that many large jobs are refused before they fill the memory.
#[derive(Debug)]
pub(crate) struct TaskBudget {
    max_tasks: u64,
    max_reduces: u64,
    task_count: AtomicU64,
}

impl TaskBudget {
    /// `max_tasks` is for all jobs together, and `max_reduces` for each.
    pub(crate) fn new(max_tasks: u64, max_reduces: u64) -> Self {
        Self { max_tasks, max_reduces, task_count: AtomicU64::new(0) }
    }

    /// Adds a job's tasks to the total. Once the limit is exceeded, even a job without tasks is
    /// rejected.
    pub(crate) fn consume(&self, maps: u64, reduces: u64) -> Result<()> {
        let Self { max_tasks, max_reduces, task_count } = self;
        if reduces > *max_reduces {
            let message = format!("{reduces} reduces are over the limit of {max_reduces}");
            return Err(Error::over_limit(message));
        }
        if task_count.fetch_add(maps + reduces, Relaxed) + maps + reduces > *max_tasks {
            return Err(Error::over_limit(format!(
                "the jobs together are over the limit of {max_tasks} tasks; a `max_steps` of \
                 twice their number lifts it"
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_task_within_the_limit_is_allowed_and_nothing_after_it() {
        let budget = TaskBudget::new(10, 3);
        let jobs = [(0, 4), (4, 3), (3, 0), (1, 0), (0, 0)];
        let allowed = jobs.map(|(maps, reduces)| budget.consume(maps, reduces).is_ok());
        assert_eq!(allowed, [false, true, true, false, false]);
    }
}
