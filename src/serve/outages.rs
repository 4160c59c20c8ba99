//! Closes the ports of servers that are down.

use super::addresses::Listeners;
use super::port::Port;
use crate::cluster::{Cluster, HaState};

/// The ports that a fault can close.
pub(super) struct Outages {
    history: [Port; 2],
    /// For each ResourceManager: RPC and HTTP.
    resource_managers: Vec<(Port, Port)>,
}

impl Outages {
    pub(super) fn new(listeners: &Listeners) -> Self {
        Self {
            history: [listeners.history.clone(), listeners.history_http.clone()],
            resource_managers: listeners.resource_managers.clone(),
        }
    }

    /// Opens or closes each port according to its server's state. The server cannot observe refused
    /// connections, so if `polls_move_time` is true, a port stays open during a finite outage and
    /// the client's retries advance virtual time.
    pub(super) fn update_ports(&self, cluster: &Cluster, polls_move_time: bool) {
        let is_open = cluster.history_server().check_reachable().is_ok()
            || polls_move_time && !cluster.history_server().has_permanent_outage();
        self.history.iter().for_each(|port| port.set_open(is_open));

        let counts_retries = polls_move_time && !cluster.resource_manager().is_available();
        for (peer, (rpc, http)) in self.resource_managers.iter().enumerate() {
            let ha_state = cluster.resource_manager().get_ha_state(peer);
            rpc.set_open(ha_state == HaState::Active || counts_retries);
            http.set_open(ha_state != HaState::Stopped || counts_retries);
        }
    }
}
