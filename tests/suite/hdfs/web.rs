//! WebHDFS, and the origin checks of every HTTP port.

use mrsim::{Call, Fault, FaultKind};
use serde_json::{Value, json};

use super::*;

impl Hdfs {
    fn get_json(&self, target: &str) -> Value {
        self.send_web_request("GET", target, b"").json()
    }

    fn send_anonymous_request(&self, method: &str, target: &str, headers: &[&str]) -> Response {
        let (address, target) = (self.server.addresses().webhdfs, format!("/webhdfs/v1{target}"));
        http::request(address, method, &target, headers, b"").unwrap()
    }
}

#[test]
fn the_first_step_of_an_append_counts_as_a_read() {
    let hdfs = Hdfs::new(Scenario::yarn());
    hdfs.send_web_request("PUT", "/a?op=CREATE", b"a");
    hdfs.send_web_request("PUT", "/a?op=SETTIMES&accesstime=7", b"");
    let accessed = || hdfs.get_json("/a?op=GETFILESTATUS")["FileStatus"]["accessTime"].as_u64();
    assert_eq!(accessed(), Some(7));
    hdfs.send_web_request_once("POST", "/a?op=APPEND", &[]);
    assert!(accessed() > Some(7));
}

#[test]
fn a_redirected_operation_is_traced_as_one_call() {
    let (hdfs, data) = (Hdfs::new(Scenario::yarn()), generate_bytes(MIB + 70_000));
    let created = hdfs.send_web_request(
        "PUT",
        "/d/a?op=create&blockSize=1048576&permission=600",
        &data[..MIB],
    );
    let location = format!("{}/d/a", hdfs.server.addresses().hdfs_url());
    assert_eq!((created.status, created.header("location")), (201, Some(&*location)));
    assert_eq!(hdfs.send_web_request("POST", "/d/a?op=APPEND", &data[MIB..]).status, 200);
    let range = hdfs.send_web_request("GET", "/d/a?op=OPEN&offset=1048000&length=1000", b"");
    assert_eq!(range.body, data[1_048_000..1_049_000]);
    hdfs.send_web_request("GET", "/b?op=OPEN", b"");
    let expected =
        ["create /d/a", "close /d/a", "append /d/a", "close /d/a", "open /d/a", "open /b"];
    assert_eq!(hdfs.list_calls(), expected.map(|call| format!("fs.{call}")));

    let status = &hdfs.get_json("/d/a?op=GETFILESTATUS")["FileStatus"];
    assert_eq!((&status["length"], &status["permission"]), (&json!(data.len()), &json!("600")));
    let blocks = hdfs.get_json("/d/a?op=GETFILEBLOCKLOCATIONS&offset=1048576");
    assert_eq!(blocks["BlockLocations"]["BlockLocation"][0]["length"], 70_000);
    let url = hdfs.get_json("/d/a?op=OPEN&noredirect=true")["Location"].to_string();
    assert!(url.contains("/webhdfs/v1/d/a?op=OPEN&") && !url.contains("noredirect"), "{url}");
}

#[test]
fn checksums_are_those_of_a_real_hdfs() {
    let hdfs = Hdfs::new(Scenario::yarn().file("/empty", 0));
    hdfs.send_web_request("PUT", "/small.txt?op=CREATE", b"one\ntwo\nthree\n");
    hdfs.send_web_request("PUT", "/zeros.bin?op=CREATE&blocksize=1048576", &vec![0; 1_500_000]);
    let recorded = include_str!("../../../fixtures/hadoop/shell/webhdfs.txt");
    for path in ["/empty", "/small.txt", "/zeros.bin"] {
        let sum = &hdfs.get_json(&format!("{path}?op=GETFILECHECKSUM"))["FileChecksum"];
        let digits =
            &sum["bytes"].as_str().unwrap()[..2 * sum["length"].as_u64().unwrap() as usize];
        let line = format!("{path}\t{}\t{digits}\n", sum["algorithm"]).replace('"', "");
        assert!(recorded.contains(&line), "{line}");
    }
}

