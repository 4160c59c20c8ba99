//! Bugs seeded into an otherwise hardened client. A search must find and shrink each.

use std::sync::Arc;

use mrsim::client::{Client, YarnProvider};
use mrsim::explore::Search;
use mrsim::hadoop::{
    ApplicationReport, BlockHosts, Configuration, Content, CreateOptions, Error, FileStatus, JobId,
    JobState, JobStatus, Mode, Path, Result, Secret, Stream, Text, User, class,
};
use mrsim::ports::{
    Connector, FileSystem, JobService, Provider, ResourceManager, Runner, Session, Submission,
    async_trait,
};
use mrsim::scenario::Launch;
use mrsim::{ClientMode, FaultKind, Invariant, JobSpec, Scenario};

use crate::fixtures::{path, secs};

fn small_job() -> Scenario {
    let job = JobSpec::new("count").input("/in").output("/out").reduces(0);
    Scenario::yarn().file("/in", 100).job(job)
}

fn every_error() -> Search {
    Search::depth(1).faults([FaultKind::Error])
}

fn two_errors_on(calls: &[&str]) -> Search {
    Search::depth(2).faults([FaultKind::Error]).calls(calls.iter().copied())
}

/// Asserts that `search` finds a minimal schedule of exactly `faults` faults under which `scenario`
/// violates `invariant`, and that the `correct` scenario passes under it.
#[track_caller]
fn assert_search_finds(
    search: Search,
    [scenario, correct]: [Scenario; 2],
    invariant: Invariant,
    faults: usize,
) {
    assert!(scenario.run(0).unwrap().passed(), "the bug must need a fault to show");
    let found = search.run(&scenario).unwrap();
    let finding = found.findings.iter().find(|finding| finding.invariant == invariant.name());
    let finding = finding.unwrap_or_else(|| panic!("{found}"));
    assert!(finding.shrunk && finding.faults.len() == faults, "{found}");

    let replay = found.scenario_of(finding);
    let violates = |scenario: &Scenario| {
        scenario.run(replay.seed).unwrap().violated().contains(&invariant.name())
    };
    assert!(violates(&replay));
    for removed in 0..faults {
        let mut fewer = replay.clone();
        fewer.faults.remove(removed);
        assert!(!violates(&fewer), "{finding}");
    }
    let run =
        replay.faults.iter().cloned().fold(correct, Scenario::fault).run(replay.seed).unwrap();
    assert!(run.violations().is_empty(), "{}", run.summary());
}

// Launchers.

async fn run_job(launch: &Launch) -> Result<bool> {
    launch.define().await?.wait_for_completion(false).await
}

fn with_broken_launcher<F>(broken: fn(Launch) -> F) -> [Scenario; 2]
where
    F: Future<Output = Result<bool>> + Send + 'static,
{
    let correct = |launch| async move { run_job(&launch).await };
    [small_job().hardened().launch_with(broken), small_job().hardened().launch_with(correct)]
}

fn hdfs(launch: &Launch) -> Result<Arc<dyn FileSystem>> {
    launch.client().session().file_system(&Path::root(), &launch.conf())
}

#[test]
fn a_launcher_that_ignores_the_verdict() {
    let bug = with_broken_launcher(|launch| async move { run_job(&launch).await.map(|_| true) });
    assert_search_finds(Search::seeds(80), bug, Invariant::TrueVerdict, 1);
}

#[test]
fn a_launcher_that_treats_unknown_as_failure() {
    let bug = with_broken_launcher(|launch| async move { run_job(&launch).await.or(Ok(false)) });
    assert_search_finds(Search::seeds(80), bug, Invariant::TrueVerdict, 1);
}

#[test]
fn a_launcher_that_resubmits_after_an_unknown_outcome() {
    let bug = with_broken_launcher(|launch| async move {
        match run_job(&launch).await {
            Err(error) if error.is(class::OUTCOME_UNKNOWN) => {
                hdfs(&launch)?.delete(&path("/out"), true).await?;
                run_job(&launch).await
            }
            verdict => verdict,
        }
    });
    assert_search_finds(every_error(), bug, Invariant::SingleRun, 1);
}

