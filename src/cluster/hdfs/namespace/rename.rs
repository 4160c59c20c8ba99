//! Moving files and directories.

use super::tree::{Lookup, NewNodeAttributes};
use super::{
    Access, Namespace, NodeId, Rules, Usage, already_exists, get_bare_path, invalid_path, not_found,
};
use crate::cluster::security::Caller;
use crate::hadoop::{Error, Mode, Path, Result, Set, Text, Timestamp};

impl Namespace {
    /// Moves `from` to `to`, or into it if that is a directory. Returns false where HDFS does.
    pub(crate) fn rename(
        &mut self,
        caller: &Caller,
        from: &Path,
        to: &Path,
        now: Timestamp,
    ) -> Result<bool> {
        let (source, mut target) = self.resolve_both(caller, from, to)?;
        if self.rules == Rules::Local {
            let id = source.node().ok_or_else(|| self.missing_path_error(from))?;
            return self.rename_locally(caller, id, target, now);
        }
        let entered = target.node().filter(|&id| self.tree[id].is_dir());
        if let Some(dir) = entered {
            // The root has no name to append to the target. A NameNode throws NullPointerException here.
            if source.node() == Some(NodeId::ROOT) {
                return Ok(false);
            }
            target =
                self.look_up_child(dir, get_bare_path(from).rsplit('/').next().unwrap_or_default());
        }
        self.check_can_unlink(caller, source)?;
        entered.map_or(Ok(()), |dir| self.require_access(caller, dir, Access::EXECUTE))?;
        self.check_can_create(caller, target)?;
        let Some(id) = source.node() else { return Ok(false) };
        let Some(parent) = target.parent_of_missing() else {
            return Ok(target.node() == Some(id));
        };
        if self.is_below_file(target) || self.is_within(parent, id) {
            return Ok(false);
        }
        self.move_node(id, parent, target.rest.into(), None, now)?;
        Ok(true)
    }

    /// Moves `from` to exactly `to`, as `FileContext` does; every failure is an error.
    ///
    /// With `overwrite` a file replaces a file, and a directory an empty directory.
    /// A move `to_trash` needs the permissions of a delete.
    pub(crate) fn rename2(
        &mut self,
        caller: &Caller,
        from: &Path,
        to: &Path,
        RenameOptions { overwrite, to_trash }: RenameOptions,
        now: Timestamp,
    ) -> Result<()> {
        let (source, target) = self.resolve_both(caller, from, to)?;
        let (from, to) = (get_bare_path(from), get_bare_path(to));
        self.check_can_unlink(caller, source)?;
        if let Some(id) = source.node().filter(|_| to_trash) {
            self.check_subtree_access(caller, id, Access::ALL)?;
        }
        self.check_can_create(caller, target)?;
        let id = match source.node() {
            None => return Err(not_found(format!("rename source {from} is not found."))),
            Some(NodeId::ROOT) => return Err(Error::io("rename source cannot be the root")),
            Some(id) => id,
        };
        if target.node() == Some(id) {
            let message = format!("The source {from} and destination {to} are the same");
            return Err(already_exists(message));
        }
        if self.is_within(target.deepest, id) {
            return Err(Error::io(format!(
                "Rename destination {to} is a directory or file under source {from}"
            )));
        }
        let Some(old) = target.node() else {
            let parent = (target.parent_of_missing().filter(|_| !self.is_below_file(target)))
                .ok_or_else(|| not_found(format!("rename destination parent {to} not found.")))?;
            return self.move_node(id, parent, target.rest.into(), None, now);
        };
        Err(match () {
            () if old == NodeId::ROOT => Error::io("rename destination cannot be the root"),
            () if self.tree[old].is_dir() != self.tree[id].is_dir() => {
                Error::io(format!("Source {from} and destination {to} must both be directories"))
            }
            () if !overwrite => already_exists(format!("rename destination {to} already exists")),
            () if self.tree[old].child_count() > 0 => {
                Error::io(format!("rename destination directory is not empty: {to}"))
            }
            () => return self.replace(old, id, now),
        })
    }

