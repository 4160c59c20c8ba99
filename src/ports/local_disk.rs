//! This machine's disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path as OsPath, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::OFlags;
use rustix::io::Errno;
use tokio::sync::oneshot;

use super::{FileSystem, async_trait};
use crate::hadoop::{
    BlockHosts, Content, CreateOptions, DiskFile, Error, FileStatus, Mode, Path, Result, Stream,
    Text, Timestamp, class,
};

const BLOCK_SIZE: u64 = 32 << 20;

pub(crate) struct LocalDisk {
    root: Path,
    working_dir: Path,
    /// The account whose files count as the named user's.
    user: (u32, Text),
    sandbox: Option<Sandbox>,
    /// Unfinished reads of pipes. A retry after a timeout resumes one, so that no byte is lost.
    stream_reads: tokio::sync::Mutex<BTreeMap<PathBuf, oneshot::Receiver<io::Result<Vec<u8>>>>>,
}

/// Restricts changes outside `directory` to the paths in `created`, which are removed on drop.
struct Sandbox {
    directory: PathBuf,
    created: Mutex<BTreeSet<PathBuf>>,
}

fn map_io_error(path: &OsPath) -> impl Fn(io::Error) -> Error {
    move |io_error| {
        let class = match io_error.kind() {
            ErrorKind::NotFound | ErrorKind::IsADirectory => class::FILE_NOT_FOUND,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => class::ACCESS_CONTROL,
            ErrorKind::AlreadyExists => class::FILE_ALREADY_EXISTS,
            ErrorKind::NotADirectory => class::PARENT_NOT_DIRECTORY,
            ErrorKind::InvalidFilename | ErrorKind::InvalidInput => class::INVALID_PATH,
            _ if Errno::from_io_error(&io_error) == Some(Errno::LOOP) => class::INVALID_PATH,
            _ => class::IO,
        };
        Error::new(class, format!("{}: {io_error}", path.display()))
    }
}

impl LocalDisk {
    pub(crate) fn new(working_dir: &OsPath, uid: u32, user: &Text) -> Result<Self> {
        let root = Path::parse("file:/")?;
        let working_dir = root.join(&Path::parse(&working_dir.to_string_lossy())?);
        Ok(Self {
            root,
            working_dir,
            user: (uid, user.clone()),
            sandbox: None,
            stream_reads: Default::default(),
        })
    }

    /// A disk that acts as the owner of `directory`, and elsewhere changes only what it has
    /// created.
    #[cfg(feature = "serve")]
    pub(crate) fn sandboxed(directory: &OsPath, user: &Text) -> Result<Self> {
        let uid = fs::metadata(directory).map_err(map_io_error(directory))?.uid();
        let sandbox = Some(Sandbox { directory: directory.into(), created: Mutex::default() });
        Ok(Self { sandbox, ..Self::new(directory, uid, user)? })
    }

    fn resolve(&self, path: &Path) -> Result<PathBuf> {
        match path.scheme() {
            None | Some("file") => Ok(self.working_dir.join(path).path().into()),
            Some(_) => {
                Err(Error::illegal_argument(format!("Wrong FS: {path}, expected: file:///")))
            }
        }
    }

    fn is_writable(&self, path: &OsPath) -> bool {
        let is_inside =
            |it: &Sandbox| path.starts_with(&it.directory) || it.created.lock().contains(path);
        self.sandbox.as_ref().is_none_or(is_inside)
    }

    fn resolve_writable(&self, path: &Path) -> Result<PathBuf> {
        let path = self.resolve(path)?;
        if self.is_writable(&path) {
            return Ok(path);
        }
        Err(Error::io(format!("mrsim did not create {}, and does not modify it", path.display())))
    }

    fn record_created(&self, path: &OsPath) {
        if let Some(sandbox) = self.sandbox.as_ref().filter(|_| !self.is_writable(path)) {
            sandbox.created.lock().insert(path.into());
        }
    }

