//! DataTransfer.

use md5::{Digest, Md5};
use mrsim::{Call, Fault, FaultKind};

use super::*;

#[test]
fn read_ranges_are_extended_to_whole_chunks() {
    let (mut hdfs, data) = (Hdfs::new(Scenario::yarn()), generate_bytes(MIB + 1000));
    let (blocks, mut datanode) = (hdfs.put("/a", &data), hdfs.connect_datanode());
    assert_eq!(datanode.read(&blocks[0], 700, 1), (512, data[512..1024].to_vec()));
    assert_eq!(datanode.read(&blocks[0], 65_000, 70_000), (64_512, data[64_512..135_168].to_vec()));
    assert_eq!(datanode.read(&blocks[1], 600, 400), (512, data[MIB + 512..].to_vec()));
    let refusal = datanode.request(&encode_read_request(&blocks[1], 600, 401));
    assert!(refusal.text(5).ends_with("( blockLen 1000 )") && datanode.is_closed());
}

#[test]
fn flushed_bytes_are_visible_and_a_partial_chunk_may_be_sent_again() {
    let (mut hdfs, data) = (Hdfs::new(Scenario::yarn()), generate_bytes(900));
    let file = hdfs.create("/a");
    let located = hdfs.add_block(&file, None);
    let (block, ipc_port) = (located.get(1), located.get(3).get(1).number(6) as u16);
    let mut pipeline = hdfs.open_pipeline(&block, CRC32C);
    pipeline.send(0, &data[..600], CRC32C);
    let heartbeat = pipeline.request(&encode_packet(0, -1, false, &[], &[]));
    assert_eq!((heartbeat.number(1), decode_statuses(&heartbeat)), (1, vec![0; 3]));
    pipeline.send(512, &data[512..], CRC32C);

    let address = (hdfs.server.addresses().datanode.ip(), ipc_port).into();
    let mut ipc = Connection::open(address, "hdfs.protocol.ClientDatanodeProtocol", "bob");
    assert_eq!(ipc.call("getReplicaVisibleLength", pb().with(1, &block)).number(1), 900);
    assert_eq!(hdfs.connect_datanode().read(&block, 0, 900), (0, data));
    assert_eq!(hdfs.namenode.call("getFileInfo", build_path_request("/a")).get(1).number(3), 0);
}

#[test]
fn an_append_continues_inside_the_last_chunk() {
    let (mut hdfs, data) = (Hdfs::new(Scenario::yarn()), generate_bytes(700));
    hdfs.put("/a", &data[..100]);
    let appended = hdfs.namenode.call("append", build_path_request("/a").with(2, "writer"));
    let block = appended.get(1).get(1);
    assert_eq!(block.number(4), 100);
    let mut pipeline = hdfs.connect_datanode();
    pipeline.request(&encode_operation(
        80,
        &build_header(&block).int(4, 0).with(9, pb().int(1, 2).int(2, 512)),
    ));
    assert_eq!(pipeline.send(100, &data[100..512], CRC32C), [0]);
    assert_eq!(pipeline.send(512, &data[512..], CRC32C), [0]);
    hdfs.complete(&OpenFile { path: "/a", id: appended.get(2).number(13) });
    assert_eq!(hdfs.connect_datanode().read(&block, 0, 700), (0, data));
}

#[test]
fn chunk_checksums_are_verified_and_determine_the_block_checksum() {
    let (mut hdfs, data) = (Hdfs::new(Scenario::yarn()), generate_bytes(1300));
    let file = hdfs.create("/a");
    let block = hdfs.add_block(&file, None).get(1);
    let mut damaged = hdfs.open_pipeline(&block, CRC32);
    assert_eq!(damaged.send(0, &data, CRC32C), [2, 0, 0]);
    assert!(damaged.is_closed() && hdfs.stored_bytes() == 0);

    assert_eq!(hdfs.open_pipeline(&block, CRC32).send(0, &data, CRC32), [0; 3]);
    let mut datanode = hdfs.connect_datanode();
    let mut sum = |len, kind| {
        let base = pb().with(1, block.clone().int(4, len));
        let sum = datanode
            .request(&encode_operation(85, &pb().with(1, base).with(2, pb().int(1, kind))))
            .get(3);
        assert_eq!([1, 2, 4].map(|field| sum.number(field)), [512, 3, CRC32]);
        sum.get(3).0
    };
    assert_eq!(sum(1300, 1), Md5::digest(compute_checksums(&data, CRC32))[..]);
    assert_eq!(sum(600, 1), Md5::digest(compute_checksums(&data[..600], CRC32))[..]);
    assert_eq!(sum(1300, 2), crc32fast::hash(&data).to_be_bytes());
}

#[test]
fn only_nonzero_data_counts_against_the_memory_limit() {
    let options = Options { memory_limit: 1000, ..Options::default() };
    let mut hdfs = Hdfs::with_options(Scenario::yarn().file("/sparse", 1 << 40), options);
    hdfs.put("/zeros", &vec![0; MIB + 600]);
    let last = hdfs
        .namenode
        .call("getBlockLocations", build_path_request("/sparse").int(3, 1))
        .get(1)
        .get(4)
        .get(1);
    assert_eq!(hdfs.connect_datanode().read(&last, 1 << 26, 70_144).1, [0; 70_144]);
    assert_eq!(hdfs.stored_bytes(), 0);

    let file = hdfs.create("/a");
    let block = hdfs.add_block(&file, None).get(1);
    assert_eq!(
        hdfs.open_pipeline(&block, CRC32C).send(0, &generate_bytes(1001), CRC32C),
        [1, 0, 0]
    );
    let recovery = pb().with(1, &block).with(2, "writer");
    assert!(
        hdfs.namenode.call_for_error("updateBlockForPipeline", recovery).contains("--memory-limit")
    );
    let traced = hdfs.server.inspect(|it| it.trace().calls().last()?.2.error().cloned());
    assert!(traced.unwrap().mentions("--memory-limit"));
}

#[test]
fn datanode_faults_match_the_path_of_the_blocks_file() {
    let mut hdfs = Hdfs::new(Scenario::yarn());
    let (a, b) = (hdfs.put("/a", b"a").remove(0), hdfs.put("/b", b"b").remove(0));
    let on_read = |path| Fault::on(Call::FsReadBlock).path(path).nth(1);
    hdfs.server.add_fault(on_read("/a").error().message("bad disk")).unwrap();
    hdfs.server.add_fault(on_read("/b").does(FaultKind::Drop)).unwrap();
    assert!(
        hdfs.connect_datanode()
            .request(&encode_read_request(&a, 0, 1))
            .text(5)
            .ends_with("bad disk")
    );
    let mut dropped = hdfs.connect_datanode();
    dropped.0.write_all(&encode_read_request(&b, 0, 1)).unwrap();
    assert!(dropped.is_closed());
    assert_eq!(hdfs.connect_datanode().read(&b, 0, 1).1, b"b");
}
