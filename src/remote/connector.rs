//! Creates the ports for the cluster that a configuration names.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use reqwest::Url;

use super::connect_timeout::InitialConnectTimeout;
use super::http::{self, ConnectionPools, HttpClient};
use super::jobs::{EventLogs, JobApi, RestJobService};
use super::resource_manager::{Applications, PendingSubmission, RestResourceManager};
use super::webhdfs::{NameNodes, WebHdfs};
use super::{addresses, job_paths, response, tls};
use crate::hadoop::{
    ApplicationReport, Configuration, Error, Path, Result, Text, Timestamp, User, class,
};
use crate::ports::{
    ClientMode, Clock, Connector, Events, FileSystem, JobService, LocalDisk, ResourceManager,
    Runner, Session, TokioClock, async_trait,
};

/// Settings that are not in a cluster's site files.
#[derive(Clone)]
pub struct Options {
    /// PEM files of certificates to trust besides the system's.
    pub ca_certs: Vec<PathBuf>,
    /// The clock for timeouts and retry delays. The default is the wall clock.
    pub clock: Arc<dyn Clock>,
}

impl Default for Options {
    #[expect(clippy::disallowed_methods, reason = "a real cluster runs on the real clock")]
    fn default() -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Self { ca_certs: Vec::new(), clock: Arc::new(TokioClock::starting_at(Timestamp(0) + now)) }
    }
}

/// A [`Connector`] to whichever cluster a configuration names. Clones share their connections.
#[derive(Clone)]
pub struct Remote(Arc<Shared>);

struct Shared {
    http: Arc<ConnectionPools>,
    clock: Arc<dyn Clock>,
    name_nodes: Mutex<BTreeMap<Vec<Url>, Arc<NameNodes>>>,
    connect_timeouts: Mutex<BTreeMap<Vec<Url>, Arc<InitialConnectTimeout>>>,
    applications: Arc<Applications>,
    events: Arc<EventLogs>,
}

impl Remote {
    /// Reads the certificates. It opens no connection.
    pub fn new(Options { ca_certs, clock }: Options) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            http: Arc::new(ConnectionPools::new(tls::read_certificates(&ca_certs)?)),
            clock,
            name_nodes: Mutex::default(),
            connect_timeouts: Mutex::default(),
            applications: Arc::default(),
            events: Arc::default(),
        })))
    }

    /// A session of the hardened client. It needs a tokio runtime with I/O and time.
    pub fn session(&self, user: User, events: Arc<dyn Events>) -> Session {
        let host = Text::from(whoami::hostname().unwrap_or_else(|_| "localhost".into()));
        Session {
            mode: ClientMode::Hardened,
            host_name: host.clone(),
            host_address: host,
            ..Session::new(user, self.0.clock.clone(), events, Arc::new(self.clone()))
        }
    }

    /// The latest submission, so that a caller that cancels one can clean up or report it.
    pub(crate) fn pending_submission(&self) -> Option<PendingSubmission> {
        self.0.applications.pending_submission.lock().clone()
    }

    /// The name of the account that this process runs under, which is Hadoop's default user.
    pub(crate) fn get_os_user_name() -> Option<Text> {
        whoami::username().ok().map(Text::from)
    }

    /// Refuses a configuration whose jobs cannot be run this way.
    pub(crate) fn check_configuration(conf: &Configuration) -> Result<()> {
        refuse_kerberos(conf)?;
        match crate::client::yarn::is_framework(conf)? {
            true => Ok(()),
            false => Err(new_framework_error(conf)),
        }
    }

    fn create_client(
        &self,
        user: &User,
        conf: &Configuration,
        csrf_key: &str,
    ) -> Result<HttpClient> {
        refuse_kerberos(conf)?;
        HttpClient::new(&self.0.http, user, &conf.get_or(csrf_key, http::CSRF_HEADER)?)
    }
}

fn refuse_kerberos(conf: &Configuration) -> Result<()> {
    for key in ["hadoop.security.authentication", "hadoop.http.authentication.type"] {
        if conf.get_trimmed(key)?.is_some_and(|method| method.eq_ignore_ascii_case("kerberos")) {
            return Err(response::new_kerberos_error(&format!("{key} is kerberos")));
        }
    }
    Ok(())
}

