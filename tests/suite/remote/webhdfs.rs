//! WebHDFS: redirects, failover, and late, truncated or malformed responses.

use mrsim::hadoop::{Content, CreateOptions, Mode, class};
use tokio::net::TcpListener;
use wiremock::matchers::{any, query_param};

use super::fixtures::*;

fn mock_operation(name: &str) -> wiremock::MockBuilder {
    Mock::given(query_param("op", name))
}

fn status_response() -> ResponseTemplate {
    json_response(json!({ "FileStatus": file_status("", 3) }))
}

async fn start_server_with(response: impl wiremock::Respond + 'static) -> MockServer {
    let server = start_server().await;
    Mock::given(any()).respond_with(response).mount(&server).await;
    server
}

fn get_addresses(servers: &[&MockServer]) -> Vec<String> {
    servers.iter().map(|server| server.address().to_string()).collect()
}

#[tokio::test]
async fn a_file_goes_from_disk_to_the_data_node_and_keeps_its_settings() {
    let (mut client, name_node) = (TestClient::new(), start_server().await);
    let data_node = start_server_with(ResponseTemplate::new(201)).await;
    let to_data_node = redirect(307, &format!("{}/webhdfs/v1/f?op=CREATE", data_node.uri()));
    mock_operation("CREATE").respond_with(to_data_node).mount(&name_node).await;
    mock_operation("GETFILESTATUS").respond_with(status_response()).mount(&name_node).await;
    let jar = Vec::from_iter((0..1_000_003_u32).map(|index| index as u8));
    std::fs::write(client.local_path("big.jar"), &jar).unwrap();
    client.set("fs.permissions.umask-mode", "077");
    let hdfs = client.connect_hdfs(&get_addresses(&[&name_node]));

    let disk = client.session.local_file_system(&client.conf).unwrap();
    let content = disk.open(&parse_path(&client.local_path("big.jar"))).await.unwrap();
    assert!(matches!(content, Content::OnDisk(_)), "{content:?}");
    let stream = hdfs.create(&parse_path("/f"), CreateOptions::default()).await.unwrap();
    hdfs.close(&stream, content.clone()).await.unwrap();

    let (name_node_requests, data_node_requests) =
        (get_requests(&name_node).await, get_requests(&data_node).await);
    assert!(name_node_requests.iter().all(|request| request.body.is_empty()));
    assert!(name_node_requests[0].url.query().unwrap().contains("permission=600&replication=3"));
    assert!(name_node_requests[2].url.query().unwrap().contains("permission=640&replication=10"));
    assert_eq!(data_node_requests[1].url.query(), Some("op=CREATE&user.name=alice"));
    assert!(data_node_requests[0].body.is_empty() && data_node_requests[1].body == jar);

    std::fs::write(client.local_path("big.jar"), "shorter").unwrap();
    assert!(hdfs.close(&stream, content).await.unwrap_err().mentions("changed while"));
}

#[tokio::test]
async fn a_download_follows_the_redirect() {
    let data_node = start_server_with(ResponseTemplate::new(200).set_body_string("text")).await;
    let name_node = start_server_with(redirect(307, &data_node.uri())).await;
    let content = TestClient::new()
        .connect_hdfs(&get_addresses(&[&name_node]))
        .open(&parse_path("/f"))
        .await
        .unwrap();
    assert_eq!((content.size(), content.to_bytes().unwrap()), (4, "text".into()));
}

#[tokio::test]
async fn names_are_escaped_in_a_url() {
    let (mut client, name_node) = (TestClient::new(), start_server_with(status_response()).await);
    client.session.user = User::new("oozie").proxy("a&op=DELETE");
    client.set("dfs.webhdfs.rest-csrf.custom-header", "X-Ours");
    let hdfs = client.connect_hdfs(&get_addresses(&[&name_node]));
    hdfs.status(&parse_path("/a b+c/%41;é?op=x#y")).await.unwrap();
    assert!(hdfs.status(&parse_path("/../../jmx")).await.unwrap_err().is(class::INVALID_PATH));
    assert!(hdfs.status(&parse_path("hdfs://other/f")).await.unwrap_err().mentions("Wrong FS"));

    let [request] = &get_requests(&name_node).await[..] else { panic!("more than one request") };
    assert_eq!(request.url.path(), "/webhdfs/v1/a%20b%2Bc/%2541%3B%C3%A9%3Fop%3Dx%23y");
    let query = "op=GETFILESTATUS&user.name=oozie&doas=a%26op%3DDELETE";
    assert_eq!(request.url.query(), Some(query));
    assert!(request.headers.contains_key("X-Ours"));
}

