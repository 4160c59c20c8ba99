//! A call as a typed value.

use super::hdfs::{FileCall, TracedOperation};
use super::state::Cluster;
use crate::fault::Reply;
use crate::hadoop::Result;
use crate::trace::{CallRecord, Effect};

/// One request to a server, which a port in process, an RPC codec or a REST codec builds.
pub(crate) trait Operation: Send {
    /// The value of a successful reply.
    type Reply: Reply + Send;

    /// The trace record of the call, which fault rules are matched against.
    fn to_record(&self) -> CallRecord;

    /// Checks that the server is available, performs the request and stores its `effect`.
    fn apply(self, cluster: &mut Cluster, effect: &mut Effect) -> Result<Self::Reply>;
}

impl<O: TracedOperation> Operation for FileCall<'_, O> {
    type Reply = O::Reply;

    fn to_record(&self) -> CallRecord {
        FileCall::to_record(self)
    }

    fn apply(self, cluster: &mut Cluster, effect: &mut Effect) -> Result<O::Reply> {
        self.execute(cluster.file_servers(), effect)
    }
}
