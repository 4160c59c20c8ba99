//! The served cluster: its sockets, its thread and its conf dir.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tempfile::TempDir;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::addresses::{Listeners, http_url};
use super::backend::ProgramOutcome;
use super::outages::Outages;
use super::port::Port;
use super::{Addresses, Backend, Options, Time, control, hdfs, ipc, plan, site, web};
use crate::cluster::{Behavior, Cluster};
use crate::engine::{Engine, Run};
use crate::fault::Fault;
use crate::hadoop::Text;
use crate::process::{Child, Output, VirtualClock};
use crate::scenario::{FileSpec, Scenario, ScenarioError};
use crate::trace::Verdict;
use crate::units::SimDuration;

/// Why a cluster cannot be served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// The scenario is wrong, or has a part that cannot apply to an external program.
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    /// An option is out of range.
    #[error("{0}")]
    Option(String),
    /// Binding a port or creating the configuration directory failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A cluster that external programs can reach. It runs on a thread of its own until it is dropped.
pub struct Server {
    backend: Backend,
    env: BTreeMap<String, String>,
    notices: Mutex<mpsc::UnboundedReceiver<String>>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    _conf_dir: TempDir,
}

impl Server {
    /// Serves `scenario` on free loopback ports.
    pub fn start(scenario: &Scenario) -> Result<Self, ServeError> {
        Self::with_options(scenario, Options::default())
    }

    /// Serves `scenario` as `options` say.
    pub fn with_options(scenario: &Scenario, options: Options) -> Result<Self, ServeError> {
        Self::with_site_keys(scenario, options, &[])
    }

    /// `site_keys` go into the clients' site files as they are, over all others.
    pub(crate) fn with_site_keys(
        scenario: &Scenario,
        mut options: Options,
        site_keys: &[(Text, Text)],
    ) -> Result<Self, ServeError> {
        options.seed.get_or_insert(scenario.seed);
        options.time.checked().map_err(ServeError::Option)?;
        if options.host.is_unspecified() {
            let message =
                "clients are sent to the address that is listened on, so it cannot be 0.0.0.0";
            return Err(ServeError::Option(message.into()));
        }
        let (notice_sender, notices) = mpsc::unbounded_channel();
        if options.time == Time::Virtual
            && let Err(error) = VirtualClock::check_support()
        {
            options.time = Time::Polls;
            let _ = notice_sender.send(format!(
                "the virtual clock is not available ({error}), so sleeps and timeouts are real and \
                 polls move the cluster's time"
            ));
        }
        let is_virtual = options.time == Time::Virtual;
        let runtime = Runtime::new()?;
        let _context = runtime.get().enter();
        let mut listeners = Listeners::bind(options.host, options.first_port)?;
        let plan = plan::plan(scenario, &listeners.addresses(), &options)?;
        listeners.resource_managers.truncate(1 + usize::from(plan.0.initial_state.setup.ha));
        let addresses = listeners.addresses();

        let conf_dir = tempfile::Builder::new().prefix("mrsim-conf-").tempdir()?;
        let pace =
            if is_virtual { site::Pace::Production } else { site::Pace::Fast(plan.faults()) };
        site::write(conf_dir.path(), &plan.0.conf, pace, &addresses, site_keys)?;
        let env = [
            ("HADOOP_CONF_DIR", conf_dir.path().to_string_lossy().into()),
            ("HADOOP_USER_NAME", scenario.default_user().into()),
            ("MRSIM_HDFS_URL", addresses.hdfs_url()),
            ("MRSIM_WEBHDFS_URL", http_url(addresses.webhdfs)),
            ("MRSIM_RM_URL", http_url(addresses.resource_managers_http[0])),
            ("MRSIM_HISTORY_URL", http_url(addresses.history_http)),
            ("MRSIM_CONTROL_URL", http_url(addresses.control)),
        ];
        let standby = addresses.resource_managers_http.get(1);
        let standby = standby.map(|address| ("MRSIM_RM2_URL", http_url(*address)));
        let own = scenario.env.iter().map(|(name, value)| (name.as_str(), value.to_string()));
        let env = own.chain(env).chain(standby).map(|(name, value)| (name.into(), value)).collect();

        let backend =
            Backend::new(plan, addresses, Outages::new(&listeners), options, notice_sender);
        spawn_all(listeners, &backend);
        drop(_context);
        let (stop, stopped) = oneshot::channel();
        let ((start_sender, started), thread_hub) = (std::sync::mpsc::channel(), backend.clone());
        let thread = thread::Builder::new().name("mrsim-server".into()).spawn(move || {
            let _ = start_sender.send(is_virtual.then(|| thread_hub.start_virtual_clock()));
            // The sender is only ever dropped.
            let _ = runtime.get().block_on(stopped);
        })?;
        let (notices, running) = (notices.into(), Some((stop, thread)));
        let mut server = Self { backend, env, notices, running, _conf_dir: conf_dir };
        started.recv().map_err(io::Error::other)?.transpose()?;
        if let Some(clock) = server.backend.get_virtual_clock() {
            let preload = prepend_shim(clock.get_shim_path(), server.env.get("LD_PRELOAD"));
            server.env.insert("LD_PRELOAD".into(), preload);
        }
        Ok(server)
    }

