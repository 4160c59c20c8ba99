//! `mrsim run`: scenarios to their end, with Hadoop's log and the verdict.

use std::path::PathBuf;

use super::output::{print, print_json, print_verdict};
use super::reports::ReportArgs;
use super::scenarios::{check_limits, get_title, plan_with_warnings, require_jobs};
use super::status::{CommandResult, to_exit_code};
use crate::report::runs_page;
use crate::trace::Level;
use crate::{Run, Scenario};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Scenario files, in TOML or JSON
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    /// Decides latencies, task times and the order of clients [default: the scenario's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Put in a runner that accepts every job and runs nothing
    #[arg(long)]
    submit_only: bool,
    /// Print one JSON document: the result, or for several scenarios a list of results
    #[arg(long)]
    json: bool,
    /// Print only the verdict
    #[arg(long, short, conflicts_with_all = ["json", "debug", "trace"])]
    quiet: bool,
    /// Show DEBUG lines too, such as the choice of provider
    #[arg(long, conflicts_with = "json")]
    debug: bool,
    /// Print every call and change of state in place of the log
    #[arg(long, conflicts_with = "json")]
    trace: bool,
    #[command(flatten)]
    reports: ReportArgs,
}

pub(super) fn run(args: &Args) -> CommandResult {
    let reports = args.reports.claim(None, &args.scenarios)?;
    // Bad input in any file stops the command before it has printed a result.
    let load = |path: &PathBuf| {
        let mut scenario = Scenario::load(path)?;
        reports.check_scenario(&scenario)?;
        require_jobs(path, &scenario)?;
        scenario.submit_only |= args.submit_only;
        Ok((plan_with_warnings(path, &scenario)?, args.seed.unwrap_or(scenario.seed)))
    };
    let plans =
        args.scenarios.iter().map(load).collect::<Result<Vec<_>, Box<dyn std::error::Error>>>()?;
    let runs: Vec<Run> = (plans.into_iter())
        .map(|(plan, seed)| if args.json { plan.start(seed).finish() } else { plan.run(seed, &[]) })
        .collect();

    args.scenarios.iter().zip(&runs).try_for_each(|(path, run)| check_limits(path, run))?;

    match &runs[..] {
        [run] if args.json => print_json(&run.report())?,
        _ if args.json => print_json(&Vec::from_iter(runs.iter().map(Run::report)))?,
        _ => print_text(args, &runs)?,
    }
    let titled = || args.scenarios.iter().zip(&runs).map(|(path, run)| (get_title(path, run), run));
    reports.write(
        || titled().map(|(title, run)| run.suite(title)).collect(),
        || runs_page(&titled().collect::<Vec<_>>()),
    )?;
    let passed = runs.iter().all(Run::passed);
    // The process is about to end, which frees large runs faster than dropping them does.
    std::mem::forget(runs);
    Ok(to_exit_code(passed))
}

fn print_text(args: &Args, runs: &[Run]) -> std::io::Result<()> {
    for (path, run) in args.scenarios.iter().zip(runs) {
        if runs.len() > 1 {
            let name =
                if run.name().is_empty() { String::new() } else { format!(": {}", run.name()) };
            print(format_args!("== {}{name}\n", path.display()))?;
        }
        let level = if args.debug { Level::Debug } else { Level::Info };
        if !args.quiet {
            print(if args.trace { run.trace_text() } else { run.log_from(level) } + "\n")?;
        }
        print_verdict(format_args!("{}{}", run.summary(), if runs.len() > 1 { "\n" } else { "" }))?;
    }
    if runs.len() > 1 {
        let passed = runs.iter().filter(|run| run.passed()).count();
        print(format_args!("{passed} passed, {} failed\n", runs.len() - passed))?;
    }
    Ok(())
}
