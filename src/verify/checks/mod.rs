//! The checks, one group a file.
//!
//! Hadoop's two runners are the reference: no behaviour of either is graded `fail`.

mod cleanup;
mod cluster;
mod counters;
mod events;
mod faults;
mod kill;
mod output;
mod provider;
mod state;
mod submit;
mod tasks;
mod tokens;
mod two_jobs;
mod unknown;

use super::check::Check;

/// Every check, in the order in which they run.
pub(crate) fn checks() -> impl Iterator<Item = &'static Check> + Clone {
    const GROUPS: [&[Check]; 14] = [
        provider::CHECKS,
        submit::CHECKS,
        state::CHECKS,
        two_jobs::CHECKS,
        unknown::CHECKS,
        kill::CHECKS,
        cleanup::CHECKS,
        output::CHECKS,
        events::CHECKS,
        tasks::CHECKS,
        counters::CHECKS,
        cluster::CHECKS,
        tokens::CHECKS,
        faults::CHECKS,
    ];
    GROUPS.into_iter().flatten()
}
