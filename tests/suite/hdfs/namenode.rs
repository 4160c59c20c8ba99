//! ClientProtocol.

use mrsim::{Call, Fault, FaultKind, Verdict};

use super::*;
use crate::rpc::RpcError;

fn decode_hosts(block: &Pb) -> Vec<String> {
    block.all(3).iter().map(|node| node.get(1).text(2)).collect()
}

#[test]
fn calls_are_traced_and_background_requests_are_not() {
    let mut hdfs = Hdfs::new(Scenario::yarn());
    let block = hdfs.put("/a", b"text").remove(0);
    for (method, request) in [
        ("getServerDefaults", pb()),
        ("renewLease", build_path_request("writer")),
        ("msync", pb()),
        ("setErasureCodingPolicy", build_path_request("/").with(2, "replication")),
        ("getFileInfo", build_path_request("/a")),
        ("getBlockLocations", build_path_request("/a").int(3, 4)),
        ("getBlockLocations", build_path_request("/a").int(3, 10 << 27)),
    ] {
        hdfs.namenode.call(method, request);
    }
    hdfs.connect_datanode().read(&block, 0, 4);
    let names = "create add_block write_block close status block_locations open read_block";
    assert_eq!(
        hdfs.list_calls(),
        Vec::from_iter(names.split(' ').map(|name| format!("fs.{name} /a")))
    );
}

#[test]
fn a_listing_is_paged_and_has_block_hosts() {
    let scenario =
        ["/d/a", "/d/b", "/d/c"].into_iter().fold(Scenario::yarn(), |s, it| s.file(it, 9));
    let mut hdfs = Hdfs::new(scenario.conf("dfs.ls.limit", 2));
    let mut list = |path, after, located| {
        let page = hdfs
            .namenode
            .call("getListing", build_path_request(path).with(2, after).int(3, located))
            .get(1);
        (Vec::from_iter(page.all(1).iter().map(|it| it.text(2))).join(","), page.number(2), page)
    };
    assert!(matches!(list("/d", "", 0), (names, 1, _) if names == "a,b"));
    assert!(matches!(list("/d", "b", 0), (names, 0, _) if names == "c"));
    let (name, _, file) = list("/d/a", "", 1);
    assert_eq!((name, decode_hosts(&file.get(1).get(12).get(2)).len()), (String::new(), 3));
    assert_eq!(hdfs.namenode.call("getListing", build_path_request("/missing")), pb());
}

#[test]
fn the_retry_cache_replays_a_reply_until_a_reset() {
    let mut hdfs = Hdfs::new(Scenario::yarn().fault(Fault::on(Call::FsCreate).nth(1).lose_reply()));
    assert_eq!(hdfs.namenode.try_call("create", build_create_request("/a")), Err(RpcError::Closed));
    // Each new connection of this client numbers its calls from 1 again.
    let mut retry_connection = hdfs.connect("alice");
    assert_eq!(retry_connection.call("create", build_create_request("/a")).get(1).text(5), "alice");
    assert!(
        retry_connection
            .call_for_error("create", build_create_request("/a"))
            .starts_with("AlreadyBeingCreatedException")
    );

    hdfs.server.reset();
    assert_eq!(
        hdfs.connect("alice").try_call("create", build_create_request("/a")),
        Err(RpcError::Closed)
    );
    assert_eq!(
        hdfs.connect("alice").call("getFileInfo", build_path_request("/a")).get(1).number(1),
        2
    );
}

#[test]
fn excluded_datanodes_are_replaced_until_none_remain() {
    let mut hdfs = Hdfs::new(Scenario::yarn());
    let file = hdfs.create("/a");
    let without = |names: &[&str]| {
        let request = build_path_request("/a").with(2, "writer").int(5, file.id);
        names.iter().fold(request, |all, name| all.with(4, pb().with(1, pb().with(3, name))))
    };
    assert_eq!(
        decode_hosts(&hdfs.namenode.call("addBlock", without(&["h1"])).get(1)),
        ["h2", "h3", "h4"]
    );
    let refusal = hdfs.namenode.call_for_error("addBlock", without(&["h1", "h2", "h3", "h4"]));
    assert!(refusal.contains("4 datanode(s) running and 4 node(s) are excluded"), "{refusal}");
}

