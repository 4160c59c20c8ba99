//! Truncated, oversized and random input. A panic would close the connection without a response.

use std::cell::RefCell;
use std::net::Shutdown;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::ipc::{apply_mutations, fuzz, generate_mutations};
use crate::rpc::RpcError;

/// Sends `bytes`, shuts down the write side, and returns everything that the DataNode sends.
fn exchange(hdfs: &Hdfs, bytes: &[u8]) -> Vec<u8> {
    let (Datanode(mut stream), mut received) = (hdfs.connect_datanode(), Vec::new());
    // A connection that is closed with bytes unread is reset.
    let _ = (stream.write_all(bytes).and_then(|()| stream.shutdown(Shutdown::Write)))
        .and_then(|()| stream.read_to_end(&mut received));
    received
}

#[test]
fn invalid_requests_get_an_error_and_invalid_packets_end_the_write() {
    let mut hdfs = Hdfs::new(Scenario::yarn());
    let file = hdfs.create("/a");
    let block = hdfs.add_block(&file, None).get(1);
    for (bytes, expected_message) in [
        (vec![0, 27], "Version Mismatch"),
        (vec![0, 28, 99], "Unknown op 99"),
        (vec![0, 28, 81, 0xff, 0xff, 0xff, 0x7f], "exceeds the limit"),
        (vec![0, 28, 81, 1, 0xff], "failed to decode"),
        (encode_read_request(&pb(), 0, 1), "Replica not found"),
        (encode_write_request(&block, 9), "Could not create DataChecksum"),
    ] {
        let response = hdfs.connect_datanode().request(&bytes);
        assert!(
            response.number(1) != 0 && response.text(5).contains(expected_message),
            "{}",
            response.text(5)
        );
    }
    let valid = encode_packet(0, 0, false, &compute_checksums(b"text", CRC32C), b"text");
    let sized = |len: u32| [&len.to_be_bytes()[..], &valid[4..]].concat();
    for bytes in [sized(u32::MAX), sized(3), sized(5), valid[..valid.len() - 1].to_vec()] {
        assert_eq!(
            exchange(&hdfs, &[encode_write_request(&block, CRC32C), bytes].concat()).len(),
            5
        );
    }
    assert_eq!(hdfs.open_pipeline(&block, CRC32C).send(7, b"gap", CRC32C), [1, 0, 0]);
    assert_eq!(hdfs.stored_bytes(), 0);
}

#[test]
fn a_corrupted_datanode_request_gets_a_response_unless_truncated() {
    let mut hdfs = Hdfs::new(Scenario::yarn());
    let (existing, file) = (hdfs.put("/kept", &generate_bytes(600)).remove(0), hdfs.create("/a"));
    let block = hdfs.add_block(&file, None).get(1);
    let requests = vec![
        (encode_read_request(&existing, 1, 599), vec![]),
        (encode_read_request(&existing, i64::MAX, -1), vec![]),
        (
            encode_operation(85, &pb().with(1, pb().with(1, &existing)).with(2, pb().int(1, 2))),
            vec![],
        ),
        (encode_operation(86, &build_header(&existing)), vec![]),
        (
            encode_write_request(&block, CRC32C),
            encode_packet(0, 0, true, &compute_checksums(b"text", CRC32C), b"text"),
        ),
    ];
    fuzz(
        600,
        (select(requests), generate_mutations(), any::<Index>()),
        |((request, packet), damage, end)| {
            let valid = [&request[..], &packet].concat();
            exchange(&hdfs, &valid[..end.index(valid.len())]);
            let bytes = apply_mutations(valid, damage);
            let has_valid_prefix = bytes[3] == request[3] && bytes[..3] == request[..3];
            assert!(!exchange(&hdfs, &bytes).is_empty() || !has_valid_prefix);
        },
    );
    assert_eq!(hdfs.connect_datanode().read(&existing, 0, 600).1, generate_bytes(600));
}

