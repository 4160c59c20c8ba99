//! A runner that has every feature, and can be given the defect that one check detects.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use mrsim::hadoop::{
    Configuration, Content, Counters, CreateOptions, Error, JobId, JobMetadata, JobState,
    JobStatus, Mode, Path, Result, Secret, TaskAttemptId, TaskCounter, TaskEvent, TaskEventStatus,
    TaskId, TaskKind, TaskReport, TaskState, Text, Timestamp, Token,
};
use mrsim::ports::{FileSystem, Provider, Runner, RunnerMetrics, Session, Submission, async_trait};
use mrsim::verify::Intent;
use parking_lot::Mutex;

pub(crate) const FRAMEWORK: &str = "model";
const NAME_KEY: &str = "mapreduce.framework.name";
/// Set by the provider, for the runner to find in each job.
const ACCEPTED_KEY: &str = "model.accepted";
const TASKS: [(TaskKind, u32); 4] =
    [(TaskKind::Map, 0), (TaskKind::Map, 1), (TaskKind::Map, 2), (TaskKind::Reduce, 0)];
/// A job is in PREP for 2 seconds, and ends after 6.
const START_SECS: u64 = 2;
const END_SECS: u64 = 6;

#[derive(Clone, Default)]
pub(crate) struct Model {
    /// The name of the check to fail.
    defect: &'static str,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    first_runner: Option<Arc<dyn Runner>>,
    runners: u32,
    issued: u32,
    jobs: BTreeMap<JobId, Job>,
    tokens: Vec<bool>,
}

#[derive(Clone)]
struct Job {
    submission: Submission,
    runner: u32,
    submitted: Timestamp,
    end: Option<(JobState, Timestamp)>,
    events: Vec<TaskEvent>,
}

impl Model {
    pub(crate) fn failing(check: &'static str) -> Self {
        Self { defect: check, ..Self::default() }
    }

    fn accepts(&self, name: Option<&str>, has_address: bool) -> bool {
        match self.defect {
            "provider/accepts-own-name" => false,
            _ if name == Some(FRAMEWORK) => true,
            "provider/declines-foreign-name" => name.is_some_and(|it| it.starts_with(FRAMEWORK)),
            // CDAP's defect.
            "provider/declines-hadoops-names" => name == Some("local"),
            // Falcon's first defect.
            "provider/declines-unset-name" => name.is_none(),
            "provider/declines-after-accepting" => self.shared.lock().runners > 0,
            "provider/address-form-declines" => has_address,
            _ => false,
        }
    }
}

#[async_trait]
impl Provider for Model {
    fn name(&self) -> Text {
        "the model".into()
    }

    async fn create(
        &self,
        session: &Session,
        address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        match self.defect {
            "provider/address-form" if address.is_some() => return Err(Error::io("no address")),
            "provider/declining-changes-nothing" => conf.set("mapreduce.job.maps", "1"),
            _ => {}
        }
        if !self.accepts(conf.raw(NAME_KEY), address.is_some()) {
            return Ok(None);
        }
        conf.set(ACCEPTED_KEY, "true");
        let mut shared = self.shared.lock();
        shared.runners += 1;
        let runner: Arc<dyn Runner> = Arc::new(ModelRunner {
            defect: self.defect,
            shared: self.shared.clone(),
            number: shared.runners,
            session: session.clone(),
            files: session.file_system(&Path::root(), conf)?,
            area: Path::parse(&conf.get_or("yarn.app.mapreduce.am.staging-dir", "")?)?,
            ids: Mutex::default(),
        });
        Ok(Some(match self.defect {
            // Falcon's second defect.
            "provider/follows-configuration" => shared.first_runner.get_or_insert(runner).clone(),
            _ => runner,
        }))
    }
}

struct ModelRunner {
    defect: &'static str,
    shared: Arc<Mutex<Shared>>,
    number: u32,
    session: Session,
    files: Arc<dyn FileSystem>,
    area: Path,
    ids: Mutex<Vec<JobId>>,
}

