//! A ResourceManager that is on standby or down.

use super::*;

const PAIR: &str = r#"
behavior.run_time = "1h"
cluster.ha = true
conf."yarn.resourcemanager.recovery.enabled" = true
faults = [{ at = "60s", do = "rm-failover", for = "30s" }]
"#;

fn get_ha_state(yarn: &RestFixture) -> Option<String> {
    Some(to_string(
        &yarn.send_request("GET", "/ws/v1/cluster/info", "")?.json()["clusterInfo"]["haState"],
    ))
}

#[test]
fn a_standby_redirects_the_client_to_the_active_one() {
    let mut yarn = RestFixture::with_time(PAIR, Time::Manual);
    let (id, active) = (yarn.submit(json!({})), yarn.address());
    let other = json!({ "application-id": yarn.create_application_id() }).to_string();
    yarn.advance_seconds(10);
    yarn.peer = 1;
    assert_eq!(get_ha_state(&yarn).unwrap(), "STANDBY");
    for (method, target, request_body) in [
        ("GET", "/cluster", ""),
        ("GET", "/ws/v1/cluster/apps/bad?a=1&b=2", ""),
        ("POST", "/ws/v1/cluster/apps", &*other),
        ("PUT", &format!("/ws/v1/cluster/apps/{id}/state"), KILL),
    ] {
        let redirect = yarn.send_request(method, target, request_body).unwrap();
        assert_eq!(
            (redirect.status, redirect.header("location").unwrap()),
            (307, &*format!("http://{active}{target}"))
        );
        let received = format!("This is standby RM. The redirect url is: {target}\n");
        assert_eq!(get_body(&redirect), received.replace('&', "&amp;"));
    }
    let own = ["/cluster/cluster", &format!("/proxy/{id}/"), "/isActive"];
    assert_eq!(own.map(|target| yarn.get_page(target).status), [200, 200, 405]);
    yarn.peer = 0;
    assert_has_fields(
        &yarn.get("metrics")["clusterMetrics"],
        json!({ "appsSubmitted": 1, "appsRunning": 1 }),
    );
}

#[test]
fn during_a_failover_one_is_down_and_the_other_requests_a_retry() {
    let mut yarn = RestFixture::with_time(PAIR, Time::Manual);
    let id = yarn.submit(json!({}));
    yarn.advance_seconds(61);
    for target in
        ["/ws/v1/cluster/info", "/ws/v1/cluster/apps/bad", "/cluster", &format!("/proxy/{id}/")]
    {
        assert!(yarn.send_request("GET", target, "").is_none(), "{target}");
    }

    yarn.peer = 1;
    let (own, mut target) = (format!("http://{}", yarn.address()), "/cluster?a=1".to_string());
    for seconds in [5, 10, 20, 40, 80, 160] {
        let later = yarn.get_page(&target);
        assert_eq!((later.status, later.header("location")), (307, None));
        let received =
            format!("Can not find any active RM. Will retry in next {seconds} seconds.\n");
        assert!(get_body(&later).starts_with(&received));
        let refresh = later.header("refresh").unwrap();
        target = refresh.strip_prefix(&format!("{seconds};url={own}")).unwrap().into();
    }
    assert_eq!(target, "/cluster?a=1&next.refresh.interval=6");
    let last = yarn.get_page(&target);
    assert!(
        last.status == 200 && get_body(&last).starts_with("There is no active RM right now.\n")
    );

    yarn.advance_seconds(30);
    assert_eq!(
        (get_ha_state(&yarn).unwrap(), to_string(&yarn.get_application(&id)["state"])),
        ("ACTIVE".into(), "RUNNING".into())
    );
    yarn.peer = 0;
    assert_eq!(get_ha_state(&yarn).unwrap(), "STANDBY");
}

#[test]
fn time_passes_for_a_client_that_looks_for_the_active_one() {
    let by_info = |yarn: &RestFixture| get_ha_state(yarn).is_some_and(|state| state == "ACTIVE");
    let by_page = |yarn: &RestFixture| yarn.get_page("/cluster").status == 200;
    for is_active in [by_info, by_page] {
        let mut yarn = RestFixture::new(PAIR);
        yarn.advance_seconds(61);
        yarn.peer = 1;
        assert!(!is_active(&yarn));
        poll_until(|| is_active(&yarn).then_some(()));
    }
}

#[test]
fn a_restart_without_recovery_forgets_the_application() {
    let yarn = RestFixture::new(r#"faults = [{ on = "rm.report", nth = 1, do = "rm-restart" }]"#);
    let target = format!("/ws/v1/cluster/apps/{}", yarn.submit(json!({})));
    let responses: Vec<_> =
        (0..8).map(|_| yarn.send_request("GET", &target, "").map(|it| it.status)).collect();
    assert!(responses.contains(&None) && responses.ends_with(&[Some(404)]), "{responses:?}");
}
