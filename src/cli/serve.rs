//! `mrsim serve`: the cluster on loopback ports, until a signal ends it.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use crate::serve::{Options, Server, Time};
use crate::units::Size;
use parking_lot::Mutex;
use rustix::fs::{FileType, fstat};
use rustix::process::{Pid, getppid};

use super::output::{print, print_diagnostic};
use super::runtime::block_on;
use super::scenarios::load_for_serving;
use super::signals::Signals;
use super::signals::is_hangup_ignored;
use super::status::CommandResult;

/// The parent is polled because `PR_SET_PDEATHSIG` also fires when only its thread exits.
const PARENT_POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub(super) struct Args {
    /// The files, cluster, faults and jobs' behaviour to start with [default: an empty cluster]
    scenario: Option<PathBuf>,
    #[command(flatten)]
    server_args: ServerArgs,
}

/// The options that `serve` and `exec` share.
#[derive(clap::Args)]
pub(super) struct ServerArgs {
    /// What moves the cluster's time. Only under `virtual` is it the program's time too [default:
    /// virtual for `exec`, polls for `serve`]
    #[arg(long, value_name = "MODE", value_parser = ["virtual", "polls", "manual", "wall"])]
    time: Option<String>,
    /// Virtual seconds for each real one; implies --time wall
    #[arg(long, value_name = "FACTOR")]
    speed: Option<f64>,
    /// Decides latencies and task times [default: the scenario's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most file content that clients may store
    #[arg(long, value_name = "SIZE", default_value_t = Size(Options::default().memory_limit))]
    memory_limit: Size,
    /// The address to listen on. The servers authenticate nobody
    #[arg(long, value_name = "IP", default_value_t = Options::default().host)]
    host: Ipv4Addr,
    /// Use 11 consecutive ports from this one, which is the control API's [default: free ports]
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
}

impl ServerArgs {
    pub(super) fn to_options(&self, default_time: Time) -> Result<Options, String> {
        let mode = self.time.as_deref().or(self.speed.map(|_| "wall"));
        Ok(Options {
            time: mode.map_or(Ok(default_time), |mode| Time::named(mode, self.speed))?,
            seed: self.seed,
            memory_limit: self.memory_limit.0,
            host: self.host,
            first_port: self.port,
            ..Options::default()
        })
    }
}

pub(super) fn run(args: &Args) -> CommandResult {
    let owner = find_owner_process();
    let scenario = load_for_serving(args.scenario.as_deref())?;
    block_on(async {
        let mut signals = Signals::listen()?;
        let server = Server::with_options(&scenario, args.server_args.to_options(Time::Polls)?)?;
        print(format_args!("{}\n", serde_json::to_string(server.env())?))?;
        let wait_for_owner_exit = async {
            while getppid() == owner {
                tokio::time::sleep(PARENT_POLL_INTERVAL).await;
            }
        };
        tokio::select! {
            _ = signals.next() => {}
            () = print_notices(&server) => {}
            () = wait_for_owner_exit, if owner.is_some() => {}
        }
        Ok(ExitCode::SUCCESS)
    })?
}

/// Prints the server's notices, each at most once in this process. It never returns.
pub(super) async fn print_notices(server: &Server) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    loop {
        let notice = server.next_notice().await;
        if PRINTED.lock().insert(notice.clone()) {
            print_diagnostic("note", notice);
        }
    }
}

/// The parent process if the server must end with it: a program, such as a test fixture, that reads
/// the addresses from a pipe. A shell's background job and a server under `nohup` have no owner.
fn find_owner_process() -> Option<Pid> {
    const SHELLS: [&str; 10] =
        ["sh", "ash", "bash", "busybox", "csh", "dash", "fish", "ksh", "tcsh", "zsh"];
    let parent = getppid()?;
    let stdout_type = FileType::from_raw_mode(fstat(std::io::stdout()).ok()?.st_mode);
    let executable = std::fs::read_link(format!("/proc/{}/exe", parent.as_raw_pid())).ok()?;
    // The name may end in a version, as `ksh93` and `zsh-5.9` do.
    let name = executable.file_name()?.to_str()?.split(|c: char| !c.is_alphabetic()).next()?;
    let reads_stdout = matches!(stdout_type, FileType::Fifo | FileType::Socket);
    (reads_stdout && !SHELLS.contains(&name) && !is_hangup_ignored()).then_some(parent)
}
