//! HDFS over RPC, DataTransfer and WebHDFS, from clients that share no code with the server.

mod data;
mod field_presence;
mod malformed_input;
mod namenode;
mod web;

use std::io::{Read, Write};
use std::net::TcpStream;

use mrsim::Scenario;
use mrsim::serve::{Options, Server};
use prost::encoding::decode_varint;

use crate::http::{self, Response};
use crate::rpc::{Connection, Pb, delimited, pb};

const NAMENODE: &str = "hdfs.protocol.ClientProtocol";
const MIB: usize = 1 << 20;
const CRC32: i64 = 1;
const CRC32C: i64 = 2;

/// A served cluster, and alice's connection to its NameNode.
struct Hdfs {
    server: Server,
    namenode: Connection,
}

/// A file that the client `writer` holds open.
struct OpenFile {
    path: &'static str,
    id: i64,
}

fn generate_bytes(len: usize) -> Vec<u8> {
    let period: Vec<u8> = (1..=251).collect();
    let mut bytes = period.repeat(len / period.len() + 1);
    bytes.truncate(len);
    bytes
}

fn build_path_request(path: &str) -> Pb {
    pb().with(1, path)
}

fn build_create_request(path: &str) -> Pb {
    let named = build_path_request(path).with(2, pb().int(1, 0o644)).with(3, "writer");
    named.int(4, 1).int(5, 1).int(6, 3).int(7, MIB as i64)
}

impl Hdfs {
    fn new(scenario: Scenario) -> Self {
        Self::with_options(scenario, Options::default())
    }

    fn with_options(scenario: Scenario, options: Options) -> Self {
        let server = Server::with_options(&scenario.user("alice"), options).unwrap();
        Self { namenode: Connection::open(server.addresses().namenode, NAMENODE, "alice"), server }
    }

    fn connect(&self, user: &str) -> Connection {
        Connection::open(self.server.addresses().namenode, NAMENODE, user)
    }

    /// The calls in the trace, such as `fs.create /a`.
    fn list_calls(&self) -> Vec<String> {
        self.server.inspect(|cluster| {
            cluster.trace().calls().map(|(_, _, record)| record.to_string()).collect()
        })
    }

    fn stored_bytes(&self) -> u64 {
        self.server.inspect(|cluster| cluster.hdfs().stored_bytes())
    }

    fn create(&mut self, path: &'static str) -> OpenFile {
        OpenFile {
            path,
            id: self.namenode.call("create", build_create_request(path)).get(1).number(13),
        }
    }

    /// The new block, with its DataNodes.
    fn add_block(&mut self, file: &OpenFile, previous: Option<&Pb>) -> Pb {
        let request = build_path_request(file.path).with(2, "writer").int(5, file.id);
        let request = previous.into_iter().fold(request, |request, block| request.with(3, block));
        self.namenode.call("addBlock", request).get(1)
    }

    fn complete(&mut self, file: &OpenFile) {
        let request = build_path_request(file.path).with(2, "writer").int(4, file.id);
        assert_eq!(self.namenode.call("complete", request).number(1), 1);
    }

    /// Writes a file as Hadoop's client does, and returns its blocks.
    fn put(&mut self, path: &'static str, data: &[u8]) -> Vec<Pb> {
        let (file, mut blocks) = (self.create(path), Vec::new());
        for data in data.chunks(MIB) {
            let block = self.add_block(&file, blocks.last()).get(1);
            let mut pipeline = self.open_pipeline(&block, CRC32C);
            for (offset, data) in (0..).step_by(1 << 16).zip(data.chunks(1 << 16)) {
                assert_eq!(pipeline.send(offset, data, CRC32C), [0; 3]);
            }
            assert_eq!(pipeline.send(data.len(), &[], CRC32C), [0; 3]);
            blocks.push(block);
        }
        self.complete(&file);
        blocks
    }

    fn connect_datanode(&self) -> Datanode {
        let stream = TcpStream::connect(self.server.addresses().datanode).unwrap();
        stream.set_nodelay(true).unwrap();
        Datanode(stream)
    }

    /// Starts to write `block` to three DataNodes.
    fn open_pipeline(&self, block: &Pb, checksum: i64) -> Datanode {
        let mut datanode = self.connect_datanode();
        assert_eq!(datanode.request(&encode_write_request(block, checksum)).number(1), 0);
        datanode
    }

