//! Argument parsing, output and exit status.

mod conf;
mod examples;
mod exec;
mod explore;
mod guard;
mod help;
mod inputs;
mod output;
mod program;
mod progress;
mod remote;
mod report_file;
mod reports;
mod run;
mod runtime;
mod scenarios;
mod serve;
mod signals;
mod status;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use output::{print, print_diagnostic, print_json};
use status::{BAD_INPUT, CommandResult};

/// A deterministic simulated Hadoop cluster for testing how jobs are submitted and monitored.
#[derive(Parser)]
#[command(name = "mrsim", version, after_help = help::MRSIM)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run scenarios to their end, and print Hadoop's log and the verdict
    #[command(after_help = help::RUN)]
    Run(run::Args),
    /// Search for violations, and save each as a scenario that replays it
    #[command(after_help = help::EXPLORE)]
    Explore(explore::Args),
    /// Join the results of the shards of a search
    #[command(after_help = help::MERGE)]
    Merge(explore::MergeArgs),
    /// Resolve configuration keys as Hadoop would, and say which file set each
    #[command(after_help = help::CONF)]
    Conf(conf::Args),
    /// List the built-in scenarios and starter files, or print one to start from
    #[command(after_help = help::EXAMPLES)]
    Examples(examples::Args),
    /// Serve the cluster over Hadoop's own protocols, and print its addresses as one JSON line
    #[command(after_help = help::SERVE)]
    Serve(serve::Args),
    /// Serve the cluster, run a command against it, and check the invariants
    #[command(after_help = help::EXEC)]
    Exec(exec::Args),
    /// Grade a runner: a Java ClientProtocolProvider, or a program that speaks the runner protocol
    #[command(after_help = help::VERIFY)]
    Verify(Box<verify::Args>),
    /// Run a MapReduce job on a real cluster, with no JVM on this machine
    Submit(Box<remote::submit::Args>),
    /// Look at a job on a real cluster, or kill it or one of its attempts
    Job(Box<remote::job::Args>),
    /// Print the JSON Schema of scenario files, for editors
    #[command(after_help = help::SCHEMA)]
    Schema,
    /// Print the completion script for a shell
    #[command(after_help = help::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Guard(guard::Args),
}

/// Runs the `mrsim` command with the arguments of this process, and returns its exit status.
pub fn main() -> ExitCode {
    let arguments = remote::normalize_arguments();
    let cli = Cli::try_parse_from(&arguments).unwrap_or_else(|error| {
        if error.use_stderr() {
            reports::remove_earlier_reports(&arguments);
        }
        error.exit()
    });
    let outcome = match cli.command {
        Command::Run(args) => run::run(&args),
        Command::Explore(args) => explore::run(&args),
        Command::Merge(args) => explore::merge(&args),
        Command::Conf(args) => conf::run(&args),
        Command::Examples(args) => examples::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Exec(args) => exec::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Submit(args) => remote::submit::run(&args),
        Command::Job(args) => remote::job::run(&args),
        Command::Schema => print_schema(),
        Command::Completions { shell } => print_completions(shell),
        Command::Guard(args) => guard::run(&args),
    };
    let status = outcome.unwrap_or_else(|error| {
        print_diagnostic("error", error);
        ExitCode::from(BAD_INPUT)
    });
    signals::get_interrupted_status().map_or(status, ExitCode::from)
}

fn print_schema() -> CommandResult {
    print_json(&crate::Scenario::json_schema())?;
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> CommandResult {
    // The generator would offer hidden commands too, and panics on a closed pipe.
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new("mrsim").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "mrsim", &mut script);
    print(String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}
