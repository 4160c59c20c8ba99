//! Computes the checksums of chunks, blocks and files.

use bytes::{Bytes, BytesMut};
use md5::{Digest, Md5};

use crate::cluster::hdfs::namespace::Chunks;
use crate::cluster::hdfs::operations::BlockData;
use crate::cluster::hdfs::{Checksum, ChecksumAlgorithm};
use crate::hadoop::{Error, Result};

/// The data size of a packet, before it is rounded up to whole chunks.
pub(super) const PACKET_SIZE: usize = 1 << 16;
/// The largest packet that Hadoop accepts.
pub(super) const MAX_PACKET_SIZE: usize = 16 << 20;

impl Checksum {
    pub(super) fn decode(algorithm: i32, chunk_size: u32) -> Result<Self> {
        match ChecksumAlgorithm::from_repr(algorithm) {
            Some(algorithm) if (1..MAX_PACKET_SIZE / 2).contains(&(chunk_size as usize)) => {
                Ok(Self { algorithm, chunk_size })
            }
            _ => Err(Error::io(format!(
                "Could not create DataChecksum of type {algorithm} with bytesPerChecksum \
                 {chunk_size}"
            ))),
        }
    }

    /// Extends the checksum `crc` with `data`.
    fn update_crc(self, crc: u32, data: &[u8]) -> u32 {
        match self.algorithm {
            ChecksumAlgorithm::Null => 0,
            ChecksumAlgorithm::Crc32c => crc32c::crc32c_append(crc, data),
            ChecksumAlgorithm::Crc32 => {
                let mut hasher = crc32fast::Hasher::new_with_initial(crc);
                hasher.update(data);
                hasher.finalize()
            }
        }
    }

    /// The checksums of the chunks of `data`, in the format of a packet.
    pub(super) fn compute_chunk_checksums(self, data: &[u8]) -> Vec<u8> {
        if self.algorithm == ChecksumAlgorithm::Null {
            return Vec::new();
        }
        let chunks = data.chunks(self.chunk_size as usize);
        chunks.flat_map(|chunk| self.update_crc(0, chunk).to_be_bytes()).collect()
    }

    /// Splits `data` into packets of whole chunks.
    pub(super) fn split_into_packets(self, mut data: Chunks) -> impl Iterator<Item = Bytes> {
        let size = PACKET_SIZE.next_multiple_of(self.chunk_size as usize);
        let mut buffered = Bytes::new();
        std::iter::from_fn(move || {
            let mut packet = BytesMut::new();
            while packet.len() + buffered.len() < size {
                packet.extend_from_slice(&std::mem::take(&mut buffered));
                let Some(next) = data.next() else { break };
                buffered = next;
            }
            let tail = buffered.split_to(buffered.len().min(size - packet.len()));
            if packet.is_empty() {
                return Some(tail).filter(|tail| !tail.is_empty());
            }
            packet.extend_from_slice(&tail);
            Some(packet.freeze())
        })
    }

    /// The MD5 of the checksums of the chunks of `block`.
    pub(super) async fn compute_md5(self, block: Chunks) -> [u8; 16] {
        let mut md5 = Md5::new();
        for packet in self.split_into_packets(block) {
            md5.update(self.compute_chunk_checksums(&packet));
            tokio::task::consume_budget().await;
        }
        md5.finalize().into()
    }

    /// The CRC of all of `block`, which equals the composition of its chunks' CRCs.
    pub(super) async fn compute_composite_crc(self, block: Chunks) -> [u8; 4] {
        let mut crc = 0;
        for packet in self.split_into_packets(block) {
            crc = self.update_crc(crc, &packet);
            tokio::task::consume_budget().await;
        }
        crc.to_be_bytes()
    }
}

/// Computes the MD5 of the MD5s of the checksums of `blocks`. Returns the algorithm's name, such
/// as `MD5-of-0MD5-of-512CRC32C`, and the serialized checksum.
pub(crate) async fn compute_file_checksum(blocks: Vec<BlockData>) -> (String, Vec<u8>) {
    let (Checksum { algorithm, chunk_size }, chunks_per_block) = match &blocks[..] {
        [] => (Checksum { algorithm: ChecksumAlgorithm::Crc32, chunk_size: 0 }, 0),
        [only] => (only.checksum, 0),
        [first, ..] => {
            (first.checksum, first.block_length.div_ceil(first.checksum.chunk_size.into()))
        }
    };
    let mut digests = Vec::new();
    for block in blocks {
        digests.extend(block.checksum.compute_md5(block.chunks).await);
    }
    // Hadoop digests its whole buffer, whose size starts at 32 bytes and doubles.
    digests.resize(digests.len().next_power_of_two().max(32), 0);
    let md5 = Md5::digest(digests);
    let bytes = [&chunk_size.to_be_bytes()[..], &chunks_per_block.to_be_bytes(), &md5].concat();
    (format!("MD5-of-{chunks_per_block}MD5-of-{chunk_size}{algorithm}"), bytes)
}
