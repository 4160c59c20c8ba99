//! Replies have exactly the fields that Hadoop 3.5.0's servers set, including empty and zero ones.

use mrsim::{Call, Fault};

use super::*;

/// The tags of the fields in `message`.
fn list_tags(message: &Pb) -> Vec<u64> {
    (1..32).filter(|&tag| !message.all(tag).is_empty()).collect()
}

fn list_keys(object: &serde_json::Value) -> String {
    let mut keys = Vec::from_iter(object.as_object().unwrap().keys().map(String::as_str));
    keys.sort_unstable();
    keys.join(" ")
}

#[test]
fn a_block_write_is_answered_with_an_empty_first_bad_link() {
    let mut hdfs = Hdfs::new(Scenario::yarn().fault(Fault::on(Call::FsWriteBlock).nth(1).error()));
    let file = hdfs.create("/a");
    let block = hdfs.add_block(&file, None).get(1);
    let failure = hdfs.connect_datanode().request(&encode_write_request(&block, CRC32C));
    assert_eq!((list_tags(&failure), failure.number(1)), (vec![1, 2, 5], 1));

    let mut datanode = hdfs.connect_datanode();
    assert_eq!(datanode.request(&encode_write_request(&block, CRC32C)), pb().int(1, 0).with(2, ""));
    // The statuses are not packed, and the flags are.
    let ack =
        datanode.request(&encode_packet(0, 0, false, &compute_checksums(b"text", CRC32C), b"text"));
    assert_eq!(ack, pb().int(1, 0).int(2, 0).int(2, 0).int(2, 0).int(3, 0).with(4, [0; 3]));
    let ack = datanode.request(&encode_packet(
        4,
        1,
        false,
        &compute_checksums(b"other", CRC32C),
        b"text",
    ));
    assert_eq!(ack.get(4).0, [2, 0, 0]);
}

#[test]
fn other_datanode_responses_have_hadoops_fields() {
    let mut hdfs = Hdfs::new(Scenario::yarn());
    let block = hdfs.put("/a", b"text").remove(0);
    assert_eq!(
        list_tags(&hdfs.connect_datanode().request(&encode_read_request(&block, 0, 4))),
        [1, 4]
    );
    assert_eq!(
        list_tags(&hdfs.connect_datanode().request(&encode_operation(86, &build_header(&block)))),
        [1]
    );
    let response =
        hdfs.connect_datanode().request(&encode_operation(85, &pb().with(1, pb().with(1, &block))));
    assert_eq!(list_tags(&response), [1, 3]);
    assert_eq!(list_tags(&response.get(3)), [1, 2, 3, 4, 5]);
    assert_eq!(response.get(3).get(5), pb().int(1, 1).int(2, 0));
}

#[test]
fn namenode_replies_have_hadoops_fields() {
    let mut hdfs = Hdfs::new(Scenario::yarn().file("/a", 9));
    let mut call = |method| hdfs.namenode.call(method, build_path_request("/a"));
    let status = call("getLocatedFileInfo").get(1);
    let block = status.get(12).get(2);
    for (name, message, last_tag, absent_tags) in [
        ("status", call("getFileInfo").get(1), 18, &[9, 12, 15, 17][..]),
        ("located status", status.clone(), 18, &[9, 15, 17]),
        ("blocks", status.get(12), 5, &[]),
        ("block", block.clone(), 8, &[]),
        ("block token", block.get(5), 4, &[]),
        ("DataNode", block.get(3), 18, &[14]),
        ("DataNode id", block.get(3).get(1), 7, &[]),
        ("summary", call("getContentSummary").get(1), 12, &[7]),
        ("quota usage", call("getQuotaUsage").get(1), 4, &[]),
        ("defaults", call("getServerDefaults").get(1), 11, &[]),
        ("statistics", call("getFsStats"), 9, &[]),
    ] {
        let expected = Vec::from_iter((1..=last_tag).filter(|tag| !absent_tags.contains(tag)));
        assert_eq!(list_tags(&message), expected, "{name}");
    }
    assert_eq!((block.get(6).0, block.all(7).len()), (vec![0; 3], 3));
    assert_eq!(block.get(3).text(18), "3.5.0");
}

#[test]
fn a_block_that_needs_no_new_pipeline_has_no_locations() {
    let mut hdfs = Hdfs::new(Scenario::yarn().file("/a", 9));
    let file = hdfs.create("/b");
    let request = pb().with(1, hdfs.add_block(&file, None).get(1)).with(2, "writer");
    let updated = hdfs.namenode.call("updateBlockForPipeline", request);
    let appended =
        hdfs.namenode.call("append", build_path_request("/a").with(2, "writer").int(3, 0x20));
    for block in [updated.get(1), appended.get(1)] {
        assert_eq!((list_tags(&block), block.number(2)), (vec![1, 2, 4, 5], -1));
    }
}

#[test]
fn webhdfs_replies_have_hadoops_keys() {
    let hdfs = Hdfs::new(Scenario::yarn().file("/a", 9));
    let get = |op: &str| hdfs.send_web_request("GET", &format!("/a?op={op}"), b"").json();
    assert_eq!(
        list_keys(&get("GET_BLOCK_LOCATIONS")["LocatedBlocks"]["lastLocatedBlock"]["locations"][0]),
        "adminState blockPoolUsed cacheCapacity cacheUsed capacity dfsUsed hostName infoPort \
         infoSecurePort ipAddr ipcPort lastBlockReportMonotonic lastBlockReportTime lastUpdate \
         lastUpdateMonotonic name networkLocation remaining storageID xceiverCount xferPort"
    );
    assert_eq!(
        list_keys(&get("GETSERVERDEFAULTS")["FsServerDefaults"]),
        "blockSize bytesPerChecksum checksumType defaultStoragePolicyId encryptDataTransfer \
         fileBufferSize keyProviderUri replication trashInterval writePacketSize"
    );
}
