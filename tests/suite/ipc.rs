//! Hadoop IPC itself: preambles, errors, concurrent calls and broken input.

use std::io::{Read, Write};
use std::net::Shutdown;

use mrsim::serve::Server;
use mrsim::{Call, Fault, FaultKind, Scenario};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;

use crate::fixtures::seeded_config;
use crate::rpc::{Connection, PREAMBLE, Pb, RpcError, context, frame, pb};
use crate::yarn_rpc::{HISTORY, MASTER, RM, RpcFixture};

fn start_server() -> Server {
    Server::start(&Scenario::yarn()).unwrap()
}

fn connect_and_send(server: &Server, bytes: &[u8]) -> Connection {
    Connection::raw(server.addresses().resource_managers[0], RM, bytes)
}

fn open_connection(server: &Server) -> Connection {
    Connection::open(server.addresses().resource_managers[0], RM, "alice")
}

/// The error with which the server ends a connection that starts with `bytes`.
#[track_caller]
fn read_fatal_error(server: &Server, bytes: &[&[u8]]) -> (i64, String) {
    let mut connection = connect_and_send(server, &bytes.concat());
    let Err(error @ RpcError::Thrown { code, .. }) = connection.receive().1 else { panic!() };
    assert_eq!(connection.receive().1, Err(RpcError::Closed));
    (code, error.text())
}

fn read_to_end(mut connection: Connection) -> Vec<u8> {
    let mut received = Vec::new();
    connection.stream.read_to_end(&mut received).unwrap();
    received
}

#[test]
fn an_unknown_method_or_protocol_gets_hadoops_error_and_the_connection_stays() {
    let server = start_server();
    let mut rm = open_connection(&server);
    let message = format!("Unknown method frobnicate called on org.apache.hadoop.{RM} protocol.");
    let class = "org.apache.hadoop.ipc.RpcNoSuchMethodException".into();
    let unknown = RpcError::Thrown { class, message, code: 2 };
    assert_eq!(rm.try_call("frobnicate", pb()), Err(unknown));
    assert!(
        rm.call_for_error("getApplicationReport", Pb(vec![0xff]))
            .starts_with("InvalidProtocolBuffer")
    );
    rm.write(&frame(-4, &[]));
    assert_eq!(rm.call("getNewApplication", pb()).get(1).number(1), 1);

    let mut wrong_port = Connection::open(server.addresses().history, RM, "alice");
    assert_eq!(
        wrong_port.call_for_error("getNewApplication", pb()),
        format!("RpcNoSuchProtocolException: Unknown protocol: org.apache.hadoop.{RM}")
    );
}

#[test]
fn other_versions_and_http_are_refused_in_their_own_format() {
    let server = start_server();
    let mismatch = "Server IPC version 9 cannot communicate with client version";
    assert_eq!(
        read_fatal_error(&server, &[b"hrpc\x0a\0\0"]),
        (14, format!("RPC$VersionMismatch: {mismatch} 10"))
    );
    let to_old_client = read_to_end(connect_and_send(&server, b"hrpc\x04\0\0"));
    assert!(to_old_client.starts_with(&[0xff; 8]));
    assert!(to_old_client.ends_with(format!("{mismatch} 4").as_bytes()));
    let page = String::from_utf8(read_to_end(connect_and_send(&server, b"GET / HTTP/1.1\r\n\r\n")))
        .unwrap();
    assert!(page.starts_with("HTTP/1.1 404") && page.contains("HTTP request to a Hadoop IPC port"));
}

#[test]
fn sasl_is_answered_with_the_fall_back_to_simple_auth() {
    let (server, sasl) = (start_server(), b"hrpc\x09\0\xdf");
    let mut rm = connect_and_send(&server, &[&sasl[..], &frame(-33, &[pb().int(2, 1)])].concat());
    assert_eq!(rm.receive().1.unwrap().number(2), 0);
    rm.write(&context("alice"));
    rm.call("getClusterMetrics", pb());

    let (code, text) = read_fatal_error(&server, &[sasl, &frame(-33, &[pb().int(2, 2)])]);
    assert!(code == 15 && text.ends_with("not enabled.  Available:[SIMPLE]"), "{text}");
    assert_eq!(
        read_fatal_error(&server, &[b"hrpc\x09\0\x05"]).1,
        "IpcException: Unknown auth protocol:5"
    );
}

#[test]
fn frames_out_of_order_end_the_connection() {
    let (server, alice) = (start_server(), context("alice"));
    for (frames, message) in [
        (frame(1, &[]), "Connection context not established"),
        (alice.repeat(2), "Connection context already processed"),
        (frame(-9, &[]), "Unknown out of band call #-9"),
        (frame(-33, &[]), "SASL protocol not requested by client"),
        (context(""), "names no user"),
        ([&alice[..], &frame(1, &[])].concat(), "unable to read call parameters"),
        (vec![0, 0, 0, 1, 0], "No rpc op"),
    ] {
        let (_, text) = read_fatal_error(&server, &[PREAMBLE, &frames]);
        assert!(text.contains(message), "{text}");
    }
}

#[test]
fn oversized_and_truncated_frames_close_only_their_own_connection() {
    let server = start_server();
    let (mut other_connection, mut stalled) = (open_connection(&server), open_connection(&server));
    stalled.write(&(100_u32 << 20).to_be_bytes());
    for length in [(128 << 20) + 1, u32::MAX] {
        let mut oversized = open_connection(&server);
        oversized.write(&length.to_be_bytes());
        assert_eq!(read_to_end(oversized), b"");
    }
    other_connection.call("getClusterMetrics", pb());
    stalled.stream.shutdown(Shutdown::Write).unwrap();
    assert_eq!(read_to_end(stalled), b"");
}