fn new_task_event(
    job: JobId,
    (kind, index): (TaskKind, u32),
    status: TaskEventStatus,
) -> TaskEvent {
    let attempt = TaskAttemptId { task: TaskId { job, kind, index }, number: 0 };
    TaskEvent { attempt, status, run_time_ms: 0 }
}

impl Job {
    fn path(&self, key: &str) -> Path {
        Path::parse(self.submission.conf.raw(key).unwrap()).unwrap()
    }

    fn input(&self) -> Path {
        self.path("mapreduce.input.fileinputformat.inputdir")
    }

    fn output(&self) -> Path {
        self.path("mapreduce.output.fileoutputformat.outputdir")
    }

    fn intent(&self) -> Intent {
        Intent::of(&self.submission.conf).unwrap()
    }
}

impl ModelRunner {
    /// `defective` if `check` is the one to fail, else `correct`.
    fn select_by_defect<T>(&self, check: &str, correct: T, defective: T) -> T {
        if self.defect == check { defective } else { correct }
    }

    fn own_jobs(&self) -> Vec<Job> {
        self.shared.lock().jobs.values().filter(|job| job.runner == self.number).cloned().collect()
    }

    fn job(&self, id: JobId) -> Option<Job> {
        let (own, job) = (self.own_jobs(), self.shared.lock().jobs.get(&id).cloned());
        match self.defect {
            // Tez's defect: one cached client answers for every job.
            "two-jobs/at-once" => job.and(own.last().cloned()),
            // Ignite's: one status cache serves all jobs.
            "two-jobs/in-turn" => job.and(own.first().cloned()),
            "unknown/status-beside-a-job" | "unknown/counters" | "unknown/tasks" => {
                job.or(own.first().cloned())
            }
            _ => job,
        }
    }

    fn update_job(&self, id: JobId, update_job: impl FnOnce(&mut Job)) {
        self.shared.lock().jobs.get_mut(&id).map(update_job);
    }

    async fn write(&self, path: &Path, text: String) -> Result<()> {
        let stream = self.files.create(path, CreateOptions::default()).await?;
        self.files.close(&stream, Content::Bytes(text.into())).await
    }

    async fn execute(&self, job: &Job) -> Result<()> {
        self.files.open(&job.submission.dir.child("job.split")).await?;
        let mut counts = BTreeMap::<String, u32>::new();
        for file in self.files.list(&job.input(), false).await? {
            let text = self.files.open(&file.path).await?.to_bytes()?;
            for word in str::from_utf8(&text).unwrap().split_whitespace() {
                *counts.entry(word.into()).or_default() +=
                    self.select_by_defect("output/committed", 1, 2);
            }
        }
        let text = counts.iter().map(|(word, count)| format!("{word}\t{count}\n")).collect();
        self.write(&job.output().child("part-r-00000"), text).await?;
        self.write(&job.output().child("_SUCCESS"), String::new()).await
    }

    async fn end(&self, job: &Job, state: JobState) {
        let (id, dir, now) = (job.submission.id, &job.submission.dir, self.session.clock.now());
        let events = match state {
            JobState::Succeeded => {
                (TASKS.iter().skip(self.select_by_defect("events/every-task", 0, 1)))
                    .map(|task| new_task_event(id, *task, TaskEventStatus::Succeeded))
                    .collect()
            }
            _ => {
                let status = [TaskEventStatus::TipFailed, TaskEventStatus::Succeeded];
                vec![new_task_event(
                    id,
                    TASKS[0],
                    self.select_by_defect("events/failed-attempts", status[0], status[1]),
                )]
            }
        };
        self.update_job(id, |job| (job.end, job.events) = (Some((state, now)), events));
        let _ = match (self.defect, state) {
            // Tez leaks its staging directories.
            ("cleanup/after-success", JobState::Succeeded)
            | ("cleanup/after-failure", JobState::Failed)
            | ("cleanup/after-kill", JobState::Killed) => return,
            ("output/not-committed", _) => {
                return self.write(&job.output().child("_SUCCESS"), String::new()).await.unwrap();
            }
            ("cleanup/spares-the-rest", _) => self.files.delete(&self.area, true).await,
            _ => self.files.delete(dir, true).await,
        };
    }

