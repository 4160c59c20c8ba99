//! Reading a namespace without permission checks, for invariants and reports.

use super::{BlockId, Namespace, NodeId};
use crate::hadoop::{Content, FileStatus, Path, Result};

impl Namespace {
    /// The status of `path`, with the hosts of a file's blocks.
    pub fn find_status(&self, path: &Path) -> Option<FileStatus> {
        Some(self.build_status(self.tree.find(path.path()).node()?, self.qualify(path), true))
    }

    /// The file that a block belongs to, with its hosts.
    pub(crate) fn find_file_of_block(&self, block: BlockId) -> Result<FileStatus> {
        let (id, _) = self.find_replica(block)?;
        Ok(self.build_status(id, self.root.child(&self.tree.get_path(id)[1..]), true))
    }

    /// Whether `path` exists.
    pub fn exists(&self, path: &Path) -> bool {
        self.tree.find(path.path()).node().is_some()
    }

    /// Whether `path` is a file that a client holds open for writing.
    pub fn is_under_construction(&self, path: &Path) -> bool {
        let file = self.tree.find(path.path()).node().and_then(|id| self.tree[id].file());
        file.is_some_and(|file| file.writer.is_some())
    }

    /// The content of the file at `path`.
    pub fn content(&self, path: &Path) -> Option<&Content> {
        self.tree[self.tree.find(path.path()).node()?].file()?.content()
    }

    /// Everything below `path`: parents first, siblings as they are listed.
    pub fn walk<'a>(&'a self, path: &Path) -> impl Iterator<Item = FileStatus> + use<'a> {
        let root = self.tree.find(path.path()).node().map(|id| (id, self.qualify(path)));
        self.walk_descendants(root).map(|(id, path)| self.build_status(id, path, true))
    }

    /// Every path but `/`, without a scheme, in UTF-8 order.
    pub fn paths(&self) -> Vec<String> {
        let all = self.walk_descendants(Some((NodeId::ROOT, Path::root())));
        let mut paths: Vec<String> = all.map(|(_, path)| path.as_str().into()).collect();
        paths.sort();
        paths
    }

    fn walk_descendants(
        &self,
        root: Option<(NodeId, Path)>,
    ) -> impl Iterator<Item = (NodeId, Path)> {
        let mut stack = Vec::from_iter(root);
        let with_top = std::iter::from_fn(move || {
            let (id, path) = stack.pop()?;
            let children = self.tree.get_children(id).rev();
            stack.extend(children.map(|child| (child, path.child(&self.tree[child].name))));
            Some((id, path))
        });
        with_top.skip(1)
    }
}
