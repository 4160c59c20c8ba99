//! Hadoop's protobuf messages and REST bodies, which `serve` and `remote` share.
//!
//! A protobuf field is `required` if it is always written. A missing one is read as its default.

#![cfg_attr(not(feature = "serve"), allow(dead_code, reason = "a client uses few messages"))]

pub(crate) mod hdfs;
pub(crate) mod ipc;
mod macros;
pub(crate) mod mapreduce;
pub(crate) mod rest;
pub(crate) mod security;
pub(crate) mod yarn;
