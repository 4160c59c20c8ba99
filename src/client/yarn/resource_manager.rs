//! The ResourceManager client, with retries, failover and polling.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use smol_str::format_smolstr;

use super::ipc::{
    Address, CONNECT_RETRIES, ConnectRetryPolicy, Reply, Server, millis, read_millis,
};
use super::retry::{Retry, RetryCounts, RmRetryPolicy};
use crate::client::hardened;
use crate::client::policy::RetryPolicy;
use crate::hadoop::{
    ApplicationId, ApplicationReport, ApplicationState, Configuration, Error, Key, Result,
    SubmissionContext, Text, Timestamp, class,
};
use crate::log;
use crate::ports::{ResourceManager, Session};
use crate::trace::{Level, LogLine};

const LOGGER: &str = "impl.YarnClientImpl";
const ADDRESS: Key = Key::new("yarn.resourcemanager.address");
const HA: Key = Key::new("yarn.resourcemanager.ha.enabled");
const HA_IDS: Key = Key::new("yarn.resourcemanager.ha.rm-ids");
const HA_CONNECT_RETRIES: Key = Key::new("yarn.client.failover-retries");
const POLL_INTERVAL: Key = Key::new("yarn.client.application-client-protocol.poll-interval-ms");
const POLL_TIMEOUT: Key = Key::new("yarn.client.application-client-protocol.poll-timeout-ms");
const SUBMIT_POLL_INTERVAL: Key = Key::new("yarn.client.app-submission.poll-interval");

struct Peer {
    /// The HA id, or `null` without HA, as Java logs it.
    id: Text,
    server: Server<dyn ResourceManager>,
    has_failed: AtomicBool,
}

pub(in crate::client) struct RmClient {
    pub(in crate::client) session: Session,
    peers: Vec<Peer>,
    current: AtomicUsize,
    has_replied: AtomicBool,
    policy: RmRetryPolicy,
    kill_interval: Duration,
    submit_interval: Duration,
    poll_timeout: Option<Duration>,
}

impl RmClient {
    pub(super) fn new(session: &Session, retry: RetryPolicy, conf: &Configuration) -> Result<Self> {
        let poll_interval = conf.get_long(POLL_INTERVAL, 200)?;
        let poll_timeout = Some(conf.get_long(POLL_TIMEOUT, -1)?).filter(|limit| *limit >= 0);
        let ha_ids = conf.get_bool(HA, false)?.then(|| conf.get_strings(HA_IDS)).transpose()?;
        let policy = RmRetryPolicy::read(session, retry, conf, ha_ids.as_ref().map(Vec::len))?;
        Ok(Self {
            session: session.clone(),
            peers: match ha_ids {
                Some(ids) => create_ha_peers(session, retry, conf, ids)?,
                None => vec![create_single_peer(session, retry, conf)?],
            },
            current: AtomicUsize::new(0),
            has_replied: AtomicBool::new(false),
            kill_interval: millis(poll_interval),
            submit_interval: read_millis(conf, SUBMIT_POLL_INTERVAL, poll_interval)?,
            poll_timeout: policy.get_poll_timeout(poll_timeout.map(millis)),
            policy,
        })
    }

    pub(super) async fn new_application(&self) -> Result<ApplicationId> {
        self.call("getNewApplication", |rm| rm.new_application()).await
    }

    pub(in crate::client) async fn report(&self, id: ApplicationId) -> Result<ApplicationReport> {
        self.call("getApplicationReport", move |rm| rm.report(id)).await
    }

    /// Submits the application, and waits until the scheduler has accepted it.
    pub(super) async fn submit(&self, context: &Arc<SubmissionContext>) -> Result<()> {
        use ApplicationState::{Failed, Killed, New, NewSaving, Submitted};
        let (session, id) = (&self.session, context.id);
        let send = || self.call("submitApplication", |rm| rm.submit(context));
        send().await?;
        let deadline = self.poll_deadline();
        let mut polls = 0_u64;
        loop {
            let report = match self.report(id).await {
                Err(error)
                    if error.is(class::APPLICATION_NOT_FOUND)
                        && self.policy.resubmits_unknown_application() =>
                {
                    log!(
                        session,
                        Info,
                        LOGGER,
                        "Re-submit application {id} with the same ApplicationSubmissionContext"
                    );
                    send().await?;
                    continue;
                }
                report => report?,
            };
            let state = report.state;
            match state {
                New | NewSaving | Submitted => {}
                Failed | Killed => {
                    let message = format!("Failed to submit {id} to YARN : {}", report.diagnostics);
                    return Err(Error::new(class::YARN, message));
                }
                _ => {
                    log!(session, Info, LOGGER, "Submitted application {id}");
                    return Ok(());
                }
            }
            self.check_deadline(deadline, id, "submitted successfully")?;
            polls += 1;
            if polls.is_multiple_of(10) {
                log!(
                    session,
                    Info,
                    LOGGER,
                    "Application submission is not finished, submitted application {id} is still \
                     in {state}"
                );
            }
            session.clock.sleep(self.submit_interval).await;
        }
    }

