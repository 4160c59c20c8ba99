//! The runner that submits jobs to YARN.

mod context;
mod defaults;
mod ipc;
mod resource_manager;
mod resources;
mod retry;
mod router;
mod runner;

pub(super) use defaults::FRAMEWORK;
pub(crate) use defaults::{is_framework, queue_admins, staging_dir, system_dir};
pub(super) use ipc::Reply;
pub(super) use router::{JobServer, Route, Router, report_to_status};
pub(super) use runner::YarnRunner;
