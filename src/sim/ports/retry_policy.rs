//! The HDFS client's configured retries, which are off unless `dfs.client.retry.policy.enabled` is set.

use std::time::Duration;

use crate::hadoop::{Configuration, Error, Key, class};

const ENABLED: Key = Key::new("dfs.client.retry.policy.enabled");
const SPEC: Key = Key::new("dfs.client.retry.policy.spec");
const DEFAULT_SPEC: &str = "10000,6,60000,10";

/// The pairs of delay and retry count in `dfs.client.retry.policy.spec`.
pub(super) struct HdfsRetryPolicy(Vec<(Duration, usize)>);

impl HdfsRetryPolicy {
    /// `None` if the policy is disabled. As in Hadoop, an invalid spec selects the default.
    pub(super) fn new(conf: &Configuration) -> Option<Self> {
        conf.get_bool(ENABLED, false).ok().filter(|enabled| *enabled)?;
        let configured = conf.get_or(SPEC, DEFAULT_SPEC).ok().and_then(|spec| Self::parse(&spec));
        configured.or_else(|| Self::parse(DEFAULT_SPEC))
    }

    fn parse(spec: &str) -> Option<Self> {
        let parse_positive =
            |text: &str| text.trim().parse::<i32>().ok().filter(|number| *number > 0);
        let numbers = spec.split(',').map(parse_positive).collect::<Option<Vec<_>>>()?;
        let (pairs, []) = numbers.as_chunks() else { return None };
        let parse_pair =
            |&[millis, count]: &[i32; 2]| (Duration::from_millis(millis as u64), count as usize);
        Some(Self(pairs.iter().map(parse_pair).collect()))
    }

    /// The delay after `retry_count` retries, or `None` if they are exhausted. Unlike Hadoop's, it
    /// has no random jitter.
    pub(super) fn get_delay(&self, retry_count: usize) -> Option<Duration> {
        self.0.iter().flat_map(|&(delay, count)| std::iter::repeat_n(delay, count)).nth(retry_count)
    }

    /// Whether `error` is a connection failure, or a server error that permits a retry.
    pub(super) fn is_retriable(error: &Error) -> bool {
        [class::EOF, class::CONNECT, class::SOCKET_TIMEOUT, class::RETRIABLE, class::SAFE_MODE]
            .contains(&error.class())
    }
}
