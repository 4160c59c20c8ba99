//! Every call to a server, as a typed value.

pub(crate) mod envelope;
pub(crate) mod job;
pub(crate) mod resource_manager;
pub(crate) mod service_token;
