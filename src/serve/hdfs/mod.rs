//! HDFS over the wire: the NameNode's RPC, DataTransfer, and the code that WebHDFS shares.

pub(super) mod checksum;
pub(super) mod convert;
mod data;
mod rpc;
pub(super) mod session;
pub(super) mod settings;
pub(super) mod unsupported;

pub(super) use data::serve_data;
pub(super) use rpc::handle;