    /// A WebHDFS request by alice, as in `web("GET", "/a?op=OPEN", b"")`. A redirect is followed.
    fn send_web_request(&self, method: &str, target: &str, body: &[u8]) -> Response {
        let address = self.server.addresses().webhdfs;
        let first = self.send_web_request_once(method, target, &[]).unwrap();
        match first.header("location").filter(|_| first.status == 307) {
            Some(url) => {
                let target = url.strip_prefix(&format!("http://{address}")).unwrap();
                http::request(address, method, target, &[], body).unwrap()
            }
            None => first,
        }
    }

    fn send_web_request_once(
        &self,
        method: &str,
        target: &str,
        headers: &[&str],
    ) -> Option<Response> {
        let target = format!("/webhdfs/v1{target}&user.name=alice");
        http::request(self.server.addresses().webhdfs, method, &target, headers, b"")
    }
}

fn encode_operation(code: u8, message: &Pb) -> Vec<u8> {
    [&[0, 28, code][..], &delimited(&message.0)].concat()
}

fn build_header(block: &Pb) -> Pb {
    pb().with(1, pb().with(1, pb().with(1, block)).with(2, "writer"))
}

fn encode_write_request(block: &Pb, checksum: i64) -> Vec<u8> {
    let targets = build_header(block).with(2, pb()).with(2, pb());
    encode_operation(80, &targets.int(4, 6).with(9, pb().int(1, checksum).int(2, 512)))
}

fn encode_read_request(block: &Pb, offset: i64, len: i64) -> Vec<u8> {
    encode_operation(81, &build_header(block).int(2, offset).int(3, len))
}

fn compute_checksums(data: &[u8], checksum: i64) -> Vec<u8> {
    let sum = if checksum == CRC32 { crc32fast::hash } else { crc32c::crc32c };
    data.chunks(512).flat_map(|chunk| sum(chunk).to_be_bytes()).collect()
}

fn encode_packet(
    offset: usize,
    number: i64,
    is_last: bool,
    checksums: &[u8],
    data: &[u8],
) -> Vec<u8> {
    let (offset, len) = ((offset as u64).to_le_bytes(), (data.len() as u32).to_le_bytes());
    let header = [&[9][..], &offset, &[17], &number.to_le_bytes(), &[24, is_last.into(), 37], &len];
    let payload = (4 + checksums.len() + data.len()) as u32;
    [&payload.to_be_bytes()[..], &[0, 25], &header.concat(), checksums, data].concat()
}

struct Datanode(TcpStream);

impl Datanode {
    fn read_bytes(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.0.read_exact(&mut bytes).unwrap();
        bytes
    }

    /// Sends `bytes`, and reads the response.
    fn request(&mut self, bytes: &[u8]) -> Pb {
        self.0.write_all(bytes).unwrap();
        let mut delimiter = self.read_bytes(1);
        while delimiter.last() > Some(&127) {
            delimiter.extend(self.read_bytes(1));
        }
        Pb(self.read_bytes(decode_varint(&mut &delimiter[..]).unwrap() as usize))
    }

    /// Each DataNode's status for a packet. An empty one ends the block.
    fn send(&mut self, offset: usize, data: &[u8], checksum: i64) -> Vec<u8> {
        decode_statuses(&self.request(&encode_packet(
            offset,
            1,
            data.is_empty(),
            &compute_checksums(data, checksum),
            data,
        )))
    }

    /// Reads a range, verifies its checksums, and returns the offset and data that were sent.
    fn read(&mut self, block: &Pb, offset: i64, len: i64) -> (i64, Vec<u8>) {
        let info = self.request(&encode_read_request(block, offset, len)).get(4);
        let mut all = Vec::new();
        loop {
            let payload =
                u32::from_be_bytes(self.read_bytes(6)[..4].try_into().unwrap()) as usize - 4;
            let header = Pb(self.read_bytes(25));
            let len = u32::from_le_bytes(header.get(4).0.try_into().unwrap()) as usize;
            let (sent_checksums, data) = (self.read_bytes(payload - len), self.read_bytes(len));
            assert_eq!(sent_checksums, compute_checksums(&data, info.get(1).number(1)));
            assert_eq!(header.get(1).0, (info.number(2) + all.len() as i64).to_le_bytes());
            all.extend(data);
            if header.number(3) == 1 {
                self.0.write_all(&delimited(&pb().int(1, 6).0)).unwrap();
                return (info.number(2), all);
            }
        }
    }

    fn is_closed(&mut self) -> bool {
        !matches!(self.0.read(&mut [0]), Ok(1))
    }
}

/// Packed or not, each status is one byte.
fn decode_statuses(ack: &Pb) -> Vec<u8> {
    ack.all(2).into_iter().flat_map(|status| status.0).collect()
}
