//! The configured queue hierarchy. Only leaf queues are stored; their paths imply the parents.

use std::collections::BTreeSet;
use std::ops::Deref;

use super::spec::QueueSpec;
use crate::hadoop::{Error, Result, Text};

pub(super) const ROOT_QUEUE: &str = "root";

/// A leaf queue with its defaults applied. Capacities and shares are from 0 to 1.
#[derive(Debug)]
pub(super) struct LeafQueue {
    /// Starts with `root.`.
    pub(super) path: Text,
    pub(super) capacity: f64,
    pub(super) max_capacity: f64,
    pub(super) max_applications: u32,
    pub(super) master_share: f64,
    pub(super) submit_acl: Text,
    pub(super) admin_acl: Text,
    pub(super) stopped: bool,
}

/// Dereferences to the leaf queues; a queue index is an index into that slice.
#[derive(Debug)]
pub(super) struct QueueTree(Vec<LeafQueue>);

impl Deref for QueueTree {
    type Target = [LeafQueue];

    fn deref(&self) -> &[LeafQueue] {
        &self.0
    }
}

impl QueueTree {
    /// `max_applications` is the limit of the whole cluster; `master_share` is each queue's default.
    pub(super) fn new(
        specs: &[QueueSpec],
        max_applications: u32,
        master_share: f64,
    ) -> Result<Self> {
        let default_specs = [QueueSpec::new("default")];
        let specs = if specs.is_empty() { &default_specs } else { specs };
        let assigned: f64 = specs.iter().filter_map(|queue| queue.capacity).sum();
        if assigned > 100.0001 {
            return Err(Error::illegal_argument(format!(
                "the capacities of the `queues` add up to {assigned}%"
            )));
        }
        let unassigned_count = specs.iter().filter(|queue| queue.capacity.is_none()).count();
        let default_capacity = ((100.0 - assigned) / unassigned_count as f64).max(0.0);

        let mut leaves: Vec<LeafQueue> = Vec::new();
        for spec in specs {
            let invalid =
                |reason: &str| Error::illegal_argument(format!("queue `{}`: {reason}", spec.name));
            let to_share = |value: f64, maximum: f64, key: &str| match value / maximum {
                share if (0.0..=1.0).contains(&share) => Ok(share),
                _ => Err(invalid(&format!("`{key}` must be from 0 to {maximum}"))),
            };
            let path = smol_str::format_smolstr!("root.{}", spec.name.trim_start_matches("root."));
            if leaves.iter().any(|leaf| leaf.path == path) {
                return Err(invalid("it is listed twice"));
            }
            let capacity = to_share(spec.capacity.unwrap_or(default_capacity), 100.0, "capacity")?;
            leaves.push(LeafQueue {
                path,
                capacity,
                max_capacity: to_share(spec.max_capacity.unwrap_or(100.0), 100.0, "max_capacity")?,
                max_applications: (spec.max_applications)
                    .unwrap_or((f64::from(max_applications) * capacity) as u32),
                master_share: to_share(spec.am_share.unwrap_or(master_share), 1.0, "am_share")?,
                submit_acl: spec.submit_acl.clone().unwrap_or(Text::new_inline("*")),
                admin_acl: spec.admin_acl.clone().unwrap_or_default(),
                stopped: spec.stopped,
            });
        }
        Ok(Self(leaves))
    }

    /// The index of the only leaf whose path ends with the components of `name`.
    pub(super) fn find_leaf(&self, name: &str) -> Option<usize> {
        let mut matches = self.match_suffix(name);
        matches.next().filter(|_| matches.next().is_none())
    }

    /// Whether `name` matches more than one leaf.
    pub(super) fn is_ambiguous(&self, name: &str) -> bool {
        self.match_suffix(name).count() > 1
    }

    fn match_suffix(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(move |queue| {
            let prefix = self[*queue].path.strip_suffix(name);
            prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
        })
    }

    /// The full path of the leaf or parent queue `name`.
    pub(super) fn resolve_path(&self, name: &str) -> Option<&str> {
        let is_match = |path: &&str| *path == name || get_short_name(path) == name;
        match self.find_leaf(name) {
            Some(leaf) => Some(&self[leaf].path),
            None => self.list_paths().into_iter().find(is_match),
        }
    }

    /// The paths of all queues, each parent before its children.
    pub(super) fn list_paths(&self) -> BTreeSet<&str> {
        let paths = self.iter().flat_map(|LeafQueue { path, .. }| {
            path.match_indices('.').map(|(end, _)| &path[..end]).chain([path.as_str()])
        });
        paths.collect()
    }

    /// The leaves at or below `path`.
    pub(super) fn list_leaves(&self, path: &str) -> impl Iterator<Item = &LeafQueue> {
        self.iter().filter(move |leaf| is_within(&leaf.path, path))
    }
}

/// Whether the queue at `path` is `ancestor` or one of its descendants.
pub(super) fn is_within(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The last component of a queue path.
pub(super) fn get_short_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}