#[test]
fn safe_mode_and_quotas_require_a_superuser_and_are_enforced() {
    let mut hdfs = Hdfs::new(Scenario::yarn().file("/d/a", 1));
    let (mut admin, quota) = (hdfs.connect("hdfs"), build_path_request("/d").int(2, 3).int(3, 100));
    for (method, request) in [("setQuota", quota.clone()), ("setSafeMode", pb().int(1, 2))] {
        assert!(
            hdfs.namenode
                .call_for_error(method, request)
                .contains("Superuser privilege is required")
        );
    }
    admin.call("setQuota", quota);
    let file = hdfs.create("/d/b");
    let block = build_path_request(file.path).with(2, "writer").int(5, file.id);
    assert!(
        hdfs.namenode.call_for_error("addBlock", block).starts_with("DSQuotaExceededException")
    );
    assert!(
        hdfs.namenode
            .call_for_error("create", build_create_request("/d/c"))
            .starts_with("NSQuotaExceeded")
    );
    let usage = hdfs.namenode.call("getQuotaUsage", build_path_request("/d")).get(1);
    assert_eq!([1, 2, 3, 4].map(|field| usage.number(field)), [3, 3, 3, 100]);

    assert_eq!(admin.call("setSafeMode", pb().int(1, 2)).number(1), 1);
    assert!(
        hdfs.namenode
            .call_for_error("delete", build_path_request("/d/a"))
            .starts_with("SafeModeException")
    );
    assert_eq!(admin.call("setSafeMode", pb().int(1, 1)).number(1), 0);
    assert_eq!(hdfs.namenode.call("delete", build_path_request("/d/a")).number(1), 1);
}

#[test]
fn tokens_are_issued_renewed_and_cancelled_if_enabled() {
    assert_eq!(
        Hdfs::new(Scenario::yarn()).namenode.call("getDelegationToken", build_path_request("yarn")),
        pb()
    );
    let mut scenario = Scenario::yarn();
    scenario.cluster.tokens = Some(true);
    let mut hdfs = Hdfs::new(scenario);
    let token = hdfs.namenode.call("getDelegationToken", build_path_request("yarn"));
    assert_eq!(token.get(1).text(3), "HDFS_DELEGATION_TOKEN");
    assert!(
        hdfs.namenode
            .call_for_error("renewDelegationToken", token.clone())
            .contains("non-matching")
    );
    assert!(hdfs.connect("yarn").call("renewDelegationToken", token.clone()).number(1) > 0);
    hdfs.namenode.call("cancelDelegationToken", token.clone());
    assert!(
        hdfs.namenode
            .call_for_error("cancelDelegationToken", token)
            .contains("Token not found (token for")
    );
}

#[test]
fn errors_name_the_unsupported_feature() {
    let mut hdfs = Hdfs::new(Scenario::yarn());
    for (method, request, expected_message) in [
        ("setAcl", build_path_request("/"), "AclException: The ACL operation has been rejected"),
        ("listXAttrs", build_path_request("/"), "setting dfs.namenode.xattrs.enabled to false"),
        ("createSnapshot", build_path_request("/"), "does not simulate snapshots"),
        ("createEncryptionZone", build_path_request("/"), "does not simulate encryption zones"),
        ("setErasureCodingPolicy", build_path_request("/"), "does not simulate erasure coding"),
        (
            "create",
            build_create_request("/a").with(10, "XOR-2-1-1024k"),
            "does not simulate erasure coding",
        ),
        ("rollEdits", pb(), "RpcNoSuchMethodException"),
        ("mkdirs", build_path_request("/a/../b"), "InvalidPathException"),
        ("getFileInfo", build_path_request("relative"), "InvalidPathException"),
    ] {
        let refusal = hdfs.namenode.call_for_error(method, request);
        assert!(refusal.contains(expected_message), "{method}: {refusal}");
    }
    assert_eq!(hdfs.namenode.call("getEZForPath", build_path_request("/")), pb());
}

#[test]
fn a_stream_in_a_job_directory_must_be_closed_unless_its_write_failed() {
    const DIR: &str = "/job_1700000000000_0001";
    const FILE: &str = "/job_1700000000000_0001/a";
    let violates_closed_streams = |writes: bool| {
        let fault = Fault::on(Call::FsAddBlock).does(FaultKind::Error);
        let mut hdfs = Hdfs::new(Scenario::yarn().fault(fault));
        hdfs.namenode.call("mkdirs", build_path_request(DIR).with(2, pb().int(1, 0o700)).int(3, 1));

        let file = hdfs.create(FILE);
        if writes {
            hdfs.namenode.call_for_error(
                "addBlock",
                build_path_request(FILE).with(2, "writer").int(5, file.id),
            );
        }
        hdfs.server.finish(Some(Verdict::Failure)).violated().contains(&"closed-streams")
    };
    assert!(violates_closed_streams(false) && !violates_closed_streams(true));
}

#[test]
fn the_namenodes_limits_come_from_the_configuration() {
    let scenario = Scenario::yarn()
        .conf("dfs.namenode.fs-limits.min-block-size", "1k")
        .conf("dfs.replication.max", 3);
    let mut hdfs = Hdfs::new(scenario);
    let mut create =
        |tag, value| hdfs.namenode.try_call("create", build_create_request("/a").int(tag, value));
    assert!(create(7, 512).unwrap_err().text().ends_with("min-block-size=1024"));
    assert!(create(6, 4).unwrap_err().text().contains("exceeds maximum of 3"));
    assert!(create(7, 1024).is_ok());
}
