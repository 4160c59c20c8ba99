//! `--junit`, `--html` and `--report`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::inputs::{list_command_files, list_site_files};
use super::report_file::ReportFile;
use crate::Scenario;
use crate::report::{Suite, junit};

const OPTIONS: [&str; 3] = ["--junit", "--html", "--report"];

#[derive(clap::Args)]
pub(super) struct ReportArgs {
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the results as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

/// The files of the reports that were requested, in the order of [`OPTIONS`].
pub(super) struct Reports([Option<ReportFile>; 3]);

impl ReportArgs {
    /// Checks the reports' paths against `inputs` and each other, and removes earlier reports.
    /// Call it before anything else can fail. `json_path` is the value of `--report`.
    pub(super) fn claim(
        &self,
        json_path: Option<&Path>,
        inputs: &[PathBuf],
    ) -> Result<Reports, String> {
        let paths = [self.junit.as_deref(), self.html.as_deref(), json_path];
        let [junit, html, json] =
            paths.map(|path| path.map(|path| ReportFile::claim(path, inputs)).transpose());
        let files = [junit?, html?, json?];
        for (first, second) in [(0, 1), (0, 2), (1, 2)] {
            if let (Some(file), Some(other), Some(path)) =
                (&files[first], &files[second], paths[second])
                && (file.is_replaced() || other.is_replaced())
                && file.is_same_file(path)
            {
                let (first, second) = (OPTIONS[first], OPTIONS[second]);
                return Err(format!("{first} and {second} name the same file, {}", path.display()));
            }
        }
        files.iter().flatten().try_for_each(ReportFile::check_writable)?;
        Ok(Reports(files))
    }
}

impl Reports {
    /// Fails if a report would replace a file that `scenario` refers to.
    pub(super) fn check_scenario(&self, scenario: &Scenario) -> Result<(), String> {
        self.0.iter().flatten().try_for_each(|file| file.check_inputs(&list_site_files(scenario)))
    }

    /// Whether a report is to be written to `path`.
    pub(super) fn contains(&self, path: &Path) -> bool {
        self.0.iter().flatten().any(|file| file.is_same_file(path))
    }

    /// Writes `--junit` and `--html`. Only a requested report is rendered.
    pub(super) fn write(
        &self,
        build_suites: impl FnOnce() -> Vec<Suite>,
        render_page: impl FnOnce() -> String,
    ) -> Result<(), String> {
        let [junit_file, html_file, _] = &self.0;
        junit_file.as_ref().map_or(Ok(()), |file| file.write(junit(&build_suites())))?;
        html_file.as_ref().map_or(Ok(()), |file| file.write(render_page()))
    }

    /// Writes `--report`, if it was requested.
    pub(super) fn write_json<T: serde::Serialize>(
        &self,
        build: impl FnOnce() -> T,
    ) -> Result<(), String> {
        let Some(file) = &self.0[2] else { return Ok(()) };
        file.write(
            serde_json::to_string_pretty(&build()).map_err(|error| error.to_string())? + "\n",
        )
    }
}

/// Removes the earlier reports that `arguments`, a command line that does not parse, names.
pub(super) fn remove_earlier_reports(arguments: &[OsString]) {
    let (mut paths, mut others, mut arguments) = (Vec::new(), Vec::new(), arguments.iter());
    while let Some(argument) = arguments.next().filter(|argument| *argument != "--") {
        let text = argument.to_str().unwrap_or_default();
        match text.split_once('=') {
            Some((option, path)) if OPTIONS.contains(&option) => paths.push(Path::new(path)),
            None if OPTIONS.contains(&text) => paths.extend(arguments.next().map(Path::new)),
            _ => others.push(argument),
        }
    }
    others.extend(arguments);
    let inputs = list_command_files(&others);
    // A refusal leaves the file in place, and the usage error is the one to report.
    paths.into_iter().for_each(|path| drop(ReportFile::claim(path, &inputs)));
}