#[test]
fn a_launcher_that_times_out_without_a_kill() {
    let bug = with_broken_launcher(|launch| async move {
        let mut job = launch.define().await?.submit().await?;
        let clock = &launch.client().session().clock;
        clock.timeout(secs(120), job.wait_for_completion(false)).await.unwrap_or(Ok(false))
    });
    assert_search_finds(
        Search::depth(1).faults([FaultKind::NodeLoss]),
        bug,
        Invariant::NoOrphan,
        1,
    );
}

#[test]
fn a_launcher_that_clears_the_staging_area_after_a_timeout() {
    let bug = with_broken_launcher(|launch| async move {
        let mut job = launch.define().await?.submit().await?;
        let clock = &launch.client().session().clock;
        if clock.timeout(secs(120), job.wait_for_completion(false)).await.is_none() {
            hdfs(&launch)?.delete(&path("/tmp/hadoop-yarn/staging/alice"), true).await?;
        }
        job.wait_for_completion(false).await
    });
    assert_search_finds(Search::seeds(80), bug, Invariant::LiveStaging, 1);
}

#[test]
fn a_launcher_that_rewords_errors() {
    let bug = with_broken_launcher(|launch| async move {
        let job = launch.define().await?.submit().await;
        job.map_err(|_| Error::io("Launch failed"))?.wait_for_completion(false).await
    });
    assert_search_finds(every_error(), bug, Invariant::CausePreserved, 1);
}

#[test]
fn a_launcher_that_retries_without_limit() {
    let bug = with_broken_launcher(|launch| async move {
        loop {
            match launch.define().await?.submit().await {
                Ok(mut job) => return job.wait_for_completion(false).await,
                Err(_) => launch.client().session().clock.sleep(secs(3 * 3600)).await,
            }
        }
    });
    assert_search_finds(every_error(), bug, Invariant::BoundedWait, 1);
}

#[test]
fn a_launcher_that_returns_early_from_writing_a_manifest() {
    let bug = with_broken_launcher(|launch| async move {
        let (fs, manifest) = (hdfs(&launch)?, path("/manifest"));
        let stream = fs.create(&manifest, CreateOptions::default()).await?;
        fs.set_permission(&manifest, Mode(0o600)).await?;
        fs.close(&stream, Content::Sparse(10)).await?;
        run_job(&launch).await
    });
    assert_search_finds(every_error(), bug, Invariant::ClosedStreams, 1);
}

#[test]
fn a_launcher_that_logs_a_password_when_the_job_fails() {
    let bug = with_broken_launcher(|launch| async move {
        let (mut job, secret) = (launch.define().await?, Secret::supplied(b"correct horse"));
        job.credentials_mut().add_secret_key("database", secret.clone());
        let succeeded = job.wait_for_completion(false).await?;
        if !succeeded {
            let password = String::from_utf8_lossy(secret.expose()).into_owned();
            mrsim::log!(launch.client().session(), Error, "my.Launcher", "Failed with {password}");
        }
        Ok(succeeded)
    });
    assert_search_finds(Search::seeds(80), bug, Invariant::PrivateStaging, 1);
}

// Providers, whose runner decorates YARN's.

#[derive(Clone, Copy, PartialEq)]
enum RunnerBug {
    None,
    ReportsFailureOnPollError,
    ReportsSuccessOnThirdPollError,
    CleansUpAfterAnyError,
}

#[async_trait]
impl Provider for RunnerBug {
    fn name(&self) -> Text {
        "seeded".into()
    }

    async fn create(
        &self,
        session: &Session,
        address: Option<Text>,
        conf: &mut Configuration,
    ) -> Result<Option<Arc<dyn Runner>>> {
        let Some(yarn) = YarnProvider.create(session, address, conf).await? else {
            return Ok(None);
        };
        let fs = session.file_system(&Path::root(), conf)?;
        Ok(Some(Arc::new(BrokenRunner { bug: *self, yarn, fs, last: Default::default() })))
    }
}

