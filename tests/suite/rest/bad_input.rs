//! Requests that are invalid, too large, truncated or from another origin.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use super::*;

#[test]
fn a_bad_path_or_parameter_is_named() {
    let yarn = RestFixture::new("");
    for (target, error) in [
        ("apps/x", "400 BadRequestException: Invalid ApplicationId prefix: x."),
        ("apps/application_1_x", "400 BadRequestException: Invalid ApplicationId: application_1_x"),
        (
            "apps/application_1_0001/state",
            "404 NotFoundException: app with id: application_1_0001 not found",
        ),
        ("apps?states=x", "400 BadRequestException: Invalid application-state x specified."),
        ("apps?finalStatus=x", "400 IllegalArgumentException: No enum constant"),
        ("apps?queue=x", "400 BadRequestException: Unknown queue: x"),
        ("apps?limit=0", "400 BadRequestException: limit value must be greater then 0"),
        (
            "apps?limit=99999999999999999999",
            "400 BadRequestException: limit value must be a number!",
        ),
        (
            "apps?startedTimeEnd=-1",
            "400 BadRequestException: startedTimeEnd must be greater than 0",
        ),
        ("apps?deSelects=x", "400 BadRequestException: Invalid deSelects string x"),
        (
            "appstatistics?applicationTypes=a,b",
            "400 BadRequestException: # of applicationTypes = 2",
        ),
        ("nodes?states=x", "400 IllegalArgumentException: No enum constant"),
        ("nodes/x", "400 IllegalArgumentException: Invalid NodeId [x]. Expected host:port"),
        ("nodes/%ff:1", "404 NotFoundException: nodeId, \u{fffd}:1, is not found"),
        (
            "reservation/list",
            "404 NotFoundException: mrsim does not serve GET /ws/v1/cluster/reservation",
        ),
    ] {
        let actual = yarn.get_page(&format!("/ws/v1/cluster/{target}")).format_exception();
        assert!(actual.starts_with(error), "{target}: {actual}");
    }
    let xml =
        http::request(yarn.address(), "GET", "/ws/v1/cluster", &["Accept: application/xml"], b"");
    assert_eq!(xml.unwrap().status, 406);
}

#[test]
fn a_bad_body_submits_nothing() {
    let yarn = RestFixture::new("");
    let id = yarn.create_application_id();
    for (request_body, error) in [
        ("", "400 WebApplicationException: EOF"),
        (r#"{"application-id":"#, "400 WebApplicationException: EOF"),
        (&"[".repeat(100_000), "400 WebApplicationException: recursion limit"),
        ("[]", "400 BadRequestException: Could not parse application id "),
        (
            r#"{"application-id":{}}"#,
            "400 BadRequestException: Could not parse application-id: expected a single value",
        ),
    ] {
        let actual = yarn.call_api("POST", "apps", request_body).format_exception();
        assert!(actual.starts_with(error), "{actual}");
    }
    let spec = |spec| json!({ "am-container-spec": spec });
    let entry = |value| json!({ "entry": { "key": "k", "value": value } });
    for (fields, message) in [
        (
            json!({ "resource": { "memory": 1e30 } }),
            "Could not parse resource.memory: invalid value 1e",
        ),
        (json!({ "priority": "high" }), "Could not parse priority: invalid value high"),
        (json!({ "unmanaged-AM": "true" }), "does not simulate unmanaged"),
        (json!({ "reservation-id": "r" }), "Invalid reservation id: r"),
        (
            spec(json!({ "local-resources": entry(json!({})) })),
            "Null resource type for local resource k",
        ),
        (
            spec(json!({ "credentials": { "tokens": entry(json!("AQ")) } })),
            "Could not parse credentials",
        ),
        (
            spec(json!({ "credentials": { "secrets": entry(json!("!")) } })),
            "Could not parse credentials",
        ),
    ] {
        let actual = yarn.try_submit(&id, fields).format_exception();
        assert!(actual.contains(message), "{actual}");
    }
    assert_eq!(yarn.list_calls(), ["rm.new_application"]);
}

#[test]
fn a_huge_or_truncated_body_is_rejected_without_affecting_other_requests() {
    let yarn = RestFixture::new("");
    let whole = json!({ "application-id": yarn.create_application_id() }).to_string();
    let huge = whole.clone() + &" ".repeat((4 << 20) + 1 - whole.len());
    assert_eq!(yarn.call_api("POST", "apps", &huge).status, 413);

    let mut stream = TcpStream::connect(yarn.address()).unwrap();
    let head =
        format!("POST /ws/v1/cluster/apps HTTP/1.1\r\n{JSON}\r\nContent-Length: 999\r\n\r\n");
    stream.write_all((head + &whole).as_bytes()).unwrap();
    assert_eq!(yarn.get("info")["clusterInfo"]["haState"], "ACTIVE");
    stream.shutdown(Shutdown::Write).unwrap();
    let mut received = String::new();
    stream.read_to_string(&mut received).unwrap();
    assert!(received.is_empty() || received.starts_with("HTTP/1.1 400"), "{received}");
    assert_eq!(yarn.get("apps"), json!({ "apps": {} }));
}

#[test]
fn a_page_on_another_origin_can_neither_submit_nor_kill() {
    let yarn = RestFixture::new("");
    let id = yarn.submit(json!({}));
    let (other, before) =
        (json!({ "application-id": yarn.create_application_id() }).to_string(), yarn.list_calls());
    let kill = format!("apps/{id}/state");
    let requests =
        [("POST", "apps", &*other), ("POST", "apps/new-application", ""), ("PUT", &kill, KILL)];
    for (method, path, request_body) in requests {
        for header in ["Origin: http://example.test", "Origin: null", "Host: example.test"] {
            let target = format!("/ws/v1/cluster/{path}");
            let response = http::request(
                yarn.address(),
                method,
                &target,
                &[JSON, header],
                request_body.as_bytes(),
            );
            assert_eq!(response.unwrap().status, 403, "{method} {path} with {header}");
        }
    }
    let form_headers = ["Content-Type: text/plain"];
    let response = http::request(
        yarn.address(),
        "POST",
        "/ws/v1/cluster/apps",
        &form_headers,
        other.as_bytes(),
    );
    assert_eq!(
        response.unwrap().format_exception(),
        "503 NotSupportedException: HTTP 415 Unsupported Media Type"
    );
    assert_eq!(yarn.list_calls(), before);
}