#[test]
fn a_call_that_hangs_does_not_block_the_next() {
    let hang = Fault::on(Call::RmNewApplication).nth(1).does(FaultKind::Hang);
    let server = Server::start(&Scenario::yarn().fault(hang)).unwrap();
    let mut rm = open_connection(&server);
    let calls: Vec<u8> = (0..3000).flat_map(|_| rm.request("getNewApplication", pb())).collect();
    let mut writer = rm.stream.try_clone().unwrap();
    let writer_thread = std::thread::spawn(move || writer.write_all(&calls).unwrap());
    for call in 2..=3000 {
        let (id, response) = rm.receive();
        assert_eq!((id, response.unwrap().get(1).number(1)), (call, call - 1));
    }
    writer_thread.join().unwrap();
}

#[test]
fn a_proxy_user_needs_to_be_allowed() {
    let scenario = Scenario::yarn()
        .conf("hadoop.proxyuser.oozie.users", "alice")
        .conf("hadoop.proxyuser.oozie.hosts", "*");
    let server = Server::start(&scenario).unwrap();
    let as_user = |user| {
        let context = frame(-3, &[pb().with(2, pb().with(1, user).with(2, "oozie"))]);
        connect_and_send(&server, &[PREAMBLE, &context].concat())
    };
    as_user("alice").call("getNewApplication", pb());
    assert_eq!(
        as_user("bob").call_for_error("getNewApplication", pb()),
        "AuthorizationException: User: oozie is not allowed to impersonate bob"
    );
}

pub(crate) fn fuzz<S: Strategy>(cases: u32, inputs: S, test: impl Fn(S::Value)) {
    let run_case = |input| {
        test(input);
        Ok(())
    };
    TestRunner::new(seeded_config(cases)).run(&inputs, run_case).unwrap();
}

pub(crate) fn generate_mutations() -> impl Strategy<Value = Vec<(Index, u8)>> {
    let byte = prop_oneof![any::<u8>(), 0..8_u8, Just(0xff)];
    prop::collection::vec((any::<Index>(), byte), 0..4)
}

pub(crate) fn apply_mutations(mut bytes: Vec<u8>, mutations: Vec<(Index, u8)>) -> Vec<u8> {
    for (index, byte) in mutations {
        *index.get_mut(&mut bytes) = byte;
    }
    bytes
}

#[test]
fn corrupt_connections_close_without_affecting_others() {
    let server = start_server();
    let mut other_connection = open_connection(&server);
    let valid_bytes =
        [PREAMBLE, &context("alice"), &other_connection.request("getClusterNodes", pb())].concat();
    fuzz(
        400,
        (generate_mutations(), any::<Index>(), any::<bool>()),
        |(mutations, end, is_truncated)| {
            let mut bytes = apply_mutations(valid_bytes.clone(), mutations);
            bytes.truncate(if is_truncated { end.index(bytes.len()) } else { usize::MAX });
            let connection = connect_and_send(&server, &bytes);
            connection.stream.shutdown(Shutdown::Write).unwrap();
            read_to_end(connection);
        },
    );
    assert_eq!(other_connection.call("getClusterNodes", pb()).all(1).len(), 4);
}

/// A panic would close the connection, which these servers otherwise never do.
#[test]
fn every_corrupt_request_is_answered() {
    let mut yarn = RpcFixture::new("");
    let job = yarn.start_job();
    yarn.server.advance(std::time::Duration::from_secs(3600));
    let (attempt, max) = (pb().with(1, &job.application).int(2, 1), i64::MAX);
    let requests = vec![
        (
            "submitApplication",
            yarn.build_submission(&pb().int(1, 7).int(2, 7), "MAPREDUCE", "default"),
        ),
        (
            "submitApplication",
            pb().with(1, pb().with(1, pb().int(1, -1).int(2, max)).with(9, pb().int(1, max))),
        ),
        ("getApplicationReport", pb().with(1, &job.application)),
        ("forceKillApplication", pb().with(1, &job.application).with(2, "why")),
        ("getApplications", pb().with(4, "root").int(2, 6).int(5, -1).int(6, -5).int(9, max)),
        ("failApplicationAttempt", pb().with(1, &attempt)),
        ("getContainerReport", pb().with(1, pb().with(2, &attempt).int(3, max))),
        ("getQueueInfo", pb().with(1, "root").int(2, 1).int(3, 1).int(4, 1)),
        ("getJobReport", pb().with(1, job.id())),
        (
            "getTaskAttemptCompletionEvents",
            pb().with(1, job.id()).int(2, i32::MAX.into()).int(3, -1),
        ),
        ("getTaskReports", pb().with(1, job.id()).int(2, 1)),
        ("getTaskReport", pb().with(1, job.map(-1))),
        ("getTaskAttemptReport", pb().with(1, job.attempt(1, 0))),
        ("getDiagnostics", pb().with(1, job.attempt(0, -1))),
    ];
    let addresses = yarn.server.addresses();
    fuzz(1500, (select(requests), generate_mutations()), |((method, request), mutations)| {
        let request = Pb(apply_mutations(request.0, mutations));
        for (address, protocol) in
            [(addresses.resource_managers[0], RM), (addresses.history, HISTORY)]
        {
            let response =
                Connection::open(address, protocol, "alice").try_call(method, request.clone());
            assert_ne!(response, Err(RpcError::Closed));
        }
    });
    let mut master = Connection::open(addresses.master, MASTER, "alice");
    assert_eq!(master.call_for_error("getJobReport", pb()), "closed");
    yarn.server.finish(None);
}
