//! `mrsim job`: shows a job on a real cluster, or kills it or one of its attempts.

use super::connection::{ClusterArgs, Connection, GenericArgs};
use super::job_report::JobReport;
use crate::cli::runtime::block_on;
use crate::cli::status::CommandResult;
use crate::client::Job;
use crate::hadoop::{
    ApplicationId, Error, JobId, JobState, Result, TaskAttemptId, TaskKind, class,
};

const EXAMPLES: &str = "\
Examples:
  mrsim job status job_1700000000000_0001 --conf-dir /etc/hadoop/conf
  mrsim job kill-task attempt_1700000000000_0001_r_000000_0
  mrsim job counters job_1700000000000_0001 --json
  mrsim job kill application_1700000000000_0001
  mrsim job fail-task attempt_1700000000000_0001_m_000003_0

Exit status: 0 done, whatever state the job is in; 1 the cluster does not know the job, refused or
could not be asked; 2 bad usage or input.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    cluster_args: ClusterArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a job's state and progress, and why it waits or failed
    #[command(after_help = "Example:\n  mrsim job status job_1700000000000_0001 --tasks")]
    Status {
        /// List its tasks too, each with its running or successful attempt
        #[arg(long)]
        tasks: bool,
        #[command(flatten)]
        job: JobArgs,
    },
    /// Print a job's counters
    #[command(after_help = "Example:\n  mrsim job counters job_1700000000000_0001 --json")]
    Counters(JobArgs),
    /// Kill a job, and wait until it has ended
    #[command(after_help = "Example:\n  mrsim job kill job_1700000000000_0001")]
    Kill(JobArgs),
    /// End an attempt, which does not count against its task
    #[command(after_help = "Example:\n  mrsim job kill-task attempt_1700000000000_0001_m_000003_0")]
    KillTask(AttemptArgs),
    /// End an attempt, which counts as one of its task's failures
    #[command(after_help = "Example:\n  mrsim job fail-task attempt_1700000000000_0001_m_000003_0")]
    FailTask(AttemptArgs),
}

#[derive(clap::Args)]
struct JobArgs {
    /// The id of the job, or of its application
    #[arg(value_name = "JOB", value_parser = parse_job_id)]
    id: JobId,
    #[command(flatten)]
    generic: GenericArgs,
}

#[derive(clap::Args)]
struct AttemptArgs {
    /// The attempt's id, which `mrsim job status --tasks` shows
    #[arg(value_name = "ATTEMPT", value_parser = parse_attempt_id)]
    id: TaskAttemptId,
    #[command(flatten)]
    generic: GenericArgs,
}

fn parse_job_id(text: &str) -> Result<JobId, &'static str> {
    let id = text.parse().or_else(|_| text.parse::<ApplicationId>().map(JobId::from));
    let yarn_id = id.ok().filter(|id| id.application().is_some());
    yarn_id.ok_or("expected an id such as job_1700000000000_0001")
}

fn parse_attempt_id(text: &str) -> Result<TaskAttemptId, &'static str> {
    let yarn_id =
        text.parse().ok().filter(|id: &TaskAttemptId| id.task.job.application().is_some());
    yarn_id.ok_or("expected an id such as attempt_1700000000000_0001_m_000003_0")
}

pub(in crate::cli) fn run(Args { action, cluster_args }: &Args) -> CommandResult {
    let (id, generic) = match action {
        Action::Status { job, .. } | Action::Counters(job) | Action::Kill(job) => {
            (job.id, &job.generic)
        }
        Action::KillTask(attempt) | Action::FailTask(attempt) => {
            (attempt.id.task.job, &attempt.generic)
        }
    };
    block_on(async {
        let mut connection = cluster_args.connect(&generic.to_flag_pairs()).await?;
        // The runner resolves the default filesystem, although no action here accesses a file.
        connection.conf.set("fs.defaultFS", "file:///");
        let mut report = JobReport { id: Some(id), ..JobReport::default() };
        match cluster_args.run_until_interrupted(action.run(connection, id, &mut report)).await? {
            Ok(result) => report.error = result.err(),
            Err(interruption) => {
                let status = cluster_args.format_job_command("status", id, generic);
                report.note = Some(format!("{interruption}. To get the status of {id}: {status}"));
                report.interruption = Some(interruption);
            }
        }
        report.print(cluster_args.json)
    })?
}

impl Action {
    async fn run(&self, connection: Connection, id: JobId, report: &mut JobReport) -> Result<()> {
        let unknown = || Error::io(format!("Neither the ResourceManager nor history knows {id}"));
        let mut job = connection.client.find_job(connection.conf, id).await?.ok_or_else(unknown)?;
        let state = job.last_status().state;
        match self {
            Self::Status { tasks, .. } => {
                report.status = Some(job.last_status().clone());
                if *tasks {
                    let maps = job.task_reports(TaskKind::Map).await?;
                    report.tasks = Some([maps, job.task_reports(TaskKind::Reduce).await?].concat());
                }
            }
            Self::Counters(_) => report.counters = job.counters().await?,
            Self::Kill(_) => kill_job(&mut job, report).await?,
            Self::KillTask(_) | Self::FailTask(_) if state != JobState::Running => {
                let message =
                    format!("{id} is in state {state}, so none of its attempts is running");
                return Err(Error::new(class::ILLEGAL_STATE, message));
            }
            Self::KillTask(AttemptArgs { id, .. }) => {
                job.kill_task(*id).await?;
                report.note = Some(format!("Killed {id}"));
            }
            Self::FailTask(AttemptArgs { id, .. }) => {
                job.fail_task(*id).await?;
                report.note = Some(format!("Failed {id}"));
            }
        }
        Ok(())
    }
}

async fn kill_job(job: &mut Job, report: &mut JobReport) -> Result<()> {
    job.kill().await?;
    let status = report.status.insert(job.last_status().clone());
    match status.state {
        JobState::Killed => Ok(()),
        state => {
            Err(Error::new(class::ILLEGAL_STATE, format!("{} had ended as {state}", status.id)))
        }
    }
}
