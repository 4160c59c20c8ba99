//! The protobuf messages of HDFS.

pub(crate) mod common;
pub(crate) mod namenode;
pub(crate) mod transfer;
