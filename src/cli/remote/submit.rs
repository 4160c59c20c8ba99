//! `mrsim submit`: runs a job on a real cluster.

use std::sync::Arc;
use std::time::Duration;

use super::connection::{ClusterArgs, Connection, GenericArgs, Interruption};
use super::job_report::JobReport;
use super::lists;
use crate::Verdict;
use crate::cli::runtime::block_on;
use crate::cli::status::CommandResult;
use crate::client::{DraftJob, Observer, ProgressLog};
use crate::hadoop::{
    Counters, Error, JobId, JobState, JobStatus, Path, Result, TaskAttemptId, TaskEvent, Text,
    class,
};
use crate::remote::PendingSubmission;
use crate::trace::ReportedOutcome;

/// How long an interrupted submission may take to remove its job directory.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);

const INPUTS: &str = "mapreduce.input.fileinputformat.inputdir";

const EXAMPLES: &str = "\
Examples:
  mrsim submit --conf-dir /etc/hadoop/conf --jar wc.jar --input /data/in --output /data/out \\
    --mapper 'WordCount$TokenizerMapper' --reducer 'WordCount$IntSumReducer' \\
    --output-key org.apache.hadoop.io.Text --output-value org.apache.hadoop.io.IntWritable
  mrsim submit -conf job.xml -libjars lib/a.jar,lib/b.jar --no-wait --json
  mrsim exec scenario.toml -- mrsim submit --jar wc.jar --input /data/in --output /data/out

Exit status: 0 succeeded, or submitted with --no-wait; 1 failed, killed or unknown; 2 bad usage or
input; 130 interrupted.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// The job's jar: a local file, or a URI on the cluster. Its main class does not run
    #[arg(long, value_name = "JAR")]
    jar: Option<String>,
    /// A file, directory or glob to read, or a comma list of them; may be repeated
    #[arg(long, value_name = "PATH", num_args = 1..)]
    input: Vec<String>,
    /// The directory to write, which must not exist
    #[arg(long, value_name = "DIR")]
    output: Option<String>,
    /// The job's name [default: the jar's]
    #[arg(long)]
    name: Option<String>,
    /// The queue to run in
    #[arg(long)]
    queue: Option<String>,
    /// How many reduces; with 0 the maps write the output
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..1 << 31))]
    reduces: Option<u32>,
    /// Return once the job is accepted
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    classes: Classes,
    #[command(flatten)]
    generic: GenericArgs,
    /// Copy files to the job's tasks
    #[arg(long, value_name = "A,B")]
    files: Vec<String>,
    /// Add jars to the tasks' class path
    #[arg(long, value_name = "A,B")]
    libjars: Vec<String>,
    /// Unpack archives for the job's tasks
    #[arg(long, value_name = "A,B")]
    archives: Vec<String>,
    /// Give the job the tokens and secrets in this file
    #[arg(long = "tokenCacheFile", value_name = "FILE")]
    token_cache_file: Option<String>,
    #[command(flatten)]
    cluster_args: ClusterArgs,
}

#[derive(clap::Args)]
#[command(
    next_help_heading = "Classes of org.apache.hadoop.mapreduce; set the older API's with -D"
)]
struct Classes {
    /// [default: passes each record on]
    #[arg(long, value_name = "CLASS")]
    mapper: Option<String>,
    /// [default: none]
    #[arg(long, value_name = "CLASS")]
    combiner: Option<String>,
    /// [default: passes each record on]
    #[arg(long, value_name = "CLASS")]
    reducer: Option<String>,
    /// [default: HashPartitioner]
    #[arg(long, value_name = "CLASS")]
    partitioner: Option<String>,
    /// One of Hadoop's text or sequence file formats [default: TextInputFormat]
    #[arg(long, value_name = "CLASS")]
    input_format: Option<String>,
    /// One of Hadoop's own formats [default: TextOutputFormat]
    #[arg(long, value_name = "CLASS")]
    output_format: Option<String>,
    /// [default: LongWritable]
    #[arg(long, value_name = "CLASS")]
    output_key: Option<String>,
    /// [default: Text]
    #[arg(long, value_name = "CLASS")]
    output_value: Option<String>,
    /// [default: the output's]
    #[arg(long, value_name = "CLASS")]
    map_output_key: Option<String>,
    /// [default: the output's]
    #[arg(long, value_name = "CLASS")]
    map_output_value: Option<String>,
}