    /// Advances the job to the current time, and returns it.
    async fn advance(&self, id: JobId) -> Option<Job> {
        let job = self.job(id)?;
        let age = (self.session.clock.now() - job.submitted).as_secs();
        let has_failed = |job: &Job| matches!(job.end, Some((JobState::Failed, _)));
        let succeeds = match job.intent() {
            _ if job.end.is_some() || age < END_SECS => None,
            Intent::Wait => self.select_by_defect("state/runs", None, Some(true)),
            Intent::Fail => Some(self.defect == "state/fails"),
            Intent::Succeed => match (self.execute(&job).await, self.defect) {
                (_, "state/succeeds") => Some(false),
                (_, "faults/next-job-runs") if self.own_jobs().iter().any(has_failed) => {
                    Some(false)
                }
                (Err(_), "faults/splits-gone" | "faults/job-directory-gone") => None,
                (Err(_), "faults/input-gone" | "faults/output-blocked" | "faults/seeded") => {
                    Some(true)
                }
                (result, _) => Some(result.is_ok()),
            },
        };
        if let Some(succeeds) = succeeds {
            self.end(&job, if succeeds { JobState::Succeeded } else { JobState::Failed }).await;
        }
        self.job(id)
    }

    fn status(&self, job: &Job) -> JobStatus {
        let now = self.session.clock.now();
        let age = (now - job.submitted).as_secs();
        let state = match (job.end, self.defect) {
            (Some((_, at)), "state/final-stays-final") if (now - at).as_secs() > 9 => {
                JobState::Failed
            }
            (Some(_), "state/from-another-runner") if job.runner != self.number => {
                JobState::Succeeded
            }
            (Some((state, _)), _) => state,
            (None, "state/order") if age == 4 => JobState::Prep,
            (None, _) if age < START_SECS => JobState::Prep,
            (None, _) => JobState::Running,
        };
        let progress = match (state, self.defect) {
            (JobState::Succeeded, "progress/complete-on-success") => 0.9,
            (JobState::Succeeded, _) => self.select_by_defect("progress/in-range", 1.0, 100.0),
            _ => {
                age.min(END_SECS) as f32
                    / self.select_by_defect("progress/incomplete-while-waiting", 10.0, 6.0)
            }
        };
        let conf = &job.submission.conf;
        let about = JobMetadata {
            name: self
                .select_by_defect(
                    "submit/describes-job",
                    conf.raw("mapreduce.job.name").unwrap(),
                    "job",
                )
                .into(),
            user: self.session.user.name.clone(),
            queue: "default".into(),
            tracking_url: self
                .select_by_defect("submit/tracking-url", "http://model.sim/", "see the log")
                .into(),
        };
        let is_misnamed = self.defect == "state/names-its-job" && state.is_final()
            || self.defect == "submit/known-at-once" && state == JobState::Prep;
        let id = if is_misnamed { JobId::new("other", 1) } else { job.submission.id };
        let explains = state == JobState::Failed || self.defect == "state/failure-info";
        JobStatus {
            map_progress: progress,
            reduce_progress: progress,
            failure_info: if explains { "a task failed" } else { "NA" }.into(),
            start_time: self.select_by_defect(
                "state/times",
                job.submitted,
                now + Duration::from_secs(1),
            ),
            finish_time: job.end.map_or(Timestamp(0), |(_, at)| at),
            ..JobStatus::new(id, state, Arc::new(about))
        }
    }

    /// The attempt of a task that runs now.
    fn running(job: &Job, task: TaskId) -> TaskAttemptId {
        let number = job.events.iter().filter(|event| event.attempt.task == task).count() as u32;
        TaskAttemptId { task, number }
    }
}

