//! The DataTransfer requests that write a block. The first DataNode of a pipeline acknowledges
//! packets for all of them.

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::connection::{Connection, Disconnect, find_block_path};
use super::framing::{Packet, read_message, read_packet, write_message};
use crate::cluster::hdfs::namespace::BlockId;
use crate::cluster::hdfs::{Checksum, operations as ops};
use crate::protocol::hdfs::transfer::{Ack, Response, TransferBlock, WriteBlock, status};
use crate::serve::hdfs::convert::decode_block_id;
use crate::serve::hdfs::session::Session;

/// The `BlockConstructionStage` that starts a new block.
const PIPELINE_SETUP_CREATE: i32 = 6;

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<'_, S> {
    pub(super) async fn write_block(&mut self) -> Result<(), Disconnect> {
        let request: WriteBlock = read_message(&mut self.stream).await?;
        let block = decode_block_id(&request.header.base.block);
        let checksum = Checksum::decode(request.checksum.algorithm, request.checksum.chunk_size)?;
        let new_checksum = (request.stage == PIPELINE_SETUP_CREATE).then_some(checksum);
        let path = &find_block_path(&self.session, block)?;
        self.session.dispatch(ops::WriteBlock { path, block, new_checksum }).await?;
        let response = Response { first_bad_link: Some(String::new()), ..Response::default() };
        write_message(&mut self.stream, &response).await?;

        loop {
            let packet = read_packet(&mut self.stream).await;
            let packet = packet.map_err(|_| Disconnect::WithoutResponse)?;
            let (is_last, sequence_number) = (packet.header.is_last, packet.header.sequence_number);
            let packet_status = store_packet(&self.session, block, checksum, packet).await;
            let mut statuses = vec![status::SUCCESS; request.downstream.len() + 1];
            statuses[0] = packet_status;
            let flags = statuses.clone();
            let ack = Ack { sequence_number, statuses, downstream_time_ns: 0, flags };
            write_message(&mut self.stream, &ack).await?;
            if packet_status != status::SUCCESS {
                // Closing with unread packets would reset the connection and lose the last `Ack`.
                self.stream.shutdown().await?;
                tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await?;
                return Err(Disconnect::WithoutResponse);
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// Copies nothing, because all DataNodes share one block store.
    pub(super) async fn transfer_block(&mut self) -> Result<(), Disconnect> {
        let request: TransferBlock = read_message(&mut self.stream).await?;
        find_block_path(&self.session, decode_block_id(&request.header.base.block))?;
        Ok(write_message(&mut self.stream, &Response::default()).await?)
    }
}

/// Verifies and stores `packet`, and returns its status. A heartbeat is an empty packet.
async fn store_packet(
    session: &Session<'_>,
    block: BlockId,
    checksum: Checksum,
    Packet { header, checksums, data }: Packet,
) -> i32 {
    if checksum.compute_chunk_checksums(&data) != checksums {
        return status::ERROR_CHECKSUM;
    }
    let memory_limit = session.backend.memory_limit();
    let operation = ops::WritePacket { block, offset: header.offset, data: &data, memory_limit };
    let Err(error) = &session.execute_untraced(operation) else { return status::SUCCESS };
    if let Ok(path) = &find_block_path(session, block) {
        // Trace the error, so that a report can show why the stream is never closed.
        let _ = session.dispatch(ops::ReportError { path, error }).await;
    }
    status::ERROR
}
