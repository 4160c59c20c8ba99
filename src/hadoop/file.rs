//! File statuses, contents and creation options.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use super::{Configuration, Error, Path, Result, Splits, Text, Timestamp};

/// Permission bits, the sticky bit included.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mode(pub u16);

impl Mode {
    /// What is left under `umask`.
    #[must_use]
    pub(crate) fn masked(self, umask: Mode) -> Self {
        Self(self.0 & !umask.0)
    }
}

/// `rwxr-xr-x`, as in Hadoop's messages.
impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text: Vec<char> = ("rwxrwxrwx".chars().enumerate())
            .map(|(at, letter)| if self.0 & (0o400 >> at) == 0 { '-' } else { letter })
            .collect();
        if self.0 & 0o1000 != 0 {
            text[8] = if text[8] == 'x' { 't' } else { 'T' };
        }
        f.write_str(&String::from_iter(text))
    }
}

/// Octal: `755`.
impl fmt::Debug for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:03o}", self.0)
    }
}

/// The hosts of a file's blocks: one list for each block, repeating if there are fewer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockHosts(Option<Arc<[Arc<[Text]>]>>);

impl BlockHosts {
    /// The hosts of the block with this index, if any are known.
    pub fn of_block(&self, index: u64) -> Option<&Arc<[Text]>> {
        self.0.as_ref().map(|lists| &lists[(index % lists.len() as u64) as usize])
    }
}

impl FromIterator<Arc<[Text]>> for BlockHosts {
    fn from_iter<I: IntoIterator<Item = Arc<[Text]>>>(lists: I) -> Self {
        Self(Some(lists.into_iter().collect::<Arc<[_]>>()).filter(|lists| !lists.is_empty()))
    }
}

/// A file or directory, as `status` and `list` describe it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileStatus {
    /// With scheme and authority.
    pub path: Path,
    /// Whether it is a directory.
    pub is_dir: bool,
    /// Bytes; 0 for a directory.
    pub size: u64,
    /// 0 for a directory.
    pub block_size: u64,
    /// 0 for a directory.
    pub replication: u16,
    /// Its permissions.
    pub mode: Mode,
    /// The user who owns it.
    pub owner: Text,
    /// The group that owns it.
    pub group: Text,
    /// When it last changed.
    pub mtime: Timestamp,
    /// Present only for a file in a listing that asked for locations.
    pub hosts: Option<BlockHosts>,
}

/// A file's content. A typed value is serialized only on demand.
#[derive(Clone, Debug)]
pub enum Content {
    /// This many zeros.
    Sparse(u64),
    /// Bytes that someone wrote.
    Bytes(Bytes),
    /// A `job.xml`.
    Conf(Arc<Configuration>),
    /// A `job.split`.
    SplitFile(Arc<Splits>),
    /// A `job.splitmetainfo`.
    SplitMeta(Arc<Splits>),
    /// A file on this machine, which can be copied without being held in memory.
    OnDisk(Arc<DiskFile>),
}

/// The path of a file on this machine, and its size when it was opened.
pub struct DiskFile {
    /// Its path, or something that has one and removes the file when it is dropped.
    pub location: Box<dyn AsRef<std::path::Path> + Send + Sync>,
    /// Bytes.
    pub size: u64,
}

impl DiskFile {
    /// Its path.
    pub fn path(&self) -> &std::path::Path {
        (*self.location).as_ref()
    }
}

impl fmt::Debug for DiskFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes in {:?}", self.size, self.path())
    }
}

impl Content {
    /// The most that [`to_bytes`](Self::to_bytes) makes of a sparse file.
    pub const MAX_SPARSE_READ: u64 = 64 << 20;

    /// The length in bytes.
    pub fn size(&self) -> u64 {
        match self {
            Self::Sparse(size) => *size,
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Conf(conf) => conf.xml_len(),
            Self::SplitFile(splits) => splits.split_file_len(),
            Self::SplitMeta(splits) => splits.meta_file_len(),
            Self::OnDisk(file) => file.size,
        }
    }

    /// All of the bytes.
    pub fn to_bytes(&self) -> Result<Bytes> {
        Ok(match self {
            Self::Sparse(size) if *size > Self::MAX_SPARSE_READ => {
                return Err(Error::io(format!(
                    "a sparse file of {size} bytes is too large to read whole (limit {})",
                    Self::MAX_SPARSE_READ
                )));
            }
            Self::Sparse(size) => vec![0; *size as usize].into(),
            Self::Bytes(bytes) => bytes.clone(),
            Self::Conf(conf) => conf.to_xml().into(),
            Self::SplitFile(splits) => splits.split_file().into(),
            Self::SplitMeta(splits) => splits.meta_file().into(),
            Self::OnDisk(file) => std::fs::read(file.path())
                .map_err(|why| Error::io(format!("{}: {why}", file.path().display())))?
                .into(),
        })
    }
}

/// How to create a file. The filesystem applies its umask and fills in what is unset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CreateOptions {
    /// Before the umask.
    pub mode: Mode,
    /// Whether an existing file is replaced.
    pub overwrite: bool,
    /// Copies of each block.
    pub replication: Option<u16>,
    /// Bytes in each block.
    pub block_size: Option<u64>,
}

impl Default for CreateOptions {
    fn default() -> Self {
        Self { mode: Mode(0o666), overwrite: true, replication: None, block_size: None }
    }
}

/// A file that was created and is not yet closed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    /// As it was given to `create`.
    pub path: Path,
    /// Distinguishes this file from a later one at the same path.
    pub file_id: u64,
}
