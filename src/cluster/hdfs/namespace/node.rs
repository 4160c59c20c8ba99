//! The nodes of the tree: files and directories.

use std::sync::{Arc, OnceLock};

use arrayvec::ArrayVec;
use immutable_chunkmap::map::MapS;

use super::Quota;
use super::file::File;
use crate::hadoop::{Mode, Text, Timestamp};

/// Up to this many children are kept unsorted inside their directory's node.
const MAX_INLINE_CHILDREN: usize = 12;

/// The slot of a node. It is reused once the node is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NodeId(pub(super) u32);

impl NodeId {
    pub(super) const ROOT: Self = Self(0);
}

#[derive(Clone)]
pub(super) struct Node {
    pub(super) name: Text,
    pub(super) parent: NodeId,
    /// How many times its slot was used before.
    pub(super) generation: u32,
    pub(super) owner: Text,
    pub(super) group: Text,
    pub(super) mode: Mode,
    pub(super) mtime: Timestamp,
    pub(super) atime: Timestamp,
    pub(super) kind: Kind,
}

#[derive(Clone)]
pub(super) enum Kind {
    Dir(Dir),
    File(File),
    /// An unused slot, which links to the next one.
    Free(Option<NodeId>),
}

#[derive(Clone, Default)]
pub(super) struct Dir {
    pub(super) children: Children,
    pub(super) quota: Option<Box<Quota>>,
}

#[derive(Clone)]
pub(super) enum Children {
    Inline(ArrayVec<NodeId, MAX_INLINE_CHILDREN>),
    /// Persistent, so that changing a clone of a huge directory copies little.
    Sorted(MapS<Text, NodeId>, Listing),
}

/// The children in order, cached between the pages of a listing.
pub(super) type Listing = OnceLock<Arc<[NodeId]>>;

impl Default for Children {
    fn default() -> Self {
        Self::Inline(ArrayVec::new())
    }
}

impl Node {
    pub(super) fn dir(&self) -> Option<&Dir> {
        if let Kind::Dir(dir) = &self.kind { Some(dir) } else { None }
    }

    pub(super) fn dir_mut(&mut self) -> Option<&mut Dir> {
        if let Kind::Dir(dir) = &mut self.kind { Some(dir) } else { None }
    }

    pub(super) fn file(&self) -> Option<&File> {
        if let Kind::File(file) = &self.kind { Some(file) } else { None }
    }

    pub(super) fn is_dir(&self) -> bool {
        self.dir().is_some()
    }

    pub(super) fn child_count(&self) -> usize {
        match self.dir().map(|dir| &dir.children) {
            Some(Children::Inline(ids)) => ids.len(),
            Some(Children::Sorted(map, _)) => map.len(),
            None => 0,
        }
    }
}
