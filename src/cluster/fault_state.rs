//! The cluster faults that have yet to fire, and the client programs that have ended.

use std::sync::Arc;

use crate::hadoop::{Set, Timestamp};
use crate::trace::ClientId;

#[derive(Clone, Debug, Default)]
pub(super) struct FaultState {
    /// The rules with a time trigger, latest first.
    pub(super) scheduled: Vec<(Timestamp, usize)>,
    /// The rules that had no target when they were triggered, each with the triggering client.
    pub(super) deferred: Vec<(usize, Option<ClientId>)>,
    /// The program that each client belongs to.
    pub(super) programs: Arc<[u32]>,
    /// Whether the programs run in this process rather than behind a protocol.
    pub(super) has_in_process_programs: bool,
    pub(super) crashed_programs: Set<u32>,
    pub(super) finished_programs: Set<u32>,
}

impl FaultState {
    pub(super) fn new(programs: Arc<[u32]>) -> Self {
        Self { programs, ..Self::default() }
    }

    pub(super) fn next_at(&self) -> Option<Timestamp> {
        self.scheduled.last().map(|(time, _)| *time)
    }

    pub(super) fn get_program(&self, client: ClientId) -> u32 {
        self.programs.get(client as usize).copied().unwrap_or_default()
    }

    /// Whether `holder` is a client whose program has neither crashed nor finished.
    pub(super) fn is_lease_holder_running(&self, holder: u64) -> bool {
        let program = usize::try_from(holder).ok().and_then(|client| self.programs.get(client));
        program.is_some_and(|program| {
            !self.crashed_programs.contains(program) && !self.finished_programs.contains(program)
        })
    }
}