    /// Where each server listens.
    pub fn addresses(&self) -> &Addresses {
        self.backend.addresses()
    }

    /// The variables that a client needs: `HADOOP_CONF_DIR`, `HADOOP_USER_NAME`, the `MRSIM_*_URL`s,
    /// the scenario's `[env]` and, under [`Time::Virtual`], `LD_PRELOAD`.
    pub fn env(&self) -> &BTreeMap<String, String> {
        &self.env
    }

    /// Starts `command` with [`env`](Self::env), behind a guard. It becomes the only
    /// program on the virtual clock, which then also follows its processes that lack the shim.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only commands spawn"))]
    pub(crate) fn spawn(&self, command: &[OsString], output: Output) -> io::Result<Child> {
        let spawn = || Child::spawn(command, &self.env, output);
        let Some(clock) = self.backend.get_virtual_clock() else { return spawn() };
        clock.add_guard(|| {
            let child = spawn()?;
            let pid = child.get_guard_pid().expect("it has not been awaited");
            Ok((child, pid.as_raw_pid()))
        })
    }

    /// Waits for a message that tells the user why a program's time is not virtual.
    pub async fn next_notice(&self) -> String {
        self.notices.lock().await.recv().await.expect("the hub holds the sender")
    }

    pub(crate) fn engine(&self) -> Arc<Engine> {
        self.backend.engine()
    }

    /// Passes the current cluster, with its files, capacity and trace, to `inspect`.
    pub fn inspect<T>(&self, inspect: impl FnOnce(&Cluster) -> T) -> T {
        self.backend.with_cluster(|cluster| inspect(cluster))
    }

    /// Adds a fault. It counts calls from now, but `at` still counts from the start of the run.
    pub fn add_fault(&self, fault: Fault) -> Result<(), ScenarioError> {
        self.backend.add_fault(fault).map(drop)
    }

    /// Adds a file, a directory or a set of files to HDFS, with no call and no check of rights.
    pub fn add_file(&self, file: FileSpec) -> Result<(), ScenarioError> {
        self.backend.add_files(vec![file])
    }

    /// Checks a copy of the run as if the program ended now. The served cluster is not affected.
    pub fn verdict(&self, told: Option<Verdict>) -> Run {
        self.backend.check_snapshot(told)
    }

    /// Sets how the next application behaves, whatever its name. Several such requests queue up.
    pub fn next_job(&self, behavior: Behavior) {
        self.backend.queue_behavior(behavior);
    }

