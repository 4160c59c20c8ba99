//! The NameNode's permission checks, in its order and with its messages.

use super::limit_checks::is_valid_path;
use super::tree::Lookup;
use super::{Namespace, Node, NodeId, access_denied, invalid_path};
use crate::cluster::security::Caller;
use crate::hadoop::{Error, Result, class};

const STICKY: u16 = 0o1000;

/// A combination of the bits read (4), write (2) and execute (1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Access(pub(crate) u16);

impl Access {
    pub(super) const EXECUTE: Self = Self(1);
    pub(super) const WRITE: Self = Self(2);
    pub(crate) const READ: Self = Self(4);
    pub(super) const READ_EXECUTE: Self = Self(5);
    pub(super) const ALL: Self = Self(7);

    fn get_name(self) -> &'static str {
        const NAMES: [&str; 8] = [
            "NONE",
            "EXECUTE",
            "WRITE",
            "WRITE_EXECUTE",
            "READ",
            "READ_EXECUTE",
            "READ_WRITE",
            "ALL",
        ];
        NAMES[usize::from(self.0 & 7)]
    }
}

impl Caller {
    fn has_access(&self, node: &Node, access: Access) -> bool {
        let (mode, required) = (node.mode.0, access.0 & 7);
        if mode & (required * 0o111) == required * 0o111 {
            return true;
        }
        let granted = match () {
            () if node.owner == self.user => mode >> 6,
            () if self.groups.contains(&node.group) => mode >> 3,
            () => mode,
        };
        granted & required == required
    }
}

impl Namespace {
    /// Whether permission checks apply to `caller`.
    pub(super) fn enforces_permissions(&self, caller: &Caller) -> bool {
        self.is_hdfs() && !caller.superuser
    }

    /// Looks up a path to read or change. An ancestor that is a file is an access control error.
    pub(super) fn resolve<'p>(&self, caller: &Caller, path: &'p str) -> Result<Lookup<'p>> {
        self.traverse(caller, path, class::ACCESS_CONTROL)
    }

    /// Looks up a path to create.
    pub(super) fn resolve_new<'p>(&self, caller: &Caller, path: &'p str) -> Result<Lookup<'p>> {
        if self.is_hdfs() && !is_valid_path(path) {
            return Err(invalid_path(&format!("Invalid file name: {path}")));
        }
        self.traverse(caller, path, class::PARENT_NOT_DIRECTORY)
    }

    fn traverse<'p>(
        &self,
        caller: &Caller,
        path: &'p str,
        conflict_class: &'static str,
    ) -> Result<Lookup<'p>> {
        let checks = self.enforces_permissions(caller);
        let lookup = self.tree.traverse(path, checks.then_some(&caller.user), |id, node| {
            if checks && node.is_dir() && !caller.has_access(node, Access::EXECUTE) {
                return Err(self.permission_error(caller, id, Access::EXECUTE));
            }
            Ok(())
        })?;
        if self.is_hdfs() && self.is_below_file(lookup) {
            return Err(self.not_a_directory_error(lookup.deepest, conflict_class));
        }
        Ok(lookup)
    }

    /// Whether an ancestor in the path is a file.
    pub(super) fn is_below_file(&self, lookup: Lookup) -> bool {
        !lookup.rest.is_empty() && !self.tree[lookup.deepest].is_dir()
    }

    pub(super) fn not_a_directory_error(&self, file: NodeId, class: &'static str) -> Error {
        Error::new(class, format!("{} (is not a directory)", self.tree.get_path(file)))
    }

    pub(super) fn require_access(&self, caller: &Caller, id: NodeId, access: Access) -> Result<()> {
        if self.enforces_permissions(caller) && !caller.has_access(&self.tree[id], access) {
            return Err(self.permission_error(caller, id, access));
        }
        Ok(())
    }

    /// Creating a node requires write access to its nearest existing ancestor.
    pub(super) fn check_can_create(&self, caller: &Caller, lookup: Lookup) -> Result<()> {
        let parent = lookup.node().map_or(Some(lookup.deepest), |id| self.tree.get_parent(id));
        parent.map_or(Ok(()), |dir| self.require_access(caller, dir, Access::WRITE))
    }

    /// Unlinking a node requires write access to its parent, even if the node does not exist.
    pub(super) fn check_can_unlink(&self, caller: &Caller, lookup: Lookup) -> Result<()> {
        let dir = lookup.node().map_or(lookup.parent_of_missing(), |id| self.tree.get_parent(id));
        let Some(dir) = dir.filter(|_| self.enforces_permissions(caller)) else { return Ok(()) };
        if let Some(id) = lookup.node() {
            self.check_sticky(caller, id, dir)?;
        }
        self.require_access(caller, dir, Access::WRITE)
    }

    /// Checks every directory from `root` down, last child first as the NameNode does.
    pub(super) fn check_subtree_access(
        &self,
        caller: &Caller,
        root: NodeId,
        access: Access,
    ) -> Result<()> {
        let (mut first, mut stack) =
            (self.enforces_permissions(caller).then_some(root), Vec::new());
        while let Some(id) = first.take().or_else(|| stack.pop()) {
            let node = &self.tree[id];
            // Only a delete requires `Access::ALL`, and it skips empty directories.
            if !node.is_dir() || (access == Access::ALL && node.child_count() == 0) {
                continue;
            }
            self.require_access(caller, id, access)?;
            for child in self.tree.get_children(id) {
                self.check_sticky(caller, child, root)?;
                stack.extend(self.tree[child].is_dir().then_some(child));
            }
        }
        Ok(())
    }

    pub(super) fn require_owner(&self, caller: &Caller, id: NodeId) -> Result<()> {
        if self.enforces_permissions(caller) && self.tree[id].owner != caller.user {
            let (user, path) = (&caller.user, self.tree.get_path(id));
            return Err(access_denied(format!(
                "Permission denied. user={user} is not the owner of inode={path}"
            )));
        }
        Ok(())
    }

    /// Checks the sticky bit of the parent of `id`. As in Hadoop, the message has the parent's path
    /// with the attributes of `described`.
    fn check_sticky(&self, caller: &Caller, id: NodeId, described: NodeId) -> Result<()> {
        let (node, user) = (&self.tree[id], &caller.user);
        let parent = &self.tree[node.parent];
        if parent.mode.0 & STICKY == 0 || parent.owner == *user || node.owner == *user {
            return Ok(());
        }
        let (path, parent) =
            (self.describe_inode(id, id), self.describe_inode(node.parent, described));
        Err(access_denied(format!(
            "Permission denied by sticky bit: user={user}, path={path}, parent={parent}"
        )))
    }

    fn permission_error(&self, caller: &Caller, id: NodeId, access: Access) -> Error {
        let (user, access, inode) = (&caller.user, access.get_name(), self.describe_inode(id, id));
        access_denied(format!("Permission denied: user={user}, access={access}, inode={inode}"))
    }

    fn describe_inode(&self, named: NodeId, described: NodeId) -> String {
        let node @ Node { owner, group, mode, .. } = &self.tree[described];
        let kind = if node.is_dir() { 'd' } else { '-' };
        format!("\"{}\":{owner}:{group}:{kind}{mode}", self.tree.get_path(named))
    }
}
