//! Routes a job query to the job's master, the history server or the ResourceManager's report.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::ipc::{Address, CONNECT_RETRIES, ConnectRetryPolicy, Reply, Server};
use super::resource_manager::RmClient;
use crate::client::errors::{get_application_id, wrap_yarn_exception};
use crate::client::policy::RetryPolicy;
use crate::hadoop::{
    ApplicationReport, ApplicationState, Configuration, Error, JobId, JobMetadata, JobState,
    JobStatus, Key, Map, Result, Text, class,
};
use crate::log;
use crate::ports::{JobService, Session};

const LOGGER: &str = "mapred.ClientServiceDelegate";
const HISTORY_ADDRESS: Key = Key::new("mapreduce.jobhistory.address");
const MAX_RETRIES: Key = Key::new("yarn.app.mapreduce.client.max-retries");
const MASTER_CONNECT_RETRIES: Key = Key::new("yarn.app.mapreduce.client-am.ipc.max-retries");
const MASTER_DISABLED: Key = Key::new("mapreduce.job.am-access-disabled");
const RETRY_DELAY: Duration = Duration::from_millis(100);
const MASTER_POLL_INTERVAL: Duration = Duration::from_secs(2);

/// A master or the history server.
pub(in crate::client) struct JobServer {
    pub(in crate::client) server: Server<dyn JobService>,
    /// `None` for the history server.
    pub(in crate::client) master_attempt: Option<u32>,
}

/// The source of information about a job.
#[derive(Clone)]
pub(in crate::client) enum Route {
    JobServer(Arc<JobServer>),
    /// No server has the job, so only this status from the ResourceManager's report is known.
    Report(JobStatus),
}

/// The state that is cached for a job between calls.
#[derive(Default)]
struct CachedJobRoute {
    route: Option<Route>,
    /// From the ResourceManager, for a master that gives no tracking URL.
    about: Option<Arc<JobMetadata>>,
}

pub(in crate::client) struct Router {
    pub(in crate::client) rm: RmClient,
    /// `None` if no address is configured.
    pub(in crate::client) history: Option<Arc<JobServer>>,
    jobs: parking_lot::Mutex<Map<JobId, CachedJobRoute>>,
    max_tries: i32,
    master_connect_retry: ConnectRetryPolicy,
    is_master_disabled: bool,
    has_logged_unreachable_master: AtomicBool,
}

impl Router {
    pub(super) fn new(session: &Session, retry: RetryPolicy, conf: &Configuration) -> Result<Self> {
        let rm = RmClient::new(session, retry, conf)?;
        let history = |address| -> Result<_> {
            let port = session.connector.history(&session.user, conf)?;
            let connect_retry = ConnectRetryPolicy::read(retry, conf, CONNECT_RETRIES, 10)?;
            let server = Server { port, address: Address(address), connect_retry };
            Ok(Arc::new(JobServer { server, master_attempt: None }))
        };
        let address = conf.get(HISTORY_ADDRESS)?.filter(|address| !address.is_empty());
        Ok(Self {
            rm,
            history: address.map(history).transpose()?,
            jobs: parking_lot::Mutex::default(),
            max_tries: conf.get_int(MAX_RETRIES, 3)?,
            master_connect_retry: ConnectRetryPolicy::read(retry, conf, MASTER_CONNECT_RETRIES, 3)?,
            is_master_disabled: conf.get_bool(MASTER_DISABLED, false)?,
            has_logged_unreachable_master: AtomicBool::new(false),
        })
    }

    pub(in crate::client) fn session(&self) -> &Session {
        &self.rm.session
    }

    /// Sets an empty tracking URL to the one in the ResourceManager's report on job `id`.
    pub(super) fn fill_tracking_url(&self, id: JobId, status: &mut JobStatus) {
        if status.about.tracking_url.is_empty()
            && let Some(about) = self.jobs.lock().get(&id).and_then(|job| job.about.as_ref())
        {
            Arc::make_mut(&mut status.about).tracking_url = about.tracking_url.clone();
        }
    }

