//! Calls over HTTP: `USER METHOD SERVICE PATH[#FIELDS] [BODY]`.
//!
//! `$A` is the application id that was issued last, a number as the body stands for that many bytes
//! after the redirect, and `AWAIT` is a `GET` that is repeated until its answer holds `BODY`.

use std::time::Duration;

use serde_json::Value;

use super::Replayer;
use crate::http::{Response, request};

const MAX_POLLS: usize = 60;

impl Replayer {
    pub(super) fn replay_http(&mut self, call: &str) -> String {
        let hdfs = self.server.addresses().hdfs_url();
        let call = call.replace("$A", &self.web_application).replace("$HDFS", &hdfs);
        let mut words = call.splitn(5, ' ');
        let [user, method, service, target, body] = [(); 5].map(|()| words.next().unwrap_or(""));
        let (path, fields) = target.split_once('#').unwrap_or((target, ""));
        let url = self.build_url(user, service, path);
        let (redirect, reply) = match method {
            "AWAIT" => (None, self.poll_until(&url, body)),
            _ => send_following_redirect(method, &url, body),
        };
        let mut text = String::from_utf8(reply.body).unwrap();
        if text.starts_with('{') {
            let mut value: Value = serde_json::from_str(&text).unwrap();
            if let Some(id) = value["application-id"].as_str() {
                self.web_application = id.into();
            }
            value.sort_all_objects();
            text = if fields.is_empty() { value } else { select_fields(value, fields) }.to_string();
        }
        let steps = redirect.map(|message| format!("307 {message}")).unwrap_or_default();
        format!("{steps}{} {text}", reply.status)
    }

    pub(super) fn build_url(&self, user: &str, service: &str, path: &str) -> String {
        let server = &self.server.env()[&format!("MRSIM_{}_URL", service.to_uppercase())];
        match (user, path.contains('?')) {
            ("-", _) => format!("{server}{path}"),
            (_, true) => format!("{server}{path}&user.name={user}"),
            (_, false) => format!("{server}{path}?user.name={user}"),
        }
    }

    fn poll_until(&self, url: &str, expected: &str) -> Response {
        let mut polls = (0..MAX_POLLS).map(|_| {
            self.server.advance(Duration::from_secs(1));
            send("GET", url, "")
        });
        let found = polls.find(|reply| String::from_utf8_lossy(&reply.body).contains(expected));
        found.unwrap_or_else(|| send("GET", url, ""))
    }
}

pub(super) fn generate_content(size: usize) -> String {
    ('a'..='w').cycle().take(size).collect()
}

/// Returns the body of the redirect, if there was one, and the final response.
pub(super) fn send_following_redirect(
    method: &str,
    url: &str,
    body: &str,
) -> (Option<String>, Response) {
    let content = body.parse().ok().map(generate_content);
    let first = send(method, url, if content.is_some() { "" } else { body });
    if first.status != 307 {
        return (None, first);
    }
    let last = send(method, first.header("Location").unwrap(), content.as_deref().unwrap_or(body));
    (Some(String::from_utf8(first.body).unwrap()), last)
}

fn send(method: &str, url: &str, body: &str) -> Response {
    let rest = url.strip_prefix("http://").unwrap();
    let (address, target) = rest.split_at(rest.find('/').unwrap());
    let kind = match body.starts_with('{') {
        true => "Content-Type: application/json",
        false => "Content-Type: application/octet-stream",
    };
    let headers = ["Accept: application/json", kind];
    request(address.parse().unwrap(), method, target, &headers, body.as_bytes()).unwrap()
}

/// Drops the outer wrappers of a reply, and keeps these fields of what they hold.
fn select_fields(value: Value, fields: &str) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(|item| select_fields(item, fields)).collect(),
        Value::Object(object) if !object.contains_key("RemoteException") => {
            let is_wrapper = |inner: &Value| inner.is_object() || inner.is_array();
            if object.len() == 1 && object.values().all(is_wrapper) {
                return select_fields(object.into_iter().next().unwrap().1, fields);
            }
            object.into_iter().filter(|(key, _)| fields.split(',').any(|it| it == key)).collect()
        }
        other => other,
    }
}
