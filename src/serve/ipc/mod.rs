//! Hadoop IPC, version 9, with simple authentication.

mod call;
mod connection;
mod listener;
mod reply;
mod session;

pub(crate) use call::{Failure, Handler, Response, Rpc, methods};
pub(super) use connection::accept;
pub(crate) use listener::{Role, serve};
