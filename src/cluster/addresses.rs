//! The simulated hosts, as they appear in URLs and error messages.

use crate::hadoop::{Error, JobId, Text, class};

/// The IP address from which every client's calls arrive.
pub(crate) const CLIENT_ADDRESS: &str = "10.0.0.1";

/// The web address of the ResourceManager in a run without listening ports.
pub(super) const SIMULATED_RM_URL: &str = "http://rm.sim:8088";

/// The tracking URL of the job `id`, behind the proxy of the ResourceManager at `rm_url`.
pub(super) fn format_proxy_url(rm_url: &str, id: JobId) -> Text {
    [rm_url, &id.format_with_prefix("/proxy/application_"), "/"].concat().into()
}

/// The tracking URL of the job `id` in a run without listening ports.
pub(crate) fn format_tracking_url(id: JobId) -> Text {
    match id.application() {
        Some(_) => format_proxy_url(SIMULATED_RM_URL, id),
        None => Text::new_static("http://localhost:8080/"),
    }
}

/// The error of a call to `address`, where no server listens.
pub(super) fn build_connect_error(address: &str) -> Error {
    let message = format!(
        "Call From client.sim/{CLIENT_ADDRESS} to {address} failed on connection exception: \
         java.net.ConnectException: Connection refused; For more details see:  \
         http://wiki.apache.org/hadoop/ConnectionRefused"
    );
    Error::new(class::CONNECT, message)
}
