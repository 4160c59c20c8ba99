//! Files, on the cluster or on the client's own disk.

use async_trait::async_trait;

use crate::hadoop::{
    BlockHosts, Content, CreateOptions, Error, FileStatus, Mode, Path, Result, Stream, Timestamp,
    Token, class,
};

// mockall takes any returned `&Path` for the standard library's.
type Directory = Path;

/// One filesystem, as one user sees it.
///
/// Paths may be relative or unqualified; one that names another filesystem is an error.
#[cfg_attr(feature = "mocks", mockall::automock)]
#[async_trait]
pub trait FileSystem: Send + Sync {
    /// Its root, such as `hdfs://sim:8020/` or `file:/`.
    fn root(&self) -> &Directory;

    /// Where relative paths start, qualified.
    fn working_dir(&self) -> &Directory;

    /// The status of `path`, or `None` if it does not exist.
    async fn status(&self, path: &Path) -> Result<Option<FileStatus>>;

    /// A directory's children in the filesystem's order, or a file itself. `located` asks for hosts too.
    async fn list(&self, path: &Path, located: bool) -> Result<Vec<FileStatus>>;

    /// The hosts of a file's blocks.
    async fn block_locations(&self, path: &Path) -> Result<BlockHosts>;

    /// Makes a directory and its missing ancestors. The umask applies to `mode`.
    async fn mkdirs(&self, path: &Path, mode: Mode) -> Result<()>;

    /// Makes an empty file and its missing ancestors, and holds it open.
    async fn create(&self, path: &Path, options: CreateOptions) -> Result<Stream>;

    /// Writes `content` to an open file and closes it.
    async fn close(&self, stream: &Stream, content: Content) -> Result<()>;

    /// A file's content.
    async fn open(&self, path: &Path) -> Result<Content>;

    /// Removes `path`. False if nothing was there.
    async fn delete(&self, path: &Path, recursive: bool) -> Result<bool>;

    /// Moves `from` to `to`, or into it if that is a directory. False if HDFS would decline.
    async fn rename(&self, from: &Path, to: &Path) -> Result<bool>;

    /// Sets permissions exactly; no umask applies.
    async fn set_permission(&self, path: &Path, mode: Mode) -> Result<()>;

    /// Sets a file's replication. False if `path` is no file.
    async fn set_replication(&self, path: &Path, replication: u16) -> Result<bool>;

    /// Whether jobs need a delegation token for it.
    fn issues_tokens(&self) -> bool {
        false
    }

    /// A new delegation token that `renewer` may renew.
    async fn delegation_token(&self, renewer: &str) -> Result<Option<Token>> {
        let _ = renewer;
        Ok(None)
    }

    /// Renews a token, and returns its new expiry time.
    async fn renew_token(&self, token: &Token) -> Result<Timestamp> {
        Err(no_tokens(token))
    }

    /// Cancels a token.
    async fn cancel_token(&self, token: &Token) -> Result<()> {
        Err(no_tokens(token))
    }
}

fn no_tokens(token: &Token) -> Error {
    Error::new(class::UNSUPPORTED, format!("This filesystem issues no {} tokens", token.kind))
}

impl dyn FileSystem + '_ {
    /// `path` with this filesystem's scheme and authority, made absolute.
    pub fn qualify(&self, path: &Path) -> Path {
        path.qualified(self.root(), self.working_dir())
    }

    /// Whether this is the client's own disk.
    pub(crate) fn is_local(&self) -> bool {
        self.root().scheme() == Some("file")
    }

    /// The status of `path`, or the `FileNotFoundException` of Hadoop's `getFileStatus`.
    pub async fn require_status(&self, path: &Path) -> Result<FileStatus> {
        self.status(path).await?.ok_or_else(|| self.not_found(path))
    }

    /// The error for a missing file, with this filesystem's message.
    pub(crate) fn not_found(&self, path: &Path) -> Error {
        let message = match (self.is_local(), path.is_absolute()) {
            (true, _) => format!("File {path} does not exist"),
            (false, true) => format!("File does not exist: {path}"),
            (false, false) => format!("File does not exist: {}", self.qualify(path)),
        };
        Error::new(class::FILE_NOT_FOUND, message)
    }
}
