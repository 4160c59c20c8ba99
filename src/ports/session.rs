//! A user's session, and the factory of its ports.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Clock, Events, FileSystem, JobService, ResourceManager, Runner, async_trait};
use crate::hadoop::{ApplicationReport, Configuration, Path, Result, Text, User};

/// Creates ports. No connection is opened until a port is called.
#[async_trait]
pub trait Connector: Send + Sync {
    /// The filesystem that `path` names, or the default one of `conf` if it names none.
    fn file_system(
        &self,
        user: &User,
        path: &Path,
        conf: &Configuration,
    ) -> Result<Arc<dyn FileSystem>>;

    /// The ResourceManager at position `peer` of an HA pair; 0 without HA.
    fn resource_manager(
        &self,
        user: &User,
        peer: usize,
        conf: &Configuration,
    ) -> Result<Arc<dyn ResourceManager>>;

    /// The master that `report` points to.
    fn application_master(
        &self,
        user: &User,
        report: &ApplicationReport,
    ) -> Result<Arc<dyn JobService>>;

    /// The history server.
    fn history(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn JobService>>;

    /// A runner that runs jobs inside the client.
    fn local_runner(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn Runner>>;

    /// Fills `bytes` with bytes fit for a secret key.
    fn random_bytes(&self, bytes: &mut [u8]);

    /// Adjusts or refuses a job's `conf` at the start of each submission, before any file is
    /// written. A connector that wraps another must forward this call.
    async fn prepare_job(&self, _session: &Session, _conf: &mut Configuration) -> Result<()> {
        Ok(())
    }
}

// Unlike `automock`, this keeps the default `prepare_job`, so that it needs no expectation.
#[cfg(feature = "mocks")]
mockall::mock! {
    /// A mock of [`Connector`].
    pub Connector {}

    impl Connector for Connector {
        fn file_system(&self, user: &User, path: &Path, conf: &Configuration)
            -> Result<Arc<dyn FileSystem>>;
        fn resource_manager(&self, user: &User, peer: usize, conf: &Configuration)
            -> Result<Arc<dyn ResourceManager>>;
        fn application_master(&self, user: &User, report: &ApplicationReport)
            -> Result<Arc<dyn JobService>>;
        fn history(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn JobService>>;
        fn local_runner(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn Runner>>;
        fn random_bytes(&self, bytes: &mut [u8]);
    }
}

/// Which of the two clients runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum ClientMode {
    /// Does what Hadoop does, flaws included, so that findings predict production.
    #[default]
    Hadoop,
    /// Adds timeouts and retries, and checks the cluster's state after a failure, so that every
    /// invariant holds.
    Hardened,
}

/// The ports that a client uses, and the user that it acts as.
#[derive(Clone)]
pub struct Session {
    /// The current user.
    pub user: User,
    /// How the client behaves under faults.
    pub mode: ClientMode,
    /// The name of the client's machine.
    pub host_name: Text,
    /// The address of the client's machine.
    pub host_address: Text,
    /// The source of time.
    pub clock: Arc<dyn Clock>,
    /// The log.
    pub events: Arc<dyn Events>,
    /// Filesystems and servers.
    pub connector: Arc<dyn Connector>,
}

impl Session {
    /// A session of Hadoop's client on the machine `client.sim`.
    pub fn new(
        user: User,
        clock: Arc<dyn Clock>,
        events: Arc<dyn Events>,
        connector: Arc<dyn Connector>,
    ) -> Self {
        let (host_name, host_address) =
            (Text::new_inline("client.sim"), Text::new_inline("10.0.0.1"));
        Self { user, mode: ClientMode::Hadoop, host_name, host_address, clock, events, connector }
    }

    /// The same session as another user: Hadoop's `doAs`.
    #[must_use]
    pub fn do_as(&self, user: User) -> Self {
        Self { user, ..self.clone() }
    }

    /// The filesystem that `path` names, or the default one of `conf` if it names none.
    pub fn file_system(&self, path: &Path, conf: &Configuration) -> Result<Arc<dyn FileSystem>> {
        self.connector.file_system(&self.user, path, conf)
    }

    /// The client's own disk.
    pub fn local_file_system(&self, conf: &Configuration) -> Result<Arc<dyn FileSystem>> {
        self.file_system(&Path::parse("file:/")?, conf)
    }

    /// Fills `bytes` with bytes fit for a secret key.
    pub fn random_bytes(&self, bytes: &mut [u8]) {
        self.connector.random_bytes(bytes);
    }

    /// A copy of the session that passes each filesystem, with its user, through `decorate`.
    pub(crate) fn decorate_file_systems(
        &self,
        decorate: impl Fn(&User, Arc<dyn FileSystem>) -> Arc<dyn FileSystem> + Send + Sync + 'static,
    ) -> Self {
        let connector = Arc::new(DecoratingConnector { inner: self.connector.clone(), decorate });
        Self { connector, ..self.clone() }
    }
}

struct DecoratingConnector<F> {
    inner: Arc<dyn Connector>,
    decorate: F,
}

#[async_trait]
impl<F> Connector for DecoratingConnector<F>
where
    F: Fn(&User, Arc<dyn FileSystem>) -> Arc<dyn FileSystem> + Send + Sync,
{
    fn file_system(
        &self,
        user: &User,
        path: &Path,
        conf: &Configuration,
    ) -> Result<Arc<dyn FileSystem>> {
        Ok((self.decorate)(user, self.inner.file_system(user, path, conf)?))
    }

    fn resource_manager(
        &self,
        user: &User,
        peer: usize,
        conf: &Configuration,
    ) -> Result<Arc<dyn ResourceManager>> {
        self.inner.resource_manager(user, peer, conf)
    }

    fn application_master(
        &self,
        user: &User,
        report: &ApplicationReport,
    ) -> Result<Arc<dyn JobService>> {
        self.inner.application_master(user, report)
    }

    fn history(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn JobService>> {
        self.inner.history(user, conf)
    }

    fn local_runner(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn Runner>> {
        self.inner.local_runner(user, conf)
    }

    fn random_bytes(&self, bytes: &mut [u8]) {
        self.inner.random_bytes(bytes);
    }

    async fn prepare_job(&self, session: &Session, conf: &mut Configuration) -> Result<()> {
        self.inner.prepare_job(session, conf).await
    }
}
