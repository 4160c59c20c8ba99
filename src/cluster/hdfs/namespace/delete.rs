//! Removing files and directories.

use super::{Access, Namespace, NodeId, Rules, get_bare_path};
use crate::cluster::security::Caller;
use crate::hadoop::{Error, Path, Result, Timestamp, class};

impl Namespace {
    /// Removes `path`, open files included. Returns false if it does not exist or is the root.
    pub(crate) fn delete(
        &mut self,
        caller: &Caller,
        path: &Path,
        recursive: bool,
        now: Timestamp,
    ) -> Result<bool> {
        let path = get_bare_path(path);
        self.check_safe_mode("delete ", path)?;
        let lookup = self.resolve(caller, path)?;
        self.check_can_unlink(caller, lookup)?;
        let Some(id) = lookup.node() else { return Ok(false) };
        self.check_subtree_access(caller, id, Access::ALL)?;
        let is_bare_root = self.rules == Rules::Bare && id == NodeId::ROOT;
        if !recursive && self.tree[id].child_count() > 0 && !is_bare_root {
            return Err(self.not_empty_error(path));
        }
        let Some(parent) = self.tree.get_parent(id) else { return Ok(false) };
        self.update_mtime(parent, now);
        self.remove(id);
        Ok(true)
    }

    /// Removes a subtree, and releases its quota, memory and leases.
    pub(super) fn remove(&mut self, root: NodeId) {
        let parent = self.tree[root].parent;
        if self.is_under_quota(parent) {
            self.charge(parent, -self.count_usage(root));
        }
        self.tree.remove(root, |id, file| {
            self.stored_bytes -= file.stored_bytes();
            if let Some(client) = file.writer {
                self.leases.release(client, id);
            }
        });
    }

    fn not_empty_error(&self, path: &str) -> Error {
        let subject = match self.rules {
            Rules::Local => return Error::io(format!("Directory {path} is not empty")),
            Rules::Hdfs => &format!("{path} is non empty"),
            Rules::Bare => path,
        };
        Error::new(class::PATH_NOT_EMPTY, format!("`{subject}': Directory is not empty"))
    }
}