fn new_framework_error(conf: &Configuration) -> Error {
    const KEY: &str = "mapreduce.framework.name";
    let name = conf.raw(KEY).unwrap_or("local");
    let message = format!("{KEY} is {name:?}, but without a JVM jobs can run only on \"yarn\"");
    Error::new(class::UNSUPPORTED, message)
}

#[async_trait]
impl Connector for Remote {
    fn file_system(
        &self,
        user: &User,
        path: &Path,
        conf: &Configuration,
    ) -> Result<Arc<dyn FileSystem>> {
        let root = addresses::find_root(path, conf)?;
        if root.scheme() == Some("file") {
            let working_dir = std::env::current_dir().map_err(|cause| {
                Error::io(format!("The working directory is unreadable: {cause}"))
            })?;
            let uid = rustix::process::geteuid().as_raw();
            return Ok(Arc::new(LocalDisk::new(&working_dir, uid, &user.name)?));
        }
        job_paths::check_file_system(conf, &root)?;
        let urls = addresses::find_name_nodes(&root, conf)?;
        let client = self.create_client(user, conf, "dfs.webhdfs.rest-csrf.custom-header")?;
        let timeout = InitialConnectTimeout::for_name_node(&self.0.clock, conf)?;
        let initial = NameNodes::new(urls.clone(), timeout);
        let name_nodes = self.0.name_nodes.lock().entry(urls).or_insert(initial.into()).clone();
        Ok(Arc::new(WebHdfs::new(client, name_nodes, root, conf)?))
    }

    fn resource_manager(
        &self,
        user: &User,
        peer: usize,
        conf: &Configuration,
    ) -> Result<Arc<dyn ResourceManager>> {
        let urls = addresses::find_resource_managers(conf)?;
        let no_such_peer =
            || Error::illegal_argument(format!("There is no ResourceManager {peer}"));
        let url = urls.get(peer).ok_or_else(no_such_peer)?.clone();
        let initial = InitialConnectTimeout::for_resource_manager(&self.0.clock, conf)?;
        let csrf_key = "yarn.resourcemanager.webapp.rest-csrf.custom-header";
        let mut timeouts = self.0.connect_timeouts.lock();
        Ok(Arc::new(RestResourceManager {
            client: self.create_client(user, conf, csrf_key)?,
            connect_timeout: timeouts.entry(urls).or_insert(initial.into()).clone(),
            proxy: addresses::find_proxy(&url, conf)?,
            staging: crate::client::yarn::staging_dir(conf, &user.name)?,
            applications: self.0.applications.clone(),
            url,
        }))
    }

    fn application_master(
        &self,
        user: &User,
        report: &ApplicationReport,
    ) -> Result<Arc<dyn JobService>> {
        let not_running = || Error::io(format!("{} was not running at its last report", report.id));
        let proxy =
            self.0.applications.proxies.lock().get(&report.id).cloned().ok_or_else(not_running)?;
        let client = HttpClient::new(&self.0.http, user, http::CSRF_HEADER)?;
        let master = Some(report.master_host.clone().unwrap_or_default());
        let api = JobApi { client, url: proxy, master };
        Ok(Arc::new(RestJobService { api, events: self.0.events.clone() }))
    }

    fn history(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn JobService>> {
        let key = "mapreduce.jobhistory.webapp.rest-csrf.custom-header";
        let (client, url) =
            (self.create_client(user, conf, key)?, addresses::find_history_server(conf)?);
        let api = JobApi { client, url, master: None };
        Ok(Arc::new(RestJobService { api, events: self.0.events.clone() }))
    }

    fn local_runner(&self, _: &User, conf: &Configuration) -> Result<Arc<dyn Runner>> {
        Err(new_framework_error(conf))
    }

    fn random_bytes(&self, bytes: &mut [u8]) {
        let source = tls::get_crypto_provider().secure_random;
        source.fill(bytes).expect("the system has a source of random bytes");
    }

    async fn prepare_job(&self, session: &Session, conf: &mut Configuration) -> Result<()> {
        job_paths::prepare(session, conf).await
    }
}
