//! Finds the active one among a filesystem's NameNodes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use reqwest::Url;

use crate::hadoop::{Result, class};
use crate::remote::connect_timeout::InitialConnectTimeout;

pub(in crate::remote) struct NameNodes {
    urls: Vec<Url>,
    current: AtomicUsize,
    connect_timeout: InitialConnectTimeout,
}

/// Selects the next NameNode when dropped, unless the current one has responded. That also covers a
/// call that is dropped by a timeout.
struct FailoverGuard<'a> {
    name_nodes: &'a NameNodes,
    index: usize,
    has_responded: bool,
}

impl Drop for FailoverGuard<'_> {
    fn drop(&mut self) {
        if !self.has_responded {
            let next = (self.index + 1) % self.name_nodes.urls.len();
            // A concurrent call may have failed over already.
            let _ = self.name_nodes.current.compare_exchange(self.index, next, Relaxed, Relaxed);
        }
    }
}

impl NameNodes {
    pub(in crate::remote) fn new(urls: Vec<Url>, connect_timeout: InitialConnectTimeout) -> Self {
        Self { urls, current: AtomicUsize::new(0), connect_timeout }
    }

    /// Tries each NameNode at most once, and fails over only if the call certainly had no effect.
    pub(super) async fn call<'a, T, F: Future<Output = Result<T>>>(
        &'a self,
        call: impl Fn(&'a Url) -> F,
    ) -> Result<T> {
        let mut failures = Vec::new();
        loop {
            let index = self.current.load(Relaxed);
            let mut guard = FailoverGuard { name_nodes: self, index, has_responded: false };
            let result = call(&self.urls[index]).await;
            guard.has_responded = result.as_ref().err().is_none_or(|error| error.is_definite());
            match result {
                Err(error) if error.is(class::STANDBY) || error.is(class::CONNECT) => {
                    failures.push(error);
                }
                result => return self.connect_timeout.record_result(result),
            }
            if failures.len() == self.urls.len() {
                // A standby may become active, so its retriable error takes precedence.
                failures.sort_by_key(|error| !error.is(class::STANDBY));
                let first = failures.remove(0);
                let error = failures.into_iter().fold(first, |all, next| all.suppressing(next));
                return self.connect_timeout.record_result(Err(error));
            }
        }
    }
}
