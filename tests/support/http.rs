//! A plain HTTP/1.1 client that sends exactly what it is given.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};

use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Response {
    pub(crate) status: u16,
    head: String,
    pub(crate) body: Vec<u8>,
}

impl Response {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(": "));
        fields.find(|(actual, _)| actual.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }

    /// Formats a `RemoteException` body as `404 FileNotFoundException: message`
    #[track_caller]
    pub(crate) fn format_exception(&self) -> String {
        let json = self.json();
        let field =
            |name| json["RemoteException"][name].as_str().unwrap_or_else(|| panic!("{json}"));
        format!("{} {}: {}", self.status, field("exception"), field("message"))
    }
}

/// `None` if the server refuses the connection, or closes it without a byte.
/// `headers` are whole lines.
pub(crate) fn request(
    address: SocketAddr,
    method: &str,
    target: &str,
    headers: &[&str],
    body: &[u8],
) -> Option<Response> {
    let mut head = format!("{method} {target} HTTP/1.1\r\nConnection: close\r\n");
    head.extend(headers.iter().map(|line| format!("{line}\r\n")));
    for (name, value) in [("Host", address.to_string()), ("Content-Length", body.len().to_string())]
    {
        if !headers.iter().any(|line| line.starts_with(name)) {
            head += &format!("{name}: {value}\r\n");
        }
    }
    let mut stream = match TcpStream::connect(address) {
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => return None,
        connected => connected.unwrap(),
    };
    stream.write_all(&[head.as_bytes(), b"\r\n", body].concat()).unwrap();
    let mut received = Vec::new();
    stream.read_to_end(&mut received).unwrap();
    if received.is_empty() {
        return None;
    }
    let body =
        received.split_off(received.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
    let head = String::from_utf8(received).unwrap();
    Some(Response { status: head[9..12].parse().unwrap(), head, body })
}
