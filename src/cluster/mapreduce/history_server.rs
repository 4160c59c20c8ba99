//! The job history server: its availability, its tokens and its index of completed jobs.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::cluster::addresses::build_connect_error;
use crate::cluster::security::{Issuer, TokenLifetime, TokenManager};
use crate::cluster::timers::MasterIndex;
use crate::hadoop::{Result, Timestamp};

/// The history file of a job is the final state of its master, which is not copied.
#[derive(Clone, Debug)]
pub(crate) struct HistoryServer {
    /// The time from which each completed job is visible.
    jobs: BTreeMap<MasterIndex, Timestamp>,
    indexing_delay: Duration,
    tokens: TokenManager,
    /// The number of outages in progress.
    outage_count: u32,
    has_permanent_outage: bool,
}

impl HistoryServer {
    pub(in crate::cluster) fn new(indexing_delay: Duration, token_lifetime: TokenLifetime) -> Self {
        Self {
            jobs: BTreeMap::new(),
            indexing_delay,
            tokens: TokenManager::new(Issuer::History, token_lifetime),
            outage_count: 0,
            has_permanent_outage: false,
        }
    }

    pub(crate) fn check_reachable(&self) -> Result<()> {
        match self.outage_count {
            0 => Ok(()),
            _ => Err(build_connect_error("history.sim:10020")),
        }
    }

    pub(crate) fn has_permanent_outage(&self) -> bool {
        self.has_permanent_outage
    }

    pub(in crate::cluster) fn begin_outage(&mut self, permanent: bool) {
        self.outage_count += 1;
        self.has_permanent_outage |= permanent;
    }

    pub(in crate::cluster) fn end_outage(&mut self) {
        self.outage_count -= 1;
    }

    pub(in crate::cluster) fn tokens_mut(&mut self) -> &mut TokenManager {
        &mut self.tokens
    }

    /// Accepts the history file that the master `index` has just written.
    pub(super) fn add_job(&mut self, index: MasterIndex, now: Timestamp) {
        self.jobs.insert(index, now + self.indexing_delay);
    }

    /// When the job becomes visible; `None` if its master has written no history file.
    pub(in crate::cluster) fn get_visible_time(&self, index: MasterIndex) -> Option<Timestamp> {
        self.jobs.get(&index).copied()
    }
}
