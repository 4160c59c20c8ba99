//! Calls on the ResourceManager's RPC port, about the application whose id was issued last.

use std::net::TcpStream;
use std::time::Duration;

use super::{Replayer, Reply, rpc};
use crate::rpc::{Pb, pb};

const PROTOCOL: &str = "yarn.api.ApplicationClientProtocolPB";
const STATES: [&str; 9] =
    ["", "NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"];
const FINAL_STATUSES: [&str; 4] = ["UNDEFINED", "SUCCEEDED", "FAILED", "KILLED"];

impl Replayer {
    pub(super) fn replay_yarn(&mut self, user: &str, words: &[&str]) -> Reply {
        let about = pb().with(1, &self.application);
        match *words {
            ["new"] => {
                let reply = self.call_resource_manager(user, "getNewApplication", pb())?;
                let (id, maximum) = (reply.get(1), reply.get(2));
                let name = format!("application_{}_{:04}", id.number(2), id.number(1));
                self.application = id;
                return Ok(format!(
                    "{name} <memory:{}, vCores:{}>",
                    maximum.number(1),
                    maximum.number(2)
                ));
            }
            ["report"] => {
                return Ok(report(
                    &self.call_resource_manager(user, "getApplicationReport", about)?.get(1),
                ));
            }
            ["submit", queue, memory, cores] => {
                let size = pb().int(1, memory.parse().unwrap()).int(2, cores.parse().unwrap());
                let named = about.with(2, "sleeper").with(3, queue).with(5, pb());
                let context = named.int(8, 1).with(9, size).with(10, "TEST");
                self.call_resource_manager(user, "submitApplication", pb().with(1, context))?;
                // The scheduler decides meanwhile.
                self.server.advance(Duration::from_secs(1));
            }
            ["kill"] => {
                let kill =
                    || self.call_resource_manager(user, "forceKillApplication", about.clone());
                assert!(kill()?.number(1) == 1 || kill()?.number(1) == 1);
            }
            ["move", queue] => drop(self.call_resource_manager(
                user,
                "moveApplicationAcrossQueues",
                about.with(2, queue),
            )?),
            _ => panic!("unknown operation {words:?}"),
        }
        Ok("ok".into())
    }

    /// Calls the ResourceManager that accepts connections.
    pub(super) fn call_resource_manager(&self, user: &str, method: &str, request: Pb) -> Reply<Pb> {
        let mut managers = self.server.addresses().resource_managers.iter();
        let active = managers.find(|address| TcpStream::connect(address).is_ok()).unwrap();
        rpc(*active, PROTOCOL, user, method, request)
    }
}

fn report(message: &Pb) -> String {
    let state = STATES[message.number(8) as usize];
    let final_status = FINAL_STATUSES[message.number(13) as usize];
    let [kind, user, queue, name, diagnostics] = [18, 2, 3, 4, 10].map(|tag| message.text(tag));
    describe([state, final_status, &kind, &user, &queue, &name, &diagnostics])
}

/// While an application waits, its diagnostics follow its master's launch, so they are left out.
pub(super) fn describe(
    [state, final_status, kind, user, queue, name, message]: [&str; 7],
) -> String {
    let message = if state == "ACCEPTED" { "-" } else { message };
    format!(
        "{state} {final_status} {kind} user={user} queue={queue} name={name} diagnostics={message}"
    )
}
