//! The RPC methods that open a file for writing, allocate its blocks and close it.

use super::protocol::{Protocol, Reply};
use crate::cluster::hdfs::operations::{self as ops, PlacedBlock};
use crate::hadoop::{Error, NewFile, Result, Text, class};
use crate::protocol::hdfs::common::Datanode;
use crate::protocol::hdfs::namenode as proto;
use crate::serve::RequestError;
use crate::serve::hdfs::convert::{decode_block_id, decode_mode};
use crate::serve::hdfs::session::parse_path;
use crate::serve::hdfs::unsupported::check_erasure_coding;

/// Bits of `CreateFlagProto`.
const OVERWRITE: u32 = 0x02;
const NEW_BLOCK: u32 = 0x20;

/// The UUID of a simulated DataNode is its host name.
fn decode_hosts(nodes: &[Datanode]) -> Vec<Text> {
    nodes.iter().map(|node| node.id.uuid.as_str().into()).collect()
}

impl Protocol<'_> {
    pub(super) async fn create(&self, request: proto::Create) -> Reply<proto::StatusResponse> {
        check_erasure_coding(request.erasure_coding_policy.as_deref().unwrap_or_default())?;
        if request.storage_policy.is_some_and(|policy| !policy.is_empty()) {
            return Err(Error::not_simulated("storage policies").into());
        }
        let file = NewFile {
            mode: decode_mode(&request.permission),
            overwrite: request.flags & OVERWRITE != 0,
            replication: request.replication as u16,
            block_size: request.block_size,
            create_parent: request.create_parent,
        };
        let (path, writer) =
            (&parse_path(&request.path)?, self.0.with_client_name(&request.client));
        Ok(self.encode_status(Some(writer.dispatch(ops::Create { path, file }).await?)))
    }

    pub(super) async fn append(&self, request: proto::Append) -> Reply<proto::AppendResponse> {
        let (path, writer) =
            (&parse_path(&request.path)?, self.0.with_client_name(&request.client));
        let new_block = request.flags & NEW_BLOCK != 0;
        let appended = writer.dispatch(ops::Append { path, new_block }).await?;
        Ok(proto::AppendResponse {
            last_block: appended.last_block.map(|block| self.encode_block(block).block),
            status: self.0.get_datanodes().encode_status(&appended.inode, ""),
        })
    }

    fn encode_block(&self, PlacedBlock { block, hosts }: PlacedBlock) -> proto::BlockResponse {
        proto::BlockResponse { block: self.0.get_datanodes().encode_block(block, &hosts) }
    }

    pub(super) async fn add_block(&self, request: proto::AddBlock) -> Reply<proto::BlockResponse> {
        let operation = ops::AddBlock {
            path: &parse_path(&request.path)?,
            file_id: request.file_id,
            previous: request.previous.as_ref().map(decode_block_id),
            excluded: &decode_hosts(&request.excluded),
        };
        Ok(self.encode_block(self.0.with_client_name(&request.client).dispatch(operation).await?))
    }

    pub(super) async fn abandon_block(&self, request: proto::AbandonBlock) -> Reply<()> {
        let (path, block) = (&parse_path(&request.path)?, decode_block_id(&request.block));
        let operation = ops::AbandonBlock { path, file_id: request.file_id, block };
        Ok(self.0.with_client_name(&request.client).execute_untraced(operation)?)
    }

    pub(super) async fn add_datanodes(
        &self,
        request: proto::GetAdditionalDatanode,
    ) -> Reply<proto::BlockResponse> {
        let operation = ops::AddDatanodes {
            block: decode_block_id(&request.block),
            existing: &decode_hosts(&request.existing),
            excluded: &decode_hosts(&request.excluded),
            count: request.count as usize,
        };
        Ok(self.encode_block(self.0.with_client_name(&request.client).execute_untraced(operation)?))
    }

    pub(super) async fn update_block(
        &self,
        request: proto::UpdateBlockForPipeline,
    ) -> Reply<proto::BlockResponse> {
        let operation = ops::UpdatePipeline { block: decode_block_id(&request.block) };
        Ok(self.encode_block(self.0.with_client_name(&request.client).execute_untraced(operation)?))
    }

    pub(super) async fn update_pipeline(&self, request: proto::UpdatePipeline) -> Reply<()> {
        let operation = ops::UpdatePipeline { block: decode_block_id(&request.block) };
        Ok(self.0.with_client_name(&request.client).execute_untraced(operation).map(drop)?)
    }

    pub(super) async fn fsync(&self, request: proto::Fsync) -> Reply<()> {
        let operation = ops::Fsync {
            path: &parse_path(&request.path)?,
            file_id: request.file_id,
            last_block_length: request.last_block_length.and_then(|length| length.try_into().ok()),
        };
        Ok(self.0.with_client_name(&request.client).dispatch(operation).await?)
    }

    pub(super) async fn complete(&self, request: proto::Complete) -> Reply<proto::Flag> {
        let operation = ops::Complete {
            path: &parse_path(&request.path)?,
            file_id: request.file_id,
            last_block: request.last_block.as_ref().map(decode_block_id),
        };
        match self.0.with_client_name(&request.client).dispatch(operation).await {
            // `complete` encodes this error as the reply `false`.
            Err(RequestError::Thrown(error)) if error.is(class::NOT_REPLICATED_YET) => {
                Ok(proto::Flag { value: false })
            }
            result => Ok(result.map(|()| proto::Flag { value: true })?),
        }
    }

    pub(super) async fn truncate(&self, request: proto::Truncate) -> Reply<proto::Flag> {
        let (path, writer) =
            (&parse_path(&request.path)?, self.0.with_client_name(&request.client));
        let message = || format!("Cannot truncate to a negative file size: {}.", request.size);
        let size = request.size.try_into().map_err(|_| Error::illegal_argument(message()))?;
        Ok(proto::Flag { value: writer.dispatch(ops::Truncate { path, size }).await? })
    }

    pub(super) async fn concat(&self, request: proto::Concat) -> Reply<()> {
        let sources = request.sources.iter().map(|source| parse_path(source));
        let sources = &sources.collect::<Result<Vec<_>>>()?;
        Ok(self.0.dispatch(ops::Concat { target: &parse_path(&request.target)?, sources }).await?)
    }

    pub(super) async fn renew_lease(&self, request: proto::Name) -> Reply<()> {
        Ok(self.0.with_client_name(&request.name).execute_untraced(ops::RenewLease {})?)
    }

    pub(super) async fn recover_lease(&self, request: proto::PathAndName) -> Reply<proto::Flag> {
        let (path, writer) = (&parse_path(&request.path)?, self.0.with_client_name(&request.name));
        Ok(proto::Flag { value: writer.dispatch(ops::RecoverLease { path }).await? })
    }

    pub(super) async fn get_visible_length(
        &self,
        request: proto::GetReplicaVisibleLength,
    ) -> Reply<proto::Number> {
        let block = decode_block_id(&request.block);
        Ok(proto::Number {
            value: self.0.inspect(|namespace| namespace.get_visible_length(block))?,
        })
    }
}
