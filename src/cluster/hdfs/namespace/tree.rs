//! The tree of files and directories, without permission or quota checks.

use std::convert::Infallible;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use arrayvec::ArrayVec;

use super::file::File;
use super::path_cache::PathCache;
use super::slots::Slots;
use super::{Children, Dir, Kind, Listing, Node, NodeId};
use crate::hadoop::{Mode, Text, Timestamp};

/// The inode id of a NameNode's root.
const ROOT_INODE: u64 = 16385;

/// The owner, mode and creation time of a new node.
pub(super) struct NewNodeAttributes<'a> {
    pub(super) owner: &'a Text,
    pub(super) mode: Mode,
    pub(super) now: Timestamp,
}

/// The result of looking up a path.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'p> {
    /// The last node on the path that exists. It may be a file with names left below it.
    pub(super) deepest: NodeId,
    /// The path components below `deepest`.
    pub(super) rest: &'p str,
}

impl<'p> Lookup<'p> {
    /// The node at the whole path, if it exists.
    pub(super) fn node(self) -> Option<NodeId> {
        self.rest.is_empty().then_some(self.deepest)
    }

    /// The directory that lacks only the last name.
    pub(super) fn parent_of_missing(self) -> Option<NodeId> {
        (!self.rest.is_empty() && !self.rest.contains('/')).then_some(self.deepest)
    }

    /// The missing directories, and the last name.
    pub(super) fn split_last(self) -> (impl Iterator<Item = &'p str>, &'p str) {
        let last = memchr::memrchr(b'/', self.rest.as_bytes()).map_or(0, |slash| slash + 1);
        let (parent_path, name) = self.rest.split_at(last);
        (parent_path.split(['/']).filter(|name| !name.is_empty()), name)
    }
}

#[derive(Clone)]
pub(super) struct Tree {
    nodes: Slots<Node>,
    first_free: Option<NodeId>,
    path_cache: PathCache,
    /// Whether names compare as signed bytes, as on a NameNode: non-ASCII bytes sort first.
    signed_order: bool,
}

fn to_signed_bytes(name: &str) -> impl Iterator<Item = i8> {
    name.bytes().map(u8::cast_signed)
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        self.nodes.get(id.0 as usize)
    }
}

impl IndexMut<NodeId> for Tree {
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        self.nodes.get_mut(id.0 as usize)
    }
}

impl Tree {
    pub(super) fn new(owner: Text, signed_order: bool) -> Self {
        let root = Node {
            name: Text::default(),
            parent: NodeId::ROOT,
            generation: 0,
            owner,
            group: Text::new_inline("supergroup"),
            mode: Mode(0o755),
            mtime: Timestamp::START,
            atime: Timestamp(0),
            kind: Kind::Dir(Dir::default()),
        };
        Self {
            nodes: Slots::new(root),
            first_free: None,
            path_cache: PathCache::default(),
            signed_order,
        }
    }

    /// The file in a node that is known to hold one.
    pub(super) fn get_file(&self, id: NodeId) -> &File {
        self[id].file().expect("the node was checked to be a file")
    }

    pub(super) fn get_file_mut(&mut self, id: NodeId) -> &mut File {
        let Kind::File(file) = &mut self[id].kind else {
            unreachable!("the node was checked to be a file")
        };
        file
    }

    /// A node whose mode or owner is about to change.
    pub(super) fn permissions_mut(&mut self, id: NodeId) -> &mut Node {
        if self[id].is_dir() {
            self.path_cache.invalidate(id);
        }
        &mut self[id]
    }

    /// An id that no other node of this tree has had.
    pub(super) fn get_inode_id(&self, id: NodeId) -> u64 {
        ROOT_INODE + (u64::from(self[id].generation) << 32 | u64::from(id.0))
    }

    pub(super) fn find_by_inode_id(&self, inode: u64) -> Option<NodeId> {
        let id = NodeId(inode.checked_sub(ROOT_INODE)? as u32);
        (self.is_live(id) && self.get_inode_id(id) == inode).then_some(id)
    }

    pub(super) fn is_live(&self, id: NodeId) -> bool {
        (id.0 as usize) < self.nodes.len() && !matches!(self[id].kind, Kind::Free(_))
    }

