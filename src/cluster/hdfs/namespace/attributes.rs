//! Changing modes, owners, times and replication.

use super::{Access, Namespace, NodeId, Usage, access_denied, get_bare_path, not_found};
use crate::cluster::security::Caller;
use crate::hadoop::{Mode, Path, Result, Text, Timestamp};

impl Namespace {
    /// Sets permissions exactly. Only the owner may.
    pub(crate) fn set_permission(
        &mut self,
        caller: &Caller,
        path: &Path,
        mode: Mode,
    ) -> Result<()> {
        self.check_safe_mode("set permission for ", get_bare_path(path))?;
        let id = self.resolve_owned(caller, path)?;
        self.tree.permissions_mut(id).mode = Mode(mode.0 & 0o1777);
        Ok(())
    }

    /// Only a superuser may change `owner`. The owner may set `group` to one of their own groups.
    pub(crate) fn set_owner(
        &mut self,
        caller: &Caller,
        path: &Path,
        owner: Option<Text>,
        group: Option<Text>,
    ) -> Result<()> {
        self.check_safe_mode("set owner for ", get_bare_path(path))?;
        let id = self.resolve_owned(caller, path)?;
        let (user, checks) = (&caller.user, self.enforces_permissions(caller));
        if checks && owner.as_ref().is_some_and(|owner| owner != user) {
            return Err(access_denied(format!(
                "User {user} is not a super user (non-super user cannot change owner)."
            )));
        }
        if let Some(group) = group.as_ref().filter(|group| checks && !caller.groups.contains(group))
        {
            return Err(access_denied(format!("User {user} does not belong to {group}")));
        }
        let node = self.tree.permissions_mut(id);
        if let Some(owner) = owner {
            node.owner = owner;
        }
        if let Some(group) = group {
            node.group = group;
        }
        Ok(())
    }

    /// Sets `mtime` and `atime`, unless they are `None`.
    pub(crate) fn set_times(
        &mut self,
        caller: &Caller,
        path: &Path,
        mtime: Option<Timestamp>,
        atime: Option<Timestamp>,
    ) -> Result<()> {
        let path = get_bare_path(path);
        self.check_safe_mode("set times ", path)?;
        let id = (self.resolve(caller, path)?.node())
            .ok_or_else(|| not_found(format!("File/Directory {path} does not exist.")))?;
        self.require_access(caller, id, Access::WRITE)?;
        let node = &mut self.tree[id];
        (node.mtime, node.atime) = (mtime.unwrap_or(node.mtime), atime.unwrap_or(node.atime));
        Ok(())
    }

    /// Sets a file's replication. Returns false if `path` is not a file.
    pub(crate) fn set_replication(
        &mut self,
        caller: &Caller,
        path: &Path,
        replication: u16,
    ) -> Result<bool> {
        let path = get_bare_path(path);
        self.check_safe_mode("set replication for ", path)?;
        self.check_replication(path, replication, None)?;
        let Some(id) = self.resolve(caller, path)?.node() else { return Ok(false) };
        self.require_access(caller, id, Access::WRITE)?;
        let Some(file) = self.tree[id].file() else { return Ok(false) };
        if self.is_under_quota(id) {
            let delta = i32::from(replication) - i32::from(file.replication);
            self.check_quota(id, Usage::of_replicas(file.charged_size(), delta))?;
        }
        if !self.is_local() {
            self.change_file(id, |file| file.replication = replication);
        }
        Ok(true)
    }

    fn resolve_owned(&self, caller: &Caller, path: &Path) -> Result<NodeId> {
        match self.resolve(caller, get_bare_path(path))?.node() {
            Some(id) => self.require_owner(caller, id).map(|()| id),
            None if self.is_hdfs() => {
                Err(not_found(format!("Directory/File does not exist {}", get_bare_path(path))))
            }
            None => Err(self.missing_path_error(path)),
        }
    }
}
