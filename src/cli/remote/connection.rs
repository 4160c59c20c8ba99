//! The options that select a cluster and a user, and the connection that they create.

use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;

use crate::cli::conf::read_process_environment;
use crate::cli::output::{print_diagnostic, print_stderr};
use crate::cli::signals::Signals;
use crate::client::{Client, GenericOptions};
use crate::hadoop::{Configuration, JobId, Text, User};
use crate::ports::{Clock, Events};
use crate::remote::{Options, Remote};
use crate::trace::{ClientEvent, Level};
use crate::units::SimDuration;

/// Prefixes of the keys that set the servers' addresses.
const ADDRESS_KEY_PREFIXES: [&str; 5] = [
    "mapreduce.framework.",
    "mapreduce.jobhistory.",
    "yarn.http.",
    "yarn.resourcemanager.",
    "yarn.web-proxy.",
];

/// This logger prints only an RPC address, which these commands never connect to.
const RPC_PROXY_LOGGER: &str = "client.DefaultNoHARMFailoverProxyProvider";

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct ClusterArgs {
    /// The directory that contains the cluster's site files [default: $HADOOP_CONF_DIR]
    #[arg(long, value_name = "DIR", global = true)]
    conf_dir: Option<PathBuf>,
    /// The user to act as [default: $HADOOP_USER_NAME, or your account]
    #[arg(long, value_name = "NAME", global = true)]
    user: Option<Text>,
    /// Trust the certificates in this PEM file, besides the system's
    #[arg(long, value_name = "FILE", global = true)]
    ca_cert: Vec<PathBuf>,
    /// Stop waiting after this long, as Ctrl-C does. The job keeps running
    #[arg(long, value_name = "DURATION", global = true)]
    timeout: Option<SimDuration>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub(super) json: bool,
    /// Log only warnings and errors
    #[arg(long, short, global = true)]
    quiet: bool,
    #[arg(skip)]
    start: OnceLock<Instant>,
}

/// Those of Hadoop's generic options that both commands take.
#[derive(clap::Args)]
#[command(next_help_heading = "Hadoop's generic options, with one hyphen or two")]
pub(super) struct GenericArgs {
    /// Set a configuration key
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = parse_setting)]
    define: Vec<String>,
    /// Load a configuration file over the site files
    #[arg(long, value_name = "FILE")]
    conf: Vec<String>,
    /// Set the default filesystem
    #[arg(long, value_name = "URI")]
    fs: Option<String>,
    /// Set the ResourceManager's RPC address; its web port is the site files'
    #[arg(long, value_name = "HOST:PORT")]
    jt: Option<String>,
}

fn parse_setting(text: &str) -> Result<String, &'static str> {
    let has_key = text.split_once('=').is_some_and(|(key, _)| !key.trim().is_empty());
    has_key.then(|| text.into()).ok_or("expected KEY=VALUE")
}

fn to_local_path(name: &str) -> &Path {
    Path::new(name.strip_prefix("file:").unwrap_or(name))
}

impl GenericArgs {
    /// Each flag with its value.
    pub(super) fn to_flag_pairs(&self) -> Vec<[&str; 2]> {
        let all = [
            ("-fs", self.fs.as_slice()),
            ("-jt", self.jt.as_slice()),
            ("-conf", &self.conf),
            ("-D", &self.define),
        ];
        all.iter().flat_map(|(flag, values)| values.iter().map(|value| [*flag, value])).collect()
    }
}

/// A client for one cluster. Creating it sends no request.
pub(super) struct Connection {
    pub(super) remote: Remote,
    pub(super) client: Client,
    pub(super) conf: Configuration,
}

/// Why a command stopped waiting.
#[derive(Clone, Copy)]
pub(super) enum Interruption {
    Signal(i32),
    Timeout(SimDuration),
}

