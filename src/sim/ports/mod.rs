//! The ports, backed by the simulated cluster.

mod file_system;
mod retry_policy;
mod runners;
mod traced_runner;
mod yarn;

use std::sync::{Arc, OnceLock};

use file_system::{SimFileSystem, is_hdfs_authority};
use retry_policy::HdfsRetryPolicy;
use runners::{LocalRunner, StubProvider};
use traced_runner::TracedProvider;
use yarn::SimConnection;

use crate::client::Client;
use crate::cluster::operations::resource_manager::Peer;
use crate::cluster::{Identity, JobEndpoint};
use crate::engine::ProviderChoice;
use crate::hadoop::{
    ApplicationReport, Configuration, Error, FileDefaults, Key, Path, Result, User, class,
};
use crate::ports::{
    Connector, Events, FileSystem, JobService, Provider, ResourceManager, Runner, Session,
};
use crate::sim::client_context::ClientContext;
use crate::trace::{ClientEvent, EventKind};

const DEFAULT_FS: Key = Key::new("fs.defaultFS");

/// Creates a client for `user` with the scenario's providers. All of its calls are traced.
pub(super) fn create_client(cx: &Arc<ClientContext>, user: &User) -> Client {
    let plan = &cx.engine.plan;
    let connector =
        SimConnector { cx: cx.clone(), own: OnceLock::new(), disks: Default::default() };
    let session =
        Session::new(user.clone(), cx.engine.clock.clone(), cx.clone(), Arc::new(connector));
    let providers = plan.providers.iter().map(|choice| {
        let inner = match choice {
            ProviderChoice::Stub => Arc::new(StubProvider(cx.clone())),
            ProviderChoice::Given(provider) => provider.clone(),
        };
        Arc::new(TracedProvider { cx: cx.clone(), inner }) as Arc<dyn Provider>
    });
    let client =
        Client::new(Session { mode: plan.mode, ..session }).with_providers(providers.collect());
    let client = client.with_budget(cx.engine.tasks.clone());
    plan.address.iter().fold(client, |client, address| client.with_address(address.clone()))
}

impl Events for ClientContext {
    fn emit(&self, event: ClientEvent) {
        let Some(mut state) = self.lock_state() else { return };
        let output_exists = matches!(&event, ClientEvent::Submitting { output: Some(output), .. }
            if output.is_absolute() && state.cluster.disk(output.scheme() == Some("file")).exists(output));
        state.cluster.record(self.actor(), EventKind::Client(event));
        if output_exists {
            state.cluster.record(self.actor(), EventKind::OutputExists);
        }
    }
}

struct SimConnector {
    cx: Arc<ClientContext>,
    /// The identity of the first user to call, who is nearly always the only one.
    own: OnceLock<(User, Arc<Identity>)>,
    /// That user's HDFS and local disk.
    disks: [OnceLock<Arc<SimFileSystem>>; 2],
}

impl SimConnector {
    /// The cached identity, if it is that of `user`.
    fn get_cached_identity(&self, user: &User) -> Option<&Arc<Identity>> {
        let (own, identity) = self.own.get_or_init(|| (user.clone(), self.new_identity(user)));
        (own.name == user.name
            && own.real_user == user.real_user
            && own.credentials == user.credentials)
            .then_some(identity)
    }

    fn identity(&self, user: &User) -> Arc<Identity> {
        self.get_cached_identity(user).cloned().unwrap_or_else(|| self.new_identity(user))
    }

    fn new_identity(&self, user: &User) -> Arc<Identity> {
        Arc::new(self.cx.engine.plan.make_identity(user, self.cx.client.into()))
    }

    fn connect<S>(&self, user: &User, server: S) -> Arc<SimConnection<S>> {
        Arc::new(SimConnection { cx: self.cx.clone(), caller: self.identity(user), server })
    }

