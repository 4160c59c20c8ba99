//! A tree of sparse files: the namespace and blocks of HDFS, or the client's local disk.
//!
//! Methods take absolute paths and ignore their schemes. They apply no umask to modes.

mod access;
mod attributes;
mod blocks;
mod concat;
mod create;
mod delete;
mod errors;
mod file;
mod inspect;
mod lease;
mod lease_table;
mod limit_checks;
mod limits;
mod node;
mod path_cache;
mod pipeline;
mod quota;
mod read;
mod rename;
mod setup;
mod slots;
mod state;
mod summary;
#[cfg(test)]
mod tests;
mod tree;
mod usage;
mod write;

pub(crate) use access::Access;
pub(crate) use blocks::{Block, BlockId, BlockLocations};
pub(crate) use file::{Chunks, stored_size};
pub(crate) use limits::Limits;
pub(crate) use read::{Inode, ListingPage};
pub(crate) use rename::RenameOptions;
pub(crate) use setup::Entry;
pub use state::Namespace;
pub(crate) use state::Rules;
pub(crate) use summary::{QuotaChange, Summary};

use errors::{
    access_denied, already_exists, illegal_argument, invalid_path, is_a_directory, not_found,
};
use node::{Children, Dir, Kind, Listing, Node, NodeId};
use state::get_bare_path;
use usage::{Quota, Usage};