#[tokio::test]
async fn a_listing_is_paged_and_a_repeated_page_is_an_error() {
    let name_node = start_server().await;
    let listing = |name, remaining| {
        let statuses = json!({ "FileStatuses": { "FileStatus": [file_status(name, 0)] } });
        json_response(json!({ "DirectoryListing": {
            "partialListing": statuses, "remainingEntries": remaining,
        } }))
    };
    let rest = mock_request("GET", "/webhdfs/v1/dir").and(query_param("startafter", "a"));
    rest.respond_with(listing("b", 0)).mount(&name_node).await;
    Mock::given(any()).respond_with(listing("a", 1)).mount(&name_node).await;
    let hdfs = TestClient::new().connect_hdfs(&get_addresses(&[&name_node]));

    let listed = hdfs.list(&parse_path("/dir"), true).await.unwrap();
    let paths = Vec::from_iter(listed.iter().map(|file| file.path.as_str()));
    assert_eq!(paths, ["hdfs://ns/dir/a", "hdfs://ns/dir/b"]);
    assert!(
        hdfs.list(&parse_path("/stuck"), false).await.unwrap_err().mentions("not that of Hadoop's")
    );
}

#[tokio::test]
async fn a_job_directory_is_switched_to_replication() {
    let unknown_operation =
        remote_exception(400, class::ILLEGAL_ARGUMENT, "Invalid value for parameter op");
    for (inherits_policy, response, expected) in [
        (false, ResponseTemplate::new(200), 1),
        (false, unknown_operation, 1),
        (true, ResponseTemplate::new(200), 0),
    ] {
        let (mut client, name_node) = (TestClient::new(), start_server().await);
        client.set("yarn.app.mapreduce.am.staging-dir", "/staging");
        client.set("yarn.app.mapreduce.am.staging-dir.erasurecoding.enabled", inherits_policy);
        let created = json_response(json!({ "boolean": true }));
        mock_operation("MKDIRS").respond_with(created).mount(&name_node).await;
        (mock_operation("SETECPOLICY").and(query_param("ecpolicy", "replication")))
            .and(path("/webhdfs/v1/staging/alice/.staging/job"))
            .respond_with(response)
            .expect(expected)
            .mount(&name_node)
            .await;
        let hdfs = client.connect_hdfs(&get_addresses(&[&name_node]));
        for directory in ["", "/job", "/job/files"] {
            let directory = parse_path(&format!("/staging/alice/.staging{directory}"));
            hdfs.mkdirs(&directory, Mode(0o700)).await.unwrap();
        }
    }
}

#[tokio::test]
async fn the_active_name_node_is_found_at_once_and_kept() {
    let mut client = TestClient::new();
    let standby =
        start_server_with(remote_exception(403, class::STANDBY, "READ is not supported")).await;
    let wrapped = "Failed to obtain user group information: org.apache.hadoop.ipc.StandbyException";
    let wrapping_standby = start_server_with(remote_exception(401, class::SECURITY, wrapped)).await;
    let active = start_server_with(status_response()).await;
    let hdfs = client.connect_hdfs(
        &[vec![client.closed_address()], get_addresses(&[&standby, &wrapping_standby, &active])]
            .concat(),
    );

    for _ in 0..3 {
        assert_eq!(hdfs.require_status(&parse_path("/f")).await.unwrap().size, 3);
    }
    assert_eq!((get_requests(&standby).await.len(), client.clock.now()), (1, Timestamp(0)));
}

#[tokio::test]
async fn a_name_node_that_hangs_causes_a_failover() {
    let mut client = TestClient::new();
    let (hung, active) = (
        start_server_with(client.never_respond()).await,
        start_server_with(status_response()).await,
    );
    client
        .connect_hdfs(&get_addresses(&[&hung, &active]))
        .require_status(&parse_path("/f"))
        .await
        .unwrap();
    assert_eq!(get_requests(&hung).await.len(), 1);
    assert!(client.journal.lines()[0].to_string().contains("No answer from fs.status within 1m"));
}

#[tokio::test]
async fn a_delete_whose_response_is_lost_succeeds() {
    let (first, second) =
        (start_server().await, start_server_with(json_response(json!({ "boolean": false }))).await);
    Mock::given(any()).respond_with_err(reset_connection).mount(&first).await;
    let hdfs = TestClient::new().connect_hdfs(&get_addresses(&[&first, &second]));
    assert_eq!(hdfs.delete(&parse_path("/f"), true).await, Ok(true));
}