    /// Caches the lookup of `path`, at which `user` has just created the node `id`.
    pub(super) fn cache_path(&mut self, path: &str, id: NodeId, user: &Text) {
        self.path_cache.store(&self.nodes, path, id, user);
    }

    /// Follows `path` as far as it exists.
    pub(super) fn find<'p>(&self, path: &'p str) -> Lookup<'p> {
        let Ok(lookup) = self.traverse(path, None, |_, _| Ok::<_, Infallible>(()));
        lookup
    }

    /// Like `find`, but `enter` can fail for each node that is searched for a child.
    /// It is not called for directories that the cache shows `user` can traverse.
    pub(super) fn traverse<'p, E>(
        &self,
        path: &'p str,
        user: Option<&Text>,
        enter: impl Fn(NodeId, &Node) -> Result<(), E>,
    ) -> Result<Lookup<'p>, E> {
        let (mut deepest, mut offset) = self.path_cache.find_prefix(path, user);
        let mut node = &self[deepest];
        loop {
            while path.as_bytes().get(offset) == Some(&b'/') {
                offset += 1;
            }
            if offset == path.len() {
                return Ok(Lookup { deepest, rest: "" });
            }
            enter(deepest, node)?;
            let Some(next) = self.find_next_node(node, &path[offset..]) else { break };
            (deepest, node) = next;
            offset += node.name.len();
        }
        Ok(Lookup { deepest, rest: path[offset..].trim_end_matches('/') })
    }

    pub(super) fn find_child(&self, dir: NodeId, name: &str) -> Option<NodeId> {
        self.find_next_node(&self[dir], name).map(|(id, _)| id)
    }

    /// The child named by the first component of `path`.
    fn find_next_node(&self, dir: &Node, path: &str) -> Option<(NodeId, &Node)> {
        let bytes = path.as_bytes();
        match &dir.dir()?.children {
            // Trying each name against the path is faster than searching for the next slash.
            Children::Inline(ids) => ids.iter().map(|&id| (id, &self[id])).find(|(_, child)| {
                let name = child.name.as_bytes();
                bytes.get(name.len()).is_none_or(|&next| next == b'/') && bytes.starts_with(name)
            }),
            Children::Sorted(map, _) => {
                let name = &path[..memchr::memchr(b'/', bytes).unwrap_or(bytes.len())];
                map.get(name).map(|&id| (id, &self[id]))
            }
        }
    }

    /// The children in the order of a listing.
    pub(super) fn get_children(&self, dir: NodeId) -> impl DoubleEndedIterator<Item = NodeId> {
        let (mut few, mut many) = (ArrayVec::new(), Vec::new());
        match self[dir].dir().map(|dir| &dir.children) {
            Some(Children::Inline(ids)) => few.clone_from(ids),
            Some(Children::Sorted(map, _)) => many.extend(map.into_iter().map(|(_, &id)| id)),
            None => {}
        }
        few.sort_unstable_by_key(|&id| self[id].name.as_str());
        for ids in [&mut few[..], &mut many[..]] {
            if self.signed_order && !ids.iter().all(|&id| self[id].name.is_ascii()) {
                ids.sort_by(|&a, &b| {
                    to_signed_bytes(&self[a].name).cmp(to_signed_bytes(&self[b].name))
                });
            }
        }
        few.into_iter().chain(many)
    }

    /// Up to `limit` children whose names follow `after`, and how many follow it in all.
    pub(super) fn get_page(&self, dir: NodeId, after: &str, limit: usize) -> (Vec<NodeId>, usize) {
        let list = || self.get_children(dir).collect();
        let all: Arc<[NodeId]> = match self[dir].dir().map(|dir| &dir.children) {
            Some(Children::Sorted(_, listing)) => listing.get_or_init(list).clone(),
            _ => list(),
        };
        let later = &all[all.partition_point(|&id| !self.sorts_after(&self[id].name, after))..];
        (later[..later.len().min(limit)].to_vec(), later.len())
    }

    fn sorts_after(&self, name: &str, other: &str) -> bool {
        if self.signed_order {
            to_signed_bytes(name).gt(to_signed_bytes(other))
        } else {
            name > other
        }
    }

    /// `root` and everything below it: parents first, siblings in order.
    pub(super) fn walk_subtree(&self, root: NodeId) -> impl Iterator<Item = NodeId> {
        let (mut first, mut stack) = (Some(root), Vec::new());
        std::iter::from_fn(move || {
            let next = first.take().or_else(|| stack.pop())?;
            stack.extend(self.get_children(next).rev());
            Some(next)
        })
    }

    /// `id`, its parent, and so on up to the root.
    pub(super) fn walk_ancestors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| self.get_parent(id))
    }

    pub(super) fn get_parent(&self, id: NodeId) -> Option<NodeId> {
        (id != NodeId::ROOT).then(|| self[id].parent)
    }

    pub(super) fn get_path(&self, id: NodeId) -> String {
        let mut names: Vec<&str> =
            self.walk_ancestors(id).map(|id| self[id].name.as_str()).collect();
        names.reverse();
        if id == NodeId::ROOT { "/".into() } else { names.join("/") }
    }

    /// Creates a node with the group of `parent`, in which `name` must not exist.
    pub(super) fn add(
        &mut self,
        parent: NodeId,
        name: &str,
        attributes: &NewNodeAttributes,
        kind: Kind,
    ) -> NodeId {
        let mut node = Node {
            name: name.into(),
            parent,
            generation: 0,
            owner: attributes.owner.clone(),
            group: self[parent].group.clone(),
            mode: Mode(attributes.mode.0 & 0o1777),
            mtime: attributes.now,
            atime: if matches!(kind, Kind::File(_)) { attributes.now } else { Timestamp(0) },
            kind,
        };
        let id = self.first_free.unwrap_or(NodeId(self.nodes.len() as u32));
        if self.first_free.is_some() {
            node.generation = self[id].generation.wrapping_add(1) & (u32::MAX >> 1);
            if let Kind::Free(next) = std::mem::replace(&mut self[id], node).kind {
                self.first_free = next;
            }
        } else {
            self.nodes.push(node);
        }
        self.link(parent, id);
        id
    }

    /// Moves a node into `parent`, in which `name` must not exist.
    pub(super) fn relink(&mut self, id: NodeId, parent: NodeId, name: Text) {
        self.unlink(id);
        let node = &mut self[id];
        (node.parent, node.name) = (parent, name);
        self.link(parent, id);
    }

    /// Removes `root` and everything below it, and calls `removed` for each file.
    pub(super) fn remove(&mut self, root: NodeId, mut removed: impl FnMut(NodeId, &File)) {
        self.unlink(root);
        let (mut first, mut stack) = (Some(root), Vec::new());
        while let Some(id) = first.take().or_else(|| stack.pop()) {
            let free = Kind::Free(self.first_free.replace(id));
            match std::mem::replace(&mut self[id].kind, free) {
                Kind::File(file) => removed(id, &file),
                Kind::Dir(Dir { children: Children::Inline(ids), .. }) => stack.extend(ids),
                Kind::Dir(Dir { children: Children::Sorted(map, _), .. }) => {
                    stack.extend(map.into_iter().map(|(_, &id)| id));
                }
                Kind::Free(_) => unreachable!("a free slot is in no directory"),
            }
        }
    }

    fn link(&mut self, parent: NodeId, id: NodeId) {
        let mut map = match self.children_mut(parent) {
            Children::Inline(ids) if !ids.is_full() => return ids.push(id),
            Children::Inline(ids) => {
                ids.take().into_iter().map(|id| (self[id].name.clone(), id)).collect()
            }
            Children::Sorted(map, _) => std::mem::take(map),
        };
        map.insert_cow(self[id].name.clone(), id);
        *self.children_mut(parent) = Children::Sorted(map, Listing::new());
    }

    fn unlink(&mut self, id: NodeId) {
        self.path_cache.invalidate(id);
        let (parent, name) = (self[id].parent, self[id].name.clone());
        match self.children_mut(parent) {
            Children::Inline(ids) => ids.retain(|child| *child != id),
            Children::Sorted(map, listing) => drop((map.remove_cow(&name), listing.take())),
        }
    }

    fn children_mut(&mut self, dir: NodeId) -> &mut Children {
        &mut self[dir].dir_mut().expect("a parent is a directory").children
    }
}