    /// Advances the cluster's time by `length`.
    pub fn advance(&self, length: Duration) {
        self.backend.advance(Some(length));
    }

    /// Restores the scenario's initial state. Addresses and open connections stay.
    pub fn reset(&self) {
        drop(self.backend.reset());
    }

    /// Returns when a `crash-client` fault has fired. No call is answered from then on.
    pub async fn crashed(&self) {
        self.backend.crashed().await;
    }

    /// Returns when the program has exceeded the scenario's `deadline`, `max_steps` or `watchdog`.
    /// The caller then ends it, and passes the result to [`finish_overdue`](Self::finish_overdue).
    pub async fn wait_until_overdue(&self) -> String {
        self.backend.wait_until_overdue().await
    }

    /// Stops serving, drains the cluster and checks the invariants.
    ///
    /// `told` is the program's exit status: success for 0, else failure. `None` claims nothing.
    pub fn finish(self, told: Option<Verdict>) -> Run {
        self.backend.finish_run(*self.backend.reset(), ProgramOutcome::Exited(told))
    }

    /// Like [`finish`](Self::finish), for a program that was still running after `waited`.
    pub fn give_up(self, waited: Duration) -> Run {
        self.finish_overdue(format!("after {} of real time", SimDuration(waited)))
    }

    /// Like [`finish`](Self::finish), for a program that was stopped. `when` completes the sentence
    /// "the program was still waiting".
    pub fn finish_overdue(self, when: String) -> Run {
        self.backend.finish_run(*self.backend.reset(), ProgramOutcome::Overdue(when))
    }
}

/// An `LD_PRELOAD` with `shim`, and then the libraries of the scenario or of this process.
#[expect(clippy::disallowed_methods, reason = "a child inherits this process's environment")]
fn prepend_shim(shim: String, libraries: Option<&String>) -> String {
    let libraries =
        libraries.cloned().or_else(|| std::env::var("LD_PRELOAD").ok()).unwrap_or_default();
    // This process may itself be on a virtual clock.
    let others =
        libraries.split([':', ' ']).filter(|path| !path.is_empty() && !path.starts_with("/proc/"));
    others.fold(shim, |preload, path| preload + ":" + path)
}

impl Drop for Server {
    fn drop(&mut self) {
        self.backend.get_virtual_clock().inspect(|clock| clock.stop());
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // The panic hook has already printed a panic of the thread.
            let _ = thread.join();
        }
    }
}

/// A runtime that may be dropped inside another, as when starting fails in an async test.
struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    fn new() -> io::Result<Self> {
        Ok(Self(Some(tokio::runtime::Builder::new_current_thread().enable_all().build()?)))
    }

    fn get(&self) -> &tokio::runtime::Runtime {
        self.0.as_ref().expect("only dropping takes it")
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

fn spawn_all(listeners: Listeners, backend: &Backend) {
    let rpc = |listener, role| drop(tokio::spawn(ipc::serve(listener, backend.clone(), role)));
    let http = |listener, role| spawn_http(listener, web::router(backend.clone(), role));
    rpc(listeners.namenode, ipc::Role::NameNode);
    rpc(listeners.master, ipc::Role::Master);
    rpc(listeners.history, ipc::Role::History);
    tokio::spawn(hdfs::serve_data(listeners.datanode, backend.clone()));
    http(listeners.webhdfs, web::Role::WebHdfs);
    http(listeners.history_http, web::Role::History);
    for (peer, (rpc_port, http_port)) in listeners.resource_managers.into_iter().enumerate() {
        rpc(rpc_port, ipc::Role::ResourceManager(peer));
        http(http_port, web::Role::ResourceManager(peer));
    }
    spawn_http(listeners.control, control::router(backend.clone()));
    tokio::spawn(backend.clone().follow_wall_clock());
}

fn spawn_http(listener: Port, router: axum::Router) {
    tokio::spawn(axum::serve(listener, router).into_future());
}
