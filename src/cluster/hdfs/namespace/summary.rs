//! Content summaries, and the administrative operations on quotas.

use super::{Access, Namespace, NodeId, get_bare_path, not_found};
use crate::cluster::security::Caller;
use crate::hadoop::{Path, Result};

/// The usage and quotas of a subtree, including its root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Summary {
    /// The total size of the files.
    pub(crate) size: u64,
    pub(crate) file_count: u64,
    pub(crate) directory_count: u64,
    /// Bytes in all replicas; a block that is being written counts as full.
    pub(crate) space: u64,
    /// The maximum number of files and directories. The root always has one.
    pub(crate) name_quota: Option<u64>,
    /// The maximum of `space`.
    pub(crate) space_quota: Option<u64>,
}

/// What to do with one of a directory's quotas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum QuotaChange {
    Keep,
    Clear,
    /// The limit may be below the current usage.
    Set(u64),
}

impl QuotaChange {
    fn apply(self, old: Option<u64>) -> Option<u64> {
        match self {
            Self::Keep => old,
            Self::Clear => None,
            Self::Set(limit) => Some(limit),
        }
    }
}

impl Namespace {
    /// Sums the subtree at `path`. The caller must be able to list every directory.
    pub(crate) fn get_content_summary(&self, caller: &Caller, path: &Path) -> Result<Summary> {
        let root = (self.resolve(caller, get_bare_path(path))?.node())
            .ok_or_else(|| not_found(format!("File does not exist: {}", get_bare_path(path))))?;
        let mut dirs = self.tree.walk_subtree(root).filter(|&id| self.tree[id].is_dir());
        dirs.try_for_each(|dir| self.require_access(caller, dir, Access::READ_EXECUTE))?;
        Ok(self.build_summary(root))
    }

    /// The same figures, after the slightly different checks of `getQuotaUsage`.
    pub(crate) fn get_quota_usage(&self, caller: &Caller, path: &Path) -> Result<Summary> {
        let root = (self.resolve(caller, get_bare_path(path))?.node()).ok_or_else(|| {
            not_found(format!("File/Directory does not exist: {}", get_bare_path(path)))
        })?;
        self.check_subtree_access(caller, root, Access::READ_EXECUTE)?;
        Ok(self.build_summary(root))
    }

    /// Changes a directory's quotas. Only a superuser may.
    pub(crate) fn change_quota(
        &mut self,
        caller: &Caller,
        path: &Path,
        names: QuotaChange,
        space: QuotaChange,
    ) -> Result<()> {
        if self.enforces_permissions(caller) {
            let operation = match (names, space) {
                (QuotaChange::Clear, QuotaChange::Keep) => "clearQuota",
                (QuotaChange::Keep, QuotaChange::Clear) => "clearSpaceQuota",
                (_, QuotaChange::Keep) => "setQuota",
                _ => "setSpaceQuota",
            };
            caller.require_superuser(operation)?;
        }
        self.check_safe_mode("set quota on ", get_bare_path(path))?;
        let old =
            self.resolve(caller, get_bare_path(path))?.node().and_then(|id| self.get_quota(id));
        let (old_names, old_space) = old.map_or((None, None), |old| (old.names, old.space));
        self.set_quota(path, names.apply(old_names), space.apply(old_space))
    }

    /// Sums saturate at the maximum of Java's `long`.
    fn build_summary(&self, root: NodeId) -> Summary {
        const MAX_LONG: u64 = i64::MAX as u64;
        let quota = self.get_quota(root);
        let mut total = Summary {
            space: self.count_usage(root).space.min(MAX_LONG.into()) as u64,
            name_quota: quota
                .and_then(|quota| quota.names)
                .or((root == NodeId::ROOT).then_some(MAX_LONG)),
            space_quota: quota.and_then(|quota| quota.space),
            ..Summary::default()
        };
        for id in self.tree.walk_subtree(root) {
            match self.tree[id].file() {
                Some(file) => {
                    total.file_count += 1;
                    total.size = total.size.saturating_add(file.size()).min(MAX_LONG);
                }
                None => total.directory_count += 1,
            }
        }
        total
    }
}
