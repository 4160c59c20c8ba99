//! Quotas on names and space. Each directory that has one tracks its usage.

use super::file::File;
use super::{Namespace, NodeId, Quota, Usage, get_bare_path, not_found};
use crate::hadoop::{Error, Path, Result, class};

impl Namespace {
    /// Sets or clears both quotas of a directory, without checks. The directory counts as one name.
    pub(crate) fn set_quota(
        &mut self,
        path: &Path,
        names: Option<u64>,
        space: Option<u64>,
    ) -> Result<()> {
        let path = get_bare_path(path);
        let Some(id) = self.tree.find(path).node() else {
            return Err(not_found(format!("Directory does not exist: {path}")));
        };
        let is_set = names.is_some() || space.is_some();
        let quota = is_set.then(|| Box::new(Quota { names, space, used: self.count_usage(id) }));
        let Some(dir) = self.tree[id].dir_mut() else {
            let message = format!("`{path}': Is not a directory");
            return Err(Error::new(class::PATH_NOT_DIRECTORY, message));
        };
        dir.quota = quota;
        self.has_quotas |= is_set;
        Ok(())
    }

    /// Recomputes the usage of every directory with a quota, and describes the first mismatch.
    pub fn audit_quotas(&self) -> Result<(), String> {
        if !self.has_quotas {
            return Ok(());
        }
        for (id, quota) in self.filter_quotas(self.tree.walk_subtree(NodeId::ROOT)) {
            let (recorded, counted) = (quota.used, self.count_usage(id));
            if recorded != counted {
                return Err(format!(
                    "{} is charged for {} names and {} bytes, but holds {} names and {} bytes",
                    self.tree.get_path(id),
                    recorded.names,
                    recorded.space,
                    counted.names,
                    counted.space
                ));
            }
        }
        Ok(())
    }

    /// Counts `root` and everything below it.
    pub(super) fn count_usage(&self, root: NodeId) -> Usage {
        self.tree.walk_subtree(root).fold(Usage::default(), |total, id| {
            total + Usage::ONE_NAME + self.tree[id].file().map(Usage::of_blocks).unwrap_or_default()
        })
    }

    pub(super) fn get_quota(&self, id: NodeId) -> Option<&Quota> {
        self.tree[id].dir()?.quota.as_deref()
    }

    fn filter_quotas(
        &self,
        ids: impl Iterator<Item = NodeId>,
    ) -> impl Iterator<Item = (NodeId, &Quota)> {
        ids.filter_map(|id| Some((id, self.get_quota(id)?)))
    }

    /// Whether `id` or a directory above it has a quota.
    pub(super) fn is_under_quota(&self, id: NodeId) -> bool {
        self.has_quotas && self.filter_quotas(self.tree.walk_ancestors(id)).next().is_some()
    }

    /// How many more bytes fit under every quota above `id`.
    pub(super) fn get_remaining_space(&self, id: NodeId) -> Option<i128> {
        let quotas = self.filter_quotas(self.tree.walk_ancestors(id)).filter(|_| self.is_hdfs());
        quotas.filter_map(|(_, quota)| Some(i128::from(quota.space?) - quota.used.space)).min()
    }

    /// Fails unless `delta` fits under the quotas from `id` upwards.
    pub(super) fn check_quota(&self, id: NodeId, delta: Usage) -> Result<()> {
        if self.has_quotas {
            self.check_quotas(self.tree.walk_ancestors(id), delta)
        } else {
            Ok(())
        }
    }

    pub(super) fn check_quotas(
        &self,
        ids: impl Iterator<Item = NodeId>,
        delta: Usage,
    ) -> Result<()> {
        let exceeded_limit = |limit: Option<u64>, used: i128, delta: i128| {
            limit.filter(|&limit| delta > 0 && used + delta > limit.into())
        };
        for (id, quota) in self.filter_quotas(ids).filter(|_| self.is_hdfs()) {
            let Usage { names, space } = quota.used + delta;
            if let Some(limit) = exceeded_limit(quota.names, quota.used.names, delta.names) {
                let message = format!(
                    "The NameSpace quota (directories and files) of directory {} is exceeded: \
                     quota={limit} file count={names}",
                    self.tree.get_path(id)
                );
                return Err(Error::new(class::NAME_QUOTA, message));
            }
            if let Some(limit) = exceeded_limit(quota.space, quota.used.space, delta.space) {
                let message = format!(
                    "The DiskSpace quota of {} is exceeded: quota = {} but diskspace consumed = {}",
                    self.tree.get_path(id),
                    format_size(limit.into()),
                    format_size(space),
                );
                return Err(Error::new(class::SPACE_QUOTA, message));
            }
        }
        Ok(())
    }

    /// Adds `change` to the usage of every quota from `id` upwards.
    pub(super) fn charge(&mut self, id: NodeId, change: Usage) {
        let mut next = self.has_quotas.then_some(id);
        while let Some(id) = next {
            // Checking first avoids copying the shared directories that have no quota.
            if self.get_quota(id).is_some()
                && let Some(quota) = self.tree[id].dir_mut().and_then(|dir| dir.quota.as_mut())
            {
                quota.used = quota.used + change;
            }
            next = self.tree.get_parent(id);
        }
    }

    /// Changes a file, and updates the quota usage and `stored_bytes`.
    pub(super) fn change_file<T>(&mut self, id: NodeId, change: impl FnOnce(&mut File) -> T) -> T {
        let has_quota = self.is_under_quota(id);
        let file = self.tree.get_file_mut(id);
        let before = has_quota.then(|| Usage::of_blocks(file));
        self.stored_bytes -= file.stored_bytes();
        let result = change(file);
        self.stored_bytes += file.stored_bytes();
        if let Some(before) = before {
            let after = Usage::of_blocks(file);
            self.charge(id, after - before);
        }
        result
    }
}

/// `1572864 B = 1.50 MB`: exact multiples have no decimals, and halves round up.
fn format_size(bytes: i128) -> String {
    const UNITS: [&str; 7] = ["B", "KB", "MB", "GB", "TB", "PB", "EB"];
    let hundredths = |unit: usize| (bytes * 200 / (1 << (10 * unit)) + 1) / 2;
    let mut unit = (bytes.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
    if bytes % (1 << (10 * unit)) == 0 {
        return format!("{bytes} B = {} {}", bytes >> (10 * unit), UNITS[unit]);
    }
    if hundredths(unit) >= 102_400 && unit + 1 < UNITS.len() {
        unit += 1;
    }
    let rounded = hundredths(unit);
    format!("{bytes} B = {}.{:02} {}", rounded / 100, rounded % 100, UNITS[unit])
}
