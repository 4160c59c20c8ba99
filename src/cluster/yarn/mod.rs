//! YARN: the ResourceManager, its scheduler and the NodeManagers. Nothing here knows MapReduce.
//!
//! A master calls the ResourceManager through [`MasterService`]. The ResourceManager reads masters'
//! requests through [`Heartbeats`], and affects other servers only by emitting a [`YarnEvent`].

mod admission;
mod application;
mod application_reports;
mod client_requests;
mod cluster_reports;
mod heartbeat;
mod localizer;
mod master_service;
mod node_manager;
mod resource_manager;
mod restart;
mod scheduler;

pub use application::Consumption;
pub(super) use application::Container;
pub use application_reports::ApplicationDetails;
pub(crate) use application_reports::{
    ApplicationFilter, AttemptReport, AttemptState, ContainerReport, PendingRequest,
};
pub use cluster_reports::Usage;
pub(crate) use cluster_reports::{ClusterMetrics, Load, NodeReport, QueuePermissions, QueueReport};
pub(super) use heartbeat::{ContainerRequest, Heartbeats};
pub(super) use localizer::Localizer;
pub(super) use master_service::{MasterFailure, MasterService};
pub(super) use node_manager::NodeManager;
pub(super) use resource_manager::{Allocation, MasterEvent, YarnEvent};
pub(crate) use resource_manager::{HaState, ResourceManager, ResourceManagerView};
