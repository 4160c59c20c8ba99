//! A job is submitted exactly once, whatever the ResourceManager responds.

use mrsim::hadoop::{JobState, class};
use wiremock::matchers::any;

use super::fixtures::*;

fn configure_ha_pair(client: &mut TestClient, addresses: [String; 2]) {
    client.set("yarn.resourcemanager.ha.enabled", true);
    client.set("yarn.resourcemanager.ha.rm-ids", "0,1");
    for (id, address) in addresses.iter().enumerate() {
        client.set(&format!("yarn.resourcemanager.webapp.address.{id}"), address);
    }
}

#[tokio::test]
async fn a_lost_submit_reply_leads_to_no_second_application() {
    for loss in ["cut", "silence", "gateway", "page"] {
        let mut client = TestClient::new();
        let manager = client.start_resource_manager().await;
        let recorder = SubmissionRecorder::mount_on(&manager).await;
        let (to, silence) = (recorder.clone(), client.never_respond());
        let lose = match loss {
            "cut" => mock_request("POST", APPS).respond_with_err(move |request: &Request| {
                to.record(request);
                reset_connection(request)
            }),
            _ => mock_request("POST", APPS).respond_with(move |request: &Request| {
                to.record(request);
                match loss {
                    "silence" => silence(request),
                    "gateway" => html_response(504, "Gateway Timeout"),
                    _ => html_response(200, "Welcome"),
                }
            }),
        };
        lose.mount(&manager).await;

        let job = client.define_job().submit().await.unwrap();
        assert_eq!((job.id().to_text(), job.last_status().state), (JOB.into(), JobState::Prep));
        assert_eq!(recorder.ids(), [APP], "{loss}");
        assert!(client.is_staged());
    }
}

#[tokio::test]
async fn a_submit_that_never_arrived_is_sent_again_under_its_id() {
    let mut client = TestClient::new();
    let manager = client.start_resource_manager().await;
    let recorder = SubmissionRecorder::mount_on(&manager).await;
    mock_request("POST", APPS)
        .respond_with(html_response(503, "Busy"))
        .up_to_n_times(3)
        .mount(&manager)
        .await;

    client.define_job().submit().await.unwrap();
    assert_eq!(recorder.ids(), [APP]);
}

#[tokio::test]
async fn an_unresponsive_manager_leaves_the_outcome_unknown_and_the_job_staged() {
    // The second is how YARN reports any IOException, and says nothing of the application.
    for failure in [
        html_response(404, "Not Found"),
        remote_exception(404, class::IO, APP),
        html_response(500, "Oops"),
    ] {
        let mut client = TestClient::new();
        let manager = client.start_resource_manager().await;
        let issued = json_response(json!({ "application-id": APP }));
        mock_request("POST", &format!("{APPS}/new-application"))
            .respond_with(issued)
            .expect(1)
            .mount(&manager)
            .await;
        mock_request("POST", APPS)
            .respond_with_err(reset_connection)
            .expect(14)
            .mount(&manager)
            .await;
        Mock::given(any()).respond_with(failure).mount(&manager).await;

        let error = client.define_job().submit().await.unwrap_err().error;
        assert!(error.is(class::OUTCOME_UNKNOWN) && error.mentions(JOB), "{error:#}");
        assert!(client.is_staged());
    }
}

#[tokio::test]
async fn a_rejection_is_not_retried_and_leaves_nothing() {
    let bad_request = "org.apache.hadoop.yarn.webapp.BadRequestException";
    let disabled =
        ResponseTemplate::new(403).set_body_string("App submission via REST is disabled.");
    for (rejection, message) in [
        (remote_exception(400, bad_request, "Requested more memory"), "more memory"),
        (disabled, "disabled"),
    ] {
        let mut client = TestClient::new();
        let manager = client.start_resource_manager().await;
        SubmissionRecorder::mount_on(&manager).await;
        mock_request("POST", APPS).respond_with(rejection).expect(1).mount(&manager).await;
        let unknown = not_found(&format!("app with id: {APP} not found"));
        mock_request("PUT", &format!("{APPS}/{APP}/state"))
            .respond_with(unknown)
            .mount(&manager)
            .await;

        let error = client.define_job().submit().await.unwrap_err().error;
        assert!(error.message().contains(message), "{error:#}");
        assert!(!client.is_staged());
    }
}

#[tokio::test]
async fn a_standby_is_followed_to_the_active_one_with_the_whole_request() {
    let (mut client, active) = (TestClient::new(), start_server().await);
    let (standby, recorder) =
        (client.start_resource_manager().await, SubmissionRecorder::mount_on(&active).await);
    let uri = active.uri();
    let redirect_to_active =
        move |request: &Request| redirect(307, &format!("{uri}{}", request.url.path()));
    Mock::given(any()).respond_with(redirect_to_active).mount(&standby).await;

    let job = client.define_job().submit().await.unwrap();
    assert_eq!(recorder.ids(), [APP]);
    assert_eq!(job.tracking_url(), format!("{}/proxy/{APP}/", active.uri()));
    assert!(get_requests(&active).await.iter().all(|it| it.url.query() == Some("user.name=alice")));
}

