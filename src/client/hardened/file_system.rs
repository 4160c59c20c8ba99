//! A filesystem decorator that adds timeouts and idempotent retries.

use std::sync::Arc;

use super::retry::{CALL_TIMEOUT, REQUIRED_CALL_ATTEMPTS, Retrier};
use crate::hadoop::{
    BlockHosts, Content, CreateOptions, FileStatus, Mode, Path, Result, Stream, Text, Timestamp,
    Token, class,
};
use crate::ports::{FileSystem, Session, async_trait};

/// The timeout of `close` allows for an upload at this rate.
const MIN_UPLOAD_BYTES_PER_SECOND: u64 = 256 << 10;

/// A copy of `session` whose filesystems time out and retry, for the submitter and for users.
pub(in crate::client) fn with_retrying_file_systems(session: &Session) -> Session {
    decorate_file_systems(session, REQUIRED_CALL_ATTEMPTS)
}

/// A copy of `session` whose filesystems only time out, for runners, whose calls are retried as a
/// whole.
pub(in crate::client) fn with_file_system_timeouts(session: &Session) -> Session {
    decorate_file_systems(session, 1)
}

fn decorate_file_systems(session: &Session, max_attempts: u32) -> Session {
    let retrier = Retrier::new(session);
    session.decorate_file_systems(move |user, inner| {
        let (user, retrier) = (user.name.clone(), retrier.clone());
        Arc::new(RetryingFileSystem { inner, user, retrier, max_attempts })
    })
}

struct RetryingFileSystem {
    inner: Arc<dyn FileSystem>,
    user: Text,
    retrier: Retrier,
    max_attempts: u32,
}

impl RetryingFileSystem {
    fn retry<T, F: Future<Output = Result<T>>>(
        &self,
        name: &'static str,
        call: impl Fn(bool) -> F,
    ) -> impl Future<Output = Result<T>> {
        self.retrier.retry(name, self.max_attempts, CALL_TIMEOUT, call)
    }

    /// Whether the status of `path` shows that a call took effect although it returned an error.
    async fn confirm_effect(
        &self,
        path: &Path,
        is_done: impl FnOnce(Option<FileStatus>) -> bool,
    ) -> bool {
        self.status(path).await.is_ok_and(is_done)
    }
}

#[async_trait]
impl FileSystem for RetryingFileSystem {
    fn root(&self) -> &Path {
        self.inner.root()
    }

    fn working_dir(&self) -> &Path {
        self.inner.working_dir()
    }

    async fn status(&self, path: &Path) -> Result<Option<FileStatus>> {
        self.retry("fs.status", |_| self.inner.status(path)).await
    }

    async fn list(&self, path: &Path, located: bool) -> Result<Vec<FileStatus>> {
        self.retry("fs.list", |_| self.inner.list(path, located)).await
    }

    async fn block_locations(&self, path: &Path) -> Result<BlockHosts> {
        self.retry("fs.block_locations", |_| self.inner.block_locations(path)).await
    }

    async fn mkdirs(&self, path: &Path, mode: Mode) -> Result<()> {
        self.retry("fs.mkdirs", |_| self.inner.mkdirs(path, mode)).await
    }

    async fn create(&self, path: &Path, options: CreateOptions) -> Result<Stream> {
        let is_own_empty_file =
            |file: FileStatus| !file.is_dir && file.size == 0 && file.owner == self.user;
        self.retry("fs.create", |is_retry| async move {
            // An earlier attempt may have created the file and lost the reply.
            let overwrite = options.overwrite
                || is_retry && self.inner.status(path).await?.is_some_and(is_own_empty_file);
            self.inner.create(path, CreateOptions { overwrite, ..options }).await
        })
        .await
    }

    async fn close(&self, stream: &Stream, content: Content) -> Result<()> {
        let upload_size = match &content {
            Content::Sparse(_) | Content::Bytes(_) | Content::OnDisk(_) => content.size(),
            _ => 0,
        };
        let timeout = CALL_TIMEOUT
            + std::time::Duration::from_secs(upload_size / MIN_UPLOAD_BYTES_PER_SECOND);
        let content = &content;
        let close = |is_retry: bool| async move {
            let closed = self.inner.close(stream, content.clone()).await;
            if closed.is_ok() || !is_retry {
                return closed;
            }
            // An earlier attempt may have closed the stream and lost the reply.
            match self.inner.status(&stream.path).await {
                Ok(Some(file)) if file.size == content.size() => Ok(()),
                Ok(_) => closed,
                Err(status_error) => Err(status_error),
            }
        };
        self.retrier.retry("fs.close", self.max_attempts, timeout, close).await
    }

    async fn open(&self, path: &Path) -> Result<Content> {
        self.retry("fs.open", |_| self.inner.open(path)).await
    }

    async fn delete(&self, path: &Path, recursive: bool) -> Result<bool> {
        let delete =
            |is_retry| async move { Ok(self.inner.delete(path, recursive).await? || is_retry) };
        match self.retry("fs.delete", delete).await {
            Err(error)
                if !error.is_definite() && self.confirm_effect(path, |it| it.is_none()).await =>
            {
                Ok(true)
            }
            result => result,
        }
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<bool> {
        self.retry("fs.rename", |is_retry| async move {
            if is_retry && self.inner.status(from).await?.is_none() {
                return Ok(self.inner.status(to).await?.is_some());
            }
            self.inner.rename(from, to).await
        })
        .await
    }

    async fn set_permission(&self, path: &Path, mode: Mode) -> Result<()> {
        self.retry("fs.set_permission", |_| self.inner.set_permission(path, mode)).await
    }

    async fn set_replication(&self, path: &Path, replication: u16) -> Result<bool> {
        self.retry("fs.set_replication", |_| self.inner.set_replication(path, replication)).await
    }

    fn issues_tokens(&self) -> bool {
        self.inner.issues_tokens()
    }

    async fn delegation_token(&self, renewer: &str) -> Result<Option<Token>> {
        self.retry("fs.delegation_token", |_| self.inner.delegation_token(renewer)).await
    }

    async fn renew_token(&self, token: &Token) -> Result<Timestamp> {
        self.retry("fs.renew_token", |_| self.inner.renew_token(token)).await
    }

    async fn cancel_token(&self, token: &Token) -> Result<()> {
        self.retry("fs.cancel_token", |is_retry| async move {
            match self.inner.cancel_token(token).await {
                Err(error) if is_retry && error.is(class::INVALID_TOKEN) => Ok(()),
                result => result,
            }
        })
        .await
    }
}