#[test]
fn every_corrupted_rpc_gets_a_reply() {
    let mut hdfs = Hdfs::new(Scenario::yarn().file("/d/a", 700).file("/d/b", 1 << 30));
    let (file, huge) = (hdfs.create("/open"), i64::MAX);
    let (block, writing) =
        (hdfs.add_block(&file, None).get(1), build_path_request("/open").with(2, "writer"));
    let requests = vec![
        ("getBlockLocations", build_path_request("/d/b").int(2, 1 << 29).int(3, huge)),
        ("getListing", build_path_request("/d").with(2, "a").int(3, 1)),
        ("create", build_create_request("/d/c").int(4, 3).int(7, -1)),
        ("append", build_path_request("/d/a").with(2, "writer").int(3, 0x20)),
        ("addBlock", writing.clone().with(3, &block).int(5, file.id)),
        ("abandonBlock", pb().with(1, &block).with(2, "/open").with(3, "writer").int(4, file.id)),
        (
            "getAdditionalDatanode",
            build_path_request("/open").with(2, &block).int(5, -1).with(6, "writer"),
        ),
        ("fsync", writing.int(3, huge - 1).int(4, file.id)),
        ("truncate", build_path_request("/d/b").int(2, 1 << 28).with(3, "writer")),
        ("concat", build_path_request("/d/a").with(2, "/d/b")),
        ("rename2", build_path_request("/d/c").with(2, "/d/e").int(3, 1)),
        ("setReplication", build_path_request("/d/b").int(2, 512)),
        ("setTimes", build_path_request("/d/a").int(2, huge).int(3, -1)),
        ("setQuota", build_path_request("/d").int(2, huge - 1).int(3, huge - 1)),
        ("getContentSummary", build_path_request("/d")),
        ("getFsStats", pb().int(1, 1)),
        ("renewDelegationToken", pb().with(1, build_path_request("id"))),
    ];
    let admin = RefCell::new(hdfs.connect("hdfs"));
    fuzz(1500, (select(requests), generate_mutations()), |((method, request), damage)| {
        let answer = admin.borrow_mut().try_call(method, Pb(apply_mutations(request.0, damage)));
        assert_ne!(answer, Err(RpcError::Closed));
    });
    assert_eq!(hdfs.server.inspect(|cluster| cluster.hdfs().audit_quotas()), Ok(()));
}

#[test]
fn every_web_request_with_invalid_parameters_gets_a_response() {
    let hdfs = Hdfs::new(Scenario::yarn().file("/d/a", 700).file("/d/b", 9));
    let words = |words: &'static str| select(Vec::from_iter(words.split(' ')));
    let ops = words(
        "GET:OPEN GET:GETFILECHECKSUM GET:LISTSTATUS_BATCH GET:GET_BLOCK_LOCATIONS GET:CHECKACCESS \
         PUT:CREATE PUT:RENAME PUT:SETTIMES PUT:SETQUOTA PUT:SETREPLICATION PUT:MKDIRS \
         PUT:RENEWDELEGATIONTOKEN POST:APPEND POST:CONCAT POST:TRUNCATE PATCH:X",
    );
    let names = words(
        "offset length newlength blocksize replication permission destination sources startafter \
         token fsaction modificationtime namespacequota overwrite createflag renameoptions doas",
    );
    let values =
        words("0 1 -1 9223372036854775807 99999999999999999999 true /d/b // /%00 %FF rwx , a:b");
    let paths = words("/ /d /d/a /d/b //d//a/ /d/.. /a:b /%00 /%0D%0A /%");
    let parameters = prop::collection::vec((names, values), 0..5);
    fuzz(500, (ops, paths, parameters), |(op, path, parameters)| {
        let (method, op) = op.split_once(':').unwrap();
        let query =
            String::from_iter(parameters.iter().map(|(name, value)| format!("&{name}={value}")));
        let response = hdfs.send_web_request(method, &format!("{path}?op={op}{query}"), b"text");
        assert!(response.status < 500, "{}", response.format_exception());
    });
}
