//! A client of Hadoop IPC that shares no code with the server: messages are numbered fields.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use prost::encoding::{decode_varint, encode_varint};

/// Expires only if the server hangs.
const READ_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) const PREAMBLE: &[u8] = b"hrpc\x09\0\0";

/// An encoded protobuf message.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Pb(pub(crate) Vec<u8>);

pub(crate) fn pb() -> Pb {
    Pb::default()
}

impl AsRef<[u8]> for Pb {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Pb {
    pub(crate) fn int(mut self, tag: u64, value: i64) -> Self {
        encode_varint(tag << 3, &mut self.0);
        encode_varint(value.cast_unsigned(), &mut self.0);
        self
    }

    /// Adds a string, bytes or a message.
    pub(crate) fn with(mut self, tag: u64, value: impl AsRef<[u8]>) -> Self {
        encode_varint(tag << 3 | 2, &mut self.0);
        self.0.extend(delimited(value.as_ref()));
        self
    }

    /// Returns every value of the field `tag`. A number is returned as its encoded bytes.
    pub(crate) fn all(&self, tag: u64) -> Vec<Pb> {
        let (mut rest, mut values) = (&self.0[..], Vec::new());
        while !rest.is_empty() {
            let key = decode_varint(&mut rest).unwrap();
            let length = match key & 7 {
                0 => rest.iter().position(|byte| *byte < 128).unwrap() + 1,
                1 => 8,
                2 => decode_varint(&mut rest).unwrap() as usize,
                _ => 4,
            };
            let value = rest.split_off(..length).unwrap();
            values.extend((key >> 3 == tag).then(|| Pb(value.to_vec())));
        }
        values
    }

    #[track_caller]
    pub(crate) fn get(&self, tag: u64) -> Pb {
        self.all(tag).pop().unwrap_or_else(|| panic!("no field {tag} in {self:?}"))
    }

    #[track_caller]
    pub(crate) fn number(&self, tag: u64) -> i64 {
        decode_varint(&mut &self.get(tag).0[..]).unwrap().cast_signed()
    }

    #[track_caller]
    pub(crate) fn float(&self, tag: u64) -> f32 {
        f32::from_le_bytes(self.get(tag).0.try_into().unwrap())
    }

    #[track_caller]
    pub(crate) fn text(&self, tag: u64) -> String {
        String::from_utf8(self.get(tag).0).unwrap()
    }
}

pub(crate) fn delimited(bytes: &[u8]) -> Vec<u8> {
    let mut prefixed = Vec::new();
    encode_varint(bytes.len() as u64, &mut prefixed);
    prefixed.extend(bytes);
    prefixed
}

/// The frame of call `id`: its header, then `messages`.
pub(crate) fn frame(id: i64, messages: &[Pb]) -> Vec<u8> {
    let header = pb().int(1, 2).int(2, 0).int(3, (id << 1) ^ (id >> 63)).with(4, [7; 16]);
    let body: Vec<u8> = [header].iter().chain(messages).flat_map(|it| delimited(&it.0)).collect();
    [&(body.len() as u32).to_be_bytes()[..], &body].concat()
}

pub(crate) fn context(user: &str) -> Vec<u8> {
    frame(-3, &[pb().with(2, pb().with(1, user))])
}

/// The result of a failed call.
#[derive(Debug, PartialEq)]
pub(crate) enum RpcError {
    Closed,
    Thrown { class: String, message: String, code: i64 },
}

impl RpcError {
    /// `Class: message`, without the package.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Closed => "closed".into(),
            Self::Thrown { class, message, .. } => {
                format!("{}: {message}", class.rsplit('.').next().unwrap())
            }
        }
    }
}

pub(crate) struct Connection {
    pub(crate) stream: TcpStream,
    protocol: String,
    /// The id of the last call.
    pub(crate) calls: i64,
}

impl Connection {
    /// Connects, and sends `bytes`. `protocol` is named below `org.apache.hadoop`.
    pub(crate) fn raw(address: SocketAddr, protocol: &str, bytes: &[u8]) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(READ_TIMEOUT)).unwrap();
        stream.set_nodelay(true).unwrap();
        let protocol = format!("org.apache.hadoop.{protocol}");
        let mut connection = Self { stream, protocol, calls: 0 };
        connection.write(bytes);
        connection
    }

    pub(crate) fn open(address: SocketAddr, protocol: &str, user: &str) -> Self {
        Self::raw(address, protocol, &[PREAMBLE, &context(user)].concat())
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) {
        self.stream.write_all(bytes).unwrap();
    }

    /// The frame of the next call.
    pub(crate) fn request(&mut self, method: &str, request: Pb) -> Vec<u8> {
        self.calls += 1;
        frame(self.calls, &[pb().with(1, method).with(2, &self.protocol).int(3, 1), request])
    }

    /// The next reply, and the id of its call.
    pub(crate) fn receive(&mut self) -> (i64, Result<Pb, RpcError>) {
        let mut length = [0; 4];
        if let Err(error) = self.stream.read_exact(&mut length) {
            assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock, "the read timed out");
            return (-1, Err(RpcError::Closed));
        }
        let mut body = vec![0; u32::from_be_bytes(length) as usize];
        self.stream.read_exact(&mut body).unwrap();
        let mut rest = &body[..];
        let mut next = || {
            let length = decode_varint(&mut rest).unwrap() as usize;
            Pb(rest.split_off(..length).unwrap().to_vec())
        };
        let header = next();
        // The server always sets the IPC version, the client id and the retry count.
        assert!([3, 7, 8].iter().all(|tag| header.all(*tag).len() == 1), "{header:?}");
        let reply = match header.number(2) {
            0 => Ok(next()),
            _ => Err(RpcError::Thrown {
                class: header.text(4),
                message: header.text(5),
                code: header.number(6),
            }),
        };
        (header.number(1), reply)
    }

    pub(crate) fn try_call(&mut self, method: &str, request: Pb) -> Result<Pb, RpcError> {
        let frame = self.request(method, request);
        self.write(&frame);
        self.receive().1
    }

    #[track_caller]
    pub(crate) fn call(&mut self, method: &str, request: Pb) -> Pb {
        self.try_call(method, request).unwrap()
    }

    /// Makes a call that must fail, and returns the [text](RpcError::text) of its error.
    #[track_caller]
    pub(crate) fn call_for_error(&mut self, method: &str, request: Pb) -> String {
        self.try_call(method, request).unwrap_err().text()
    }
}
