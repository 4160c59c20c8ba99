//! `mrsim explore` and `mrsim merge`: searching for violations.

use std::error::Error;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;

use crate::explore::{Exploration, Method, Search, Shard, Simulated};
use crate::units::SimDuration;
use crate::{FaultKind, Scenario};
use strum::VariantArray;

use super::inputs::{list_command_files, read_text};
use super::output::{print_json, print_verdict};
use super::progress::Progress;
use super::reports::{ReportArgs, Reports};
use super::scenarios::{check_limits, plan_with_warnings, require_jobs, warn_about_settings};
use super::status::{CommandResult, to_exit_code};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("method").required(true))]
pub(super) struct Args {
    /// A scenario file, in TOML or JSON
    scenario: PathBuf,
    /// Try every schedule of up to K faults
    #[arg(long, value_name = "K", group = "method")]
    depth: Option<u32>,
    /// Try N random schedules
    #[arg(long, value_name = "N", group = "method")]
    seeds: Option<u64>,
    /// The seed for --depth, or the first of --seeds [default: the scenario's, or 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Kinds of fault, with commas between, or `none` [default: all that can apply]
    #[arg(long, value_name = "KINDS", value_parser = parse_fault_kinds)]
    faults: Option<FaultKinds>,
    /// Put faults only on these calls: names or globs such as `rm.*`, with commas between
    #[arg(long, value_name = "CALLS", value_delimiter = ',')]
    calls: Vec<String>,
    /// Leave out lasting faults
    #[arg(long)]
    one_shot: bool,
    /// Try each of a series of identical polls, not just the first two and the last two
    #[arg(long)]
    every_poll: bool,
    /// Put in a runner that accepts every job and runs nothing
    #[arg(long)]
    submit_only: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Do part I of N, from 1/N to N/N; `mrsim merge` joins their --json results
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Stop after this long, such as `30s`, and keep what was found
    #[arg(long, value_name = "DURATION")]
    time: Option<SimDuration>,
    #[command(flatten)]
    output: Output,
    /// A program that replaces the built-in client, run against a fresh served cluster for each schedule
    #[arg(last = true, value_name = "CMD", conflicts_with = "submit_only")]
    command: Vec<OsString>,
}

#[derive(clap::Args)]
pub(super) struct MergeArgs {
    /// The --json result of every shard
    #[arg(required = true, value_name = "RESULT")]
    results: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct Output {
    /// The directory for the findings [default: mrsim-findings/ and the scenario's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reports: ReportArgs,
}

#[derive(Clone)]
struct FaultKinds(Vec<FaultKind>);

fn parse_fault_kinds(list: &str) -> Result<FaultKinds, String> {
    let kind = |name: &str| {
        name.trim().parse().map_err(|_| {
            let valid: Vec<_> = FaultKind::VARIANTS.iter().map(ToString::to_string).collect();
            format!("unknown fault kind `{name}`; give `none`, or some of {}", valid.join(", "))
        })
    };
    list.split(',').filter(|_| list != "none").map(kind).collect::<Result<_, _>>().map(FaultKinds)
}

impl Args {
    fn build_search(&self) -> Search {
        let method = self.depth.map_or(Method::Seeds(self.seeds.unwrap_or(0)), Method::Depth);
        let mut search = Search::new(method).calls(self.calls.iter().map(|glob| glob.trim()));
        search = self.seed.into_iter().fold(search, Search::seed);
        search = self.faults.iter().map(|kinds| kinds.0.clone()).fold(search, Search::faults);
        search = self.threads.into_iter().map(NonZero::get).fold(search, Search::threads);
        search = self.shard.into_iter().fold(search, Search::shard);
        search = if self.one_shot { search.one_shot() } else { search };
        if self.every_poll { search.every_poll() } else { search }
    }
}

pub(super) fn run(args: &Args) -> CommandResult {
    let mut inputs = list_command_files(&args.command);
    inputs.push(args.scenario.clone());
    let reports = args.output.reports.claim(None, &inputs)?;
    let mut scenario = Scenario::load(&args.scenario)?;
    reports.check_scenario(&scenario)?;
    scenario.submit_only |= args.submit_only;
    if args.command.is_empty() {
        require_jobs(&args.scenario, &scenario)?;
        check_limits(
            &args.scenario,
            &plan_with_warnings(&args.scenario, &scenario)?.run(scenario.seed, &[]),
        )?;
    } else {
        warn_about_settings(&args.scenario, &scenario);
    }
    args.output.create_directory(&reports)?;
    let progress = Progress::start(args.time.map(|time| time.0))?;
    let result = if args.command.is_empty() {
        args.build_search().run_on(&scenario, || Simulated::new(&scenario), &*progress)
    } else {
        let threads =
            args.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        super::program::explore(
            &args.build_search(),
            scenario,
            (&args.command, threads),
            &*progress,
        )
    };
    progress.finish();
    args.output.save_and_report(result?, &reports)
}

pub(super) fn merge(args: &MergeArgs) -> CommandResult {
    let reports = args.output.reports.claim(None, &args.results)?;
    let read = |path: &PathBuf| {
        serde_json::from_str(&read_text(path)?).map_err(|error| {
            format!("{}: not a result of `mrsim explore --json`: {error}", path.display())
        })
    };
    let shards = args.results.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    args.output.create_directory(&reports)?;
    args.output.save_and_report(Exploration::merge(shards)?, &reports)
}

impl Output {
    /// Creates `--out` before the search, so that a failure does not waste it.
    fn create_directory(&self, reports: &Reports) -> Result<(), Box<dyn Error>> {
        let Some(path) = self.out.clone() else { return Ok(()) };
        if path.ancestors().any(|directory| reports.contains(directory)) {
            return Err(format!("--out {} needs the path of a report", path.display()).into());
        }
        Ok(std::fs::create_dir_all(&path)
            .map_err(|error| crate::explore::Error::Save { path, reason: error })?)
    }

    fn save_and_report(&self, mut found: Exploration, reports: &Reports) -> CommandResult {
        let directory = self.out.clone().map_or_else(|| found.choose_default_directory(), Ok);
        let saved = directory.and_then(|directory| found.save(directory));
        if self.json { print_json(&found) } else { print_verdict(&found) }?;
        let title = if found.name.is_empty() { "search" } else { &found.name };
        reports.write(|| vec![found.suite(title)], || found.page(title))?;
        saved?;
        Ok(to_exit_code(found.passed))
    }
}
