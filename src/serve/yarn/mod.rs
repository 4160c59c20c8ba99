//! The RPC codecs of the ResourceManager, the application masters and the history server.

mod applications;
mod capacity;
mod connection;
mod job;
mod job_reports;
mod resource_manager;
mod submission;

pub(super) use job::JobHandler;
pub(super) use resource_manager::ResourceManagerHandler;
