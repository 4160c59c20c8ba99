//! Shortens the clients' intervals where their sleeps are real. Retry counts stay as they are.

use std::time::Duration;

use crate::fault::Fault;
use crate::hadoop::{Configuration, Result, millis};
use crate::trace::FaultKind;

/// In milliseconds. No count depends on these, and the scenario may override them.
const SHORT_INTERVALS: &[(&str, i64)] = &[
    ("mapreduce.client.completion.pollinterval", 10),
    ("mapreduce.client.progressmonitor.pollinterval", 10),
    ("yarn.app.mapreduce.am.hard-kill-timeout-ms", 50),
    ("yarn.app.mapreduce.client.job.retry-interval", 10),
    ("yarn.client.application-client-protocol.poll-interval-ms", 10),
    ("ipc.client.connect.retry.interval", 1),
    ("ipc.client.connect.timeout", 1000),
    ("ipc.ping.interval", 1000),
    ("dfs.client.block.write.locateFollowingBlock.initial.delay.ms", 10),
    ("dfs.client.failover.sleep.base.millis", 10),
    ("dfs.client.failover.sleep.max.millis", 20),
    ("dfs.client.retry.window.base", 10),
];

/// The longest pause between two attempts to reach a ResourceManager.
const MAX_RETRY_INTERVAL_MS: i64 = 20;

/// The intervals and timeouts that apply unless the scenario sets them.
pub(super) fn list_defaults(faults: &[Fault]) -> impl Iterator<Item = (&'static str, i64)> {
    let timeout_ms = millis(compute_call_timeout(faults)).cast_signed();
    let timeouts = ["ipc.client.rpc-timeout.ms", "dfs.client.socket-timeout"];
    SHORT_INTERVALS.iter().copied().chain(timeouts.map(|key| (key, timeout_ms)))
}

/// The clients' RPC timeout: short, so that a `hang` costs little, but longer than every `delay`
/// that would not time out with Hadoop's default.
fn compute_call_timeout(faults: &[Fault]) -> Duration {
    const HADOOP_DEFAULT: Duration = Duration::from_secs(120);
    let delays = faults.iter().filter(|fault| fault.kind == FaultKind::Delay);
    let durations = delays.map(|fault| fault.lasts.unwrap_or(Fault::DEFAULT_DELAY).0);
    Duration::from_secs(2)
        + durations.filter(|duration| *duration <= HADOOP_DEFAULT).max().unwrap_or_default()
}

/// The settings from which `RMProxy` derives its counts, scaled together: it retries
/// `max-wait / retry-interval` times, and fails over `max-wait / failover-sleep-base` times.
pub(super) fn scale_rm_retries(conf: &Configuration) -> Result<Vec<(&'static str, i64)>> {
    const MAX_WAIT: &str = "yarn.resourcemanager.connect.max-wait.ms";
    const INTERVAL: &str = "yarn.resourcemanager.connect.retry-interval.ms";
    const FAILOVER_COUNT: &str = "yarn.client.failover-max-attempts";
    const FAILOVER_BASE: &str = "yarn.client.failover-sleep-base-ms";
    const FAILOVER_MAX: &str = "yarn.client.failover-sleep-max-ms";
    let (max_wait, interval) =
        (conf.get_long(MAX_WAIT, 900_000)?, conf.get_long(INTERVAL, 30_000)?);
    let base = conf.get_long(FAILOVER_BASE, interval)?;
    let shorten = |interval_ms: i64| interval_ms.min(MAX_RETRY_INTERVAL_MS);
    let mut settings = vec![
        (INTERVAL, shorten(interval)),
        (FAILOVER_BASE, shorten(base)),
        (FAILOVER_MAX, shorten(conf.get_long(FAILOVER_MAX, interval)?)),
    ];
    // A `max-wait` of -1 means forever. Hadoop refuses the other values that are left alone.
    if max_wait >= 0 && interval > 0 {
        settings.push((MAX_WAIT, max_wait / interval * shorten(interval)));
    }
    if max_wait >= 0 && base > 0 && conf.get_int(FAILOVER_COUNT, -1)? == -1 {
        let count = if max_wait < interval { 0 } else { max_wait / base };
        settings.push((FAILOVER_COUNT, count.min(i32::MAX.into())));
    }
    Ok(settings)
}
