//! The filesystem port, over HDFS or the client's own disk.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::retry_policy::HdfsRetryPolicy;
use crate::cluster::Identity;
use crate::cluster::hdfs::{CallId, FileCall, TracedOperation, operations as ops};
use crate::engine::StateGuard;
use crate::hadoop::{
    BlockHosts, Content, CreateOptions, Error, FileDefaults, FileStatus, Mode, Path, Result,
    Stream, Timestamp, Token, class,
};
use crate::ports::{FileSystem, async_trait};
use crate::sim::client_context::{ClientContext, Transport};
use crate::trace::Call;

/// The defaults of `dfs.client.block.write.retries` and of its `locateFollowingBlock` keys.
const BLOCK_WRITE_RETRIES: u32 = 3;
const COMPLETE_RETRIES: u32 = 5;
const INITIAL_COMPLETE_DELAY: Duration = Duration::from_millis(400);

pub(super) struct SimFileSystem {
    cx: Arc<ClientContext>,
    identity: Arc<Identity>,
    local: bool,
    /// An invalid setting fails only the calls that use it.
    defaults: Result<FileDefaults>,
    retry_policy: Option<HdfsRetryPolicy>,
    working_dir: OnceLock<Path>,
}

impl SimFileSystem {
    pub(super) fn new(
        cx: Arc<ClientContext>,
        identity: Arc<Identity>,
        local: bool,
        defaults: Result<FileDefaults>,
        retry_policy: Option<HdfsRetryPolicy>,
    ) -> Self {
        Self { cx, identity, local, defaults, retry_policy, working_dir: OnceLock::new() }
    }

    /// `path` made absolute, without a final slash; an error if it names another filesystem.
    fn resolve<'p>(&self, path: &'p Path) -> Result<Cow<'p, Path>> {
        let root = self.root();
        let is_on_this_file_system = path.has_prefix_of(root)
            || path.scheme().is_none_or(|scheme| {
                root.scheme().is_some_and(|expected| expected.eq_ignore_ascii_case(scheme))
                    && path
                        .authority()
                        .is_none_or(|authority| !self.local && is_hdfs_authority(root, authority))
            });
        if !is_on_this_file_system {
            let expected =
                if self.local { "file:///" } else { root.as_str().trim_end_matches('/') };
            return Err(Error::illegal_argument(format!("Wrong FS: {path}, expected: {expected}")));
        }
        Ok(if !path.is_absolute() {
            Cow::Owned(self.working_dir().join(path))
        } else if path.has_final_slash() {
            Cow::Owned(path.without_final_slash())
        } else {
            Cow::Borrowed(path)
        })
    }

    fn wrap<O: TracedOperation>(&self, operation: O) -> FileCall<'_, O> {
        FileCall::new(&self.identity, self.local, operation)
    }

    fn send_once<O: TracedOperation>(
        &self,
        call: FileCall<'_, O>,
    ) -> impl Future<Output = Result<O::Reply>> {
        self.cx.dispatch(call, if self.local { Transport::Local } else { Transport::Rpc })
    }

    /// Sends `operation`, and resends it as the retry policy allows.
    async fn send<O: TracedOperation>(&self, operation: O) -> Result<O::Reply> {
        match &self.retry_policy {
            None => self.send_once(self.wrap(operation)).await,
            Some(policy) => Box::pin(self.send_with_retries(operation, policy)).await,
        }
    }

    async fn send_with_retries<O: TracedOperation>(
        &self,
        operation: O,
        policy: &HdfsRetryPolicy,
    ) -> Result<O::Reply> {
        let (call_id, mut retry_count) = (CallId::generate(), 0);
        // A failure after the NameNode executed the call means that the reply was lost.
        let was_executed =
            |mut state: StateGuard<'_>| state.cluster.namenode_mut().has_executed(call_id);
        loop {
            let result = self.send_once(self.wrap(operation).with_call_id(call_id)).await;
            let is_retriable = result.as_ref().is_err_and(|error| {
                HdfsRetryPolicy::is_retriable(error)
                    || self.cx.lock_state().is_some_and(was_executed)
            });
            match policy.get_delay(retry_count).filter(|_| is_retriable) {
                Some(delay) => self.cx.engine.clock.sleep(delay).await,
                None => return result,
            }
            retry_count += 1;
        }
    }

    /// Retries a failed write, as the client does with another DataNode.
    async fn write_block(&self, path: &Path) -> Result<()> {
        let mut retries_left = BLOCK_WRITE_RETRIES;
        loop {
            match self.send_once(self.wrap(ops::OpenPipeline { path })).await {
                Ok(()) => return Ok(()),
                Err(_) if retries_left > 0 => retries_left -= 1,
                Err(error) => return Err(Error::io("Unable to create new block.").caused_by(error)),
            }
        }
    }
}