    fn make_dirs(&self, dir: &OsPath) -> Result<()> {
        let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.exists()).collect();
        fs::create_dir_all(dir).map_err(map_io_error(dir))?;
        missing.into_iter().for_each(|dir| self.record_created(dir));
        Ok(())
    }

    /// Reads a pipe or device without blocking the runtime, which handles signals and timeouts.
    async fn read_in_thread(&self, path: &OsPath, metadata: Metadata) -> io::Result<Vec<u8>> {
        let mut reads = self.stream_reads.lock().await;
        let receiver = reads.entry(path.into()).or_insert_with(|| {
            let ((sender, receiver), path) = (oneshot::channel(), path.to_owned());
            std::thread::spawn(move || sender.send(read_stream(&path, &metadata)));
            receiver
        });
        let result = receiver.await;
        reads.remove(path);
        result.map_err(io::Error::other)?
    }

    fn to_file_status(&self, path: Path, it: &Metadata) -> FileStatus {
        let (uid, user) = &self.user;
        FileStatus {
            path,
            is_dir: it.is_dir(),
            size: if it.is_dir() { 0 } else { it.len() },
            block_size: if it.is_dir() { 0 } else { BLOCK_SIZE },
            replication: u16::from(!it.is_dir()),
            mode: Mode((it.mode() & 0o1777) as u16),
            owner: if it.uid() == *uid { user.clone() } else { it.uid().to_string().into() },
            group: it.gid().to_string().into(),
            mtime: Timestamp(
                (it.mtime() * 1000 + it.mtime_nsec() / 1_000_000).max(0).cast_unsigned(),
            ),
            hosts: None,
        }
    }
}

/// Reads a pipe or device. A blocking `open` of a named pipe would wait for a writer, and ignore
/// signals and timeouts.
fn read_stream(path: &OsPath, it: &Metadata) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let stream = rustix::fs::open(path, flags, rustix::fs::Mode::empty())?;
    rustix::fs::fcntl_setfl(&stream, OFlags::empty())?;
    let mut bytes = Vec::new();
    if fs::File::from(stream).read_to_end(&mut bytes)? == 0 && it.file_type().is_fifo() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "nothing is writing to this pipe"));
    }
    Ok(bytes)
}

fn local_block_hosts() -> BlockHosts {
    BlockHosts::from_iter([Arc::from([Text::new_inline("localhost")])])
}

#[async_trait]
impl FileSystem for LocalDisk {
    fn root(&self) -> &Path {
        &self.root
    }

    fn working_dir(&self) -> &Path {
        &self.working_dir
    }