#[tokio::test]
async fn a_malformed_response_is_retried_a_limited_number_of_times() {
    for (bad_response, message) in [
        (html_response(200, "Sign in"), "200 OK, an HTML page titled \"Sign in\""),
        (html_response(404, "Not here"), "404 Not Found, an HTML page"),
        (html_response(502, "Bad Gateway"), "failed: 502 Bad Gateway"),
        (ResponseTemplate::new(200), "an empty body"),
        (ResponseTemplate::new(503), "503 Service Unavailable, an empty body"),
        (json_response(json!({ "FileStatus": {} })), "not that of Hadoop's API"),
        (redirect(307, "/again"), "More than 5 redirects"),
        (redirect(307, "file:///etc/passwd"), "a redirect to \"file:///etc/passwd\""),
        (
            remote_exception(403, class::RETRIABLE, "NameNode still not started"),
            "still not started",
        ),
    ] {
        let (mut client, name_node) = (TestClient::new(), start_server().await);
        let hdfs = client.connect_hdfs(&get_addresses(&[&name_node]));
        Mock::given(any())
            .respond_with(bad_response.clone())
            .up_to_n_times(2)
            .mount(&name_node)
            .await;
        Mock::given(any()).respond_with(status_response()).mount(&name_node).await;
        assert_eq!(hdfs.require_status(&parse_path("/f")).await.unwrap().size, 3, "{message}");

        name_node.reset().await;
        Mock::given(any()).respond_with(bad_response).mount(&name_node).await;
        let error = hdfs.status(&parse_path("/f")).await.unwrap_err();
        assert!(error.mentions(message), "{error:#}");
        let tries =
            get_requests(&name_node).await.iter().filter(|it| it.url.path() != "/again").count();
        assert_eq!(tries, 14, "{message}");
    }
}

#[tokio::test]
async fn a_truncated_response_is_retried() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (mut client, whole) = (TestClient::new(), raw_status_response());
    let hdfs = client.connect_hdfs(&[listener.local_addr().unwrap().to_string()]);
    let serve = async {
        for length in [0, 20, whole.len() - 5, whole.len()] {
            respond(listener.accept().await.unwrap().0, &whole[..length]).await;
        }
    };
    let file = parse_path("/f");
    assert_eq!(tokio::join!(hdfs.require_status(&file), serve).0.unwrap().size, 3);
    assert_eq!(client.journal.lines().len(), 3);
}

#[tokio::test]
async fn a_refusal_is_final_and_keeps_its_class() {
    const TOO_MANY_REPLICAS: &str =
        "Requested replication factor of 10 exceeds maximum of 5 for /f";
    const READ_ONLY_SNAPSHOT: &str =
        "org.apache.hadoop.hdfs.protocol.SnapshotAccessControlException";
    let negotiate = html_response(401, "Error").insert_header("WWW-Authenticate", "Negotiate");
    for (refusal, class, message) in [
        (
            remote_exception(403, class::ACCESS_CONTROL, "Denied\n\tat a.b"),
            class::ACCESS_CONTROL,
            "Denied",
        ),
        (remote_exception(403, class::IO, TOO_MANY_REPLICAS), class::IO, TOO_MANY_REPLICAS),
        (remote_exception(403, READ_ONLY_SNAPSHOT, "read-only"), READ_ONLY_SNAPSHOT, "read-only"),
        (remote_exception(400, "a.Novel", "Bad"), "a.Novel", "Bad"),
        (html_response(403, "Blocked"), class::ACCESS_CONTROL, "titled \"Blocked\""),
        (negotiate, class::UNSUPPORTED, "Use Hadoop's own client for it"),
    ] {
        let name_node = start_server_with(refusal).await;
        let error = TestClient::new()
            .connect_hdfs(&get_addresses(&[&name_node]))
            .status(&parse_path("/f"))
            .await
            .unwrap_err();
        assert!(error.is(class) && error.message().ends_with(message), "{error:#}");
        assert_eq!(get_requests(&name_node).await.len(), 1);
    }
}

#[tokio::test]
async fn a_wrong_address_fails_within_seconds() {
    let other_server = start_server_with(html_response(200, "Printer")).await;
    for is_listening in [false, true] {
        let mut client = TestClient::new();
        let address =
            if is_listening { other_server.address().to_string() } else { client.closed_address() };
        let error = client
            .connect_hdfs(std::slice::from_ref(&address))
            .status(&parse_path("/f"))
            .await
            .unwrap_err();
        assert!(
            error.mentions(&address) && error.mentions("no response at all within 10s"),
            "{error:#}"
        );
        assert_eq!(client.clock.now(), Timestamp(15_500));
    }
}

#[tokio::test]
async fn a_port_that_is_not_http_fails_within_seconds() {
    const TLS_ALERT: &str = "\x15\x03\x03\x00\x02\x02\x50";
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let fs = TestClient::new().connect_hdfs(&[listener.local_addr().unwrap().to_string()]);
    tokio::spawn(async move {
        loop {
            respond(listener.accept().await.unwrap().0, TLS_ALERT).await;
        }
    });
    let error = fs.status(&parse_path("/a")).await.unwrap_err();
    assert!(error.mentions("may be for HTTPS") && error.mentions("within 10s"), "{error:#}");
}
