//! The addresses that replies give for worker nodes. Nothing listens at them.

pub(super) const NODE_PORT: i32 = 8041;
pub(super) const NODE_HTTP_PORT: i32 = 8042;

pub(super) fn format_node_id(node: &str) -> String {
    format!("{node}:{NODE_PORT}")
}

pub(super) fn format_node_http_address(node: &str) -> String {
    format!("{node}:{NODE_HTTP_PORT}")
}

pub(super) fn format_logs_url(node: &str, container: &str, user: &str) -> String {
    format!("http://{}/node/containerlogs/{container}/{user}", format_node_http_address(node))
}