pub(in crate::cli) fn run(args: &Args) -> CommandResult {
    block_on(async {
        // Of a list that is given twice, Hadoop would keep only the first.
        let lists =
            [("-files", &args.files), ("-libjars", &args.libjars), ("-archives", &args.archives)];
        let lists = lists.map(|(flag, lists)| (flag, lists::to_uri_list(lists)));
        let mut generic = args.generic.to_flag_pairs();
        generic
            .extend(lists.iter().filter(|it| !it.1.is_empty()).map(|(flag, list)| [*flag, list]));
        generic.extend(args.token_cache_file.iter().map(|file| ["-tokenCacheFile", file]));
        let connection = args.cluster_args.connect(&generic).await?;

        let mut report = JobReport::default();
        match args.cluster_args.run_until_interrupted(args.submit(&connection, &mut report)).await?
        {
            Ok(Ok(verdict)) => report.verdict = Some(verdict),
            Ok(Err(error)) => {
                let ReportedOutcome { verdict, error, .. } = ReportedOutcome::error(error);
                (report.verdict, report.error) = (Some(verdict), error);
                if let (Verdict::Unknown, Some(id)) = (verdict, report.id) {
                    report.note = Some(args.format_next_steps(id, "may still be running"));
                }
            }
            Err(interruption) => {
                args.handle_interruption(interruption, &connection, &mut report).await
            }
        }
        report.print(args.cluster_args.json)
    })?
}

impl Args {
    async fn define_job(&self, Connection { client, conf, .. }: &Connection) -> Result<DraftJob> {
        let (mut job, classes) = (client.job(conf.clone()), &self.classes);
        for (key, value) in [
            ("mapreduce.job.name", &self.name),
            ("mapreduce.job.queuename", &self.queue),
            ("mapreduce.job.jar", &self.jar),
            ("mapreduce.job.map.class", &classes.mapper),
            ("mapreduce.job.combine.class", &classes.combiner),
            ("mapreduce.job.reduce.class", &classes.reducer),
            ("mapreduce.job.partitioner.class", &classes.partitioner),
            ("mapreduce.job.inputformat.class", &classes.input_format),
            ("mapreduce.job.outputformat.class", &classes.output_format),
            ("mapreduce.job.output.key.class", &classes.output_key),
            ("mapreduce.job.output.value.class", &classes.output_value),
            ("mapreduce.map.output.key.class", &classes.map_output_key),
            ("mapreduce.map.output.value.class", &classes.map_output_value),
        ] {
            value.iter().for_each(|value| job.conf_mut().set(key, value));
        }
        self.reduces.into_iter().for_each(|count| job.set_reduces(count));
        // A busy queue can hold a job for many hours, and that is no reason to kill it.
        job.conf_mut().set_if_unset("mrsim.client.stall-timeout", "3650d");
        if !self.input.is_empty() {
            job.conf_mut().unset(INPUTS);
        }
        let inputs = self.input.iter().flat_map(|list| lists::split_globs(list)).map(Path::parse);
        job.add_inputs(&inputs.collect::<Result<Vec<_>>>()?)?;
        if let Some(output) = &self.output {
            job.set_output(&Path::parse(output)?)?;
        }
        check_arguments(&job).await?;
        Ok(job)
    }

    async fn submit(&self, connection: &Connection, report: &mut JobReport) -> Result<Verdict> {
        let submitted = self.define_job(connection).await?.submit().await;
        let mut job = submitted.inspect_err(|failure| report.id = failure.id)?;
        (report.id, report.status) = (Some(job.id()), Some(job.last_status().clone()));
        if self.no_wait {
            return Ok(Verdict::Submitted);
        }
        let log = ProgressLog::new(job.session(), job.conf())?;
        let has_succeeded = job.watch(&mut ProgressObserver { log, report }).await;
        report.status = Some(job.last_status().clone());
        Ok(if has_succeeded? { Verdict::Success } else { Verdict::Failure })
    }

