//! The DataTransfer requests that read a block or compute its checksum.

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite};

use super::connection::{Connection, Disconnect, find_block_path};
use super::framing::{Packet, read_message, write_message, write_packet};
use crate::cluster::hdfs::operations::{self as ops, BlockData};
use crate::cluster::hdfs::{Checksum, ChecksumAlgorithm};
use crate::hadoop::Error;
use crate::protocol::hdfs::transfer::{
    BlockChecksum, ChecksumResponse, ChecksumSpec, PacketHeader, ReadBlock, ReadInfo, Response,
};
use crate::serve::hdfs::convert::decode_block_id;

/// Values of `BlockChecksumTypeProto`.
const MD5_OF_CRCS: i32 = 1;
const COMPOSITE_CRC: i32 = 2;

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<'_, S> {
    pub(super) async fn read_block(&mut self) -> Result<(), Disconnect> {
        let request: ReadBlock = read_message(&mut self.stream).await?;
        let block = decode_block_id(&request.header.base.block);
        let path = &find_block_path(&self.session, block)?;
        let length = Some(request.length).filter(|length| length.cast_signed() >= 0);
        let operation = ops::ReadBlock { path, block, offset: request.offset, length };
        let BlockData { mut checksum, offset, chunks, .. } =
            self.session.dispatch(operation).await?;
        if request.send_checksums == Some(false) {
            checksum.algorithm = ChecksumAlgorithm::Null;
        }

        let Checksum { algorithm, chunk_size } = checksum;
        let spec = ChecksumSpec { algorithm: algorithm as i32, chunk_size };
        let read = Some(ReadInfo { checksum: spec, offset });
        write_message(&mut self.stream, &Response { read, ..Response::default() }).await?;
        let mut offset = offset.cast_signed();
        let packets = checksum.split_into_packets(chunks).chain([Bytes::new()]);
        for (sequence_number, data) in (0..).zip(packets) {
            let length = data.len() as i32;
            let header = PacketHeader { offset, sequence_number, is_last: length == 0, length };
            let checksums = checksum.compute_chunk_checksums(&data).into();
            write_packet(&mut self.stream, Packet { header, checksums, data }).await?;
            offset = offset.wrapping_add(length.into());
        }
        // A client that reuses the connection first sends the result of its checksum verification.
        read_message::<()>(&mut self.stream).await?;
        Ok(())
    }

    /// Computes the checksum of as many bytes as the request's block length.
    pub(super) async fn checksum_block(&mut self) -> Result<(), Disconnect> {
        let BlockChecksum { base, options } = read_message(&mut self.stream).await?;
        let block = decode_block_id(&base.block);
        let path = &find_block_path(&self.session, block)?;
        let operation = ops::ReadBlockPrefix { path, block, length: base.block.length };
        let BlockData { checksum, block_length, chunks, .. } =
            self.session.dispatch(operation).await?;
        let options = options.unwrap_or_default();
        let digest = match options.checksum_type {
            MD5_OF_CRCS => checksum.compute_md5(chunks).await.to_vec(),
            COMPOSITE_CRC => checksum.compute_composite_crc(chunks).await.to_vec(),
            other => Err(Error::io(format!("Unrecognized BlockChecksumType: {other}")))?,
        };
        let Checksum { algorithm, chunk_size } = checksum;
        let chunk_count = match algorithm {
            ChecksumAlgorithm::Null => 0,
            _ => block_length.div_ceil(chunk_size.into()),
        };
        let algorithm = algorithm as i32;
        let checksum =
            Some(ChecksumResponse { chunk_size, chunk_count, digest, algorithm, options });
        Ok(write_message(&mut self.stream, &Response { checksum, ..Response::default() }).await?)
    }
}