#[async_trait]
impl FileSystem for SimFileSystem {
    fn root(&self) -> &Path {
        let initial_state = &self.cx.engine.plan.initial_state;
        if self.local { initial_state.local.root() } else { initial_state.hdfs.root() }
    }

    fn working_dir(&self) -> &Path {
        let home_parent = if self.local { "home" } else { "user" };
        self.working_dir
            .get_or_init(|| self.root().child(home_parent).child(&self.identity.caller.user))
    }

    async fn status(&self, path: &Path) -> Result<Option<FileStatus>> {
        let path = &*self.resolve(path)?;
        Ok(self.send(ops::GetStatus { path }).await?.map(|inode| inode.status))
    }

    async fn list(&self, path: &Path, located: bool) -> Result<Vec<FileStatus>> {
        self.send(ops::List { path: &*self.resolve(path)?, located }).await
    }

    async fn block_locations(&self, path: &Path) -> Result<BlockHosts> {
        self.send(ops::GetBlockHosts { path: &*self.resolve(path)? }).await
    }

    async fn mkdirs(&self, path: &Path, mode: Mode) -> Result<()> {
        let path = &*self.resolve(path)?;
        match &self.defaults {
            Ok(defaults) => {
                let mode = mode.masked(defaults.umask);
                self.send(ops::Mkdirs { path, mode, create_parent: true }).await
            }
            Err(error) => {
                let call = self.wrap(ops::ReportError { path, error }).trace_as(Call::FsMkdirs);
                Box::pin(self.send_once(call)).await
            }
        }
    }

    async fn create(&self, path: &Path, options: CreateOptions) -> Result<Stream> {
        let file = self.defaults.clone()?.new_file(options);
        let inode = self.send(ops::Create { path: &*self.resolve(path)?, file }).await?;
        Ok(Stream { path: path.clone(), file_id: inode.id })
    }

    async fn close(&self, stream: &Stream, content: Content) -> Result<()> {
        let path = &*self.resolve(&stream.path)?;
        // Writing the blocks is a separate call only if a fault rule targets it.
        let is_watched = |state: StateGuard<'_>| state.cluster.faults().watches(Call::FsWriteBlock);
        if !self.local && self.cx.lock_state().is_some_and(is_watched) && content.size() > 0 {
            Box::pin(self.write_block(path)).await?;
        }
        let operation = ops::WriteAndClose { path, file_id: stream.file_id, content: &content };
        for retry_count in 0..=COMPLETE_RETRIES {
            match self.send(operation).await {
                Err(error) if error.is(class::NOT_REPLICATED_YET) => {}
                result => return result,
            }
            if retry_count < COMPLETE_RETRIES {
                self.cx.engine.clock.sleep(INITIAL_COMPLETE_DELAY * (1 << retry_count)).await;
            }
        }
        Err(Error::io(
            "Unable to close file because the last block does not have enough number of replicas.",
        ))
    }

    async fn open(&self, path: &Path) -> Result<Content> {
        self.send(ops::ReadFile { path: &*self.resolve(path)? }).await
    }

    async fn delete(&self, path: &Path, recursive: bool) -> Result<bool> {
        self.send(ops::Delete { path: &*self.resolve(path)?, recursive }).await
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<bool> {
        let destination = &*self.resolve(to)?;
        self.send(ops::Rename { source: &*self.resolve(from)?, destination }).await
    }

    async fn set_permission(&self, path: &Path, mode: Mode) -> Result<()> {
        self.send(ops::SetPermission { path: &*self.resolve(path)?, mode }).await
    }

    async fn set_replication(&self, path: &Path, replication: u16) -> Result<bool> {
        self.send(ops::SetReplication { path: &*self.resolve(path)?, replication }).await
    }

    fn issues_tokens(&self) -> bool {
        !self.local && self.cx.engine.plan.initial_state.setup.tokens
    }

    async fn delegation_token(&self, renewer: &str) -> Result<Option<Token>> {
        if self.local {
            return Ok(None);
        }
        Ok(self.send_once(self.wrap(ops::IssueToken { renewer })).await?.0)
    }

    async fn renew_token(&self, token: &Token) -> Result<Timestamp> {
        self.send_once(FileCall::new(&self.identity, false, ops::RenewToken { token })).await
    }

    async fn cancel_token(&self, token: &Token) -> Result<()> {
        self.send_once(FileCall::new(&self.identity, false, ops::CancelToken { token })).await
    }
}

/// Whether `authority` is that of `root`, with or without the default port.
pub(super) fn is_hdfs_authority(root: &Path, authority: &str) -> bool {
    const HDFS_PORT: &str = ":8020";
    let own = root.authority().unwrap_or_default();
    own == authority
        || own
            .trim_end_matches(HDFS_PORT)
            .eq_ignore_ascii_case(authority.trim_end_matches(HDFS_PORT))
}