    async fn status(&self, path: &Path) -> Result<Option<FileStatus>> {
        let file = self.resolve(path)?;
        match fs::metadata(&file) {
            Ok(it) => {
                Ok(Some(self.to_file_status(path.qualified(&self.root, &self.working_dir), &it)))
            }
            Err(io_error)
                if matches!(io_error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(io_error) => Err(map_io_error(&file)(io_error)),
        }
    }

    async fn list(&self, path: &Path, located: bool) -> Result<Vec<FileStatus>> {
        let (status, dir) =
            ((self as &dyn FileSystem).require_status(path).await?, self.resolve(path)?);
        let mut found = vec![status.clone()];
        if status.is_dir {
            let child = |entry: io::Result<fs::DirEntry>| {
                let entry = entry?;
                // A link stands for its target, if it has one.
                let it = fs::metadata(entry.path()).or_else(|_| entry.metadata())?;
                Ok(self
                    .to_file_status(status.path.child(&entry.file_name().to_string_lossy()), &it))
            };
            let children = fs::read_dir(&dir).and_then(|entries| entries.map(child).collect());
            found = children.map_err(map_io_error(&dir))?;
            found.sort_by(|a, b| a.path.name().cmp(b.path.name()));
        }
        for file in found.iter_mut().filter(|it| located && !it.is_dir) {
            file.hosts = Some(local_block_hosts());
        }
        Ok(found)
    }

    async fn block_locations(&self, _: &Path) -> Result<BlockHosts> {
        Ok(local_block_hosts())
    }

    async fn mkdirs(&self, path: &Path, _: Mode) -> Result<()> {
        self.make_dirs(&self.resolve(path)?)
    }

    async fn create(&self, path: &Path, options: CreateOptions) -> Result<Stream> {
        let file = self.resolve(path)?;
        file.parent().map_or(Ok(()), |dir| self.make_dirs(dir))?;
        let replaces = options.overwrite && self.is_writable(&file);
        let created = if replaces { fs::File::create(&file) } else { fs::File::create_new(&file) };
        created.map_err(map_io_error(&file))?;
        self.record_created(&file);
        Ok(Stream { path: path.clone(), file_id: 0 })
    }

    async fn close(&self, stream: &Stream, content: Content) -> Result<()> {
        let file = self.resolve_writable(&stream.path)?;
        let written = match &content {
            Content::OnDisk(source) => {
                let mut from =
                    fs::File::open(source.path()).map_err(map_io_error(source.path()))?;
                fs::File::create(&file).and_then(|mut to| io::copy(&mut from, &mut to)).map(drop)
            }
            _ => fs::write(&file, content.to_bytes()?),
        };
        written.map_err(map_io_error(&file))
    }

    async fn open(&self, path: &Path) -> Result<Content> {
        let file = self.resolve(path)?;
        let it = fs::metadata(&file).map_err(map_io_error(&file))?;
        // A pipe has no size, and can be read only once.
        if !it.is_file() {
            let bytes = self.read_in_thread(&file, it).await.map_err(map_io_error(&file))?;
            return Ok(Content::Bytes(bytes.into()));
        }
        fs::File::open(&file).map_err(map_io_error(&file))?;
        Ok(Content::OnDisk(Arc::new(DiskFile { location: Box::new(file), size: it.len() })))
    }

    async fn delete(&self, path: &Path, recursive: bool) -> Result<bool> {
        let Some(status) = self.status(path).await? else { return Ok(false) };
        let path = self.resolve_writable(path)?;
        let removed = match (status.is_dir, recursive) {
            (true, true) => fs::remove_dir_all(&path),
            (true, false) => fs::remove_dir(&path),
            (false, _) => fs::remove_file(&path),
        };
        removed.map(|()| true).map_err(map_io_error(&path))
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<bool> {
        let (source, mut target) = (self.resolve_writable(from)?, self.resolve_writable(to)?);
        if target.is_dir() {
            target.push(from.name());
        }
        Ok(!target.exists() && fs::rename(source, target).is_ok())
    }

    /// Outside the sandbox, a directory that this disk did not create keeps its mode.
    async fn set_permission(&self, path: &Path, mode: Mode) -> Result<()> {
        let Ok(path) = self.resolve_writable(path) else { return Ok(()) };
        fs::set_permissions(&path, Permissions::from_mode(mode.0.into()))
            .map_err(map_io_error(&path))
    }

    async fn set_replication(&self, _: &Path, _: u16) -> Result<bool> {
        Ok(true)
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        for path in self.created.get_mut().iter().rev() {
            // The path may be gone already, or be a directory that now holds other files.
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
    }
}

#[cfg(all(test, feature = "serve"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn outside_the_sandbox_only_created_paths_are_changed() {
        let (directory, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(other.path().join("theirs"), "kept").unwrap();
        let mode = || fs::metadata(other.path()).unwrap().mode();
        let (before, dir) = (mode(), Path::parse(other.path().to_str().unwrap()).unwrap());
        let disk = LocalDisk::sandboxed(directory.path(), &"alice".into()).unwrap();

        disk.set_permission(&dir, Mode(0o500)).await.unwrap();
        disk.delete(&dir, true).await.unwrap_err();
        disk.create(&dir.child("theirs"), CreateOptions::default()).await.unwrap_err();
        disk.create(&dir.child("job").child("job.xml"), CreateOptions::default()).await.unwrap();
        assert!(other.path().join("job/job.xml").exists());
        drop(disk);

        assert_eq!(mode(), before);
        assert_eq!(fs::read_dir(other.path()).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(other.path().join("theirs")).unwrap(), "kept");
    }
}
