//! The steps of a submission, in the order of Hadoop's `JobSubmitter`.

use std::sync::Arc;

use super::TaskBudget;
use super::submitter::{MAPS, Submitter, UPLOAD_LOGGER};
use crate::client::credentials::CredentialCollector;
use crate::client::policy::Policies;
use crate::hadoop::{
    Configuration, Content, Credentials, Error, JobId, JobStatus, Key, Path, ReservationId, Result,
    Text,
};
use crate::log;
use crate::ports::{Runner, Session, Submission};

const SUBMIT_HOST_NAME: Key = Key::new("mapreduce.job.submithostname");
const SUBMIT_HOST_ADDRESS: Key = Key::new("mapreduce.job.submithostaddress");
const USER_NAME: Key = Key::new("mapreduce.job.user.name");
const HTTP_FILTERS: Key = Key::new("hadoop.http.filter.initializers");
const JOB_DIR: Key = Key::new("mapreduce.job.dir");
const ENCRYPTED_SPILL: Key = Key::new("mapreduce.job.encrypted-intermediate-data");
const MAX_ATTEMPTS: Key = Key::new("mapreduce.am.max-attempts");
const USED_OPTIONS_PARSER: Key = Key::new("mapreduce.client.genericoptionsparser.used");
const REPLICATION: Key = Key::new("mapreduce.client.submit.file.replication");
const MAX_MAPS: Key = Key::new("mapreduce.job.max.map");
const QUEUE: Key = Key::new("mapreduce.job.queuename");
const RESERVATION: Key = Key::new("mapreduce.job.reservation.id");

const MASTER_FILTER: &str = "org.apache.hadoop.yarn.server.webproxy.amfilter.AmFilterInitializer";
const LOGGER: &str = "mapreduce.JobSubmitter";

/// A job that is being submitted.
#[derive(Clone, Debug, Default)]
pub(in crate::client) struct Draft {
    pub(in crate::client) conf: Configuration,
    pub(in crate::client) credentials: Credentials,
    pub(in crate::client) reservation: Option<ReservationId>,
    /// Set as soon as the runner has issued it, even if the submission then fails.
    pub(in crate::client) id: Option<JobId>,
}

/// Stages `draft` and submits it. After a failure the job directory is cleaned up.
pub(in crate::client) async fn submit(
    session: &Session,
    policies: Policies,
    runner: &dyn Runner,
    budget: Option<&TaskBudget>,
    draft: &mut Draft,
) -> Result<JobStatus> {
    let fs = session.file_system(&runner.system_dir().await?, &draft.conf)?;
    let mut job = Submitter {
        session,
        policies,
        runner,
        budget,
        fs: &*fs,
        conf: &mut draft.conf,
        collector: CredentialCollector::new(session, &mut draft.credentials),
        reservation: draft.reservation,
        created_directory: false,
    };
    job.check_output().await?;
    job.cache_framework().await?;
    let staging_area = job.prepare_staging_area().await?;
    job.record_client();
    let id = runner.new_job_id().await?;
    draft.id = Some(id);
    let dir = &staging_area.child(&id.to_text());
    match job.stage_and_start(id, dir).await {
        Ok(status) => Ok(status),
        Err(error) => Err(job.clean_up(dir, error).await),
    }
}

/// The directory of job `id`, if `conf` is the configuration that it was submitted with.
pub(in crate::client) fn get_job_directory(conf: &Configuration, id: JobId) -> Option<Path> {
    Path::parse(conf.raw(JOB_DIR)?).ok().filter(|directory| directory.name() == id.to_text())
}

