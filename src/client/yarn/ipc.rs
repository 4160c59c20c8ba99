//! One call to one server, with the reconnecting that Hadoop's IPC layer does.

use std::fmt;
use std::net::Ipv4Addr;
use std::pin::Pin;
use std::time::Duration;

use crate::client::policy::RetryPolicy;
use crate::hadoop::{Configuration, Error, Key, Result, Text, class};
use crate::log;
use crate::ports::Session;

pub(super) const CONNECT_RETRIES: Key = Key::new("ipc.client.connect.max.retries");
const CONNECT_INTERVAL: Key = Key::new("ipc.client.connect.retry.interval");

/// The future that a port's method returns.
pub(in crate::client) type Reply<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

/// A duration in milliseconds; a negative one is zero.
pub(super) fn read_millis(conf: &Configuration, key: Key, default: i64) -> Result<Duration> {
    conf.get_long(key, default).map(millis)
}

pub(super) fn millis(count: i64) -> Duration {
    Duration::from_millis(count.max(0).cast_unsigned())
}

/// A server's address, formatted as in Java but without a DNS lookup.
#[derive(Clone)]
pub(super) struct Address(pub(super) Text);

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.0.rsplit_once(':').map_or(&*self.0, |(host, _)| host);
        let slash = if host.parse::<Ipv4Addr>().is_ok() { "/" } else { "" };
        write!(f, "{slash}{}", self.0)
    }
}

/// The retries of a refused connection.
#[derive(Clone, Copy)]
pub(super) struct ConnectRetryPolicy {
    policy: RetryPolicy,
    retries: i32,
    interval: Duration,
}

impl ConnectRetryPolicy {
    pub(super) fn read(
        policy: RetryPolicy,
        conf: &Configuration,
        retries: Key,
        default: i32,
    ) -> Result<Self> {
        let interval = read_millis(conf, CONNECT_INTERVAL, 1000)?;
        Ok(Self { policy, retries: conf.get_int(retries, default)?, interval })
    }
}

/// A port with its address and connection retries.
pub(in crate::client) struct Server<P: ?Sized> {
    pub(super) port: std::sync::Arc<P>,
    pub(super) address: Address,
    pub(super) connect_retry: ConnectRetryPolicy,
}

impl<P: ?Sized> Server<P> {
    /// Makes the call. Under `RetryPolicy::Decorators` it connects once, with a timeout.
    pub(in crate::client) async fn call<'a, T>(
        &'a self,
        session: &Session,
        call: impl Fn(&'a P) -> Reply<'a, T>,
    ) -> Result<T> {
        if let policy @ RetryPolicy::Decorators = self.connect_retry.policy {
            let timed = policy.call_once(&*session.clock, &self.address.0, call(&self.port));
            return Box::pin(timed).await;
        }
        let connect_error = match call(&self.port).await {
            Err(error) if error.is(class::CONNECT) => error,
            result => return result,
        };
        // Boxed to keep this future small, since it is allocated on every poll.
        Box::pin(self.retry_connect(session, call, connect_error)).await
    }

    async fn retry_connect<'a, T>(
        &'a self,
        session: &Session,
        call: impl Fn(&'a P) -> Reply<'a, T>,
        mut connect_error: Error,
    ) -> Result<T> {
        let ConnectRetryPolicy { retries, interval, .. } = self.connect_retry;
        for tried in 0..retries {
            session.clock.sleep(interval).await;
            let (address, sleep) = (self.address.clone(), interval.as_millis());
            log!(
                session,
                Info,
                "ipc.Client",
                "Retrying connect to server: {address}. Already tried {tried} time(s); retry \
                 policy is RetryUpToMaximumCountWithFixedSleep(maxRetries={retries}, \
                 sleepTime={sleep} MILLISECONDS)"
            );
            connect_error = match call(&self.port).await {
                Err(error) if error.is(class::CONNECT) => error,
                result => return result,
            };
        }
        Err(connect_error)
    }
}
