//! Loading and checking the scenarios that commands take.

use std::error::Error;
use std::path::Path;

use super::output::print_diagnostic;
use crate::{Plan, Run, Scenario, ScenarioError};

/// The scenario's name, or else that of its file.
pub(super) fn get_title(path: &Path, run: &Run) -> String {
    match run.name() {
        "" => path.file_stem().unwrap_or_default().to_string_lossy().into(),
        name => name.into(),
    }
}

pub(super) fn require_jobs(path: &Path, scenario: &Scenario) -> Result<(), String> {
    match scenario.jobs.is_empty() {
        true => Err(format!("{}: there is nothing to run; add `[[jobs]]`", path.display())),
        false => Ok(()),
    }
}

pub(super) fn check_limits(path: &Path, run: &Run) -> Result<(), String> {
    run.check_limits().map_err(|error| format!("{}: {error}", path.display()))
}

/// Checks the scenario, and warns of settings that have no effect.
pub(super) fn plan_with_warnings(path: &Path, scenario: &Scenario) -> Result<Plan, ScenarioError> {
    let plan = scenario.plan()?;
    for warning in plan.warnings() {
        print_diagnostic("warning", format_args!("{}: {warning}", path.display()));
    }
    Ok(plan)
}

/// The scenario at `path`, or an empty one. One that `mrsim run` takes can be served as it is.
pub(super) fn load_for_serving(path: Option<&Path>) -> Result<Scenario, Box<dyn Error>> {
    let scenario = path.map(Scenario::load).transpose()?.unwrap_or_default();
    if !scenario.local_files.is_empty() {
        print_diagnostic(
            "note",
            "`local_files` cannot apply: an outside program reads the real disk",
        );
    }
    path.into_iter().for_each(|path| warn_about_settings(path, &scenario));
    Ok(scenario)
}

/// Plans only the settings, so that the files are not made twice. The server reports any error.
pub(super) fn warn_about_settings(path: &Path, scenario: &Scenario) {
    let mut settings = Scenario::default();
    (settings.conf, settings.conf_dir) = (scenario.conf.clone(), scenario.conf_dir.clone());
    let _ = plan_with_warnings(path, &settings);
}