    /// Whether `path` is on the client's own disk; an error if it is on neither disk.
    fn is_local(&self, path: &Path, conf: &Configuration) -> Result<bool> {
        let hdfs = self.cx.engine.plan.initial_state.hdfs.root();
        match (path.scheme(), path.authority()) {
            (Some("file"), _) => Ok(true),
            (Some("hdfs") | None, Some(authority)) if is_hdfs_authority(hdfs, authority) => {
                Ok(false)
            }
            (Some("hdfs") | None, Some(authority)) => {
                let host = authority.split(':').next().unwrap_or_default();
                Err(Error::illegal_argument(format!("java.net.UnknownHostException: {host}")))
            }
            (Some("hdfs") | None, None) => {
                if conf.raw(DEFAULT_FS) == hdfs.as_str().strip_suffix('/') {
                    return Ok(false);
                }
                let default = conf.get_trimmed(DEFAULT_FS)?.unwrap_or("file:///".into());
                let default_uri = if default.contains('/') {
                    Path::parse(&default)
                } else {
                    Path::parse(&format!("hdfs://{default}/"))
                }?;
                let make_incomplete_uri_error = |uri: &Path| {
                    Error::io(format!("Incomplete HDFS URI, no host: {}", uri.to_uri()))
                };
                match (path.scheme(), default_uri.scheme(), default_uri.authority()) {
                    (_, None, _) => {
                        Err(Error::illegal_argument(format!("No scheme in default FS: {default}")))
                    }
                    (_, Some("hdfs"), None) => Err(make_incomplete_uri_error(&default_uri)),
                    (Some(_), Some(other), _) if other != "hdfs" => {
                        Err(make_incomplete_uri_error(path))
                    }
                    _ => self.is_local(&default_uri, conf),
                }
            }
            // Hadoop's client has these filesystems built in; others need a connector.
            (
                Some(
                    scheme @ ("viewfs" | "webhdfs" | "swebhdfs" | "har" | "ftp" | "http" | "https"),
                ),
                _,
            ) => Err(Error::not_simulated(format_args!("the {scheme} filesystem"))),
            (Some(scheme), _) => Err(Error::new(
                class::UNSUPPORTED_FILE_SYSTEM,
                format!("No FileSystem for scheme \"{scheme}\""),
            )),
        }
    }
}

impl Connector for SimConnector {
    fn file_system(
        &self,
        user: &User,
        path: &Path,
        conf: &Configuration,
    ) -> Result<Arc<dyn FileSystem>> {
        let local = self.is_local(path, conf)?;
        let make = |who| {
            let defaults = self.cx.program.file_defaults[usize::from(local)]
                .get_or_init(|| FileDefaults::new(conf, local));
            let policy = if local { None } else { HdfsRetryPolicy::new(conf) };
            Arc::new(SimFileSystem::new(self.cx.clone(), who, local, defaults.clone(), policy))
        };
        Ok(match self.get_cached_identity(user) {
            Some(who) => self.disks[usize::from(local)].get_or_init(|| make(who.clone())).clone(),
            None => make(self.new_identity(user)),
        })
    }

    fn resource_manager(
        &self,
        user: &User,
        peer: usize,
        _: &Configuration,
    ) -> Result<Arc<dyn ResourceManager>> {
        Ok(self.connect(user, Peer(peer)))
    }

    fn application_master(
        &self,
        user: &User,
        report: &ApplicationReport,
    ) -> Result<Arc<dyn JobService>> {
        Ok(self.connect(user, JobEndpoint::Master(report.id.into(), report.attempt)))
    }

    fn history(&self, user: &User, _: &Configuration) -> Result<Arc<dyn JobService>> {
        Ok(self.connect(user, JobEndpoint::History))
    }

    fn local_runner(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn Runner>> {
        LocalRunner::connect(self.cx.clone(), self.identity(user), conf)
    }

    fn random_bytes(&self, bytes: &mut [u8]) {
        for chunk in bytes.chunks_mut(8) {
            chunk.copy_from_slice(&self.cx.engine.next_random().to_le_bytes()[..chunk.len()]);
        }
    }
}
