//! Asks the kernel about other processes' sockets, through `sock_diag(7)`.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

pub(super) const ESTABLISHED: u8 = 1;
pub(super) const SYN_SENT: u8 = 2;
const TIME_WAIT: u8 = 6;
pub(super) const LISTEN: u8 = 10;
const HEADER_SIZE: usize = 16;
/// Matches any socket.
const NO_COOKIE: [u8; 8] = [0xff; 8];

#[derive(Clone, Copy)]
pub(super) struct TcpSocket {
    pub(super) state: u8,
    pub(super) local: SocketAddr,
    pub(super) remote: SocketAddr,
    /// 0 while no process holds it.
    pub(super) inode: u32,
    /// The bytes that its owner has written, whether or not they have been sent.
    pub(super) written_count: u64,
    pub(super) received_count: u64,
}

pub(super) struct UnixSocket {
    pub(super) state: u8,
    /// 0 while no process holds the peer.
    pub(super) peer_inode: u32,
    pub(super) is_shut_down: bool,
}

pub(super) struct SocketTable {
    netlink: OwnedFd,
    buffer: Vec<u8>,
}

impl SocketTable {
    pub(super) fn open() -> io::Result<Self> {
        let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
        let netlink = net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol)?;
        Ok(Self { netlink, buffer: vec![0; 32 << 10] })
    }

    pub(super) fn find_unix(&mut self, inode: u32) -> Option<UnixSocket> {
        const SHOW_PEER: u32 = 4;
        const PEER: u16 = 2;
        const SHUTDOWN: u16 = 6;
        let fields = [libc::AF_UNIX as u32, u32::MAX, inode, SHOW_PEER].map(u32::to_le_bytes);
        self.query(false, &[fields.as_flattened(), &NO_COOKIE].concat(), |reply| {
            let get_attribute = |kind| find_attribute(reply.get(16..)?, kind);
            Some(UnixSocket {
                state: *reply.get(2)?,
                peer_inode: get_attribute(PEER).and_then(|it| read_u32(it, 0)).unwrap_or(0),
                is_shut_down: get_attribute(SHUTDOWN).is_some_and(|flags| flags != [0]),
            })
        })
    }

    /// Searches all TCP sockets, which is much slower than [`Self::find_tcp`].
    pub(super) fn find_tcp_by_inode(
        &mut self,
        inode: u32,
        prefers_ipv6: bool,
    ) -> Option<TcpSocket> {
        let families = [prefers_ipv6, !prefers_ipv6];
        families.into_iter().find_map(|is_ipv6| {
            let request = [&encode_tcp_header(is_ipv6, false)[..], &[0; 48]].concat();
            self.query(true, &request, |reply| parse_tcp(reply).filter(|it| it.inode == inode))
        })
    }

    pub(super) fn find_tcp(&mut self, local: SocketAddr, remote: SocketAddr) -> Option<TcpSocket> {
        let encode_ip = |address: SocketAddr| match address.ip() {
            IpAddr::V4(ip) => (u128::from(ip.to_bits()) << 96).to_be_bytes(),
            IpAddr::V6(ip) => ip.octets(),
        };
        let request: [&[u8]; _] = [
            &encode_tcp_header(local.is_ipv6(), true),
            &local.port().to_be_bytes(),
            &remote.port().to_be_bytes(),
            &encode_ip(local),
            &encode_ip(remote),
            &[0; 4],
            &NO_COOKIE,
        ];
        // With no such connection, the kernel answers with a listener on `local`.
        self.query(false, &request.concat(), parse_tcp).filter(|socket| socket.remote == remote)
    }

    /// Sends a request, and returns the first reply that `parse` accepts.
    fn query<T>(
        &mut self,
        is_dump: bool,
        request: &[u8],
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> Option<T> {
        const SOCK_DIAG_BY_FAMILY: u32 = 20;
        let flags = (libc::NLM_F_REQUEST | if is_dump { libc::NLM_F_DUMP } else { 0 }) as u32;
        let header =
            [(HEADER_SIZE + request.len()) as u32, SOCK_DIAG_BY_FAMILY | flags << 16, 0, 0];
        let message = [header.map(u32::to_le_bytes).as_flattened(), request].concat();
        net::send(&self.netlink, &message, SendFlags::empty()).ok()?;
        let mut found = None;
        // The kernel queues each part of its reply before the previous call returns.
        while let Ok((size, _)) =
            net::recv(&self.netlink, &mut self.buffer[..], RecvFlags::DONTWAIT)
        {
            let mut messages = &self.buffer[..size];
            while let Some(size) = read_u32(messages, 0).map(|size| size as usize)
                && let Some(body) = messages.get(HEADER_SIZE..size)
            {
                if read_u32(messages, 4)? & 0xffff != SOCK_DIAG_BY_FAMILY {
                    return found;
                }
                found = found.or_else(|| parse(body));
                messages = messages.get(size.next_multiple_of(4)..).unwrap_or_default();
            }
            if !is_dump {
                break;
            }
        }
        found
    }
}

/// The start of an `inet_diag_req_v2`.
fn encode_tcp_header(is_ipv6: bool, with_info: bool) -> [u8; 8] {
    let family = if is_ipv6 { libc::AF_INET6 } else { libc::AF_INET };
    let [a, b, c, d] = (0xffe_u32 & !(1 << TIME_WAIT)).to_le_bytes();
    [family as u8, libc::IPPROTO_TCP as u8, u8::from(with_info) << 1, 0, a, b, c, d]
}

/// Parses an `inet_diag_msg`, and the `tcp_info` that may follow it.
fn parse_tcp(reply: &[u8]) -> Option<TcpSocket> {
    const INFO: u16 = 2;
    let read_address = |port_offset: usize, ip_offset: usize| {
        let ip = match i32::from(*reply.first()?) {
            libc::AF_INET => IpAddr::from(read_bytes::<4>(reply, ip_offset)?),
            _ => IpAddr::from(read_bytes::<16>(reply, ip_offset)?).to_canonical(),
        };
        Some(SocketAddr::new(ip, u16::from_be_bytes(read_bytes(reply, port_offset)?)))
    };
    let info = find_attribute(reply.get(72..)?, INFO).unwrap_or_default();
    let read_count = |offset| read_bytes(info, offset).map_or(0, u64::from_le_bytes);
    let (received_count, sent_count, resent_count) =
        (read_count(128), read_count(200), read_count(208));
    let unsent_count = u64::from(read_u32(info, 144).unwrap_or(0));
    Some(TcpSocket {
        state: *reply.get(1)?,
        local: read_address(4, 8)?,
        remote: read_address(6, 24)?,
        inode: read_u32(reply, 68)?,
        written_count: sent_count.saturating_sub(resent_count) + unsent_count,
        received_count,
    })
}

fn find_attribute(mut attributes: &[u8], kind: u16) -> Option<&[u8]> {
    loop {
        let size = usize::from(u16::from_le_bytes(read_bytes(attributes, 0)?));
        let value = attributes.get(4..size)?;
        if u16::from_le_bytes(read_bytes(attributes, 2)?) == kind {
            return Some(value);
        }
        attributes = attributes.get(size.next_multiple_of(4)..)?;
    }
}

fn read_bytes<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

fn read_u32(bytes: &[u8], offset: usize) -> Option<u32> {
    read_bytes(bytes, offset).map(u32::from_le_bytes)
}