    /// Sends `request` to the job's server, with Hadoop's retries. If there is no server,
    /// `fallback` builds the reply from the ResourceManager's report.
    pub(super) async fn query<T>(
        &self,
        id: JobId,
        request: impl for<'a> Fn(&'a (dyn JobService + 'static)) -> Reply<'a, T>,
        fallback: fn(JobStatus) -> T,
    ) -> Result<T> {
        let session = self.session();
        let mut attempts_left = self.max_tries;
        loop {
            let route = match self.get_cached_route(id) {
                Some(route) => Ok(route),
                None => Box::pin(self.look_up_route(id)).await,
            };
            let error = match route {
                Ok(Route::Report(status)) => return Ok(fallback(status)),
                Ok(Route::JobServer(job_server)) => {
                    match job_server.server.call(session, &request).await {
                        Ok(reply) => return Ok(reply),
                        Err(error) => {
                            log!(
                                session,
                                Debug,
                                LOGGER,
                                "Failed to contact AM/History for job {id} retrying.."
                            );
                            self.set_cached_route(id, None);
                            if error.is(class::AUTHORIZATION) {
                                return Err(Error::wrapping(class::IO, error));
                            }
                            // A master's failure does not count as an attempt, so an unresponsive
                            // master blocks the client indefinitely.
                            attempts_left -= i32::from(job_server.master_attempt.is_none());
                            Error::wrapping(class::IO, error)
                        }
                    }
                }
                Err(error) => {
                    log!(
                        session,
                        Debug,
                        LOGGER,
                        "Failed to contact AM/History for job {id}  Will retry.."
                    );
                    attempts_left = attempts_left.saturating_sub(1);
                    Error::io(error.message())
                }
            };
            session.clock.sleep(RETRY_DELAY).await;
            if attempts_left <= 0 {
                return Err(error);
            }
        }
    }

    pub(in crate::client) fn get_cached_route(&self, id: JobId) -> Option<Route> {
        self.jobs.lock().get(&id)?.route.clone()
    }

    pub(in crate::client) fn set_cached_route(&self, id: JobId, route: Option<Route>) {
        self.jobs.lock().entry(id).or_default().route = route;
    }

    /// Looks up the job's route at the ResourceManager.
    pub(in crate::client) async fn look_up_route(&self, id: JobId) -> Result<Route> {
        let (session, application) = (self.session(), get_application_id(id)?);
        let mut report = match self.rm.report(application).await {
            Err(error) if error.is(class::APPLICATION_NOT_FOUND) => {
                log!(
                    session,
                    Info,
                    LOGGER,
                    "Could not get Job info from RM for job {id}. Redirecting to job history \
                     server."
                );
                return Ok(self.route_to_history_or(|| unknown_status(id, JobState::Prep)));
            }
            report => report.map_err(wrap_yarn_exception)?,
        };
        while report.state == ApplicationState::Running {
            if let Some(route) = self.route_to_master(&report)? {
                return Ok(route);
            }
            log!(session, Debug, LOGGER, "AM not assigned to Job. Waiting to get the AM ...");
            session.clock.sleep(MASTER_POLL_INTERVAL).await;
            report = self.rm.report(application).await.map_err(wrap_yarn_exception)?;
        }
        let state = match report.state {
            ApplicationState::Failed => JobState::Failed,
            ApplicationState::Killed => JobState::Killed,
            ApplicationState::Finished => {
                self.log_redirect(&report);
                // Without a history server, Hadoop reports every finished job as succeeded.
                let route =
                    self.route_to_history_or(|| report_to_status(&report, JobState::Succeeded));
                return Ok(self.cache_route(&report, route));
            }
            _ => JobState::Prep,
        };
        Ok(Route::Report(report_to_status(&report, state)))
    }

    pub(in crate::client) fn log_redirect(&self, report: &ApplicationReport) {
        let status = report.final_status;
        log!(
            self.session(),
            Info,
            LOGGER,
            "Application state is completed. FinalApplicationStatus={status}. Redirecting to job \
             history server"
        );
    }

    /// The route to a running application; `None` until its master has a host.
    pub(in crate::client) fn route_to_master(
        &self,
        report: &ApplicationReport,
    ) -> Result<Option<Route>> {
        let (session, id) = (self.session(), JobId::from(report.id));
        let Some(host) = report.master_host.clone().filter(|host| !host.is_empty()) else {
            return Ok(None);
        };
        let should_log = || !self.has_logged_unreachable_master.swap(true, Relaxed);
        Ok(Some(if host == "N/A" {
            if should_log() {
                log!(
                    session,
                    Info,
                    LOGGER,
                    "Job {id} is running, but the host is unknown. Verify user has VIEW_JOB access."
                );
            }
            Route::Report(report_to_status(report, JobState::Running))
        } else if self.is_master_disabled {
            if should_log() {
                log!(
                    session,
                    Info,
                    LOGGER,
                    "Network ACL closed to AM for job {id}. Not going to try to reach the AM."
                );
            }
            Route::Report(unknown_status(id, JobState::Running))
        } else {
            let port = session.connector.application_master(&session.user, report)?;
            let server =
                Server { port, address: Address(host), connect_retry: self.master_connect_retry };
            let job_server = JobServer { server, master_attempt: Some(report.attempt) };
            self.cache_route(report, Route::JobServer(Arc::new(job_server)))
        }))
    }

    pub(in crate::client) fn cache_route(&self, report: &ApplicationReport, route: Route) -> Route {
        let cached =
            CachedJobRoute { route: Some(route.clone()), about: Some(report.about.clone()) };
        self.jobs.lock().insert(report.id.into(), cached);
        route
    }

    fn route_to_history_or(&self, status: impl FnOnce() -> JobStatus) -> Route {
        self.history.clone().map(Route::JobServer).unwrap_or_else(|| {
            log!(self.session(), Warn, LOGGER, "Job History Server is not configured.");
            Route::Report(status())
        })
    }
}

/// Converts the ResourceManager's `report` to a job status with the given `state`.
pub(in crate::client) fn report_to_status(
    report: &ApplicationReport,
    state: JobState,
) -> JobStatus {
    let has_ended = report.state.is_final();
    JobStatus {
        failure_info: if has_ended { report.diagnostics.clone() } else { Text::default() },
        start_time: report.start_time,
        finish_time: report.finish_time,
        ..JobStatus::new(report.id.into(), state, report.about.clone())
    }
}

fn unknown_status(id: JobId, state: JobState) -> JobStatus {
    let [name, user, queue, tracking_url] = ["N/A"; 4].map(Text::new_inline);
    JobStatus::new(id, state, Arc::new(JobMetadata { name, user, queue, tracking_url }))
}