#[async_trait]
impl Runner for ModelRunner {
    async fn system_dir(&self) -> Result<Path> {
        Path::parse(self.select_by_defect("staging/one-filesystem", "/", "file:/"))
    }

    async fn staging_dir(&self) -> Result<Path> {
        Ok(self.area.child(".staging"))
    }

    async fn new_job_id(&self) -> Result<JobId> {
        let ended = self.own_jobs().into_iter().find(|job| job.end.is_some());
        let (mut shared, mut ids) = (self.shared.lock(), self.ids.lock());
        shared.issued += 1;
        let id = match (self.defect, ended) {
            ("ids/unique", _) => JobId::new("model", shared.issued % 10),
            ("ids/unique-across-runners", _) => JobId::new("model", ids.len() as u32),
            ("ids/not-reused", Some(job)) => job.submission.id,
            ("ids/well-formed", _) => JobId::new("my_runner", shared.issued),
            _ => JobId::new("model", shared.issued),
        };
        ids.push(id);
        Ok(id)
    }

    async fn queue_admins(&self, _: &str) -> Result<Text> {
        self.select_by_defect(
            "staging/client-can-stage",
            Ok("*".into()),
            Err(Error::io("no queues")),
        )
    }

    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        assert_eq!(submission.conf.raw(ACCEPTED_KEY), Some("true"));
        let (submission, submitted) = (submission.clone(), self.session.clock.now());
        let job = Job { submission, runner: self.number, submitted, end: None, events: Vec::new() };
        self.shared.lock().jobs.insert(job.submission.id, job.clone());
        let (mut status, dir) = (self.status(&job), &job.submission.dir);
        match self.defect {
            "submit/answers-status" => return Ok(None),
            "submit/returns-early" => status.state = JobState::Succeeded,
            "staging/stays-private" => self.files.set_permission(dir, Mode(0o777)).await?,
            "cleanup/not-before-the-end" => drop(self.files.delete(dir, true).await?),
            _ => {}
        }
        Ok(Some(status))
    }

    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        match (self.advance(id).await, self.defect) {
            (Some(job), _) => Ok(Some(self.status(&job))),
            // Ignite's defect.
            (None, "unknown/status") => Err(Error::io("Job not found")),
            (None, "unknown/status-before-submit") if self.ids.lock().contains(&id) => {
                Ok(Some(JobStatus::new(id, JobState::Prep, Arc::default())))
            }
            (None, _) => Ok(None),
        }
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        let targets = match self.defect {
            "two-jobs/kill-one" | "unknown/kill" => self.own_jobs(),
            _ => vec![self.job(id).ok_or_else(|| Error::io("no such job"))?],
        };
        for job in targets {
            match (self.status(&job).state, self.defect) {
                (_, "kill/running-job") => {}
                (JobState::Killed, "kill/twice") => return Err(Error::io("killed already")),
                (JobState::Prep, "kill/at-once") => self.end(&job, JobState::Failed).await,
                (state, defect) if state.is_final() && defect != "kill/ended-job" => {}
                _ => self.end(&job, JobState::Killed).await,
            }
        }
        Ok(())
    }

    async fn task_events(&self, id: JobId, from: u32, max: u32) -> Result<Vec<TaskEvent>> {
        let events = self.job(id).map(|job| job.events).unwrap_or_default();
        if self.defect == "events/past-the-end" && from as usize > events.len() {
            return Err(Error::new("java.lang.IndexOutOfBoundsException", ""));
        }
        let from = self.select_by_defect("events/paging", from as usize, 0);
        Ok(events.into_iter().skip(from).take(max as usize).collect())
    }

    async fn task_diagnostics(&self, _: TaskAttemptId) -> Result<Vec<Text>> {
        Ok(vec![self.select_by_defect("tasks/diagnostics", "it threw", "").into()])
    }

    async fn task_reports(&self, id: JobId, kind: TaskKind) -> Result<Vec<TaskReport>> {
        let Some(job) = self.job(id) else { return Ok(Vec::new()) };
        let is_done = job.end.is_some() || self.defect == "tasks/reports-while-running";
        let report = |&(kind, index): &(TaskKind, u32)| {
            let id = TaskId { job: id, kind, index };
            TaskReport {
                id,
                state: if is_done { TaskState::Complete } else { TaskState::Running },
                progress: 0.0,
                start_time: job.submitted,
                finish_time: Timestamp(0),
                running: (!is_done).then(|| Self::running(&job, id)),
                successful: None,
                diagnostics: Vec::new(),
            }
        };
        let selected = TASKS.iter().filter(|task| task.0 == kind || self.defect == "tasks/reports");
        Ok(selected.map(report).collect())
    }

    async fn counters(&self, id: JobId) -> Result<Option<Arc<Counters>>> {
        let Some(job) = self.job(id) else { return Ok(None) };
        let lines = match self.defect {
            "counters/in-any-state" if job.end.is_none() => return Err(Error::io("not yet")),
            "counters/stay-final" => self.session.clock.now().0.cast_signed(),
            _ => self.select_by_defect("counters/input-records", 6, 12),
        };
        let mut counters = Counters::default();
        counters.add_task(TaskCounter::MapInputRecords, lines);
        Ok(Some(Arc::new(counters)))
    }

    async fn kill_task(&self, attempt: TaskAttemptId, fail: bool) -> Result<bool> {
        let fails = fail && self.defect != "tasks/fail";
        let status = if fails { TaskEventStatus::Failed } else { TaskEventStatus::Killed };
        if self.defect != "tasks/kill" {
            let event = TaskEvent { attempt, status, run_time_ms: 0 };
            self.update_job(attempt.task.job, |job| job.events.push(event));
        }
        Ok(true)
    }

    async fn set_priority(&self, id: JobId, _: i32) -> Result<()> {
        if self.defect == "jobs/priority" { self.kill_job(id).await } else { Ok(()) }
    }

    async fn all_jobs(&self) -> Result<Option<Vec<JobStatus>>> {
        let statuses = self.own_jobs().into_iter().map(|job| self.status(&job));
        Ok(Some(
            statuses.flat_map(|it| vec![it; self.select_by_defect("jobs/list", 1, 2)]).collect(),
        ))
    }

    async fn queues(&self) -> Result<Option<Vec<Text>>> {
        Ok(Some(vec![self.select_by_defect("queues/list", "root.default", "other").into()]))
    }

    async fn queue(&self, name: &str) -> Result<Option<Text>> {
        let exists = name == "root.default" && self.defect != "queues/look-up";
        Ok((exists || self.defect == "queues/unknown").then(|| name.into()))
    }

    async fn metrics(&self) -> Result<Option<RunnerMetrics>> {
        let count = self.own_jobs().len() as i32;
        Ok(Some(RunnerMetrics {
            trackers: self.select_by_defect("metrics/trackers", 1, 0),
            submissions: self.select_by_defect("metrics/follow-jobs", count, 100 - count),
            ..RunnerMetrics::default()
        }))
    }

    async fn delegation_token(&self, _: &str) -> Result<Option<Token>> {
        let tokens = &mut self.shared.lock().tokens;
        let identifier = vec![self.select_by_defect("tokens/issue", tokens.len() as u8, 0)].into();
        tokens.push(true);
        let password = Secret::supplied(b"open sesame");
        Ok(Some(Token { kind: "MODEL".into(), service: Text::default(), identifier, password }))
    }

    async fn renew_token(&self, token: &Token) -> Result<Timestamp> {
        let now = self.session.clock.now().0;
        match self.shared.lock().tokens[usize::from(token.identifier[0])] {
            true => {
                Ok(Timestamp(self.select_by_defect("tokens/renew", now + 1000, u64::MAX - now)))
            }
            false => Err(Error::io("the token is cancelled")),
        }
    }

    async fn cancel_token(&self, token: &Token) -> Result<()> {
        self.shared.lock().tokens[usize::from(token.identifier[0])] =
            self.defect == "tokens/cancel";
        Ok(())
    }
}
