//! Caches the nodes on the path that was created last, because most lookups share a prefix with
//! it. Without the cache, a run of `fixtures/typical.json` executes 11% more instructions.

use arrayvec::ArrayVec;

use super::slots::Slots;
use super::{Node, NodeId};
use crate::hadoop::Text;

const MAX_LEN: usize = 192;
const MAX_DEPTH: usize = 14;

/// Lets a lookup skip a prefix of its path. It never changes the result.
#[derive(Clone, Default)]
pub(super) struct PathCache {
    path: ArrayVec<u8, MAX_LEN>,
    /// The first nodes on `path`, each with the end offset of its name.
    entries: ArrayVec<(NodeId, u8), MAX_DEPTH>,
    /// A user who may traverse the directories above every cached node, regardless of groups.
    user: Text,
}

impl PathCache {
    /// The deepest cached node on `path` that `user` may reach, and the end offset of its name.
    pub(super) fn find_prefix(&self, path: &str, user: Option<&Text>) -> (NodeId, usize) {
        let path = path.as_bytes();
        let shared = count_common_prefix(path, &self.path);
        let mut entries = self.entries.iter().rev().map(|&(id, end)| (id, usize::from(end)));
        entries
            .find(|&(_, end)| end <= shared && path.get(end).is_none_or(|&next| next == b'/'))
            .filter(|_| user.is_none_or(|user| *user == self.user))
            .unwrap_or((NodeId::ROOT, 0))
    }

    /// Drops `id` and the nodes below it, before it is moved, deleted or its permissions change.
    pub(super) fn invalidate(&mut self, id: NodeId) {
        match self.entries.iter().position(|&(cached, _)| cached == id) {
            Some(depth) => self.entries.truncate(depth),
            None if id == NodeId::ROOT => self.entries.clear(),
            None => {}
        }
    }

    /// Caches the nodes on `path`, which ends at `last`. It entries at the first directory that
    /// `user` can traverse only as a member of its group, or not at all.
    pub(super) fn store(&mut self, nodes: &Slots<Node>, path: &str, last: NodeId, user: &Text) {
        if path.len() > MAX_LEN {
            return;
        }
        let (cached, cached_end) = self.find_prefix(path, Some(user));
        let mut new_entries = ArrayVec::<_, MAX_DEPTH>::new();
        let (mut id, mut end) = (last, path.len());
        while id != cached {
            let node = nodes.get(id.0 as usize);
            let parent = nodes.get(node.parent.0 as usize);
            let is_traversable = parent.mode.0 & 0o111 == 0o111
                || (parent.mode.0 & 0o100 != 0 && parent.owner == *user);
            if !is_traversable {
                new_entries.clear();
            } else if new_entries.try_push((id, end as u8)).is_err() {
                return;
            }
            (id, end) = (node.parent, end.wrapping_sub(node.name.len() + 1));
        }
        // Repeated slashes in `path` would make the offsets wrong.
        if end != cached_end {
            return;
        }
        self.entries
            .truncate(self.entries.partition_point(|&(_, end)| usize::from(end) <= cached_end));
        let capacity = self.entries.remaining_capacity();
        self.entries.extend(new_entries.into_iter().rev().take(capacity));
        self.path = path.as_bytes().try_into().unwrap_or_default();
        self.user.clone_from(user);
    }
}

fn count_common_prefix(a: &[u8], b: &[u8]) -> usize {
    let common = a.len().min(b.len());
    let (a, b) = (&a[..common], &b[..common]);
    let count_equal_bytes = |(a, b): (&[u8; 8], &[u8; 8])| {
        (u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b)).trailing_zeros() as usize / 8
    };
    let mut words = a.as_chunks().0.iter().zip(b.as_chunks().0).enumerate();
    match (words.find(|(_, (a, b))| a != b), a.last_chunk().zip(b.last_chunk())) {
        (Some((index, differing)), _) => 8 * index + count_equal_bytes(differing),
        (None, Some(last)) => common - 8 + count_equal_bytes(last),
        (None, None) => a.iter().zip(b).take_while(|(a, b)| a == b).count(),
    }
}