    fn resolve_both<'p>(
        &self,
        caller: &Caller,
        from: &'p Path,
        to: &'p Path,
    ) -> Result<(Lookup<'p>, Lookup<'p>)> {
        self.check_length("rename", get_bare_path(to))?;
        self.check_safe_mode("rename ", get_bare_path(from))?;
        Ok((
            self.resolve(caller, get_bare_path(from))?,
            self.resolve_new(caller, get_bare_path(to))?,
        ))
    }

    /// A POSIX rename replaces a node of the same type. Where that fails, Hadoop copies and deletes.
    fn rename_locally(
        &mut self,
        caller: &Caller,
        id: NodeId,
        target: Lookup,
        now: Timestamp,
    ) -> Result<bool> {
        if self.is_within(target.deepest, id) {
            return Ok(target.node() == Some(id));
        }
        let replaces = |old: NodeId| {
            self.tree[old].is_dir() == self.tree[id].is_dir() && self.tree[old].child_count() == 0
        };
        let name = self.tree[id].name.clone();
        let target = match target.node() {
            Some(dir) if self.tree[dir].is_dir() && !replaces(dir) => {
                self.look_up_child(dir, &name)
            }
            _ => target,
        };
        match target.node() {
            Some(old) if old == id => {}
            Some(old) if replaces(old) => self.replace(old, id, now)?,
            Some(_) => return Ok(false),
            None if self.is_below_file(target) => {
                let is_exact_path = target.parent_of_missing().is_some();
                return Err(self.file_conflict_error(target.deepest, is_exact_path));
            }
            None => {
                let attributes = NewNodeAttributes { owner: &caller.user, mode: Mode(0o755), now };
                let (parent, name) = self.add_ancestors(target, &attributes, attributes.mode)?;
                self.move_node(id, parent, name.into(), None, now)?;
            }
        }
        Ok(true)
    }

    fn look_up_child<'p>(&self, dir: NodeId, name: &'p str) -> Lookup<'p> {
        match self.tree.find_child(dir, name) {
            Some(deepest) => Lookup { deepest, rest: "" },
            None => Lookup { deepest: dir, rest: name },
        }
    }

    fn is_within(&self, id: NodeId, ancestor: NodeId) -> bool {
        self.tree.walk_ancestors(id).any(|id| id == ancestor)
    }

    fn replace(&mut self, old: NodeId, replacement: NodeId, now: Timestamp) -> Result<()> {
        self.move_node(
            replacement,
            self.tree[old].parent,
            self.tree[old].name.clone(),
            Some(old),
            now,
        )
    }

    fn move_node(
        &mut self,
        id: NodeId,
        parent: NodeId,
        name: Text,
        replaced: Option<NodeId>,
        now: Timestamp,
    ) -> Result<()> {
        let old_parent = self.tree[id].parent;
        if self.is_hdfs() && parent == NodeId::ROOT && name == ".reserved" {
            return Err(invalid_path("Cannot rename to or from /.reserved"));
        }
        self.check_name(parent, &name, parent != old_parent)?;
        if parent != old_parent && (self.is_under_quota(parent) || self.is_under_quota(old_parent))
        {
            let moved = self.count_usage(id);
            let freed = replaced.map_or(Usage::default(), |old| self.count_usage(old));
            // The usage of common ancestors does not change, so their quotas are not checked.
            let shared: Set<NodeId> = self.tree.walk_ancestors(old_parent).collect();
            let entered = self.tree.walk_ancestors(parent).take_while(|dir| !shared.contains(dir));
            self.check_quotas(entered, moved - freed)?;
            self.charge(old_parent, -moved);
            self.charge(parent, moved);
        }
        if let Some(old) = replaced {
            self.remove(old);
        }
        self.tree.relink(id, parent, name);
        self.update_mtime(old_parent, now);
        self.update_mtime(parent, now);
        Ok(())
    }
}

/// The options of [`Namespace::rename2`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RenameOptions {
    /// Whether the destination may exist.
    pub(crate) overwrite: bool,
    /// Whether this is the shell moving something to the trash.
    pub(crate) to_trash: bool,
}