struct BrokenRunner {
    bug: RunnerBug,
    yarn: Arc<dyn Runner>,
    fs: Arc<dyn FileSystem>,
    /// The status at submission, and how many polls have failed since.
    last: std::sync::Mutex<(Option<JobStatus>, u32)>,
}

#[async_trait]
impl Runner for BrokenRunner {
    async fn system_dir(&self) -> Result<Path> {
        self.yarn.system_dir().await
    }

    async fn staging_dir(&self) -> Result<Path> {
        self.yarn.staging_dir().await
    }

    async fn new_job_id(&self) -> Result<JobId> {
        self.yarn.new_job_id().await
    }

    async fn queue_admins(&self, queue: &str) -> Result<Text> {
        self.yarn.queue_admins(queue).await
    }

    async fn submit_job(&self, submission: &Submission) -> Result<Option<JobStatus>> {
        let status = self.yarn.submit_job(submission).await;
        if status.is_err() && self.bug == RunnerBug::CleansUpAfterAnyError {
            self.fs.delete(&submission.dir, true).await?;
        }
        status.inspect(|status| self.last.lock().unwrap().0.clone_from(status))
    }

    async fn job_status(&self, id: JobId) -> Result<Option<JobStatus>> {
        let error = match self.yarn.job_status(id).await {
            Err(error) => error,
            answer => return answer,
        };
        let (last, failed_polls) = &mut *self.last.lock().unwrap();
        *failed_polls += 1;
        let state = match self.bug {
            RunnerBug::ReportsFailureOnPollError => JobState::Failed,
            RunnerBug::ReportsSuccessOnThirdPollError if *failed_polls >= 3 => JobState::Succeeded,
            _ => return Err(error),
        };
        last.clone().map(|last| Some(JobStatus { state, ..last })).ok_or(error)
    }

    async fn kill_job(&self, id: JobId) -> Result<()> {
        self.yarn.kill_job(id).await
    }
}

fn provider(bug: RunnerBug) -> [Scenario; 2] {
    [bug, RunnerBug::None].map(|bug| small_job().hardened().provider(bug))
}

#[test]
fn a_runner_that_reports_failure_on_a_poll_error() {
    assert_search_finds(
        every_error(),
        provider(RunnerBug::ReportsFailureOnPollError),
        Invariant::NoOrphan,
        1,
    );
}

#[test]
fn a_runner_that_reports_success_on_the_third_poll_error() {
    let search = Search::depth(3).faults([FaultKind::Error]).calls(["rm.report"]).one_shot();
    assert_search_finds(
        search,
        provider(RunnerBug::ReportsSuccessOnThirdPollError),
        Invariant::TrueVerdict,
        3,
    );
}

#[test]
fn a_runner_that_cleans_up_after_any_error() {
    assert_search_finds(
        every_error(),
        provider(RunnerBug::CleansUpAfterAnyError),
        Invariant::LiveStaging,
        1,
    );
}

// Decorators of the filesystem port, below a hardened client.

#[derive(Clone, Copy, PartialEq)]
enum FileBug {
    None,
    TreatsErrorsAsAbsence,
    HidesFailedDeletes,
    WidensModeAfterFailedCreate,
}

struct BrokenConnector(FileBug, Arc<dyn Connector>);

impl Connector for BrokenConnector {
    fn file_system(
        &self,
        user: &User,
        path: &Path,
        conf: &Configuration,
    ) -> Result<Arc<dyn FileSystem>> {
        Ok(Arc::new(BrokenFiles(self.0, self.1.file_system(user, path, conf)?)))
    }

    fn resource_manager(
        &self,
        user: &User,
        peer: usize,
        conf: &Configuration,
    ) -> Result<Arc<dyn ResourceManager>> {
        self.1.resource_manager(user, peer, conf)
    }

