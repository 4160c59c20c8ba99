//! Runners in another process, reached by the JSON-lines protocol of `docs/runner-protocol.md`.

mod connection;
mod java;
mod runner;
mod wire;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

pub(crate) use connection::{Pipes, Process, Spawn};

use super::call_log::CallLog;
use super::context::CheckContext;
use super::environment::{self, FRAMEWORK, Limits, TestEnvironment};
use super::kit::{Kit, KitError, run_check};
use super::report::{GradedCheck, Report};
use crate::cluster::Latency;
use crate::hadoop::{Configuration, Environment, Path, Text, Timestamp};
use crate::ports::{LocalDisk, Session, TokioClock};
use crate::serve::{Options, Server, Time};
use crate::units::DurationRange;
use connection::{Connection, LaunchSpec};
use runner::ExternalProvider;

/// How much faster than the wall clock the served cluster runs: a job takes a fifth of a second.
const SPEED: f64 = 100.0;
/// The start timeout of the JVM and of the compiler, as a multiple of the call timeout.
const JAVA_START_FACTOR: u32 = 6;

#[derive(Clone, Debug)]
pub(crate) enum ExternalRunner {
    /// A program, with its arguments, that speaks the protocol.
    Command(Vec<OsString>),
    /// A `ClientProtocolProvider`, through the bridge.
    Java {
        /// Holds the provider and Hadoop's client.
        class_path: OsString,
        /// The provider's class; by default the first that accepts the framework name.
        provider: Option<String>,
    },
}

/// The default filesystem, which holds the jobs' input and output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum DefaultFileSystem {
    /// A temporary directory on this machine's disk.
    Local,
    /// The served cluster's HDFS.
    Cluster,
}

/// A served cluster and a temporary directory, in which one runner is graded.
pub(crate) struct ExternalRunnerSession {
    kit: Kit,
    runner: ExternalRunner,
    spawn: Spawn,
    /// Whether to copy what the runner writes to its standard error.
    verbose: bool,
    connection: Option<Arc<Connection>>,
    server: Server,
    directory: TempDir,
}

impl ExternalRunnerSession {
    /// Starts the cluster. With an empty framework name in `kit`, the program says which is its own.
    pub(crate) fn new(
        kit: Kit,
        runner: ExternalRunner,
        files: DefaultFileSystem,
        spawn: Spawn,
        verbose: bool,
    ) -> Result<Self, KitError> {
        kit.checks()?;
        let directory = tempfile::Builder::new().prefix("mrsim-verify-").tempdir();
        let directory = directory
            .map_err(|reason| KitError(format!("cannot make a temporary directory: {reason}")))?;
        // These go in the site files, for a runner that ignores the job's configuration.
        let inside = |name| directory.path().join(name).display().to_string();
        let mut scenario = environment::build_scenario()
            .conf("hadoop.tmp.dir", inside("tmp"))
            .conf("mapreduce.jobtracker.system.dir", inside("system"))
            .conf("mapreduce.task.io.sort.mb", 1);
        if files == DefaultFileSystem::Local {
            // A runner may check that the job directory is the submitter's.
            scenario.user = whoami::username().ok().map(Text::from);
        }
        scenario.cluster.latency =
            Latency { call: DurationRange::millis(0, 0), ..Latency::default() };
        // Use the kit's timeout, so that a runner on a busy machine does not time out first.
        for key in ["ipc.client.rpc-timeout.ms", "dfs.client.socket-timeout"] {
            scenario = scenario.conf(key, kit.timeout.as_millis().min(i32::MAX as u128));
        }
        let options =
            Options { time: Time::Wall(SPEED), seed: Some(kit.seed), ..Options::default() };
        // A runner that makes a configuration of its own must find the same settings.
        let local =
            (files == DefaultFileSystem::Local).then(|| ("fs.defaultFS".into(), "file:///".into()));
        let site_keys: Vec<_> = local.into_iter().chain(kit.conf.iter().cloned()).collect();
        let server =
            Server::with_site_keys(&scenario, options, &site_keys).map_err(KitError::new)?;
        Ok(Self { kit, runner, spawn, verbose, connection: None, server, directory })
    }

