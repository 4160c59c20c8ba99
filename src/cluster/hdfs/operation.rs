//! The traits of filesystem operations, and the macro that declares them.

use rand_xoshiro::Xoshiro256PlusPlus;

use super::datanodes::DataNodes;
use super::namespace::Namespace;
use crate::cluster::security::{Caller, TokenManager};
use crate::fault::Reply;
use crate::hadoop::{Path, Result, Timestamp};
use crate::trace::{Call, Effect};

/// The state that an authenticated operation may use.
pub(crate) struct OperationContext<'a> {
    /// HDFS, or the client's local disk.
    pub(super) namespace: &'a mut Namespace,
    pub(super) datanodes: &'a mut DataNodes,
    pub(super) tokens: &'a mut TokenManager,
    pub(super) issues_tokens: bool,
    pub(super) caller: &'a Caller,
    /// Whether `caller` authenticated with a delegation token.
    pub(super) has_token: bool,
    /// The time on the machine that holds `namespace`.
    pub(super) now: Timestamp,
    pub(super) rng: &'a mut Xoshiro256PlusPlus,
    pub(super) effect: &'a mut Effect,
}

impl OperationContext<'_> {
    /// Records `effect` in the trace if `result` is a success.
    pub(super) fn record_effect<T>(&mut self, effect: Effect, result: Result<T>) -> Result<T> {
        result.inspect(|_| *self.effect = effect)
    }
}

/// A request to the NameNode, a DataNode or the local disk.
pub(crate) trait FileOperation: Copy + Send + Sync {
    type Reply: Clone + Send + Sync + 'static;

    /// Whether the operation is not idempotent, so that a resent RPC must get the first reply.
    const AT_MOST_ONCE: bool = false;

    fn execute(self, context: &mut OperationContext<'_>) -> Result<Self::Reply>;
}

/// An operation that appears in the trace, and that fault rules can match.
pub(crate) trait TracedOperation: FileOperation<Reply: Reply> {
    const CALL: Call;

    fn get_path(&self) -> Option<&Path> {
        None
    }
}

/// Declares one struct for each operation, and implements [`FileOperation`] with its body, in
/// which `$context` and the fields are in scope.
///
/// `#[call(CALL, FIELD)]` also implements [`TracedOperation`]; `FIELD` holds the traced path.
macro_rules! operations {
    ($context:ident; $(
        $(#[doc = $doc:literal])*
        $(#[call($call:ident $(, $path:ident)?)])?
        $(#[at_most_once = $at_most_once:literal])?
        $name:ident$(<$lifetime:lifetime>)? { $($field:ident: $type:ty),* $(,)? } -> $reply:ty
        $body:block
    )*) => {$(
        $(#[doc = $doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name$(<$lifetime>)? {
            $(pub(crate) $field: $type,)*
        }

        impl$(<$lifetime>)? $crate::cluster::hdfs::operation::FileOperation for $name$(<$lifetime>)? {
            type Reply = $reply;
            $(const AT_MOST_ONCE: bool = $at_most_once;)?

            #[allow(unused_variables, reason = "some operations use a field only for the trace")]
            fn execute(
                self,
                $context: &mut $crate::cluster::hdfs::operation::OperationContext<'_>,
            ) -> $crate::hadoop::Result<$reply> {
                let Self { $($field),* } = self;
                $body
            }
        }

        $(impl $crate::cluster::hdfs::operation::TracedOperation for $name<'_> {
            const CALL: $crate::trace::Call = $crate::trace::Call::$call;

            $(fn get_path(&self) -> Option<&$crate::hadoop::Path> {
                Some(self.$path)
            })?
        })?
    )*};
}
pub(super) use operations;
