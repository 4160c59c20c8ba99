//! Every filesystem operation. A new one goes in the file of its topic.

mod blocks;
mod files;
mod metadata;
mod server;

pub(crate) use blocks::*;
pub(crate) use files::*;
pub(crate) use metadata::*;
pub(crate) use server::*;
