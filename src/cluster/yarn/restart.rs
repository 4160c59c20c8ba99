//! Availability of the ResourceManager: restart and failover, with and without recovery.

use std::time::Duration;

use super::resource_manager::{HaState, ResourceManager};
use crate::cluster::addresses::build_connect_error;
use crate::cluster::context::Context;
use crate::cluster::timers::{Recovery, Timer};
use crate::hadoop::{ApplicationState, JobState, Result, Timestamp};

impl ResourceManager {
    /// Fails unless `peer` is active: a standby does not listen on the client port.
    pub(crate) fn check_reachable(&self, peer: usize) -> Result<()> {
        match (self.get_ha_state(peer), self.setup.ha) {
            (HaState::Active, _) => Ok(()),
            (_, true) => Err(build_connect_error(&format!("rm{}.sim:8032", peer + 1))),
            (_, false) => Err(build_connect_error("rm.sim:8032")),
        }
    }

    /// After a failover, the member that went down is on standby.
    pub(crate) fn get_ha_state(&self, peer: usize) -> HaState {
        match (peer == self.active_peer, self.is_available()) {
            (true, true) => HaState::Active,
            (true, false) => HaState::Stopped,
            (false, available) => {
                HaState::Standby { active: available.then_some(self.active_peer) }
            }
        }
    }

    /// When the member that is active, or was active last, became active.
    pub(crate) fn get_start_time(&self) -> Timestamp {
        self.start_time
    }

    /// Stops the active member. After `duration` it is active again, or the other if `fail_over`.
    pub(in crate::cluster) fn begin_outage(
        &mut self,
        duration: Duration,
        fail_over: bool,
        context: &mut Context,
    ) {
        self.down_since.get_or_insert(context.now);
        self.outage_count += 1;
        let peer = self.active_peer ^ usize::from(fail_over);
        let recovery = Recovery::ResourceManager { peer, outage: self.outage_count };
        context.schedule_timer(duration, Timer::Recover(recovery));
    }

    /// Makes `peer` active. Returns false, and does nothing, if an outage after `outage` has begun.
    pub(in crate::cluster) fn end_outage(
        &mut self,
        peer: usize,
        outage: u32,
        context: &mut Context,
    ) -> bool {
        if outage != self.outage_count {
            return false;
        }
        (self.active_peer, self.down_since) = (peer, None);
        // New ids must differ from all earlier ones, even after an outage of zero length.
        self.start_time = context.now.max(self.start_time + Duration::from_millis(1));
        self.last_sequence = 0;
        if !self.setup.recovery {
            self.tokens.cancel_all();
        }

        for index in 0..self.applications.len() {
            let application = &mut self.applications[index];
            if application.forgotten {
                continue;
            }
            if self.setup.recovery && application.state > ApplicationState::NewSaving {
                let has_master = application.attempt.get_running_container().is_some();
                application.attempt.recovered |= has_master && !application.state.is_final();
            } else {
                // Nodes that register again kill the containers of unknown applications.
                self.abort_job(index, JobState::Killed, context);
                self.release_queue_slot_and_tokens(index, false);
                self.forget_application(index, context);
            }
        }
        self.completed.retain(|index| !self.applications[*index].forgotten);
        self.scheduler.mark_dirty();
        true
    }
}