    /// Kills the application, and waits until it has ended.
    pub(super) async fn kill(&self, id: ApplicationId) -> Result<()> {
        let session = &self.session;
        let deadline = self.poll_deadline();
        let mut polls = 0_u64;
        while !self.call("forceKillApplication", move |rm| rm.kill(id)).await? {
            self.check_deadline(deadline, id, "killed.")?;
            polls += 1;
            if polls.is_multiple_of(10) {
                log!(session, Info, LOGGER, "Waiting for application {id} to be killed.");
            }
            session.clock.sleep(self.kill_interval).await;
        }
        log!(session, Info, LOGGER, "Killed application {id}");
        Ok(())
    }

    fn poll_deadline(&self) -> Option<Timestamp> {
        self.poll_timeout.map(|timeout| self.session.clock.now() + timeout)
    }

    fn check_deadline(
        &self,
        deadline: Option<Timestamp>,
        id: ApplicationId,
        expected_state: &str,
    ) -> Result<()> {
        if deadline.is_some_and(|deadline| self.session.clock.now() >= deadline) {
            let message =
                format!("Timed out while waiting for application {id} to be {expected_state}");
            return Err(Error::new(class::YARN, message));
        }
        Ok(())
    }

    async fn call<'a, T>(
        &'a self,
        method: &'static str,
        call: impl Fn(&'a (dyn ResourceManager + 'static)) -> Reply<'a, T>,
    ) -> Result<T> {
        let mut counts = RetryCounts::default();
        let mut failures = hardened::Failures::default();
        loop {
            let index = self.current.load(Relaxed);
            let error = match self.peers[index].server.call(&self.session, &call).await {
                Ok(reply) => {
                    self.has_replied.store(true, Relaxed);
                    return Ok(reply);
                }
                Err(error) => error,
            };
            let Some(retry) = self.policy.decide_retry(&error, counts) else {
                return Err(self.policy.select_error(&failures, error));
            };
            failures.record(error.clone());
            self.log_retry(&self.peers[index], method, error, counts, &retry);
            self.session.clock.sleep(retry.delay).await;
            counts.retries += 1;
            if retry.fails_over {
                counts.failovers += 1;
                let next = (index + 1) % self.peers.len();
                self.current.store(next, Relaxed);
                let id = self.peers[next].id.clone();
                let logger = "client.ConfiguredRMFailoverProxyProvider";
                log!(self.session, Info, logger, "Failing over to {id}");
            }
        }
    }

    fn log_retry(
        &self,
        peer: &Peer,
        method: &'static str,
        error: Error,
        counts: RetryCounts,
        retry: &Retry,
    ) {
        // Hadoop logs a standby that is found before the first reply only at debug level.
        let is_unexpected = peer.has_failed.swap(true, Relaxed) || self.has_replied.load(Relaxed);
        let level = if is_unexpected { Level::Info } else { Level::Debug };
        let (peer, delay) = (peer.id.clone(), retry.delay.as_millis());
        let action = if retry.fails_over { "Trying to failover" } else { "Retrying" };
        self.session.events.log(LogLine::lazy(level, "retry.RetryInvocationHandler", move |f| {
            write!(
                f,
                "{error}, while invoking ApplicationClientProtocolPBClientImpl.{method} over {peer}"
            )?;
            if counts.failovers > 0 {
                write!(f, " after {} failover attempts", counts.failovers)?;
            }
            match delay {
                0 => write!(f, ". {action} immediately.")?,
                _ => write!(f, ". {action} after sleeping for {delay}ms.")?,
            }
            write!(f, " Current retry count: {}.", counts.retries)
        }));
    }
}

fn create_single_peer(session: &Session, retry: RetryPolicy, conf: &Configuration) -> Result<Peer> {
    let address = Address(conf.get_trimmed(ADDRESS)?.unwrap_or(Text::new_inline("0.0.0.0:8032")));
    let logged_address = address.clone();
    let logger = "client.DefaultNoHARMFailoverProxyProvider";
    log!(session, Info, logger, "Connecting to ResourceManager at {logged_address}");
    let port = session.connector.resource_manager(&session.user, 0, conf)?;
    let server = Server {
        port,
        address,
        connect_retry: ConnectRetryPolicy::read(retry, conf, CONNECT_RETRIES, 10)?,
    };
    Ok(Peer { id: Text::new_inline("null"), server, has_failed: AtomicBool::new(false) })
}

fn create_ha_peers(
    session: &Session,
    retry: RetryPolicy,
    conf: &Configuration,
    ids: Vec<Text>,
) -> Result<Vec<Peer>> {
    if ids.is_empty() {
        let message = format!("Invalid configuration! {HA} is true, but {HA_IDS} is empty.");
        return Err(Error::new(class::YARN_RUNTIME, message));
    }
    let connect_retry = ConnectRetryPolicy::read(retry, conf, HA_CONNECT_RETRIES, 0)?;
    let peer = |(index, id): (usize, Text)| {
        let host = conf.get_trimmed(&format!("yarn.resourcemanager.hostname.{id}"))?;
        let address = (conf.get_trimmed(&format!("{ADDRESS}.{id}"))?)
            .unwrap_or_else(|| format_smolstr!("{}:8032", host.as_deref().unwrap_or("0.0.0.0")));
        let port = session.connector.resource_manager(&session.user, index, conf)?;
        let server = Server { port, address: Address(address), connect_retry };
        Ok(Peer { id, server, has_failed: AtomicBool::new(false) })
    };
    ids.into_iter().enumerate().map(peer).collect()
}
