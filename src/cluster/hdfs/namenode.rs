//! The NameNode: its namespace, clock, delegation tokens, retry cache and lease monitor.
//!
//! Every `now` parameter is cluster time, to which the NameNode adds its own clock offset.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::datanodes::DataNodes;
use super::namespace::Namespace;
use super::operation::OperationContext;
use super::retry_cache::{CallId, RetryCache};
use crate::cluster::security::{Identity, Issuer, TokenLifetime, TokenManager};
use crate::hadoop::{Result, Text, Timestamp};
use crate::trace::Effect;

/// How often the lease monitor looks for leases past their hard limit.
const LEASE_CHECK_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub(crate) struct NameNode {
    namespace: Namespace,
    datanodes: DataNodes,
    tokens: TokenManager,
    issues_tokens: bool,
    retry_cache: RetryCache,
    clock_offset_ms: i64,
    next_lease_check: Timestamp,
    anonymous_writer_count: u64,
}

impl NameNode {
    pub(crate) fn new(
        namespace: Namespace,
        datanode_hosts: Arc<[Text]>,
        token_lifetime: TokenLifetime,
        issues_tokens: bool,
        clock_offset_ms: i64,
    ) -> Self {
        Self {
            namespace,
            datanodes: DataNodes::new(datanode_hosts),
            tokens: TokenManager::new(Issuer::NameNode, token_lifetime),
            issues_tokens,
            retry_cache: RetryCache::default(),
            clock_offset_ms,
            next_lease_check: Timestamp::START,
            anonymous_writer_count: 0,
        }
    }

    pub(crate) fn namespace(&self) -> &Namespace {
        &self.namespace
    }

    /// The namespace, for changes that bypass authentication and the trace.
    pub(crate) fn namespace_mut(&mut self) -> &mut Namespace {
        &mut self.namespace
    }

    /// Authenticates `identity` for one operation on HDFS. If `local_disk` is given, the operation
    /// uses it instead, with no authentication and no clock offset.
    pub(super) fn open_context<'a>(
        &'a mut self,
        identity: &'a Identity,
        local_disk: Option<&'a mut Namespace>,
        mut now: Timestamp,
        rng: &'a mut Xoshiro256PlusPlus,
        effect: &'a mut Effect,
    ) -> Result<(OperationContext<'a>, &'a mut RetryCache)> {
        if local_disk.is_none() {
            now = self.to_local_time(now);
            identity.authorize()?;
            identity.token.as_ref().map_or(Ok(()), |token| self.tokens.verify(token, now))?;
        }
        let context = OperationContext {
            namespace: local_disk.unwrap_or(&mut self.namespace),
            datanodes: &mut self.datanodes,
            tokens: &mut self.tokens,
            issues_tokens: self.issues_tokens,
            caller: &identity.caller,
            has_token: identity.token.is_some(),
            now,
            rng,
            effect,
        };
        Ok((context, &mut self.retry_cache))
    }

    /// Whether the call with `call_id` succeeded, even if its reply was lost.
    pub(crate) fn has_executed(&self, call_id: CallId) -> bool {
        self.retry_cache.contains(call_id)
    }

    /// Returns a lease holder id that no client name maps to and no earlier call returned.
    pub(crate) fn allocate_lease_holder(&mut self) -> u64 {
        self.anonymous_writer_count += 1;
        u64::MAX - self.anonymous_writer_count
    }

    pub(crate) fn set_safe_mode(&mut self, enabled: bool) {
        self.namespace.set_safe_mode(enabled);
    }

    pub(crate) fn shift_clock(&mut self, offset_ms: i64) {
        self.clock_offset_ms = self.clock_offset_ms.saturating_add(offset_ms);
    }

    fn to_local_time(&self, now: Timestamp) -> Timestamp {
        Timestamp(now.0.saturating_add_signed(self.clock_offset_ms))
    }

    /// Cancels every delegation token, and returns how many were valid.
    pub(crate) fn cancel_all_tokens(&mut self) -> usize {
        self.tokens.cancel_all()
    }

    /// See [`TokenManager::hold`].
    pub(crate) fn hold_token(&mut self, identifier: &Bytes, now: Timestamp) -> Result<bool> {
        self.tokens.hold(identifier, self.to_local_time(now))
    }

    /// See [`TokenManager::release`].
    pub(crate) fn release_token(&mut self, identifier: &Bytes, cancel: bool, now: Timestamp) {
        self.tokens.release(identifier, cancel, self.to_local_time(now));
    }

    pub(crate) fn is_lease_check_due(&self, now: Timestamp) -> bool {
        now >= self.next_lease_check
    }

    /// Renews the lease of each holder that `is_running`, and closes the files of expired leases
    /// with their expiry as the modification time. The caller therefore needs no timer.
    pub(crate) fn check_leases(&mut self, now: Timestamp, is_running: impl Fn(u64) -> bool) {
        self.next_lease_check = now + LEASE_CHECK_INTERVAL;
        let now = self.to_local_time(now);
        self.namespace.renew_leases_of(is_running, now);
        while let Some(expiry) =
            self.namespace.get_next_lease_expiry().filter(|expiry| *expiry <= now)
        {
            self.namespace.expire_leases(expiry);
        }
    }

    /// Closes the files of expired leases, without renewing any lease.
    pub(crate) fn expire_leases(&mut self, now: Timestamp) {
        self.namespace.expire_leases(self.to_local_time(now));
    }

    /// Extends every lease by `duration`, for virtual time that external clients did not observe.
    pub(crate) fn postpone_leases(&mut self, duration: Duration) {
        self.namespace.postpone_leases(duration);
    }
}
