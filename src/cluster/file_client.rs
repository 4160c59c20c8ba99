//! File access for masters and tasks. Each call is subject to fault rules and appears in the trace.

use super::context::Context;
use super::hdfs::namespace::Namespace;
use super::hdfs::operations::{Create, Delete, GetStatus, Mkdirs, ReadFile, Rename, WriteAndClose};
use super::hdfs::{FileCall, NameNode, Servers, TracedOperation};
use super::security::Identity;
use crate::hadoop::{
    Content, CreateOptions, FileDefaults, FileStatus, JobId, Mode, Path, Result, Timestamp,
};
use crate::trace::{Actor, CallRecord};

/// HDFS and the client's local disk.
#[derive(Clone, Debug)]
pub(super) struct FileSystems {
    pub(super) namenode: NameNode,
    pub(super) local_disk: Namespace,
    /// The number of client calls that have had an effect on either.
    pub(super) change_count: u64,
}

impl FileSystems {
    pub(super) fn get_namespace(&self, local: bool) -> &Namespace {
        if local { &self.local_disk } else { self.namenode.namespace() }
    }

    /// The namespace that `path` refers to: HDFS unless its scheme is `file`.
    pub(super) fn select_namespace(&self, path: &Path) -> &Namespace {
        self.get_namespace(is_local(path))
    }

    /// `path` with the scheme and authority of its namespace.
    pub(super) fn qualify(&self, path: &Path) -> Path {
        let root = self.select_namespace(path).root();
        path.qualified(root, root)
    }

    pub(super) fn as_servers<'a>(&'a mut self, context: &'a mut Context) -> Servers<'a> {
        let Self { namenode, local_disk, .. } = self;
        Servers { namenode, local_disk, rng: &mut context.rng, now: context.now }
    }
}

pub(super) fn is_local(path: &Path) -> bool {
    path.scheme() == Some("file")
}

/// The filesystem client of one master or task of `job`. Paths must be qualified.
pub(crate) struct FileClient<'a> {
    pub(super) context: &'a mut Context,
    pub(super) file_systems: &'a mut FileSystems,
    pub(super) identity: &'a Identity,
    pub(super) actor: Actor,
    pub(super) job: JobId,
}

impl FileClient<'_> {
    pub(super) fn now(&self) -> Timestamp {
        self.context.now
    }

    pub(super) fn change_count(&self) -> u64 {
        self.file_systems.change_count
    }

    /// Unlike the other methods, this makes no traced call and cannot fail.
    pub(super) fn exists(&self, path: &Path) -> bool {
        self.file_systems.select_namespace(path).exists(path)
    }

    pub(super) fn get_status(&mut self, path: &Path) -> Result<Option<FileStatus>> {
        Ok(self.execute(GetStatus { path })?.map(|inode| inode.status))
    }

    pub(super) fn read_file(&mut self, path: &Path) -> Result<Content> {
        self.execute(ReadFile { path })
    }

    pub(super) fn create_directories(&mut self, path: &Path, mode: Mode) -> Result<()> {
        self.execute(Mkdirs { path, mode, create_parent: true }).map(drop)
    }

    pub(super) fn write_file(
        &mut self,
        path: &Path,
        content: &Content,
        defaults: FileDefaults,
    ) -> Result<()> {
        let file = defaults.new_file(CreateOptions::default());
        let file_id = self.execute(Create { path, file })?.id;
        self.execute(WriteAndClose { path, file_id, content })
    }

    pub(super) fn delete_recursively(&mut self, path: &Path) -> Result<bool> {
        self.execute(Delete { path, recursive: true })
    }

    pub(super) fn rename(&mut self, source: &Path, destination: &Path) -> Result<bool> {
        self.execute(Rename { source, destination })
    }

    fn execute<O: TracedOperation>(&mut self, operation: O) -> Result<O::Reply> {
        let local = operation.get_path().is_some_and(is_local);
        let call = FileCall::new(self.identity, local, operation);
        let record = CallRecord { job: Some(self.job), ..call.to_record() };
        self.context.execute_call(self.actor, record, |context, effect| {
            call.execute(self.file_systems.as_servers(context), effect)
        })
    }
}
