//! HDFS: the NameNode, its namespace and DataNodes, and the operations that clients send to it.

mod datanodes;
mod envelope;
mod exceptions;
mod namenode;
pub(crate) mod namespace;
mod operation;
pub(crate) mod operations;
mod retry_cache;

pub(crate) use datanodes::{Checksum, ChecksumAlgorithm, DATANODE_CAPACITY, select_hosts};
pub(crate) use envelope::{FileCall, Servers};
pub(crate) use namenode::NameNode;
pub(crate) use operation::{FileOperation, TracedOperation};
pub(crate) use retry_cache::CallId;
