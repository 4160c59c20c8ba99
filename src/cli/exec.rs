//! `mrsim exec`: one command against a fresh cluster, and the verdict on it.

use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use strum::VariantArray;

use crate::process::Output;
use crate::report::{Case, RunReport, Status};
use crate::serve::{Options, Server, Time};
use crate::units::SimDuration;
use crate::{Invariant, Run, Scenario, Verdict};

use super::inputs::list_command_files;
use super::output::print_stderr;
use super::reports::ReportArgs;
use super::runtime::block_on;
use super::scenarios::{get_title, load_for_serving};
use super::serve::{ServerArgs, print_notices};
use super::signals::Signals;
use super::status::{CommandResult, to_exit_code};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The files, cluster, faults and jobs' behaviour to start with [default: an empty cluster]
    scenario: Option<PathBuf>,
    /// Write the result as JSON to this file
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// End CMD after this much real time, as a violation of bounded-wait
    #[arg(long, value_name = "TIME")]
    timeout: Option<SimDuration>,
    /// Print every call and change of state before the verdict
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    reports: ReportArgs,
    #[command(flatten)]
    server_args: ServerArgs,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// The document of `--report`.
#[derive(serde::Serialize)]
struct ExecReport<'a> {
    #[serde(flatten)]
    run: RunReport<'a>,
    /// `None` if the command ran past the deadline.
    exit_status: Option<u8>,
}

pub(super) fn run(args: &Args) -> CommandResult {
    let mut inputs = list_command_files(&args.command);
    inputs.extend(args.scenario.clone());
    let reports = args.reports.claim(args.report.as_deref(), &inputs)?;
    let mut scenario = load_for_serving(args.scenario.as_deref())?;
    reports.check_scenario(&scenario)?;
    let options = args.server_args.to_options(select_default_time(&scenario))?;
    let timeout = args.timeout.map(|timeout| timeout.0);
    // Where the deadline is real time too, `--timeout` replaces it.
    if timeout.is_some() && options.time != Time::Virtual {
        (scenario.deadline, scenario.watchdog) = (None, None);
    }
    let (run, status) = block_on(async {
        let signals = Some(Signals::listen()?);
        execute(&scenario, options, &args.command, Output::Inherited, signals, timeout).await
    })??;
    run.check_limits()?;

    reports.write_json(|| ExecReport { run: run.report(), exit_status: status })?;
    let title = get_title(args.scenario.as_deref().unwrap_or(Path::new("exec")), &run);
    let exit_status = status.filter(|status| *status != 0);
    let failure = exit_status.map(|status| format!("the command exited with status {status}"));
    let suites = || {
        let mut suite = run.suite(&title);
        suite.cases.push(build_exit_case(status));
        vec![suite]
    };
    reports.write(suites, || run.page_with_failure(&title, failure.as_deref()))?;
    // Standard output is the command's.
    let trace = if args.trace { run.trace_text() } else { String::new() };
    print_stderr(trace + &run.summary_with_failure(failure.as_deref()));
    Ok(exit_status.map_or(to_exit_code(run.passed()), ExitCode::from))
}

/// Virtual time, except for a finding that was made under `polls`, whose `deadline` is real time.
/// A finding is named after its invariant, and one made on the virtual clock has a `watchdog`.
pub(super) fn select_default_time(scenario: &Scenario) -> Time {
    let prefix = scenario.name.split_once(": ").map(|(prefix, _)| prefix);
    let is_finding = Invariant::VARIANTS.iter().any(|invariant| Some(invariant.name()) == prefix);
    let has_real_deadline = scenario.deadline.is_some() && scenario.watchdog.is_none();
    if is_finding && has_real_deadline { Time::Polls } else { Time::Virtual }
}

/// `exec` fails with its command, even if every invariant holds.
fn build_exit_case(status: Option<u8>) -> Case {
    let (outcome, message) = match status {
        Some(0) => (Status::Passed, String::new()),
        Some(status) => (Status::Failed, format!("it exited with {status}")),
        None => (Status::Skipped, "it ran past the deadline".into()),
    };
    Case::new("the command exits with 0", outcome, message)
}

/// Serves `scenario`, runs `command` and checks the run. Also returns the command's status, as a shell
/// reports it, unless it was stopped for exceeding `timeout` or a limit of the scenario.
pub(super) async fn execute(
    scenario: &Scenario,
    options: Options,
    command: &[OsString],
    output: Output,
    mut signals: Option<Signals>,
    timeout: Option<Duration>,
) -> Result<(Run, Option<u8>), Box<dyn Error>> {
    let server = Server::with_options(scenario, Options { ends_client: true, ..options })?;
    let mut child = server.spawn(command, output)?;
    let timeout = timeout.unwrap_or(Duration::MAX);
    let mut timer = std::pin::pin!(tokio::time::sleep(timeout));
    let mut interrupted = false;
    let status = loop {
        tokio::select! {
            biased;
            () = print_notices(&server) => {}
            status = child.wait() => break status?,
            () = server.crashed() => break child.kill().await?,
            Some(signal) = async { Some(signals.as_mut()?.next().await) } => {
                interrupted = true;
                child.send_signal(signal);
            }
            when = server.wait_until_overdue() => {
                child.kill().await?;
                return Ok((server.finish_overdue(when), None));
            }
            () = &mut timer => {
                child.kill().await?;
                return Ok((server.give_up(timeout), None));
            }
        }
    };
    let told = match status {
        0 => Some(Verdict::Success),
        // A command that a signal interrupted reports no verdict, like a crashed client.
        _ if interrupted => None,
        _ => Some(Verdict::Failure),
    };
    Ok((server.finish(told), Some(status)))
}
