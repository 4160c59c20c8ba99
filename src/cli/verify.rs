//! `mrsim verify`: grades a runner.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use crate::ports::async_trait;
use crate::process::{Child, Output};
use crate::report::html::suite_page;
use crate::units::SimDuration;
use crate::verify::external::{
    DefaultFileSystem, ExternalRunner, ExternalRunnerSession, Pipes, Process,
};
use crate::verify::{Check, Kit};
use indicatif::ProgressBar;

use super::inputs::{list_command_files, read_text};
use super::output::{print, print_json, print_verdict};
use super::reports::ReportArgs;
use super::runtime::block_on;
use super::signals::Signals;
use super::status::{CommandResult, to_exit_code};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true).args(["java", "command", "list"]))]
pub(super) struct Args {
    /// Grade a ClientProtocolProvider on this class path, which holds Hadoop's client too
    #[arg(long, value_name = "CLASSPATH", requires = "framework")]
    java: Option<OsString>,
    /// The mapreduce.framework.name that selects the runner [default: the one that CMD names]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    framework: Option<String>,
    /// The provider's class [default: the first on the class path that accepts NAME]
    #[arg(long, value_name = "CLASS", requires = "java")]
    provider: Option<String>,
    /// The default filesystem: `local` or `cluster` [default: `cluster` with --java, unless NAME is
    /// `local`]
    #[arg(long, value_name = "WHERE", value_parser = parse_files)]
    files: Option<DefaultFileSystem>,
    /// Set a key for the provider and its jobs
    #[arg(short = 'D', long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    conf: Vec<(String, String)>,
    /// For the form of `create` that takes an address [default: the served ResourceManager's]
    #[arg(long, value_name = "HOST:PORT")]
    address: Option<String>,
    /// Run only the checks whose names contain this; `*` stands for any text
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    filter: Vec<String>,
    /// A file that names the checks that must fail, one a line
    #[arg(long, value_name = "FILE")]
    known_failing: Option<PathBuf>,
    /// How long one call may take; a job may take twice that
    #[arg(long, value_name = "TIME", default_value = "10s")]
    timeout: SimDuration,
    /// Decides the faults
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print the checks with their rules, and run none
    #[arg(long)]
    list: bool,
    /// Show the runner's standard error
    #[arg(long, short)]
    verbose: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reports: ReportArgs,
    /// A program that speaks the runner protocol, and its arguments
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

fn parse_files(name: &str) -> Result<DefaultFileSystem, &'static str> {
    name.parse().map_err(|_| "expected `local` or `cluster`")
}

fn parse_setting(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
    pair.map(|(key, value)| (key.trim().into(), value.into())).ok_or("expected KEY=VALUE")
}

impl Args {
    fn build_kit(&self) -> Result<Kit, Box<dyn Error>> {
        if self.timeout.0.is_zero() {
            return Err("--timeout must be more than 0".into());
        }
        let mut kit = Kit::new(self.framework.as_deref().unwrap_or_default());
        kit = self.filter.iter().fold(kit.seed(self.seed).timeout(self.timeout.0), Kit::only);
        kit = self.conf.iter().fold(kit, |kit, (key, value)| kit.conf(key, value));
        kit = self.address.iter().fold(kit, Kit::address);
        if let Some(path) = &self.known_failing {
            let list = read_text(path)?;
            let names = list.lines().filter_map(|line| line.split('#').next()).map(str::trim);
            kit = names.filter(|name| !name.is_empty()).fold(kit, Kit::known_failing);
        }
        Ok(kit)
    }

    fn select_subject(&self) -> (ExternalRunner, DefaultFileSystem) {
        let is_cluster_fault = self.java.is_some() && self.framework.as_deref() != Some("local");
        let subject = match self.java.clone() {
            Some(class_path) => {
                ExternalRunner::Java { class_path, provider: self.provider.clone() }
            }
            None => ExternalRunner::Command(self.command.clone()),
        };
        let default =
            if is_cluster_fault { DefaultFileSystem::Cluster } else { DefaultFileSystem::Local };
        (subject, self.files.unwrap_or(default))
    }
}

pub(super) fn run(args: &Args) -> CommandResult {
    if args.list {
        return print_checks(&args.build_kit()?.checks()?, args.json);
    }
    let mut inputs = list_command_files(&args.command);
    inputs.extend(list_command_files(args.java.as_slice()));
    inputs.extend(args.known_failing.clone());
    let reports = args.reports.claim(None, &inputs)?;
    let kit = args.build_kit()?;
    let checks = kit.checks()?;
    let (subject, files) = args.select_subject();
    let bar =
        if args.verbose { ProgressBar::hidden() } else { ProgressBar::new(checks.len() as u64) };
    let graded = block_on(async {
        let mut signals = Signals::listen()?;
        let mut session = ExternalRunnerSession::new(kit, subject, files, spawn, args.verbose)?;
        let graded = tokio::select! {
            biased;
            signal = signals.next() => Err(signal),
            report = session.grade(|_| bar.inc(1)) => Ok(report),
        };
        session.close().await;
        Ok::<_, Box<dyn Error>>(graded)
    });
    bar.finish_and_clear();
    let report = match graded?? {
        Ok(report) => report?,
        Err(signal) => return Ok(ExitCode::from(128 + signal.as_raw() as u8)),
    };
    if args.json { print_json(&report) } else { print_verdict(&report) }?;
    reports.write(|| vec![report.suite()], || suite_page(&report.suite()))?;
    Ok(to_exit_code(report.passed()))
}

fn print_checks(checks: &[&Check], json: bool) -> CommandResult {
    if json {
        print_json(&BTreeMap::from([("checks", checks)]))?;
        return Ok(ExitCode::SUCCESS);
    }
    for Check { name, required, rule, source, .. } in checks {
        let need = if *required { "required" } else { "optional" };
        print(format_args!("{name} ({need}; {source})\n    {rule}\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn spawn(
    command: &[OsString],
    env: &BTreeMap<String, String>,
) -> io::Result<(Box<dyn Process>, Pipes)> {
    let mut child = Child::spawn(command, env, Output::Piped)?;
    let pipes = child.take_pipes().expect("`Output::Piped` creates pipes");
    Ok((Box::new(child), pipes))
}

#[async_trait]
impl Process for Child {
    async fn wait(&mut self) -> io::Result<u8> {
        Child::wait(self).await
    }

    async fn kill(&mut self) {
        // An error means that the command never started.
        let _ = Child::kill(self).await;
    }
}