    fn application_master(
        &self,
        user: &User,
        report: &ApplicationReport,
    ) -> Result<Arc<dyn JobService>> {
        self.1.application_master(user, report)
    }

    fn history(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn JobService>> {
        self.1.history(user, conf)
    }

    fn local_runner(&self, user: &User, conf: &Configuration) -> Result<Arc<dyn Runner>> {
        self.1.local_runner(user, conf)
    }

    fn random_bytes(&self, bytes: &mut [u8]) {
        self.1.random_bytes(bytes);
    }
}

struct BrokenFiles(FileBug, Arc<dyn FileSystem>);

#[async_trait]
impl FileSystem for BrokenFiles {
    async fn status(&self, path: &Path) -> Result<Option<FileStatus>> {
        match self.1.status(path).await {
            Err(_) if self.0 == FileBug::TreatsErrorsAsAbsence => Ok(None),
            status => status,
        }
    }

    async fn delete(&self, path: &Path, recursive: bool) -> Result<bool> {
        match self.1.delete(path, recursive).await {
            Err(_) if self.0 == FileBug::HidesFailedDeletes => Ok(false),
            deleted => deleted,
        }
    }

    async fn create(&self, path: &Path, options: CreateOptions) -> Result<Stream> {
        let stream = self.1.create(path, options).await;
        if stream.is_err() && self.0 == FileBug::WidensModeAfterFailedCreate {
            self.1.set_permission(&path.parent().unwrap(), Mode(0o777)).await?;
        }
        stream
    }

    fn root(&self) -> &Path {
        self.1.root()
    }

    fn working_dir(&self) -> &Path {
        self.1.working_dir()
    }

    async fn list(&self, path: &Path, located: bool) -> Result<Vec<FileStatus>> {
        self.1.list(path, located).await
    }

    async fn block_locations(&self, path: &Path) -> Result<BlockHosts> {
        self.1.block_locations(path).await
    }

    async fn mkdirs(&self, path: &Path, mode: Mode) -> Result<()> {
        self.1.mkdirs(path, mode).await
    }

    async fn close(&self, stream: &Stream, content: Content) -> Result<()> {
        self.1.close(stream, content).await
    }

    async fn open(&self, path: &Path) -> Result<Content> {
        self.1.open(path).await
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<bool> {
        self.1.rename(from, to).await
    }

    async fn set_permission(&self, path: &Path, mode: Mode) -> Result<()> {
        self.1.set_permission(path, mode).await
    }

    async fn set_replication(&self, path: &Path, replication: u16) -> Result<bool> {
        self.1.set_replication(path, replication).await
    }
}

fn with_broken_file_system(scenario: &Scenario, bug: FileBug) -> [Scenario; 2] {
    [bug, FileBug::None].map(|bug| {
        scenario.clone().launch_with(move |launch| async move {
            let plain = launch.client().session().clone();
            let connector = Arc::new(BrokenConnector(bug, plain.connector.clone()));
            let client = Client::new(Session { mode: ClientMode::Hardened, connector, ..plain });
            client.job(launch.define().await?.conf().clone()).wait_for_completion(false).await
        })
    })
}

#[test]
fn a_filesystem_that_treats_errors_as_absence() {
    let bug = with_broken_file_system(
        &small_job().file("/out/existing", 1),
        FileBug::TreatsErrorsAsAbsence,
    );
    assert_search_finds(every_error(), bug, Invariant::OutputRejection, 1);
}

#[test]
fn a_filesystem_that_hides_failed_deletes() {
    let bug = with_broken_file_system(&small_job(), FileBug::HidesFailedDeletes);
    assert_search_finds(
        two_errors_on(&["fs.create", "fs.delete"]),
        bug,
        Invariant::StagingCleanup,
        2,
    );
}

#[test]
fn a_filesystem_that_widens_the_mode_after_a_failed_create() {
    let bug = with_broken_file_system(&small_job(), FileBug::WidensModeAfterFailedCreate);
    assert_search_finds(every_error(), bug, Invariant::PrivateStaging, 1);
}