    /// Starts the runner and grades it, showing each grade to `progress` as it comes.
    pub(crate) async fn grade(
        &mut self,
        mut progress: impl FnMut(&GradedCheck),
    ) -> Result<Report, KitError> {
        let mut context = CheckContext::new(self.create_environment().await?, CallLog::default());
        let (connection, mut grades) = (self.connection.clone(), Vec::new());
        for check in self.kit.checks()? {
            if let Some(connection) = &connection {
                connection.restart_if_failed().await;
            }
            let graded = run_check(&mut context, check).await;
            progress(&graded);
            grades.push(graded);
        }
        context.kill_waiting_jobs().await;
        Ok(self.kit.build_report(context.env.provider.name(), context.env.framework, grades))
    }

    /// Stops the runner, even if [`grade`](Self::grade) was cancelled, and removes the directory.
    pub(crate) async fn close(self) {
        if let Some(connection) = &self.connection {
            connection.close().await;
        }
    }

    async fn create_environment(&mut self) -> Result<TestEnvironment, KitError> {
        let Self { kit, server, .. } = &*self;
        let (engine, timeout) = (server.engine(), kit.timeout);
        let session = engine.session();
        let user = session.user.name.clone();
        // The same path on both filesystems, since Hadoop's staging keys name no filesystem.
        let directory =
            Path::parse(&self.directory.path().to_string_lossy()).map_err(KitError::new)?;
        let variables = Environment {
            system_properties: [("user.name".into(), user.clone())].into(),
            ..Environment::default()
        };
        let mut conf = Configuration::from_dir(&server.env()["HADOOP_CONF_DIR"], variables)
            .map_err(KitError::new)?;
        environment::set_staging_root(&mut conf, &directory, "staging");
        conf.set(FRAMEWORK, kit.framework.clone());
        kit.apply_conf(&mut conf);

        let mut launch = LaunchSpec {
            spawn: self.spawn,
            command: Vec::new(),
            env: server.env().clone(),
            verbose: self.verbose,
            start_timeout: timeout,
            hello: json!({
                "protocol": wire::VERSION,
                "framework": Some(&kit.framework).filter(|name| !name.is_empty()),
                "user": user,
                "folder": directory,
                "conf": wire::encode_settings(&conf),
            }),
        };
        match &self.runner {
            ExternalRunner::Command(command) => launch.command.clone_from(command),
            ExternalRunner::Java { class_path, provider } => {
                launch.start_timeout = timeout.saturating_mul(JAVA_START_FACTOR);
                launch.hello["provider"] = json!(provider);
                launch.command =
                    java::compile_bridge(&launch, self.directory.path(), class_path).await?;
            }
        }
        let connection = self.connection.insert(Arc::new(Connection::new(launch))).clone();
        let hello = connection.handshake().await?;
        let Self { kit, server, .. } = &*self;
        let framework = Some(kit.framework.clone()).filter(|name| !name.is_empty());
        let framework = framework.unwrap_or(hello.framework);
        conf.set(FRAMEWORK, framework.clone());

        // The runner chooses the staging path, so outside the kit's directory the disk changes only
        // files that the kit created.
        let disk =
            Arc::new(LocalDisk::sandboxed(self.directory.path(), &user).map_err(KitError::new)?);
        let session =
            session.decorate_file_systems(
                move |_, files| if files.is_local() { disk.clone() } else { files },
            );
        let session = Session {
            clock: Arc::new(TokioClock::starting_at(Timestamp::START)),
            host_name: "localhost".into(),
            host_address: "127.0.0.1".into(),
            ..session
        };
        let home =
            session.file_system(&directory, &conf).map_err(KitError::new)?.qualify(&directory);
        let own_address = || server.addresses().resource_managers[0].to_string().into();
        Ok(TestEnvironment {
            engine,
            session,
            provider: Arc::new(ExternalProvider { name: hello.name, connection }),
            framework,
            conf,
            job_conf: hello.job_conf.into_iter().collect(),
            home,
            address: kit.address.clone().unwrap_or_else(own_address),
            limits: Limits {
                poll_interval: Duration::from_millis(20),
                observation_period: Duration::from_millis(250),
                call_timeout: timeout,
                job_timeout: timeout.saturating_mul(2),
                fault_rounds: 3,
            },
            seed: kit.seed,
        })
    }
}