#[tokio::test]
async fn submission_fails_over_to_the_other_resource_manager() {
    let waiting = ResponseTemplate::new(307).insert_header("Refresh", "5; url=/");
    let alone = ResponseTemplate::new(200).set_body_string("There is no active RM right now.");
    for first_response in [Some(waiting), Some(alone), Some(html_response(503, "Starting")), None] {
        let (mut client, first, second) =
            (TestClient::new(), start_server().await, start_server().await);
        let address = first_response
            .as_ref()
            .map_or(client.closed_address(), |_| first.address().to_string());
        configure_ha_pair(&mut client, [address, second.address().to_string()]);
        if let Some(response) = first_response {
            Mock::given(any()).respond_with(response).expect(1).mount(&first).await;
        }
        let recorder = SubmissionRecorder::mount_on(&second).await;

        client.define_job().submit().await.unwrap();
        assert_eq!((recorder.ids(), client.clock.now()), (vec![json!(APP)], Timestamp(0)));
    }
}

#[tokio::test]
async fn an_unreachable_manager_times_out_as_configured() {
    let mut client = TestClient::new();
    client.set("yarn.resourcemanager.connect.max-wait.ms", 3000);
    let failure = client.define_job().submit().await.unwrap_err();
    assert!(failure.error.is(class::CONNECT) && failure.error.mentions(&client.closed_address()));
    assert_eq!((failure.id, client.clock.now()), (None, Timestamp(3500)));
}

#[tokio::test]
async fn kerberos_is_refused_by_name() {
    let mut client = TestClient::new();
    let manager = client.start_resource_manager().await;
    let challenge = ResponseTemplate::new(401).insert_header("WWW-Authenticate", "Negotiate");
    Mock::given(any()).respond_with(challenge).expect(1).mount(&manager).await;
    let error = client.define_job().submit().await.unwrap_err().error;
    assert!(error.message().starts_with("The cluster needs Kerberos (http://"), "{error:#}");

    client.set("hadoop.security.authentication", " Kerberos ");
    let error = client.define_job().submit().await.unwrap_err().error;
    assert!(error.mentions("hadoop.security.authentication is kerberos"), "{error:#}");
}

#[tokio::test]
async fn a_setting_that_redirects_paths_is_refused_before_any_write_or_request() {
    for (key, value) in [
        ("mapreduce.output.fileoutputformat.outputdir", "file:///out/${env.DAY}"),
        ("mapreduce.output.basename", "../part"),
        ("mapreduce.job.working.dir", "file:///work/${env.DAY}"),
        ("fs.file.impl", "com.example.ChrootFileSystem"),
        ("fs.AbstractFileSystem.file.impl", "com.example.ChrootFs"),
    ] {
        let mut client = TestClient::new();
        let manager = client.start_resource_manager().await;
        SubmissionRecorder::mount_on(&manager).await;
        let mut job = client.define_job();
        job.conf_mut().set(key, value);

        let error = job.submit().await.unwrap_err().error;
        assert!(error.mentions(&format!("Cannot submit with {key} = ")), "{error:#}");
        assert!(manager.received_requests().await.unwrap().is_empty(), "{key}");
        assert!(!std::fs::exists(client.local_path("staging")).unwrap(), "{key}");
    }
}

#[tokio::test]
async fn a_name_node_whose_rpc_address_alone_is_overridden_is_refused() {
    let mut client = TestClient::new();
    let (rpc_key, web_key) = ("dfs.namenode.rpc-address.ns.a", "dfs.namenode.http-address.ns.a");
    let property = format!("<name>{web_key}</name><value>{}</value>", client.closed_address());
    let xml = format!("<configuration><property>{property}</property></configuration>");
    std::fs::write(client.local_path("hdfs-site.xml"), xml).unwrap();
    client.conf = Configuration::from_dir(client.directory.path(), Default::default()).unwrap();
    client.set("dfs.ha.namenodes.ns", "a");
    client.set(rpc_key, client.closed_address());
    let mut job = client.define_job();
    job.set_output(&parse_path("hdfs://ns/out")).unwrap();

    let mut conf = job.conf().clone();
    let error = job.submit().await.unwrap_err().error;
    assert!(error.mentions(rpc_key) && error.mentions(web_key), "{error:#}");
    conf.set(web_key, client.closed_address());
    client.session.connector.prepare_job(&client.session, &mut conf).await.unwrap();
}
