//! The driver that runs a scenario's clients in this process, on virtual time.

mod client_context;
mod clock;
mod direct_session;
mod entry_points;
mod executor;
mod launch;
mod ports;
mod simulation;

pub(crate) use direct_session::run_on_virtual_time;
pub use simulation::Simulation;
