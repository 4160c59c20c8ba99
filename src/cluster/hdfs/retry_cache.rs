//! The NameNode's retry cache, which gives a resent call the reply of its first execution.

use std::any::Any;
use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::hadoop::{Map, Result};

const MAX_ENTRIES: usize = 16_384;

/// Identifies a call. A resent call has the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CallId {
    Rpc { client_hash: u64, number: i32 },
    InProcess(u64),
}

impl CallId {
    /// The id in an IPC request header. `None` if the header has no `client_id`.
    pub(crate) fn from_rpc(client_id: &[u8], number: i32) -> Option<Self> {
        let client_hash = foldhash::quality::FixedState::default().hash_one(client_id);
        (!client_id.is_empty()).then_some(Self::Rpc { client_hash, number })
    }

    /// A unique id. Ids are only compared, so the process-wide counter cannot affect a run.
    pub(crate) fn generate() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self::InProcess(NEXT_ID.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct RetryCache {
    replies: Map<CallId, Arc<dyn Any + Send + Sync>>,
    insertion_order: VecDeque<CallId>,
}

impl RetryCache {
    pub(super) fn contains(&self, call_id: CallId) -> bool {
        self.replies.contains_key(&call_id)
    }

    /// Returns the reply stored for `call_id`, or calls `execute` and stores a successful reply.
    pub(super) fn get_or_execute<T: Any + Clone + Send + Sync>(
        &mut self,
        call_id: Option<CallId>,
        execute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(call_id) = call_id else { return execute() };
        if let Some(reply) = self.replies.get(&call_id).and_then(|it| it.downcast_ref::<T>()) {
            return Ok(reply.clone());
        }
        let reply = execute()?;
        self.insert(call_id, Arc::new(reply.clone()));
        Ok(reply)
    }

    fn insert(&mut self, call_id: CallId, reply: Arc<dyn Any + Send + Sync>) {
        if self.replies.insert(call_id, reply).is_none() {
            self.insertion_order.push_back(call_id);
        }
        if let Some(oldest) =
            self.insertion_order.pop_front_if(|_| self.replies.len() > MAX_ENTRIES)
        {
            self.replies.remove(&oldest);
        }
    }
}
