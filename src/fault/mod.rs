//! Fault rules, and their matching against calls.

mod injector;
pub(crate) mod pattern;
mod reply;
mod rule;
mod spec;

pub(crate) use injector::FaultInjector;
pub(crate) use reply::Reply;
pub(crate) use rule::{CallFault, ClusterFault, Rule};
pub use spec::{ActorFilter, Fault, Trigger, When};
