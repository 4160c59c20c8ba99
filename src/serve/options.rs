//! The options of a served cluster.

use std::net::Ipv4Addr;

use super::time::Time;
use crate::fault::{ActorFilter, Fault};
use crate::scenario::ScenarioError;
use crate::trace::{Call, FaultKind, Service};
use crate::units::gib;

/// How a cluster is served.
#[derive(Clone, Debug)]
pub struct Options {
    /// What advances its time.
    pub time: Time,
    /// Decides latencies and task times; the scenario's by default.
    pub seed: Option<u64>,
    /// The most bytes of file content that clients may store; 2 GiB by default.
    pub memory_limit: u64,
    /// The address to listen on; 127.0.0.1 by default. The servers authenticate nobody.
    pub host: Ipv4Addr,
    /// The first of 11 consecutive ports; free ones by default.
    pub first_port: Option<u16>,
    /// Whether the caller ends its program when [`Server::crashed`] or [`Server::wait_until_overdue`]
    /// returns. Unless it does, `crash-client` faults are refused and virtual time has no deadline.
    pub ends_client: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            time: Time::Polls,
            seed: None,
            memory_limit: gib(2),
            host: Ipv4Addr::LOCALHOST,
            first_port: None,
            ends_client: false,
        }
    }
}

impl Options {
    /// Refuses a fault that cannot apply to an external program that is served so.
    pub fn check_fault(&self, fault: &Fault) -> Result<(), ScenarioError> {
        let names_no_job = |call: Call| {
            call.service() == Service::FileSystem && fault.by == ActorFilter::Client
                || call == Call::RmNewApplication
        };
        let reason = match fault.on {
            Some(call) if call.service() == Service::Runner => {
                "the runner is inside the outside program; aim at `rm.`, `am.` or `fs.` calls"
            }
            Some(call) if fault.job.is_some() && names_no_job(call) => {
                "over the wire this call does not say which job it is for; use `path` or `nth`"
            }
            _ if fault.kind == FaultKind::CrashClient && !self.ends_client => {
                "there is no child process to end; use `mrsim exec`"
            }
            _ => return Ok(()),
        };
        let landmark = fault.on.map_or(fault.kind.to_string(), |call| call.to_string());
        Err(ScenarioError::new(format!("`{fault}` cannot apply: {reason}"))
            .at_keys(["faults", &landmark]))
    }
}
