//! Enforces the limits on paths, blocks and replication.

use super::{Limits, Namespace, NodeId, illegal_argument};
use crate::hadoop::{Error, Result, class};

const MAX_PATH_LENGTH: usize = 8000;
const MAX_PATH_DEPTH: usize = 1000;

impl Namespace {
    pub(crate) fn limits_mut(&mut self) -> &mut Limits {
        &mut self.limits
    }

    /// Every namespace limits the depth, because the list of all paths is quadratic in it.
    pub(super) fn check_length(&self, call: &str, path: &str) -> Result<()> {
        let is_over = || {
            path.matches('/').count() > MAX_PATH_DEPTH
                || (self.is_hdfs() && path.encode_utf16().count() > MAX_PATH_LENGTH)
        };
        if path.len() > MAX_PATH_DEPTH && is_over() {
            return Err(Error::io(format!(
                "{call}: Pathname too long.  Limit {MAX_PATH_LENGTH} characters, \
                 {MAX_PATH_DEPTH} levels."
            )));
        }
        Ok(())
    }

    /// Checks that `name` is allowed in `dir` and, if `adds_entry`, that `dir` is not full.
    pub(super) fn check_name(&self, dir: NodeId, name: &str, adds_entry: bool) -> Result<()> {
        if !self.is_hdfs() {
            return Ok(());
        }
        if dir == NodeId::ROOT && name == ".reserved" {
            return Err(illegal_argument(
                "File name \".reserved\" is reserved and cannot be created. If this is during \
                 upgrade change the name of the existing file or directory to another name \
                 before upgrading to the new release.",
            ));
        }
        let (limit, length) = (self.limits.max_component_length, name.len());
        if limit != 0 && length > limit {
            let message = format!(
                "The maximum path component name limit of {name} in directory {} is exceeded: \
                 limit={limit} length={length}",
                self.tree.get_path(dir)
            );
            return Err(Error::new(class::COMPONENT_TOO_LONG, message));
        }
        let (limit, items) = (self.limits.max_directory_items, self.tree[dir].child_count());
        if adds_entry && items >= limit {
            let message = format!(
                "The directory item limit of {} is exceeded: limit={limit} items={items}",
                self.tree.get_path(dir)
            );
            return Err(Error::new(class::TOO_MANY_ITEMS, message));
        }
        if name == ".snapshot" {
            return Err(illegal_argument("\".snapshot\" is a reserved name."));
        }
        Ok(())
    }

    pub(super) fn check_block_size(&self, block_size: u64) -> Result<()> {
        let minimum = if self.is_hdfs() { self.limits.min_block_size.max(1) } else { 1 };
        if block_size < minimum {
            return Err(Error::io(format!(
                "Specified block size {block_size} is less than configured minimum value \
                 dfs.namenode.fs-limits.min-block-size={minimum}"
            )));
        }
        Ok(())
    }

    /// `machine` is set, and appears in the message, if a file is being created.
    pub(super) fn check_replication(
        &self,
        path: &str,
        replication: u16,
        machine: Option<&str>,
    ) -> Result<()> {
        let Limits { min_replication: minimum, max_replication: maximum, .. } = self.limits;
        if !self.is_hdfs() || (minimum..=maximum).contains(&replication) {
            return Ok(());
        }
        let reason = if replication > maximum {
            format!("exceeds maximum of {maximum}")
        } else {
            format!("is less than the required minimum of {minimum}")
        };
        let from = machine.map(|machine| format!(", clientName={machine}")).unwrap_or_default();
        Err(Error::io(format!(
            "Requested replication factor of {replication} {reason} for {path}{from}"
        )))
    }

    /// Fails if a file that has `blocks` blocks cannot have another.
    pub(super) fn check_block_count(&self, blocks: u64) -> Result<()> {
        let limit = self.limits.max_blocks_per_file;
        if self.is_hdfs() && blocks >= limit {
            return Err(Error::io(format!(
                "File has reached the limit on maximum number of blocks \
                 (dfs.namenode.fs-limits.max-blocks-per-file): {blocks} >= {limit}"
            )));
        }
        Ok(())
    }
}

/// Whether HDFS accepts a path. It is normalised, so `..` can only come first.
pub(super) fn is_valid_path(path: &str) -> bool {
    path.starts_with('/')
        && memchr::memchr(b':', path.as_bytes()).is_none()
        && !(path == "/.." || path.starts_with("/../"))
}
