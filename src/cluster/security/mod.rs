//! Callers' identities and delegation tokens, which all servers use.

mod identity;
mod tokens;

pub(crate) use identity::{Caller, Identity};
pub(crate) use tokens::{HDFS_TOKEN, Issuer, TokenLifetime, TokenManager};