impl ClusterArgs {
    pub(super) async fn connect(
        &self,
        generic: &[[&str; 2]],
    ) -> Result<Connection, Box<dyn Error>> {
        let mut environment = read_process_environment();
        let variable = |name| environment.variables.get(name).filter(|it| !it.is_empty()).cloned();
        let dir =
            self.conf_dir.clone().or_else(|| Some(variable("HADOOP_CONF_DIR")?.as_str().into()));
        let dir = dir.ok_or("name the cluster's site files with --conf-dir or HADOOP_CONF_DIR")?;
        let name = self.user.clone().or_else(|| variable("HADOOP_USER_NAME"));
        let name = name.or_else(Remote::get_os_user_name).filter(|name| !name.is_empty());
        let name = name.ok_or("name a user with --user or HADOOP_USER_NAME")?;
        let user = match variable("HADOOP_PROXY_USER") {
            Some(proxied) => User::new(name.clone()).proxy(proxied),
            None => User::new(name.clone()),
        };
        environment.system_properties.insert("user.name".into(), name);
        let mut conf = Configuration::from_dir(dir, environment)?;

        let options = Options { ca_certs: self.ca_cert.clone(), ..Options::default() };
        let level = if self.quiet { Level::Warn } else { Level::Info };
        let log = Arc::new(StderrLog { level, clock: options.clock.clone() });
        let remote = Remote::new(options).map_err(|error| error.message().to_owned())?;
        let session = remote.session(user, log);
        // Hadoop ignores a missing `-conf` file, and would run the job without its settings.
        for [_, file] in generic.iter().filter(|[flag, _]| *flag == "-conf") {
            std::fs::metadata(to_local_path(file))
                .map_err(|cause| format!("-conf {file}: {cause}"))?;
        }
        let parsed = GenericOptions::parse(&session, &mut conf, generic.as_flattened());
        let parsed = self.run_with_timeout(parsed).await;
        let parsed = parsed.map_err(|cause| format!("{cause} in the options"))?;
        let parsed = parsed.map_err(|error| error.message().to_owned())?;
        conf.warnings().iter().for_each(|warning| print_diagnostic("warning", warning));
        Remote::check_configuration(&conf).map_err(|error| error.message().to_owned())?;
        let client = Client::new(session.do_as(parsed.user_with_credentials(&session.user)));
        Ok(Connection { remote, client, conf })
    }

    /// The result of `work`, unless a signal or the timeout comes first.
    pub(super) async fn run_until_interrupted<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> io::Result<Result<T, Interruption>> {
        let mut signals = Signals::listen()?;
        Ok(tokio::select! {
            biased;
            signal = signals.next() => Err(Interruption::Signal(signal.as_raw())),
            result = self.run_with_timeout(work) => result,
        })
    }

    /// Runs `work` until `--timeout`, which is measured from the first call of this method.
    async fn run_with_timeout<T>(&self, work: impl Future<Output = T>) -> Result<T, Interruption> {
        let timeout = self.timeout.unwrap_or(SimDuration(Duration::MAX));
        let remaining = timeout.0.saturating_sub(self.start.get_or_init(Instant::now).elapsed());
        tokio::time::timeout(remaining, work).await.map_err(|_| Interruption::Timeout(timeout))
    }

    /// The command line of `mrsim job ACTION` for a job on this cluster, ready for a shell.
    pub(super) fn format_job_command(
        &self,
        action: &str,
        id: JobId,
        generic: &GenericArgs,
    ) -> String {
        let mut arguments = vec!["mrsim".into(), "job".into(), action.into(), id.to_text()];
        let absolute = |path: &Path| {
            std::path::absolute(path).unwrap_or_else(|_| path.into()).display().to_string()
        };
        let mut add = |flag: &str, value: String| arguments.extend([flag.into(), value]);
        self.conf_dir.iter().for_each(|dir| add("--conf-dir", absolute(dir)));
        self.user.iter().for_each(|user| add("--user", user.to_string()));
        self.ca_cert.iter().for_each(|file| add("--ca-cert", absolute(file)));
        for [flag, value] in generic.to_flag_pairs() {
            if flag == "-conf" {
                add(flag, absolute(to_local_path(value)));
            } else if flag != "-D"
                || ADDRESS_KEY_PREFIXES.iter().any(|start| value.starts_with(start))
            {
                add(flag, value.into());
            }
        }
        // Only a NUL cannot be quoted, and no argument holds one.
        shlex::try_join(arguments.iter().map(String::as_str)).unwrap_or_default()
    }
}

impl Interruption {
    /// 128 plus the number of the signal, as a shell reports it; 1 for a timeout.
    pub(super) fn exit_status(self) -> u8 {
        match self {
            Self::Signal(number) => 128 + number as u8,
            Self::Timeout(_) => 1,
        }
    }
}

impl std::fmt::Display for Interruption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Signal(_) => f.write_str("Interrupted"),
            Self::Timeout(timeout) => write!(f, "Timed out after {timeout}"),
        }
    }
}

/// Hadoop's log, on standard error.
struct StderrLog {
    level: Level,
    clock: Arc<dyn Clock>,
}

impl Events for StderrLog {
    fn emit(&self, event: ClientEvent) {
        let text = match event {
            ClientEvent::Log(line) if line.level == Level::Stderr => format!("{line}\n"),
            ClientEvent::Log(line)
                if line.level >= self.level && line.logger != RPC_PROXY_LOGGER =>
            {
                format!("{} {line:?}\n", self.clock.now().to_log_format())
            }
            _ => return,
        };
        print_stderr(text);
    }
}
