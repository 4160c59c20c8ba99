//! DataTransfer's framing: delimited messages, and packets of data with their checksums.

use std::io::{self, ErrorKind};

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::protocol::hdfs::transfer::PacketHeader;
use crate::serve::hdfs::checksum::MAX_PACKET_SIZE;

/// The size limit of a request. Real requests have a few hundred bytes.
const MAX_MESSAGE_SIZE: usize = 1 << 16;

#[derive(Debug)]
pub(super) struct Packet {
    pub(super) header: PacketHeader,
    pub(super) checksums: Bytes,
    pub(super) data: Bytes,
}

fn invalid_data(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}

async fn read_bytes(reader: &mut (impl AsyncRead + Unpin), len: usize) -> io::Result<Bytes> {
    let mut bytes = Vec::with_capacity(len).limit(len);
    while bytes.has_remaining_mut() {
        if reader.read_buf(&mut bytes).await? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(bytes.into_inner().into())
}

pub(super) async fn read_message<M: Message + Default>(
    reader: &mut (impl AsyncRead + Unpin),
) -> io::Result<M> {
    let mut delimiter = arrayvec::ArrayVec::<u8, 10>::new();
    while delimiter.last().is_none_or(|byte| byte & 0x80 != 0) && !delimiter.is_full() {
        delimiter.push(reader.read_u8().await?);
    }
    let len = prost::decode_length_delimiter(&delimiter[..])?;
    if len > MAX_MESSAGE_SIZE {
        return Err(invalid_data(format!(
            "A request of {len} bytes exceeds the limit of {MAX_MESSAGE_SIZE}"
        )));
    }
    Ok(M::decode(read_bytes(reader, len).await?)?)
}

pub(super) async fn write_message(
    writer: &mut (impl AsyncWrite + Unpin),
    message: &impl Message,
) -> io::Result<()> {
    writer.write_all(&message.encode_length_delimited_to_vec()).await
}

pub(super) async fn read_packet(reader: &mut (impl AsyncRead + Unpin)) -> io::Result<Packet> {
    // This length counts itself, the checksums and the data, but not the header between them.
    let declared = reader.read_u32().await? as usize;
    let Some(payload_len) = declared.checked_sub(4).filter(|len| *len <= MAX_PACKET_SIZE) else {
        return Err(invalid_data(format!("Incorrect value for packet payload size: {declared}")));
    };
    let header_len = reader.read_u16().await?.into();
    let header = PacketHeader::decode(read_bytes(reader, header_len).await?)?;
    let checksums_len =
        usize::try_from(header.length).ok().and_then(|len| payload_len.checked_sub(len));
    let Some(checksums_len) = checksums_len else {
        let len = header.length;
        return Err(invalid_data(format!(
            "A packet of {payload_len} bytes cannot hold {len} bytes of data"
        )));
    };
    let mut data = read_bytes(reader, payload_len).await?;
    Ok(Packet { header, checksums: data.split_to(checksums_len), data })
}

pub(super) async fn write_packet(
    writer: &mut (impl AsyncWrite + Unpin),
    Packet { header, checksums, data }: Packet,
) -> io::Result<()> {
    let header = header.encode_to_vec();
    let mut prefix = Vec::with_capacity(6 + header.len() + checksums.len());
    prefix.put_u32((4 + checksums.len() + data.len()) as u32);
    prefix.put_u16(header.len() as u16);
    prefix.put_slice(&header);
    prefix.put_slice(&checksums);
    writer.write_all_buf(&mut Buf::chain(&prefix[..], data)).await
}