impl Submitter<'_> {
    /// The steps whose failure leads to a clean-up.
    async fn stage_and_start(&mut self, id: JobId, dir: &Path) -> Result<JobStatus> {
        self.record_job(dir);
        self.gather_credentials().await?;
        self.limit_attempts_for_encrypted_spill()?;
        let replication = self.conf.get_int(REPLICATION, 10)? as u16;
        self.warn_of_unparsed_options()?;
        let dir_without_scheme = self.create_job_directory(dir).await?;
        self.upload_resources(&dir_without_scheme, replication).await?;
        self.resolve_working_dir()?;
        let maps = self.write_splits(dir, replication).await?;
        self.record_and_limit_maps(maps)?;
        self.record_queue_admins().await?;
        self.collector.record_in_conf(self.conf)?;
        self.record_reservation();
        let conf = self.write_conf(dir).await?;
        self.start(id, dir, conf).await
    }

    /// Cleans up after `error` ended the submission, and returns the error to report to the caller.
    async fn clean_up(&self, dir: &Path, error: Error) -> Error {
        self.session.events.attempt_failed(&error);
        if !self.policies.cleanup.should_delete(self.created_directory, &error) {
            return error;
        }
        let logged_dir = dir.clone();
        log!(self.session, Info, LOGGER, "Cleaning up the staging area {logged_dir}");
        self.policies.cleanup.delete_after(self.fs, dir, error).await
    }

    fn record_client(&mut self) {
        self.conf.set(SUBMIT_HOST_NAME, self.session.host_name.clone());
        self.conf.set(SUBMIT_HOST_ADDRESS, self.session.host_address.clone());
    }

    fn record_job(&mut self, dir: &Path) {
        self.conf.set(USER_NAME, self.session.user.name.clone());
        self.conf.set(HTTP_FILTERS, Text::new_static(MASTER_FILTER));
        self.conf.set(JOB_DIR, dir);
    }

    async fn gather_credentials(&mut self) -> Result<()> {
        self.collector.ensure_delegation_token(self.fs, self.conf).await?;
        self.collector.add_configured(self.conf).await?;
        self.collector.add_shuffle_secret(self.conf)
    }

    /// The spill key is lost with the master, so a second attempt could not read the spills.
    fn limit_attempts_for_encrypted_spill(&mut self) -> Result<()> {
        if self.conf.get_bool(ENCRYPTED_SPILL, false)? {
            self.conf.set_long(MAX_ATTEMPTS, 1);
            log!(
                self.session,
                Warn,
                LOGGER,
                "Max job attempts set to 1 since encrypted intermediatedata spill is enabled"
            );
        }
        Ok(())
    }

    fn warn_of_unparsed_options(&self) -> Result<()> {
        if !self.conf.get_bool(USED_OPTIONS_PARSER, false)? {
            log!(
                self.session,
                Warn,
                UPLOAD_LOGGER,
                "Hadoop command-line option parsing not performed. Implement the Tool interface \
                 and execute your application with ToolRunner to remedy this."
            );
        }
        Ok(())
    }

    fn record_and_limit_maps(&mut self, maps: usize) -> Result<()> {
        self.conf.set_long(MAPS, maps as i64);
        log!(self.session, Info, LOGGER, "number of splits:{maps}");
        match usize::try_from(self.conf.get_int(MAX_MAPS, -1)?) {
            Ok(limit) if maps > limit => Err(Error::illegal_argument(format!(
                "The number of map tasks {maps} exceeded limit {limit}"
            ))),
            _ => Ok(()),
        }
    }

    async fn record_queue_admins(&mut self) -> Result<()> {
        let queue = self.conf.get_or(QUEUE, "default")?;
        let admins = self.runner.queue_admins(&queue).await?;
        self.conf.set(&["mapred.queue.", &queue, ".acl-administer-jobs"].concat(), admins);
        Ok(())
    }

    fn record_reservation(&mut self) {
        if let Some(reservation) = self.reservation {
            self.conf.set(RESERVATION, reservation.to_string());
        }
    }

    async fn write_conf(&mut self, dir: &Path) -> Result<Arc<Configuration>> {
        let conf = Arc::new(self.conf.clone());
        let content = || Ok(Content::Conf(conf.clone()));
        self.write_job_file(&dir.child("job.xml"), None, content).await?;
        Ok(conf)
    }

    async fn start(&self, id: JobId, dir: &Path, conf: Arc<Configuration>) -> Result<JobStatus> {
        log!(self.session, Info, LOGGER, "Submitting tokens for job: {id}");
        self.collector.log_tokens();
        let credentials = self.collector.credentials.clone();
        let submission = Submission { id, dir: dir.clone(), conf, credentials };
        self.runner.submit_job(&submission).await?.ok_or_else(|| Error::io("Could not launch job"))
    }
}