#[test]
fn special_characters_in_names_are_the_same_on_both_protocols() {
    let mut hdfs = Hdfs::new(Scenario::yarn());
    for (name, escaped) in
        [("a b+c", "a%20b+c"), ("%41;d=&?#", "%2541;d=&%3F%23"), ("日", "%E6%97%A5")]
    {
        hdfs.send_web_request("PUT", "/new?op=CREATE", name.as_bytes());
        let in_query = escaped.replace('+', "%2B").replace("%20", "+").replace('&', "%26");
        let moved =
            hdfs.send_web_request("PUT", &format!("/new?op=RENAME&destination=/{in_query}"), b"");
        assert_eq!(moved.json(), json!({ "boolean": true }));
        assert_eq!(
            hdfs.send_web_request("GET", &format!("/{escaped}?op=OPEN"), b"").body,
            name.as_bytes()
        );
        assert_eq!(
            hdfs.get_json("?op=LISTSTATUS")["FileStatuses"]["FileStatus"][0]["pathSuffix"],
            name
        );
        assert_eq!(
            hdfs.namenode.call("delete", build_path_request(&format!("/{name}"))).number(1),
            1
        );
    }
}

#[test]
fn a_listing_is_complete_or_batched() {
    let scenario =
        ["/d/a", "/d/b", "/d/c"].into_iter().fold(Scenario::yarn(), |s, it| s.file(it, 9));
    let hdfs = Hdfs::new(scenario.conf("dfs.ls.limit", 1));
    assert_eq!(
        hdfs.get_json("/d?op=LISTSTATUS")["FileStatuses"]["FileStatus"][2]["pathSuffix"],
        "c"
    );
    let batch = &hdfs.get_json("/d/?op=LISTSTATUS_BATCH&startAfter=a")["DirectoryListing"];
    assert_eq!(batch["partialListing"]["FileStatuses"]["FileStatus"][0]["pathSuffix"], "b");
    assert_eq!(batch["remainingEntries"], 1);
}

#[test]
fn errors_have_hadoops_status_class_and_text() {
    let hdfs = Hdfs::new(Scenario::yarn().file("/a", 5));
    let invalid = "400 IllegalArgumentException: Invalid value for webhdfs parameter";
    for (method, target, refusal) in [
        ("GET", "/b?op=GETFILESTATUS", "404 FileNotFoundException: File does not exist: /b"),
        ("GET", "/b?op=LISTSTATUS", "404 FileNotFoundException: File /b does not exist."),
        ("POST", "/b?op=APPEND", "404 FileNotFoundException: File /b not found."),
        ("GET", "/a?op=OPEN&offset=5", "403 IOException: Offset=5 out of the range [0, 5)"),
        ("PUT", "/a?op=CREATE", "403 FileAlreadyExistsException: /a for client"),
        ("PUT", "/a/b?op=MKDIRS", "403 ParentNotDirectoryException: /a (is not a directory)"),
        ("PUT", "/a?op=RENAME", "400 IllegalArgumentException: Required param destination"),
        ("GET", "/a?op=MKDIRS", &format!("{invalid} \"op\": MKDIRS is not a valid GET operation.")),
        ("PUT", "/a?op=SETPERMISSION&permission=9", &format!("{invalid} \"permission\": Failed")),
        ("GET", "/a?op=OPEN&length=-1", &format!("{invalid} \"length\": Invalid parameter range")),
        ("GET", "/a?op=OPEN&user.name=a+b", &format!("{invalid} \"user.name\": Invalid value")),
        ("GET", "/%FF?op=OPEN", "400 IllegalArgumentException: The path is not UTF-8"),
        ("GET", "/a?op=OPEN&doas=bob", "403 SecurityException: Failed to obtain user group"),
        ("GET", "/a?op=GETACLSTATUS", "403 AclException: The ACL operation has been rejected"),
        (
            "PUT",
            "/?op=CREATESNAPSHOT",
            "400 UnsupportedOperationException: mrsim does not simulate",
        ),
    ] {
        let actual =
            hdfs.send_web_request(method, target, &generate_bytes(300_000)).format_exception();
        assert!(actual.starts_with(refusal), "{target}: {actual}");
    }
}

