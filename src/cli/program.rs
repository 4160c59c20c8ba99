//! `mrsim explore -- CMD`: an outside program as the subject of a search.

use std::ffi::OsString;
use std::time::Duration;

use crate::explore::{Error, Exploration, ProgressObserver, Search, Simulated, Stage, Subject};
use crate::process::Output;
use crate::serve::{Options, Time};
use crate::units::SimDuration;
use crate::{Fault, Run, Scenario};
use tokio::time::Instant;

use super::exec::{execute, select_default_time};
use super::output::print_diagnostic;
use super::runtime::block_on;

/// The default `watchdog` is this multiple of the fault-free run's duration, plus the margin.
const WATCHDOG_FACTOR: u32 = 5;
const WATCHDOG_MARGIN: Duration = Duration::from_secs(20);

/// Runs `command` against a fresh cluster for each schedule.
pub(super) fn explore(
    search: &Search,
    mut scenario: Scenario,
    (command, threads): (&[OsString], usize),
    observer: &dyn ProgressObserver,
) -> Result<Exploration, Error> {
    let started = Instant::now();
    let (run, status) = Program::new(&scenario, command)?.execute(scenario.seed, &[])?;
    let run_duration = started.elapsed();
    run.check_limits()?;
    if run.trace().calls().next().is_none() {
        let error = "the command made no call to the cluster, so there is nothing to search; it must \
                   use HADOOP_CONF_DIR or the MRSIM_ variables, and `mrsim exec` shows its output";
        return Err(Error::Usage(error.into()));
    }
    if status != Some(0) {
        let description =
            status.map_or("runs past its deadline".into(), |status| format!("exits with {status}"));
        print_diagnostic(
            "warning",
            format_args!(
                "with no added fault the command {description}; `mrsim exec` shows its output"
            ),
        );
    }
    let mut text = SimDuration::millis(run_duration.as_millis() as u64).to_string();
    if select_default_time(&scenario) == Time::Virtual {
        // In the scenario, so that a saved finding replays its hang too.
        let default =
            SimDuration::secs((run_duration * WATCHDOG_FACTOR + WATCHDOG_MARGIN).as_secs());
        let watchdog = *scenario.watchdog.get_or_insert(default);
        text += &format!("; one that spins for {watchdog} counts as hung");
    }
    print_diagnostic("one run", text);
    let estimator = EstimatingObserver { observer, run_duration, threads };
    search.run_on(&scenario, || Program::new(&scenario, command), &estimator)
}

struct Program<'a> {
    scenario: &'a Scenario,
    command: &'a [OsString],
    /// Checks which faults apply to the scenario's cluster.
    simulated: Simulated<'a>,
}

impl<'a> Program<'a> {
    fn new(scenario: &'a Scenario, command: &'a [OsString]) -> Result<Self, Error> {
        Ok(Self { scenario, command, simulated: Simulated::new(scenario)? })
    }

    fn execute(&self, seed: u64, faults: &[Fault]) -> Result<(Run, Option<u8>), Error> {
        let scenario = faults.iter().cloned().fold(self.scenario.clone(), Scenario::fault);
        let options = Options {
            seed: Some(seed),
            time: select_default_time(&scenario),
            ..Options::default()
        };
        let failed = |error: &dyn std::error::Error| Error::Subject(error.to_string().into());
        let ended =
            block_on(execute(&scenario, options, self.command, Output::Discarded, None, None));
        ended.map_err(|error| failed(&error))?.map_err(|error| failed(&*error))
    }
}

impl Subject for Program<'_> {
    fn run(&mut self, seed: u64, faults: &[Fault]) -> Result<Run, Error> {
        Ok(self.execute(seed, faults)?.0)
    }

    fn check(&mut self, fault: &Fault) -> Result<(), Error> {
        Options { ends_client: true, ..Options::default() }.check_fault(fault)?;
        self.simulated.check(fault)
    }
}

/// Prints the estimated duration before each stage.
struct EstimatingObserver<'a> {
    observer: &'a dyn ProgressObserver,
    run_duration: Duration,
    threads: usize,
}

impl ProgressObserver for EstimatingObserver<'_> {
    fn on_stage_start(&self, stage: Stage, size: u64) {
        if !matches!(stage, Stage::Depth(0) | Stage::Shrinking) {
            let rounds = size.div_ceil(self.threads as u64) as f64;
            let time = SimDuration::secs((self.run_duration.as_secs_f64() * rounds).ceil() as u64);
            let advice = "more where runs hang; narrow it with --calls, --faults and --one-shot";
            print_diagnostic(
                "expected time",
                format_args!("about {time} for {size} schedules, {advice}"),
            );
        }
        self.observer.on_stage_start(stage, size);
    }

    fn on_progress(&self, count: u64) {
        self.observer.on_progress(count);
    }

    fn should_stop_search(&self) -> bool {
        self.observer.should_stop_search()
    }

    fn should_stop_shrinking(&self) -> bool {
        self.observer.should_stop_shrinking()
    }
}
