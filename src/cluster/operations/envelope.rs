//! Addresses a request to a YARN or MapReduce server.

use crate::cluster::{Cluster, Identity, Operation};
use crate::fault::Reply;
use crate::hadoop::Result;
use crate::trace::{CallRecord, Effect};

/// The address of a server.
pub(crate) trait Server: Copy + Send {
    /// Fails if the server is down, or refuses every call of `caller`.
    fn check_available(self, cluster: &Cluster, caller: &Identity) -> Result<()>;
}

/// A request that the servers of type `S` handle.
pub(crate) trait Request<S>: Send {
    /// The value of a successful reply.
    type Reply: Reply + Send;

    /// The trace record of this request to `server`.
    fn to_record(&self, server: S) -> CallRecord;

    /// Performs the request on `server`, which is available.
    fn apply(self, cluster: &mut Cluster, server: S, caller: &Identity) -> Result<Self::Reply>;
}

/// A request with its server and its caller.
pub(crate) struct Envelope<'a, S, R> {
    pub(crate) server: S,
    pub(crate) caller: &'a Identity,
    pub(crate) request: R,
}

impl<S: Server, R: Request<S>> Operation for Envelope<'_, S, R> {
    type Reply = R::Reply;

    fn to_record(&self) -> CallRecord {
        self.request.to_record(self.server)
    }

    fn apply(self, cluster: &mut Cluster, _: &mut Effect) -> Result<R::Reply> {
        self.server.check_available(cluster, self.caller)?;
        self.request.apply(cluster, self.server, self.caller)
    }
}

/// Declares a struct and its [`Request`] implementation for each entry of this form:
///
/// ```text
/// Name { field: Type } -> Reply, traced as CALL, for JOB => { body }
/// ```
///
/// `for JOB` is optional. `CALL` and `JOB` can use the server and references to the fields. The
/// body can use the fields and the three names that the first line binds.
macro_rules! requests {
    (
        |$cluster:ident, $server:ident: $address:ty, $caller:ident|
        $(
            $(#[$doc:meta])*
            $name:ident $({ $($field:ident: $type:ty),* })? -> $reply:ty,
            traced as $call:expr $(, for $job:expr)? => $body:block
        )*
    ) => {$(
        $(#[$doc])*
        pub(crate) struct $name { $($(pub(crate) $field: $type),*)? }

        #[allow(unused_variables, reason = "a request uses only some of the bound names")]
        impl $crate::cluster::operations::envelope::Request<$address> for $name {
            type Reply = $reply;

            fn to_record(&self, $server: $address) -> $crate::trace::CallRecord {
                let Self { $($($field),*)? } = self;
                $crate::trace::CallRecord {
                    $(job: Some($job.into()),)?
                    ..$crate::trace::CallRecord::new($call)
                }
            }

            fn apply(
                self,
                $cluster: &mut $crate::cluster::Cluster,
                $server: $address,
                $caller: &$crate::cluster::Identity,
            ) -> $crate::hadoop::Result<$reply> {
                let Self { $($($field),*)? } = self;
                $body
            }
        }
    )*};
}
pub(super) use requests;