    /// Reports what remains on the cluster, and removes the directory of a job that was never sent.
    async fn handle_interruption(
        &self,
        interruption: Interruption,
        connection: &Connection,
        report: &mut JobReport,
    ) {
        let state = report.status.as_ref().map(|status| status.state);
        let (verdict, note) = match (connection.remote.pending_submission(), state) {
            (Some(PendingSubmission { id, .. }), Some(state)) if state.is_final() => {
                let has_succeeded = state == JobState::Succeeded;
                (
                    ReportedOutcome::waited(Ok(has_succeeded)).verdict,
                    format!("{id} had ended as {state}."),
                )
            }
            (Some(PendingSubmission { id, .. }), Some(_)) => {
                (Verdict::Submitted, self.format_next_steps(id, "is still running"))
            }
            (Some(PendingSubmission { id, is_sent: true, .. }), None) => {
                report.id = Some(id);
                (
                    Verdict::Unknown,
                    self.format_next_steps(id, "may have been accepted, and be running"),
                )
            }
            (pending_submission, _) => {
                let mut note = "Nothing was submitted, and nothing is running.".to_owned();
                if let Some(PendingSubmission { dir, .. }) = pending_submission
                    && !remove_job_dir(connection, &dir).await
                {
                    note += &format!(" {dir} may be left on the cluster.");
                }
                (Verdict::Failure, note)
            }
        };
        (report.verdict, report.interruption) = (Some(verdict), Some(interruption));
        report.note = Some(format!("{interruption}. {note}"));
    }

    fn format_next_steps(&self, id: JobId, state: &str) -> String {
        let [status, kill] = ["status", "kill"]
            .map(|it| self.cluster_args.format_job_command(it, id, &self.generic));
        format!("{id} {state}.\n  To follow it: {status}\n  To kill it:   {kill}")
    }
}

/// Detects a missing input or an unusable jar before any request is sent.
async fn check_arguments(job: &DraftJob) -> Result<()> {
    let conf = job.conf();
    if conf.raw(INPUTS).is_none() {
        return Err(Error::new(class::INVALID_JOB_CONF, "The job has no input; give --input"));
    }
    let jar = conf.get("mapreduce.job.jar")?.map(|jar| Path::parse(&jar)).transpose()?;
    if let Some(jar) = jar.filter(|jar| jar.scheme().is_none_or(|scheme| scheme == "file"))
        && job.session().local_file_system(conf)?.require_status(&jar).await?.is_dir
    {
        return Err(Error::illegal_argument(format!("The jar {jar} is a directory")));
    }
    Ok(())
}

/// Returns whether `dir` was certainly removed.
async fn remove_job_dir(Connection { client, conf, .. }: &Connection, dir: &Path) -> bool {
    let session = client.session();
    let removal = async { session.file_system(dir, conf)?.delete(dir, true).await };
    matches!(session.clock.timeout(CLEANUP_TIMEOUT, removal).await, Some(Ok(_)))
}

/// Logs as Hadoop does, but keeps the counters for standard output.
struct ProgressObserver<'a> {
    log: ProgressLog,
    report: &'a mut JobReport,
}

impl Observer for ProgressObserver<'_> {
    fn started(&mut self, id: JobId) {
        self.log.started(id);
    }

    fn running(&mut self, status: &JobStatus) {
        self.log.running(status);
    }

    fn progress(&mut self, status: &JobStatus) {
        self.report.status = Some(status.clone());
        self.log.progress(status);
    }

    fn task_event(&mut self, event: &TaskEvent) {
        self.log.task_event(event);
    }

    fn wants_diagnostics(&self, event: &TaskEvent) -> bool {
        self.log.wants_diagnostics(event)
    }

    fn diagnostics(&mut self, attempt: TaskAttemptId, diagnostics: &[Text]) {
        self.log.diagnostics(attempt, diagnostics);
    }

    fn ended(&mut self, status: &JobStatus) {
        self.log.ended(status);
    }

    fn counters(&mut self, counters: &Arc<Counters>) {
        self.report.counters = Some(counters.clone());
    }
}