#[test]
fn the_user_comes_from_a_parameter_a_cookie_or_a_token() {
    let mut scenario = Scenario::yarn()
        .conf("hadoop.proxyuser.alice.users", "bob")
        .conf("hadoop.proxyuser.alice.hosts", "*");
    scenario.cluster.tokens = Some(true);
    let hdfs = Hdfs::new(scenario);
    let home = |query: &str, headers: &[&str]| {
        hdfs.send_anonymous_request("GET", &format!("?op=GETHOMEDIRECTORY{query}"), headers)
    };
    assert_eq!(home("", &[]).json()["Path"], "/user/dr.who");
    assert_eq!(home("&user.name=alice&doAs=bob", &[]).json()["Path"], "/user/bob");
    let login = home("&user.name=a.b", &[]);
    let cookie =
        format!("Cookie: {}", login.header("set-cookie").unwrap().split(';').next().unwrap());
    assert_eq!(home("", &[&cookie]).json()["Path"], "/user/a.b");

    let token =
        hdfs.get_json("?op=GETDELEGATIONTOKEN")["Token"]["urlString"].as_str().unwrap().to_owned();
    let mkdirs =
        || hdfs.send_anonymous_request("PUT", &format!("/d?op=MKDIRS&delegation={token}"), &[]);
    assert_eq!(mkdirs().status, 200);
    let renewed =
        hdfs.send_web_request("PUT", &format!("?op=RENEWDELEGATIONTOKEN&token={token}"), b"");
    assert!(renewed.json()["long"].is_u64());
    hdfs.send_web_request("PUT", &format!("?op=CANCELDELEGATIONTOKEN&token={token}"), b"");
    assert!(mkdirs().format_exception().starts_with("403 InvalidToken"));
}

#[test]
fn pages_on_other_origins_and_foreign_hosts_are_refused() {
    let hdfs = Hdfs::new(Scenario::yarn());
    let status =
        |method, op, headers| hdfs.send_web_request_once(method, op, headers).unwrap().status;
    let (mkdirs, list) = ("/d?op=MKDIRS", "/?op=LISTSTATUS");
    for headers in [
        &["Host: rebound.invalid"][..],
        &["Host: localhost.invalid"],
        &["Origin: http://localhost:1"],
        &["Origin: null"],
        &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image"],
    ] {
        assert_eq!([status("PUT", mkdirs, headers), status("GET", list, headers)], [403; 2]);
    }
    assert!(hdfs.list_calls().is_empty());
    let link = ["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document", "Sec-Fetch-User: ?1"];
    assert_eq!([status("GET", list, &link), status("PUT", mkdirs, &link)], [200, 403]);
    assert_eq!(status("PUT", mkdirs, &["Host: localhost:1", "Origin: http://localhost:1"]), 200);
}

#[test]
fn a_lost_reply_closes_the_connection_after_the_effect() {
    let scenario = (Scenario::yarn().fault(Fault::on(Call::FsMkdirs).lose_reply()))
        .fault(Fault::on(Call::FsDelete).does(FaultKind::Drop));
    let hdfs = Hdfs::new(scenario);
    assert!(hdfs.send_web_request_once("PUT", "/d?op=MKDIRS", &[]).is_none());
    assert!(hdfs.send_web_request_once("DELETE", "/d?op=DELETE", &[]).is_none());
    assert_eq!(hdfs.get_json("/d?op=GETFILESTATUS")["FileStatus"]["type"], "DIRECTORY");
}

#[test]
fn a_rejected_or_interrupted_upload_leaves_a_closed_file() {
    let options = Options { memory_limit: 100_000, ..Options::default() };
    let mut hdfs = Hdfs::with_options(Scenario::yarn(), options);
    assert_eq!(hdfs.send_web_request("PUT", "/zeros?op=CREATE", &vec![0; MIB]).status, 201);
    let refusal =
        hdfs.send_web_request("PUT", "/a?op=CREATE", &generate_bytes(MIB)).format_exception();
    assert!(refusal.starts_with("403 IOException") && refusal.contains("--memory-limit"));

    let mut stream = TcpStream::connect(hdfs.server.addresses().webhdfs).unwrap();
    let target = "/webhdfs/v1/b?op=CREATE&user.name=alice&namenoderpcaddress=sim";
    write!(stream, "PUT {target} HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n")
        .unwrap();
    stream.read_exact(&mut [0; 25]).unwrap();
    stream.write_all(b"half").unwrap();
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    stream.read_to_end(&mut Vec::new()).unwrap();
    for path in ["/a", "/b"] {
        assert_eq!(hdfs.namenode.call("isFileClosed", build_path_request(path)).number(1), 1);
    }
}
